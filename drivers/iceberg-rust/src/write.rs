//! Operations that change rows.

use std::path::Path;
use std::sync::Arc;

use iceberg::arrow::{RecordBatchPartitionSplitter, schema_to_arrow_schema};
use iceberg::spec::{DataFile, DataFileFormat};
use iceberg::table::Table;
use iceberg::transaction::{ApplyTransactionAction, Transaction};
use iceberg::writer::IcebergWriterBuilder;
use iceberg::writer::base_writer::data_file_writer::DataFileWriterBuilder;
use iceberg::writer::file_writer::ParquetWriterBuilder;
use iceberg::writer::file_writer::location_generator::{
    DefaultFileNameGenerator, DefaultLocationGenerator,
};
use iceberg::writer::file_writer::rolling_writer::RollingFileWriterBuilder;
use iceberg::writer::partitioning::PartitioningWriter;
use iceberg::writer::partitioning::fanout_writer::FanoutWriter;
use iceberg::writer::partitioning::unpartitioned_writer::UnpartitionedWriter;
use iceberg_arrow_array::RecordBatch;
use iceberg_arrow_schema::ArrowError;
use iceberg_parquet::file::properties::WriterProperties;
use lakequake_driver_kit::Failure;
use uuid::Uuid;

use crate::failure::{Result, Stop};
use crate::rows::Input;

/// Writes the data files, and returns the transaction that adds them.
pub(crate) async fn append(table: &Table, rows: &Path) -> Result<Transaction> {
    let schema = schema_to_arrow_schema(table.metadata().current_schema())?;
    let rows = Input::open(rows, Arc::new(schema))?;
    if let Some(column) = rows.stray_column() {
        // The writer takes columns by field id, and this one has none to hand it.
        return Err(Stop(Failure::Refused(format!("the table has no column `{column}`"))));
    }
    let files = write_files(table, rows).await?;
    let transaction = Transaction::new(table);
    Ok(transaction.fast_append().add_data_files(files).apply(transaction)?)
}

async fn write_files(table: &Table, mut rows: Input) -> Result<Vec<DataFile>> {
    let (schema, spec) =
        (table.metadata().current_schema(), table.metadata().default_partition_spec());
    if spec.is_unpartitioned() {
        let mut writer = UnpartitionedWriter::new(file_writer(table)?);
        while let Some(batch) = next_batch(&mut rows)? {
            writer.write(batch).await?;
        }
        return Ok(writer.close().await?);
    }
    let splitter =
        RecordBatchPartitionSplitter::try_new_with_computed_values(schema.clone(), spec.clone())?;
    let mut writer = FanoutWriter::new(file_writer(table)?);
    while let Some(batch) = next_batch(&mut rows)? {
        for (partition, batch) in splitter.split(&batch)? {
            writer.write(partition, batch).await?;
        }
    }
    Ok(writer.close().await?)
}

fn file_writer(table: &Table) -> Result<impl IcebergWriterBuilder> {
    let schema = table.metadata().current_schema().clone();
    // The library only counts up from the prefix, so each write needs one of its own.
    let prefix = Uuid::new_v4().to_string();
    Ok(DataFileWriterBuilder::new(RollingFileWriterBuilder::new_with_default_file_size(
        ParquetWriterBuilder::new(WriterProperties::default(), schema),
        table.file_io().clone(),
        DefaultLocationGenerator::new(table.metadata())?,
        DefaultFileNameGenerator::new(prefix, None, DataFileFormat::Parquet),
    )))
}

/// Arrow makes no batch of the table's schema that has a null in a required column.
fn next_batch(rows: &mut Input) -> Result<Option<RecordBatch>> {
    rows.next_batch().map_err(|error| match error.is::<ArrowError>() {
        true => Stop(Failure::Refused(error.to_string())),
        false => error.into(),
    })
}
