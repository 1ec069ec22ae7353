//! An S3 bucket, for reading only. The client that could write never leaves this file.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use lakequake_formats::audit::{Object, Source};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

/// A request has a deadline, so a large checkpoint is read in pieces.
const PIECE_BYTES: u64 = 16 << 20;

pub(super) struct Bucket {
    name: String,
    client: Arc<dyn ObjectStore>,
    runtime: Handle,
}

impl Bucket {
    pub(super) fn from_environment(name: &str) -> anyhow::Result<Self> {
        let access = crate::outside::access(name, None)?;
        Ok(Self { name: name.to_owned(), client: access.client()?, runtime: Handle::current() })
    }

    /// Waits for a request about one object.
    fn about<T>(
        &self,
        key: &str,
        request: impl AsyncFnOnce(&Path) -> object_store::Result<T>,
    ) -> io::Result<Option<T>> {
        let path = Path::parse(key).map_err(|error| self.failure(key, &error.into()))?;
        match self.runtime.block_on(request(&path)) {
            Ok(answer) => Ok(Some(answer)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.failure(key, &error)),
        }
    }

    /// S3's refusals echo the access key and the signed headers, so of a reply only its code is kept.
    fn failure(&self, key: &str, error: &object_store::Error) -> io::Error {
        let text = error.to_string();
        let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
        let head = text.split('<').next().unwrap_or_default();
        let place = format!("s3://{}/{key}", self.name);
        io::Error::other(format!("cannot read {place}: {head}{}", code.unwrap_or_default()))
    }
}

impl Source for Bucket {
    fn bucket(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let object = |it: ObjectMeta| Object {
            key: it.location.into(),
            size: it.size,
            modified_ms: it.last_modified.timestamp_millis(),
        };
        let list =
            async |path: &Path| self.client.list(Some(path)).map_ok(object).try_collect().await;
        Ok(self.about(folder, list)?.unwrap_or_default())
    }

    fn size(&self, key: &str) -> io::Result<Option<u64>> {
        Ok(self.about(key, async |path| self.client.head(path).await)?.map(|object| object.size))
    }

    fn read(&self, key: &str, range: Range<u64>) -> io::Result<Option<Bytes>> {
        self.about(key, async |path| {
            let mut content = Vec::new();
            for start in range.clone().step_by(PIECE_BYTES as usize) {
                let piece = start..range.end.min(start + PIECE_BYTES);
                content.extend_from_slice(&self.client.get_range(path, piece).await?);
            }
            Ok(content.into())
        })
    }
}
