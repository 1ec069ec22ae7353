//! Files of rows, in Arrow's IPC stream format.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;

pub(crate) fn open(path: &Path) -> Result<StreamReader<BufReader<File>>> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    Ok(StreamReader::try_new_buffered(file, None)?)
}

/// At least one batch, so that the library learns the columns even if there are no rows.
pub(crate) fn load(path: &Path) -> Result<Vec<RecordBatch>> {
    let reader = open(path)?;
    let schema = reader.schema();
    let mut batches = reader.collect::<Result<Vec<_>, _>>()?;
    if batches.is_empty() {
        batches.push(RecordBatch::new_empty(schema));
    }
    Ok(batches)
}

pub(crate) struct Output(StreamWriter<BufWriter<File>>);

impl Output {
    pub(crate) fn create(path: &Path, schema: &Schema) -> Result<Self> {
        let file =
            File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self(StreamWriter::try_new_buffered(file, schema)?))
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.0.write(batch)?)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.0.finish()?;
        Ok(self.0.flush()?)
    }
}
