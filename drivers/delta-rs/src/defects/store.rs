//! The defects that live between the library and S3.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::DateTime;
use deltalake_core::logstore::ObjectStoreRef;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult,
    Result, UploadPart,
};

use super::{Defect, checkpoint};
use crate::read::commit_version;

/// What `false-ack`'s two halves tell each other.
#[derive(Debug, Default)]
pub(super) struct Acks {
    /// The operation under way is not to send its commit.
    pub(super) withhold: AtomicBool,
    /// The library was told of a commit that did not happen.
    pub(super) forged: AtomicBool,
}

#[derive(Clone, Debug)]
pub(super) struct DefectiveStore {
    s3: ObjectStoreRef,
    defect: Defect,
    acks: Arc<Acks>,
    /// Data files that wait for their commit.
    unsent: Arc<InMemory>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Data,
    Commit,
    Checkpoint,
    OtherLog,
}

impl File {
    fn at(path: &Path) -> Self {
        let name = path.filename().unwrap_or_default();
        if !path.parts().any(|part| part.as_ref() == "_delta_log") {
            Self::Data
        } else if commit_version(name).is_some() {
            Self::Commit
        } else if name.contains(".checkpoint.") && name.ends_with(".parquet") {
            Self::Checkpoint
        } else {
            Self::OtherLog
        }
    }
}

impl DefectiveStore {
    pub(super) fn new(s3: ObjectStoreRef, defect: Defect, acks: Arc<Acks>) -> Self {
        Self { s3, defect, acks, unsent: Arc::default() }
    }

    async fn send_data_files(&self) -> Result<()> {
        for file in self.unsent.list(None).try_collect::<Vec<_>>().await? {
            let bytes = self.unsent.get(&file.location).await?.bytes().await?;
            self.unsent.delete(&file.location).await?;
            self.s3.put(&file.location, bytes.into()).await?;
        }
        Ok(())
    }
}

/// A listed file as the defect shows it.
fn listed(defect: Defect, mut file: ObjectMeta) -> ObjectMeta {
    if defect == Defect::VacuumNoAgeGuard && File::at(&file.location) == File::Data {
        file.last_modified = DateTime::UNIX_EPOCH;
    }
    file
}

#[async_trait]
impl ObjectStore for DefectiveStore {
    async fn put_opts(&self, path: &Path, body: PutPayload, put: PutOptions) -> Result<PutResult> {
        match (self.defect, File::at(path)) {
            (Defect::UnconditionalCommit, File::Commit) => {
                self.s3.put_opts(path, body, PutOptions { mode: PutMode::Overwrite, ..put }).await
            }
            (Defect::CommitBeforeFile, File::Data) => self.unsent.put(path, body).await,
            (Defect::CommitBeforeFile, File::Commit) => {
                let committed = self.s3.put_opts(path, body, put).await?;
                self.send_data_files().await?;
                Ok(committed)
            }
            (Defect::FalseAck, File::Commit) => {
                if !self.acks.withhold.load(SeqCst)
                    && let Ok(committed) = self.s3.put_opts(path, body, put).await
                {
                    return Ok(committed);
                }
                self.acks.forged.store(true, SeqCst);
                Ok(PutResult { e_tag: None, version: None })
            }
            (Defect::RestoreKeepsMetadata, File::Commit) => {
                let entry = String::from_utf8_lossy(&Bytes::from(body)).into_owned();
                let is_restore = entry.contains("\"RESTORE\"");
                let lines =
                    entry.lines().filter(|it| !(is_restore && it.starts_with("{\"metaData")));
                self.s3.put_opts(path, Vec::from_iter(lines).join("\n").into(), put).await
            }
            (defect, File::Checkpoint) if let Some(damage) = checkpoint::damage(defect) => {
                let damaged = checkpoint::rewritten(body.into(), damage)
                    .map_err(|error| Error::Generic { store: "defect", source: error.into() })?;
                self.s3.put_opts(path, damaged.into(), put).await
            }
            _ => self.s3.put_opts(path, body, put).await,
        }
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let is_changed = match File::at(path) {
            File::Data => self.defect == Defect::CommitBeforeFile,
            File::Checkpoint => checkpoint::damage(self.defect).is_some(),
            File::Commit | File::OtherLog => false,
        };
        if is_changed {
            Ok(Box::new(Gathered { store: self.clone(), path: path.clone(), parts: Vec::new() }))
        } else {
            self.s3.put_multipart_opts(path, options).await
        }
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        match self.unsent.get_opts(path, options.clone()).await {
            Err(Error::NotFound { .. }) => self.s3.get_opts(path, options).await,
            unsent => unsent,
        }
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.s3.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let defect = self.defect;
        self.s3.list(prefix).map_ok(move |file| listed(defect, file)).boxed()
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        let defect = self.defect;
        self.s3.list_with_offset(prefix, offset).map_ok(move |file| listed(defect, file)).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let mut list = self.s3.list_with_delimiter(prefix).await?;
        list.objects = list.objects.into_iter().map(|file| listed(self.defect, file)).collect();
        Ok(list)
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.s3.copy_opts(from, to, options).await
    }
}

impl fmt::Display for DefectiveStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.s3.fmt(f)
    }
}

/// Turns a multipart upload into one PUT, so that a defect sees the whole file.
#[derive(Debug)]
struct Gathered {
    store: DefectiveStore,
    path: Path,
    parts: Vec<PutPayload>,
}

#[async_trait]
impl MultipartUpload for Gathered {
    fn put_part(&mut self, part: PutPayload) -> UploadPart {
        self.parts.push(part);
        futures::future::ok(()).boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        let body = self.parts.drain(..).flatten().collect();
        self.store.put(&self.path, body).await
    }

    async fn abort(&mut self) -> Result<()> {
        self.parts.clear();
        Ok(())
    }
}
