//! Damages a checkpoint.

use std::sync::Arc;

use arrow::array::{
    AsArray, BooleanArray, RecordBatch, RecordBatchReader, StringArray, StructArray,
};
use arrow::compute::{cast, filter_record_batch, is_null};
use arrow::datatypes::DataType;
use arrow::error::Result;
use bytes::Bytes;
use deltalake_core::parquet::arrow::ArrowWriter;
use deltalake_core::parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::Defect;

const BATCH_ROWS: usize = 8192;

/// How the defect damages each batch of a checkpoint's actions, if it does.
pub(super) fn damage(defect: Defect) -> Option<fn(RecordBatch) -> Result<RecordBatch>> {
    match defect {
        Defect::CheckpointDropsFile => Some(without_first_add),
        Defect::CheckpointDropsTombstones => Some(without_removes),
        Defect::CheckpointFalseStatistics => Some(with_more_records),
        _ => None,
    }
}

pub(super) fn rewritten(
    checkpoint: Bytes,
    damage: fn(RecordBatch) -> Result<RecordBatch>,
) -> Result<Vec<u8>> {
    let batches = ParquetRecordBatchReader::try_new(checkpoint, BATCH_ROWS)?;
    let mut writer = ArrowWriter::try_new(Vec::new(), batches.schema(), None)?;
    for batch in batches {
        writer.write(&damage(batch?)?)?;
    }
    Ok(writer.into_inner()?)
}

fn without_first_add(batch: RecordBatch) -> Result<RecordBatch> {
    let rows = 0..batch.num_rows();
    let victim = rows.clone().find(|&row| batch["add"].is_valid(row));
    filter_record_batch(&batch, &BooleanArray::from_iter(rows.map(|row| Some(row) != victim)))
}

fn without_removes(batch: RecordBatch) -> Result<RecordBatch> {
    filter_record_batch(&batch, &is_null(&batch["remove"])?)
}

fn with_more_records(batch: RecordBatch) -> Result<RecordBatch> {
    let (fields, mut parts, nulls) = batch["add"].as_struct().clone().into_parts();
    if let Some((at, field)) = fields.find("stats") {
        let more = |stats: &str| stats.replace("\"numRecords\":", "\"numRecords\":1");
        let stats = cast(&parts[at], &DataType::Utf8)?;
        let stats = StringArray::from_iter(stats.as_string::<i32>().iter().map(|it| it.map(more)));
        parts[at] = cast(&stats, field.data_type())?;
    }
    let mut columns = batch.columns().to_vec();
    columns[batch.schema().index_of("add")?] =
        Arc::new(StructArray::try_new(fields, parts, nulls)?);
    RecordBatch::try_new(batch.schema(), columns)
}
