//! Manifest lists and manifests.

use std::sync::Arc;

use apache_avro::types::Value;
use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, NullArray, StringArray,
    TimestampMicrosecondArray,
};

use super::avro::{self, Node};
use super::metadata::{Metadata, SpecField};
use super::schema::Labels;
use crate::data::{Bounds, Claims, PartitionValue};
use crate::location::Location;
use crate::report::Failure;

pub(super) const STATUS_DELETED: i64 = 2;

/// A manifest, as a snapshot names it.
pub(super) struct Listed {
    pub(super) path: String,
    pub(super) size: Option<u64>,
    pub(super) spec_id: Option<i32>,
}

/// A live data file.
pub(super) struct Entry {
    pub(super) path: String,
    pub(super) size: u64,
    pub(super) claims: Claims,
}

/// What it takes to understand a manifest.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) location: &'a Location,
    pub(super) metadata: &'a Metadata,
    pub(super) labels: &'a Labels,
}

pub(super) fn decode_list(content: &[u8], location: &Location) -> Result<Vec<Listed>, Failure> {
    let mut manifests = Vec::new();
    for record in avro::open(content)? {
        let record = record?;
        let record = Node::new(&record);
        manifests.push(Listed {
            path: location.relative(record.required_text("manifest_path")?)?,
            size: Some(record.required_long("manifest_length")?.try_into()?),
            spec_id: Some(record.required_long("partition_spec_id")?.try_into()?),
        });
    }
    Ok(manifests)
}

pub(super) fn decode(
    content: &[u8],
    spec_id: Option<i32>,
    context: Context,
) -> Result<Vec<Entry>, Failure> {
    let reader = avro::open(content)?;
    let own_spec_id =
        || str::from_utf8(reader.user_metadata().get("partition-spec-id")?).ok()?.parse().ok();
    let spec = context.metadata.spec(spec_id.or_else(own_spec_id).unwrap_or(0));
    let mut entries = Vec::new();
    for record in reader {
        let record = record?;
        let record = Node::new(&record);
        if record.required_long("status")? == STATUS_DELETED {
            continue;
        }
        let file = record.get("data_file");
        if file.get("content").long().is_some_and(|content| content != 0) {
            return Err(Failure::unknown("Iceberg delete files"));
        }
        let format = file.required_text("file_format")?;
        if !format.eq_ignore_ascii_case("parquet") {
            return Err(Failure::unknown(format!("{format} data files")));
        }
        entries.push(Entry {
            path: context.location.relative(file.required_text("file_path")?)?,
            size: file.required_long("file_size_in_bytes")?.try_into()?,
            claims: claims(file, spec.unwrap_or_default(), context.labels)?,
        });
    }
    Ok(entries)
}

fn claims(file: Node, spec: &[SpecField], labels: &Labels) -> Result<Claims, Failure> {
    fn bounds<T>(file: Node, id: Option<i32>, decode: impl Fn(&[u8]) -> Option<T>) -> Bounds<T> {
        let bound = |name| file.get(name).by_id(id).bytes().and_then(&decode);
        Bounds { lower: bound("lower_bounds"), upper: bound("upper_bounds") }
    }
    // A bound keeps the width that its column had when the file was written.
    let number = |bytes: &[u8]| match bytes.try_into() {
        Ok(int) => Some(i32::from_le_bytes(int).into()),
        Err(_) => bytes.try_into().ok().map(i64::from_le_bytes),
    };
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).ok();

    // The tuple is in the spec's order. Its names are no guide, since writers adapt them to Avro.
    let tuple = file.get("partition").fields();
    let identities = spec.iter().zip(tuple).filter(|(field, _)| field.transform == "identity");
    let partition = identities.filter(|_| spec.len() == tuple.len()).map(|(field, (_, value))| {
        PartitionValue { label: labels.label(field.source_id), value: array(Node::new(value).0) }
    });
    Ok(Claims {
        rows: Some(file.required_long("record_count")?),
        key: bounds(file, labels.id("key"), number),
        origin: bounds(file, labels.id("origin"), number),
        part: bounds(file, labels.id("part"), text),
        part_nulls: file.get("null_value_counts").by_id(labels.id("part")).long(),
        partition: partition.collect(),
        empty_is_null: false,
    })
}

fn array(value: &Value) -> Option<ArrayRef> {
    Some(match *value {
        Value::Null => Arc::new(NullArray::new(1)),
        Value::Boolean(value) => Arc::new(BooleanArray::from(vec![value])),
        Value::Int(value) => Arc::new(Int64Array::from(vec![i64::from(value)])),
        Value::Long(value) => Arc::new(Int64Array::from(vec![value])),
        Value::Float(value) => Arc::new(Float64Array::from(vec![f64::from(value)])),
        Value::Double(value) => Arc::new(Float64Array::from(vec![value])),
        Value::Date(days) => Arc::new(Date32Array::from(vec![days])),
        Value::TimestampMicros(micros) | Value::LocalTimestampMicros(micros) => {
            Arc::new(TimestampMicrosecondArray::from(vec![micros]))
        }
        Value::String(ref text) => Arc::new(StringArray::from(vec![text.as_str()])),
        _ => return None,
    })
}
