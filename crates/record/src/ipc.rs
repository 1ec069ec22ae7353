//! Reads a file in Arrow's IPC stream format, which may hold anything.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Context, anyhow, ensure};
use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::{Message, root_as_message};

/// Neither codec packs tighter than this, and no offset in a buffer is larger than 2 GiB.
const BEST_RATIO: u64 = 1 << 15;
const LARGEST_BUFFER_BYTES: u64 = 1 << 31;

/// Unlike `StreamReader`, this allocates for the bytes that it is given, not for those claimed.
pub struct Batches {
    file: BufReader<File>,
    decoder: StreamDecoder,
    unread: Buffer,
}

impl Batches {
    pub fn new(file: File) -> Self {
        Self {
            file: BufReader::new(file),
            decoder: StreamDecoder::new(),
            unread: Buffer::default(),
        }
    }

    /// `None` at the file's end, also if that cuts a batch short.
    pub fn next_batch(&mut self) -> anyhow::Result<Option<RecordBatch>> {
        loop {
            if self.unread.is_empty() {
                self.unread = self.message()?.into();
                if self.unread.is_empty() {
                    return Ok(None);
                }
            }
            if let Some(batch) = contained(|| self.decoder.decode(&mut self.unread))?? {
                return Ok(Some(batch));
            }
        }
    }

    /// As much of the next message as there is: a marker, the header's length, the header, the body.
    fn message(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut more = |bytes: &mut Vec<u8>, count: u64| {
            (&mut self.file).take(count).read_to_end(bytes).map(|read| read as u64 == count)
        };
        if !more(&mut bytes, 8)? {
            return Ok(bytes);
        }
        ensure!(bytes.starts_with(&[0xff; 4]), "a message lacks its marker");
        let length = u32::from_le_bytes(bytes[4..].try_into()?);
        if length == 0 || !more(&mut bytes, length.into())? {
            return Ok(bytes);
        }
        let header = bytes[8..].to_vec();
        let message = root_as_message(&header).map_err(|_| anyhow!("a header is damaged"))?;
        if more(&mut bytes, message.bodyLength().try_into()?)? {
            check_claims(message, &bytes[8 + header.len()..])?;
        }
        Ok(bytes)
    }

    /// Fails unless the stream was whole.
    pub fn finish(mut self) -> anyhow::Result<SchemaRef> {
        self.decoder.finish()?;
        self.decoder.schema().context("it has no schema")
    }
}

/// A compressed buffer begins with its size, which Arrow allocates. A failure of that ends the process.
fn check_claims(message: Message, body: &[u8]) -> anyhow::Result<()> {
    let batch = message.header_as_record_batch();
    let batch = batch.or_else(|| message.header_as_dictionary_batch()?.data());
    let buffers = batch.filter(|batch| batch.compression().is_some()).and_then(|it| it.buffers());
    for buffer in buffers.iter().flatten().filter(|buffer| buffer.length() > 0) {
        let start = usize::try_from(buffer.offset()).ok().and_then(|at| body.get(at..));
        let claim = start.and_then(<[u8]>::first_chunk).map(|size| i64::from_le_bytes(*size));
        let most = (body.len() as u64).saturating_mul(BEST_RATIO).min(LARGEST_BUFFER_BYTES);
        ensure!(claim <= Some(most.cast_signed()), "a buffer claims more bytes than it can hold");
    }
    Ok(())
}

/// Arrow panics on some malformed input. That is the file's fault, and becomes an error.
pub fn contained<T>(work: impl FnOnce() -> T) -> anyhow::Result<T> {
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
