//! Reads the Arrow file that a driver wrote, which may hold anything.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use anyhow::{Context, anyhow, ensure};
use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamDecoder;

const CHUNK_BYTES: u64 = 1 << 20;
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
const MALFORMED: &str = "the driver's output is no valid Arrow IPC stream";

/// Hands each batch to `take`, and returns the stream's schema.
pub(crate) fn read_output(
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

    // Unlike `StreamReader`, this allocates for the bytes that it is given, not for those claimed.
    let mut decoder = StreamDecoder::new();
    for _ in 0..length.div_ceil(CHUNK_BYTES) {
        let mut chunk = Vec::new();
        (&file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        let mut chunk = Buffer::from_vec(chunk);
        while !chunk.is_empty() {
            if let Some(batch) = contained(|| decoder.decode(&mut chunk))?.context(MALFORMED)? {
                // Columns of the null type take no room, and so could claim any number of rows.
                let rows = batch.num_rows() as u64;
                ensure!(rows / 8 <= length, "{MALFORMED}: {length} bytes claim {rows} rows");
                contained(|| take(batch))?.context("cannot read the driver's rows")?;
            }
        }
    }
    decoder.finish().context(MALFORMED)?;
    decoder.schema().with_context(|| format!("{MALFORMED}: it has no schema"))
}

/// Arrow panics on some malformed input. That is the driver's error, and is reported as one.
fn contained<T>(work: impl FnOnce() -> T) -> anyhow::Result<T> {
    thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                report(panic);
            }
        }));
    });
    IS_CONTAINED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(false);
    outcome.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        anyhow!("{MALFORMED}: {text}")
    })
}
