//! Opens Parquet files.

use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;

use crate::report::Failure;

const BATCH_ROWS: usize = 8192;

/// The file's batches, in the types that its Parquet schema gives. An Arrow schema that the writer
/// embedded is ignored, as it is by readers outside the Arrow family.
pub(crate) fn batches(content: Bytes) -> Result<ParquetRecordBatchReader, Failure> {
    if content.starts_with(b"PARE") && content.ends_with(b"PARE") {
        return Err(Failure::unknown("encrypted Parquet"));
    }
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder =
        ParquetRecordBatchReaderBuilder::try_new_with_options(content, options).map_err(failure)?;
    let mut chunks = builder.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| chunk.compression() == Compression::LZO) {
        return Err(Failure::unknown("Parquet's LZO codec"));
    }
    builder.with_batch_size(BATCH_ROWS).build().map_err(failure)
}

fn failure(error: ParquetError) -> Failure {
    match error {
        ParquetError::NYI(feature) => Failure::unknown(format!("Parquet: {feature}")),
        error => error.into(),
    }
}
