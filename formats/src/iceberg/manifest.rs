//! Manifest lists and manifests.

use std::sync::Arc;

use apache_avro::types::Value;
use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array,
    NullArray, StringArray, TimestampMicrosecondArray,
};

use super::avro::{self, Node};
use super::metadata::{Metadata, Snapshot, SpecField};
use super::schema::Labels;
use crate::data::{Bounds, Claims, PartitionValue};
use crate::location::Location;
use crate::report::Failure;

pub(super) const STATUS_DELETED: i64 = 2;

/// A manifest, as a snapshot names it.
#[derive(Default)]
pub(super) struct Listed {
    pub(super) path: String,
    pub(super) size: Option<u64>,
    pub(super) spec_id: Option<i32>,
    pub(super) inherited: Inherited,
}

/// What a manifest list gives to the entries that do not state it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Inherited {
    pub(super) sequence: i64,
    pub(super) first_row_id: Option<i64>,
}

/// A live data file, delete file or deletion vector.
pub(super) struct Entry {
    pub(super) path: String,
    pub(super) size: u64,
    pub(super) kind: Kind,
    pub(super) partition: Partition,
    pub(super) is_unpartitioned: bool,
    /// The data sequence number.
    pub(super) sequence: Option<i64>,
    pub(super) first_row_id: Option<i64>,
    pub(super) claims: Claims,
}

/// `of` is the path of a data file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Data,
    Positions { of: Option<String> },
    Vector { of: String, offset: u64, size: u64 },
    Equality { ids: Vec<i32> },
}

/// A spec's id, and a text for each value that is the same in whatever width it was written.
pub(super) type Partition = (i32, Vec<String>);

impl Kind {
    pub(super) fn features(&self) -> &'static [&'static str] {
        match self {
            Self::Data => &[],
            Self::Positions { .. } => &["merge_on_read", "delete_file", "position_deletes"],
            Self::Equality { .. } => &["merge_on_read", "delete_file", "equality_deletes"],
            Self::Vector { .. } => &["merge_on_read", "deletion_vector"],
        }
    }

    fn of(file: Node, location: &Location) -> Result<Self, Failure> {
        let of = file.required_text("referenced_data_file");
        let of = of.map(|path| location.relative(path).unwrap_or_else(|_| path.to_owned()));
        let number = |name| Ok::<_, Failure>(u64::try_from(file.required_long(name)?)?);
        let format = file.required_text("file_format")?.to_ascii_uppercase();
        Ok(match (file.get("content").long().unwrap_or(0), &*format) {
            (0, "PARQUET") => Self::Data,
            (1, "PARQUET") => Self::Positions { of: of.ok() },
            (1, "PUFFIN") => Self::Vector {
                of: of?,
                offset: number("content_offset")?,
                size: number("content_size_in_bytes")?,
            },
            (2, "PARQUET") => {
                let ids = file.get("equality_ids").items().filter_map(Node::long);
                Self::Equality { ids: ids.map(i32::try_from).collect::<Result<_, _>>()? }
            }
            (0, _) => return Err(Failure::unknown(format!("{format} data files"))),
            (1 | 2, _) => return Err(Failure::unknown(format!("{format} delete files"))),
            (other, _) => return Err(Failure::unknown(format!("files with the content {other}"))),
        })
    }
}

impl Entry {
    /// Why the snapshot may not add this file.
    pub(super) fn misfit(&self, format_version: u32, snapshot: &Snapshot) -> Option<String> {
        let (what, format_version) = match self.kind {
            Kind::Vector { .. } if format_version < 3 => ("deletion vector in", format_version),
            Kind::Positions { .. } if snapshot.first_row_id.is_some() => {
                ("position delete file", 3)
            }
            _ => return None,
        };
        let path = &self.path;
        Some(format!("The snapshot adds the {what} {path}, which format {format_version} forbids."))
    }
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
            inherited: Inherited {
                sequence: record.get("sequence_number").long().unwrap_or(0),
                first_row_id: record.get("first_row_id").long(),
            },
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
    let spec_id = spec_id.or_else(own_spec_id).unwrap_or(0);
    let spec = context.metadata.spec(spec_id);
    let mut entries = Vec::new();
    for record in reader {
        let record = record?;
        let record = Node::new(&record);
        if record.required_long("status")? == STATUS_DELETED {
            continue;
        }
        let file = record.get("data_file");
        if file.get("key_metadata").bytes().is_some_and(|key| !key.is_empty()) {
            return Err(Failure::unknown("an encrypted table"));
        }
        let tuple = file.get("partition").fields();
        entries.push(Entry {
            path: context.location.relative(file.required_text("file_path")?)?,
            size: file.required_long("file_size_in_bytes")?.try_into()?,
            kind: Kind::of(file, context.location)?,
            partition: (spec_id, tuple.iter().map(|(_, value)| text(Node::new(value))).collect()),
            is_unpartitioned: spec.map_or(tuple.is_empty(), |fields| {
                fields.iter().all(|field| field.transform == "void")
            }),
            sequence: record.get("sequence_number").long(),
            first_row_id: file.get("first_row_id").long(),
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
    let fields = spec.iter().zip(tuple).filter(|_| spec.len() == tuple.len());
    let partition = fields.filter_map(|(field, (_, value))| {
        Some(PartitionValue {
            label: labels.label(field.source_id),
            transform: field.transform()?,
            value: array(Node::new(value).0),
        })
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

fn text(value: Node) -> String {
    match *value.0 {
        Value::Int(number) | Value::Date(number) => number.to_string(),
        Value::Long(number) | Value::TimestampMicros(number) => number.to_string(),
        Value::LocalTimestampMicros(number) => number.to_string(),
        Value::Float(number) => format!("{:?}", Value::Double(number.into())),
        ref other => format!("{other:?}"),
    }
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
        Value::Bytes(ref bytes) => Arc::new(BinaryArray::from(vec![&bytes[..]])),
        // Only the unscaled value is compared, so the scale does not matter.
        Value::Decimal(ref decimal) => {
            let bytes = Vec::<u8>::try_from(decimal).ok().filter(|bytes| bytes.len() <= 16)?;
            let sign = i128::from(bytes.first()?.cast_signed() >> 7);
            let unscaled = bytes.iter().fold(sign, |high, &low| high << 8 | i128::from(low));
            Arc::new(Decimal128Array::from(vec![unscaled]))
        }
        _ => return None,
    })
}
