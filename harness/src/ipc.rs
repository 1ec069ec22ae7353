//! Reads a file in Arrow's IPC stream format, which may hold anything.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Context, anyhow};
use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamDecoder;

const CHUNK_BYTES: u64 = 1 << 20;

/// Unlike `StreamReader`, this allocates for the bytes that it is given, not for those claimed.
pub(crate) struct Batches {
    file: File,
    decoder: StreamDecoder,
    chunk: Buffer,
}

impl Batches {
    pub(crate) fn new(file: File) -> Self {
        Self { file, decoder: StreamDecoder::new(), chunk: Buffer::default() }
    }

    /// `None` at the file's end, also if that cuts a batch short.
    pub(crate) fn next(&mut self) -> anyhow::Result<Option<RecordBatch>> {
        loop {
            if self.chunk.is_empty() {
                let mut chunk = Vec::new();
                if (&self.file).take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0 {
                    return Ok(None);
                }
                self.chunk = Buffer::from_vec(chunk);
            }
            if let Some(batch) = contained(|| self.decoder.decode(&mut self.chunk))?? {
                return Ok(Some(batch));
            }
        }
    }

    /// Fails unless the stream was whole.
    pub(crate) fn finish(mut self) -> anyhow::Result<SchemaRef> {
        self.decoder.finish()?;
        self.decoder.schema().context("it has no schema")
    }
}

/// Arrow panics on some malformed input. That is the file's fault, and becomes an error.
pub(crate) fn contained<T>(work: impl FnOnce() -> T) -> anyhow::Result<T> {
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
        anyhow!("{}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default())
    })
}
