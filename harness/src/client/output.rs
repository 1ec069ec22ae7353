//! The rows that a driver read, from the Arrow file that it wrote.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::{cast, filter_record_batch, not};
use arrow::datatypes::{DataType, SchemaRef};
use lakequake_history::rows::Decoder;
use lakequake_history::{Observed, RowSet};

use crate::ipc::{Batches, contained};

const CHANGE_TYPE: &str = "_change_type";
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
const MALFORMED: &str = "the driver's output is no valid Arrow IPC stream";

/// What a driver wrote for `read`.
pub(crate) fn read_rows(path: &Path) -> anyhow::Result<Observed> {
    let (mut decoder, mut rows) = (Decoder::default(), Vec::new());
    let schema = read_output(path, |batch| Ok(decoder.decode(&batch, &mut rows)?))?;
    let columns = schema.fields().iter().map(|field| field.name().clone()).collect();
    Ok(Observed::Rows { rows: RowSet::new(rows), columns })
}

/// What a driver wrote for `read_changes`. Columns that begin with an underscore describe the change.
pub(crate) fn read_changes(path: &Path) -> anyhow::Result<Observed> {
    let (mut decoder, mut added, mut removed) = (Decoder::default(), Vec::new(), Vec::new());
    read_output(path, |batch| {
        let is_removal = match batch.column_by_name(CHANGE_TYPE) {
            None => BooleanArray::from(vec![false; batch.num_rows()]),
            Some(types) => cast(types, &DataType::Utf8)?
                .as_string::<i32>()
                .iter()
                .map(is_removal)
                .collect::<anyhow::Result<Vec<_>>>()?
                .into(),
        };
        let fields = batch.schema_ref().fields().iter().enumerate();
        let kept: Vec<usize> =
            fields.filter(|(_, field)| !field.name().starts_with('_')).map(|(at, _)| at).collect();
        let batch = batch.project(&kept)?;
        decoder.decode(&filter_record_batch(&batch, &is_removal)?, &mut removed)?;
        Ok(decoder.decode(&filter_record_batch(&batch, &not(&is_removal)?)?, &mut added)?)
    })?;
    Ok(Observed::Changes { added: RowSet::new(added), removed: RowSet::new(removed) })
}

fn is_removal(change_type: Option<&str>) -> anyhow::Result<bool> {
    match change_type {
        Some("insert" | "update_postimage") => Ok(false),
        Some("delete" | "update_preimage") => Ok(true),
        other => bail!("the driver gave {other:?} as a {CHANGE_TYPE}"),
    }
}

/// Hands each batch to `take`, and returns the stream's schema.
fn read_output(
    path: &Path,
    mut take: impl FnMut(RecordBatch) -> anyhow::Result<()>,
) -> anyhow::Result<SchemaRef> {
    // Opening a pipe would wait for ever.
    ensure!(path.is_file(), "the driver wrote no output file");
    let file = File::open(path).context("cannot open the driver's output")?;
    let length = file.metadata()?.len();
    // A stream that was left open would pass for a read that lost its last rows.
    let mut end = [0; 8];
    let is_closed = file.read_exact_at(&mut end, length.saturating_sub(8)).is_ok();
    ensure!(is_closed && end == END_OF_STREAM, "{MALFORMED}: it lacks the end-of-stream marker");

    let mut batches = Batches::new(file);
    while let Some(batch) = batches.next().context(MALFORMED)? {
        // Columns of the null type take no room, and so could claim any number of rows.
        let rows = batch.num_rows() as u64;
        ensure!(rows / 8 <= length, "{MALFORMED}: {length} bytes claim {rows} rows");
        contained(|| take(batch)).context(MALFORMED)?.context("cannot read the driver's rows")?;
    }
    batches.finish().context(MALFORMED)
}
