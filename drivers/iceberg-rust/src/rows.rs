//! Files of rows, in Arrow's IPC stream format.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use iceberg_arrow_array::{RecordBatch, new_null_array};
use iceberg_arrow_cast::{CastOptions, cast_with_options};
use iceberg_arrow_ipc::reader::StreamReader;
use iceberg_arrow_ipc::writer::StreamWriter;
use iceberg_arrow_schema::{Field, Schema, SchemaRef};

/// The rows to write, in the table's Arrow schema, which carries the field ids.
pub(crate) struct Input {
    batches: StreamReader<BufReader<File>>,
    schema: SchemaRef,
}

impl Input {
    pub(crate) fn open(path: &Path, schema: SchemaRef) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { batches: StreamReader::try_new_buffered(file, None)?, schema })
    }

    /// A column that the rows have and the table lacks.
    pub(crate) fn stray_column(&self) -> Option<String> {
        let given = self.batches.schema();
        let mut names = given.fields().iter().map(|field| field.name());
        names.find(|name| self.schema.column_with_name(name).is_none()).cloned()
    }

    pub(crate) fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
        conform(&batch, &self.schema).or_else(|_| conform(&batch, &self.misfit(&batch))).map(Some)
    }

    /// The table's schema, but a column whose values do not fit keeps its own type. Whether such
    /// rows are written is for the library to say.
    fn misfit(&self, batch: &RecordBatch) -> SchemaRef {
        let field = |field: &Arc<Field>| match batch.column_by_name(field.name()) {
            Some(column) if cast_with_options(column, field.data_type(), &exactly()).is_err() => {
                Field::clone(field).with_data_type(column.data_type().clone())
            }
            _ => Field::clone(field),
        };
        Arc::new(Schema::new(self.schema.fields().iter().map(field).collect::<Vec<_>>()))
    }
}

pub(crate) struct Output {
    writer: StreamWriter<BufWriter<File>>,
    schema: SchemaRef,
}

impl Output {
    pub(crate) fn create(path: &Path, schema: SchemaRef) -> Result<Self> {
        let file =
            File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { writer: StreamWriter::try_new_buffered(file, &schema)?, schema })
    }

    /// A scan's batches may differ in their encodings, and a stream has one schema.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.writer.write(&conform(batch, &self.schema)?)?)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.writer.finish()?;
        Ok(self.writer.flush()?)
    }
}

fn exactly() -> CastOptions<'static> {
    CastOptions { safe: false, ..CastOptions::default() }
}

/// The batch's columns, found by name, in the schema's order and types. A missing one is null.
fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = schema.fields().iter().map(|field| match batch.column_by_name(field.name()) {
        Some(column) => cast_with_options(column, field.data_type(), &exactly()),
        None => Ok(new_null_array(field.data_type(), batch.num_rows())),
    });
    Ok(RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)?)
}
