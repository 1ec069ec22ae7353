//! The local file system, for reading only.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use lakequake_formats::audit::{Object, Source};
use walkdir::WalkDir;

pub(crate) struct Disk;

fn path(key: &str) -> PathBuf {
    Path::new("/").join(key)
}

/// Tells an absent file from one that may not be read, which must never count as missing.
fn found<T>(path: &Path, outcome: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) => match error.kind() {
            NotFound | NotADirectory | InvalidFilename | InvalidInput => Ok(None),
            kind => Err(io::Error::new(kind, format!("cannot read {}: {error}", path.display()))),
        },
    }
}

impl Source for Disk {
    fn bucket(&self) -> Option<&str> {
        None
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let mut objects = Vec::new();
        for entry in WalkDir::new(path(folder)).follow_links(true) {
            let (path, metadata) = match entry {
                Ok(entry) => (entry.path().to_owned(), entry.path().metadata()),
                Err(error) => match (error.path().map(Path::to_owned), error.into_io_error()) {
                    (path, Some(error)) => (path.unwrap_or_default(), Err(error)),
                    // A link to a folder above holds nothing new.
                    (_, None) => continue,
                },
            };
            if let Some(file) = found(&path, metadata)?.filter(|it| it.is_file()) {
                objects.push(Object {
                    key: path.to_string_lossy().trim_start_matches('/').to_owned(),
                    size: file.len(),
                    modified_ms: DateTime::<Utc>::from(file.modified()?).timestamp_millis(),
                });
            }
        }
        Ok(objects)
    }

    fn size(&self, key: &str) -> io::Result<Option<u64>> {
        let path = path(key);
        Ok(found(&path, path.metadata())?.filter(|it| it.is_file()).map(|file| file.len()))
    }

    fn read(&self, key: &str, range: Range<u64>) -> io::Result<Option<Bytes>> {
        let path = path(key);
        let content = File::open(&path).and_then(|mut file| {
            let mut content = Vec::new();
            file.seek(SeekFrom::Start(range.start))?;
            file.take(range.end - range.start).read_to_end(&mut content)?;
            Ok(content.into())
        });
        found(&path, content)
    }

    fn canonical(&self, key: &str) -> String {
        match path(key).canonicalize() {
            Ok(real) => real.to_string_lossy().trim_start_matches('/').to_owned(),
            // A file that is gone still has its place.
            Err(_) => match key.rsplit_once('/') {
                Some((folder, name)) => format!("{}/{name}", self.canonical(folder)),
                None => key.to_owned(),
            },
        }
    }
}
