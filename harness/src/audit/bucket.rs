//! An S3 bucket, for reading only. The client that could write never leaves this file.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use futures::TryStreamExt;
use lakequake_backends::StoreAccess;
use lakequake_formats::audit::{Object, Source};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;
use url::Url;

/// A request has a deadline, so a large checkpoint is read in pieces.
const PIECE_BYTES: u64 = 16 << 20;

pub(super) struct Bucket {
    name: String,
    client: Arc<dyn ObjectStore>,
    runtime: Handle,
}

/// The first of these variables that has a value.
fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

impl Bucket {
    /// Keys come from the environment or not at all: no metadata service is ever asked.
    pub(super) fn from_environment(name: &str) -> anyhow::Result<Self> {
        ensure!(!name.contains(['@', ':']), "an s3:// URL holds a bucket, and no keys or port");
        let keys = (variable(&["AWS_ACCESS_KEY_ID"]), variable(&["AWS_SECRET_ACCESS_KEY"]));
        let (Some(access_key), Some(secret_key)) = keys else {
            bail!(
                "an s3:// table needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for a profile or \
                 a role, `aws configure export-credentials --format env` prints them"
            );
        };
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let endpoint = variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"])
            .unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        let is_plain =
            |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let access = StoreAccess {
            endpoint: Url::parse(&endpoint).ok().filter(is_plain).context(
                "AWS_ENDPOINT_URL must be an http:// or https:// URL with no keys in it, and \
                 AWS_REGION a region",
            )?,
            region,
            bucket: name.to_owned(),
            access_key,
            secret_key,
            session_token: variable(&["AWS_SESSION_TOKEN"]),
        };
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
