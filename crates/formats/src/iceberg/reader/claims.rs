//! What a manifest says of its files' values, and a manifest list of its manifests' partitions.

use std::collections::BTreeMap;
use std::sync::Arc;

use apache_avro::types::Value;
use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array,
    NullArray, StringArray, TimestampMicrosecondArray,
};

use super::avro::Node;
use super::manifest::Context;
use super::metadata::SpecField;
use crate::data::{Address, Bound, Checked, Claim, Claims, Extent, PartitionValue, unscaled};
use crate::report::Failure;

/// The values of one partition field in a manifest. Readers skip manifests by it.
pub(super) struct PartitionRange {
    has_null: bool,
    bounds: Claim,
}

/// `spec` is absent if the table lacks the one that the manifest names.
pub(super) fn of_file(
    file: Node,
    spec: Option<&[SpecField]>,
    context: Context,
    checked: &mut Checked,
) -> Result<Claims, Failure> {
    let mut columns = BTreeMap::new();
    let mut note = |map: &str, set: fn(&mut Claim, Node)| {
        for (id, value) in file.get(map).by_id() {
            let new = || Claim::about(Address::Id(id), context.metadata.field_name(id));
            set(columns.entry(id).or_insert_with(new), value);
        }
    };
    note("lower_bounds", |claim, value| claim.lower = bound(value));
    note("upper_bounds", |claim, value| claim.upper = bound(value));
    note("value_counts", |claim, value| claim.values = value.long());
    note("null_value_counts", |claim, value| claim.nulls = value.long());
    note("nan_value_counts", |claim, value| claim.nans = value.long());
    // The format's own columns, such as `_row_id`, are no part of the rows.
    columns.retain(|&id, _| id <= super::schema::LAST_USER_ID);

    // The tuple is in the spec's order. Its names are no guide, since writers adapt them to Avro.
    let tuple = file.get("partition").fields();
    let mut partition = Vec::new();
    match spec {
        None => checked.breaches.push("Its partition spec is not among the table's.".to_owned()),
        Some(spec) if spec.len() != tuple.len() => checked.breaches.push(format!(
            "A file has {} partition values, and the manifest's spec has {} fields.",
            tuple.len(),
            spec.len()
        )),
        Some(spec) => {
            for (field, (_, value)) in spec.iter().zip(tuple) {
                let (label, value) = (context.labels.label(field.source_id), Node::new(value).0);
                match field.transform() {
                    Some(transform) => {
                        partition.push(PartitionValue { label, transform, value: array(value) })
                    }
                    None if field.transform == "void" => {}
                    None => checked.doubts.push(format!("a partition by `{}`", field.transform)),
                }
            }
        }
    }
    Ok(Claims {
        rows: Some(file.required_long("record_count")?),
        columns: columns.into_values().collect(),
        partition,
        ..Claims::default()
    })
}

fn bound(value: Node) -> Option<Bound> {
    value.bytes().map(|bytes| Bound::Binary(bytes.into()))
}

/// Adds a file's partition to those of its manifest.
pub(super) fn include_tuple(tuple: &[(String, Value)], all: &mut Vec<Option<Extent>>) {
    all.resize(tuple.len(), Some(Extent::default()));
    for ((_, value), extent) in tuple.iter().zip(all) {
        let both = extent.as_mut().zip(array(Node::new(value).0));
        if both.is_none_or(|(extent, value)| extent.include(&value).is_err()) {
            *extent = None;
        }
    }
}

impl PartitionRange {
    pub(super) fn of(summary: Node) -> Self {
        let plain = Claim::about(Address::Path(Vec::new()), "partition".to_owned());
        let [lower, upper] = ["lower_bound", "upper_bound"].map(|it| bound(summary.get(it)));
        let has_null = *summary.get("contains_null").0 != Value::Boolean(false);
        Self { has_null, bounds: Claim { lower, upper, ..plain } }
    }

    pub(super) fn check(&self, truth: Option<&Extent>, checked: &mut Checked) {
        let Some(truth) = truth else {
            return checked.doubts.push("the range of a manifest's partitions".to_owned());
        };
        self.bounds.check_bounds(truth, "a file of the manifest has", checked);
        if truth.nulls > 0 && !self.has_null {
            let detail = "The list gives a manifest no null partition, and it has one.";
            checked.breaches.push(detail.to_owned());
        }
        // No bounds say that every value is null or NaN.
        if truth.least.is_some() && (self.bounds.lower.is_none() || self.bounds.upper.is_none()) {
            let detail = "The list gives a manifest only null partitions, and it has others.";
            checked.breaches.push(detail.to_owned());
        }
    }
}

fn array(value: &Value) -> Option<ArrayRef> {
    Some(match *value {
        Value::Null => Arc::new(NullArray::new(1)),
        Value::Boolean(value) => Arc::new(BooleanArray::from(vec![value])),
        Value::Int(value) => Arc::new(Int64Array::from(vec![i64::from(value)])),
        Value::Long(value) | Value::TimeMicros(value) => Arc::new(Int64Array::from(vec![value])),
        Value::Float(value) => Arc::new(Float64Array::from(vec![f64::from(value)])),
        Value::Double(value) => Arc::new(Float64Array::from(vec![value])),
        Value::Date(days) => Arc::new(Date32Array::from(vec![days])),
        Value::TimestampMicros(micros) | Value::LocalTimestampMicros(micros) => {
            Arc::new(TimestampMicrosecondArray::from(vec![micros]))
        }
        Value::String(ref text) => Arc::new(StringArray::from(vec![text.as_str()])),
        Value::Bytes(ref bytes) | Value::Fixed(_, ref bytes) => {
            Arc::new(BinaryArray::from(vec![&bytes[..]]))
        }
        Value::Uuid(uuid) => Arc::new(BinaryArray::from(vec![&uuid.as_bytes()[..]])),
        // Only the unscaled value is compared, so the scale does not matter.
        Value::Decimal(ref decimal) => {
            Arc::new(Decimal128Array::from(vec![unscaled(&Vec::try_from(decimal).ok()?)?]))
        }
        _ => return None,
    })
}
