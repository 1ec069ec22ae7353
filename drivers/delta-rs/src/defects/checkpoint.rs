//! Damages a checkpoint.

use arrow::array::{BooleanArray, RecordBatchReader};
use arrow::compute::filter_record_batch;
use bytes::Bytes;
use deltalake_core::parquet::arrow::ArrowWriter;
use deltalake_core::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use deltalake_core::parquet::errors::Result;

const BATCH_ROWS: usize = 8192;

/// The same Parquet file without its first `add` action.
pub(super) fn drop_one_add(checkpoint: Bytes) -> Result<Vec<u8>> {
    let batches = ParquetRecordBatchReader::try_new(checkpoint, BATCH_ROWS)?;
    let mut writer = ArrowWriter::try_new(Vec::new(), batches.schema(), None)?;
    let mut dropped = false;
    for batch in batches {
        let mut batch = batch?;
        let rows = 0..batch.num_rows();
        if !dropped
            && let Some(adds) = batch.column_by_name("add")
            && let Some(victim) = rows.clone().find(|&row| adds.is_valid(row))
        {
            let keep: BooleanArray = rows.map(|row| Some(row != victim)).collect();
            batch = filter_record_batch(&batch, &keep)?;
            dropped = true;
        }
        writer.write(&batch)?;
    }
    writer.into_inner()
}
