//! The rows that a driver read, from the Arrow file that it wrote.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, ensure};
use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type, SchemaRef};
use lakequake_history::rows::{DecodeError, Decoder};
use lakequake_history::{ChangeType, Changed, Observed, Row, RowSet};
use lakequake_record::ipc::{Batches, contained};

const CHANGE_TYPE: &str = "_change_type";
const COMMIT_VERSION: &str = "_commit_version";
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
const MALFORMED: &str = "the driver's output is no valid Arrow IPC stream";

/// What a driver wrote for `read`.
pub fn read_rows(path: &Path) -> anyhow::Result<Observed> {
    decoded(path, Decoder::decode)
}

/// What it wrote for a `read` of some columns.
pub(crate) fn read_columns(path: &Path) -> anyhow::Result<Observed> {
    decoded(path, Decoder::decode_some)
}

fn decoded(
    path: &Path,
    decode: fn(&mut Decoder, &RecordBatch, &mut Vec<Row>) -> Result<(), DecodeError>,
) -> anyhow::Result<Observed> {
    let (mut decoder, mut rows) = (Decoder::default(), Vec::new());
    let schema = read_output(path, |batch| Ok(decode(&mut decoder, &batch, &mut rows)?))?;
    let columns = schema.fields().iter().map(|field| field.name().clone()).collect();
    Ok(Observed::Rows { rows: RowSet::new(rows), columns })
}

/// What a driver wrote for `read_changes`. Columns that begin with an underscore describe the change.
pub fn read_changes(path: &Path) -> anyhow::Result<Observed> {
    let (mut decoder, mut groups) = (Decoder::default(), BTreeMap::<_, Vec<Row>>::new());
    read_output(path, |batch| {
        let column = |name, kind| batch.column_by_name(name).map(|it| cast(it, &kind)).transpose();
        let types = column(CHANGE_TYPE, DataType::Utf8)?;
        let versions = column(COMMIT_VERSION, DataType::Int64)?;
        let fields = batch.schema_ref().fields().iter().enumerate();
        let kept: Vec<usize> =
            fields.filter(|(_, field)| !field.name().starts_with('_')).map(|(at, _)| at).collect();
        let mut rows = Vec::new();
        decoder.decode(&batch.project(&kept)?, &mut rows)?;
        let mut types = types.as_ref().map(|it| it.as_string::<i32>().iter());
        let mut versions = versions.as_ref().map(|it| it.as_primitive::<Int64Type>().iter());
        for row in rows {
            let change = types.as_mut().and_then(Iterator::next).map(change_type).transpose()?;
            let version = versions.as_mut().and_then(Iterator::next);
            ensure!(version != Some(None), "the driver gave no number as a {COMMIT_VERSION}");
            groups
                .entry((version.flatten(), change.unwrap_or(ChangeType::Insert)))
                .or_default()
                .push(row);
        }
        Ok(())
    })?;
    let changed = |((version, change), rows)| Changed { version, change, rows: RowSet::new(rows) };
    let labelled: Vec<Changed> = groups.into_iter().map(changed).collect();
    let [added, removed] = [false, true].map(|removes| {
        RowSet::sum(labelled.iter().filter(|it| it.change.removes() == removes).map(|it| &it.rows))
    });
    Ok(Observed::Changes { added, removed, labelled })
}

fn change_type(text: Option<&str>) -> anyhow::Result<ChangeType> {
    let known = text.and_then(|text| text.parse().ok());
    known.with_context(|| format!("the driver gave {text:?} as a {CHANGE_TYPE}"))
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
    while let Some(batch) = batches.next_batch().context(MALFORMED)? {
        // Columns of the null type take no room, and so could claim any number of rows.
        let rows = batch.num_rows() as u64;
        ensure!(rows / 8 <= length, "{MALFORMED}: {length} bytes claim {rows} rows");
        contained(|| take(batch)).context(MALFORMED)?.context("cannot read the driver's rows")?;
    }
    batches.finish().context(MALFORMED)
}
