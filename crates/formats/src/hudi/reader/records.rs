//! Records: rows with the keys by which log files address them.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use bytes::Bytes;
use lakequake_history::Row;
use lakequake_history::rows::Decoder;

use super::schema::{RECORD_KEY, is_users};
use crate::data::parquet;
use crate::report::Failure;

#[derive(Clone)]
pub(super) struct Record {
    /// Absent if the table does not fill Hudi's own columns.
    pub(super) key: Option<String>,
    pub(super) row: Row,
}

pub(super) fn from_parquet(content: Bytes) -> Result<Vec<Record>, Failure> {
    let mut records = Vec::new();
    for batch in parquet::batches(content)? {
        let batch = batch?;
        let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        records.extend(from_columns(names.zip(batch.columns().iter().cloned()), batch.num_rows())?);
    }
    Ok(records)
}

pub(super) fn from_columns<'a>(
    all: impl IntoIterator<Item = (&'a str, ArrayRef)>,
    count: usize,
) -> Result<Vec<Record>, Failure> {
    let (mut columns, mut keys) = (BTreeMap::new(), vec![None; count]);
    for (name, values) in all {
        if is_users(name)? {
            columns.insert(name, values);
        } else if let (RECORD_KEY, Some(texts)) = (name, values.as_string_opt::<i32>()) {
            keys =
                texts.iter().map(|key| key.filter(|key| !key.is_empty()).map(Into::into)).collect();
        }
    }

    let mut rows = Vec::new();
    Decoder::default().decode_stored(&RecordBatch::try_from_iter(columns)?, &mut rows)?;
    Ok(keys.into_iter().zip(rows).map(|(key, row)| Record { key, row }).collect())
}
