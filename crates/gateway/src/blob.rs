//! Captured bodies: small ones in memory, large ones in a spool file.

use std::hash::Hasher;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::{fmt, io};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tempfile::{NamedTempFile, TempPath};
use tokio::fs::File;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio_util::io::ReaderStream;
use twox_hash::XxHash64;

/// A body above this size is spooled on its way in, and streamed on its way out.
pub(crate) const IN_MEMORY_BYTES: u64 = 1 << 20;
const FILE_BUFFER_BYTES: usize = 256 << 10;

/// The content of an object. Its spool file, if it has one, goes with the last clone.
#[derive(Clone)]
pub struct Blob(Arc<Content>);

struct Content {
    len: u64,
    digest: u64,
    storage: Storage,
}

enum Storage {
    Memory(Bytes),
    Spool(TempPath),
}

impl Blob {
    pub fn len(&self) -> u64 {
        self.0.len
    }

    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// A hash of the content alone, however it was uploaded.
    pub fn digest(&self) -> u64 {
        self.0.digest
    }

    /// Blocks while it reads a spool file.
    pub fn read(&self) -> io::Result<Bytes> {
        match &self.0.storage {
            Storage::Memory(bytes) => Ok(bytes.clone()),
            Storage::Spool(path) => std::fs::read(path).map(Bytes::from),
        }
    }

    /// The content, unless it is in a spool file.
    pub fn in_memory(&self) -> Option<&Bytes> {
        match &self.0.storage {
            Storage::Memory(bytes) => Some(bytes),
            Storage::Spool(_) => None,
        }
    }

    pub(crate) async fn chunks(&self) -> io::Result<BoxStream<'static, io::Result<Bytes>>> {
        Ok(match &self.0.storage {
            Storage::Memory(bytes) => stream::iter([Ok(bytes.clone())]).boxed(),
            Storage::Spool(path) => {
                ReaderStream::with_capacity(File::open(path).await?, FILE_BUFFER_BYTES).boxed()
            }
        })
    }

    pub(crate) async fn join(parts: &[Blob], spool: &Path) -> io::Result<Blob> {
        if let [only] = parts {
            return Ok(only.clone());
        }
        let mut writer = BlobWriter::new(Some(spool));
        for part in parts {
            let mut chunks = part.chunks().await?;
            while let Some(chunk) = chunks.try_next().await? {
                writer.write(&chunk).await?;
            }
        }
        writer.finish().await
    }

    pub(crate) fn downgrade(&self) -> WeakBlob {
        WeakBlob(Arc::downgrade(&self.0))
    }
}

impl From<Bytes> for Blob {
    fn from(bytes: Bytes) -> Self {
        let (len, digest) = (bytes.len() as u64, XxHash64::oneshot(0, &bytes));
        Self(Arc::new(Content { len, digest, storage: Storage::Memory(bytes) }))
    }
}

impl Default for Blob {
    fn default() -> Self {
        Bytes::new().into()
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes, {:016x})", self.len(), self.digest())
    }
}

/// Finds a blob again for as long as someone else keeps it.
#[derive(Default)]
pub(crate) struct WeakBlob(Weak<Content>);

impl WeakBlob {
    pub(crate) fn upgrade(&self) -> Option<Blob> {
        self.0.upgrade().map(Blob)
    }
}

pub(crate) struct BlobWriter<'a> {
    spool: Option<&'a Path>,
    len: u64,
    hasher: XxHash64,
    memory: Vec<u8>,
    file: Option<(BufWriter<File>, TempPath)>,
}

impl<'a> BlobWriter<'a> {
    /// With no spool folder, the blob stays in memory at any size.
    pub(crate) fn new(spool: Option<&'a Path>) -> Self {
        Self { spool, len: 0, hasher: XxHash64::with_seed(0), memory: Vec::new(), file: None }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) async fn write(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.len += chunk.len() as u64;
        self.hasher.write(chunk);
        if let Some(spool) = self.spool
            && self.file.is_none()
            && self.len > IN_MEMORY_BYTES
        {
            let (file, path) = NamedTempFile::new_in(spool)?.into_parts();
            let mut file = BufWriter::with_capacity(FILE_BUFFER_BYTES, File::from_std(file));
            file.write_all(&std::mem::take(&mut self.memory)).await?;
            self.file = Some((file, path));
        }
        match &mut self.file {
            Some((file, _)) => file.write_all(chunk).await?,
            None => self.memory.extend_from_slice(chunk),
        }
        Ok(())
    }

    pub(crate) async fn finish(self) -> io::Result<Blob> {
        let storage = match self.file {
            Some((mut file, path)) => {
                file.flush().await?;
                Storage::Spool(path)
            }
            None => Storage::Memory(self.memory.into()),
        };
        Ok(Blob(Arc::new(Content { len: self.len, digest: self.hasher.finish(), storage })))
    }
}
