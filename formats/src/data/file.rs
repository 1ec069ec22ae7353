//! From a Parquet data file to rows.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Field};
use bytes::Bytes;
use lakequake_history::RowSet;
use lakequake_history::rows::{CORE, Decoder};

use super::claims::Summary;
use super::parquet;
use crate::report::Failure;

/// The value that metadata gives to a column in all of a file's rows.
#[derive(Clone, Debug)]
pub(crate) struct PartitionValue {
    pub(crate) label: String,
    /// One element. Absent if we cannot decode values of its type.
    pub(crate) value: Option<ArrayRef>,
}

#[derive(Clone)]
pub(crate) struct DataFile {
    rows: RowSet,
    pub(super) summary: Summary,
}

impl DataFile {
    /// `label` names a physical column: a core column by its name, any other by its id.
    pub(crate) fn decode(
        content: Bytes,
        label: impl Fn(&Field) -> Result<String, Failure>,
        partition: &[PartitionValue],
    ) -> Result<Self, Failure> {
        let (mut decoder, mut rows) = (Decoder::default(), Vec::new());
        let mut held: BTreeMap<String, Vec<Option<String>>> = BTreeMap::new();
        for batch in parquet::batches(content)? {
            let batch = batch?;
            let mut columns = BTreeMap::new();
            for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                columns.insert(label(field)?, values.clone());
            }
            for PartitionValue { label, value } in partition {
                if let Some(values) = columns.get(label) {
                    note_distinct(values, held.entry(label.clone()).or_default());
                    continue;
                }
                let unknown = || Failure::unknown(format!("the type of partition column {label}"));
                let firsts = UInt32Array::from_value(0, batch.num_rows());
                let filled = take(value.as_ref().ok_or_else(unknown)?, &firsts, None)?;
                columns.insert(label.clone(), filled);
            }
            for (name, kind) in CORE {
                let nulls = || new_null_array(&kind.arrow(), batch.num_rows());
                columns.entry(name.to_owned()).or_insert_with(nulls);
            }
            decoder.decode(&RecordBatch::try_from_iter(columns)?, &mut rows)?;
        }
        let summary = Summary::new(&rows, held);
        Ok(Self { rows: RowSet::new(rows), summary })
    }

    /// The rows that a reader sees. Row-level deletes would be taken away here.
    pub(crate) fn rows(&self) -> RowSet {
        self.rows.clone()
    }
}

/// Collects a column's distinct values as text, up to two, which is enough to refute any one value.
/// Types whose text depends on their physical form give none.
pub(super) fn note_distinct(values: &ArrayRef, distinct: &mut Vec<Option<String>>) {
    let comparable = match values.data_type() {
        DataType::Date32 => cast(values, &DataType::Int32).ok(),
        DataType::Utf8 | DataType::Boolean | DataType::Null => Some(values.clone()),
        kind => kind.is_integer().then(|| values.clone()),
    };
    let Some(texts) = comparable.and_then(|values| cast(&values, &DataType::Utf8).ok()) else {
        return;
    };
    for text in texts.as_string::<i32>() {
        if distinct.len() < 2 && distinct.iter().all(|known| known.as_deref() != text) {
            distinct.push(text.map(str::to_owned));
        }
    }
}
