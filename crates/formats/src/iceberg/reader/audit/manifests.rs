//! Reads manifest lists and manifests for the files that they name.

use super::document::Document;
use crate::audit::{Ending, Survey, Unread};
use crate::iceberg::reader::avro::{self, Node};
use crate::iceberg::reader::manifest::{STATUS_DELETED, STATUS_EXISTING};
use crate::iceberg::reader::metadata::Snapshot;
use crate::report::{Failure, Stop};

/// A manifest, as a snapshot names it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Listed {
    pub(super) name: String,
    pub(super) size: Option<u64>,
    pub(super) live_files: Option<i64>,
    pub(super) sequence: i64,
}

/// A live data or delete file.
pub(super) struct File {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) ending: Option<Ending>,
    /// `None` for a delete file.
    pub(super) partition: Option<String>,
    /// The data file of a deletion vector. One Puffin file holds many vectors.
    pub(super) vector_of: Option<String>,
    /// It is an existing file with no sequence number of its own.
    pub(super) is_unnumbered: bool,
}

/// Format 1 may keep a snapshot's list in the metadata file.
pub(super) fn list_name(survey: &Survey, document: &Document, snapshot: &Snapshot) -> String {
    match &snapshot.manifest_list {
        Some(path) => document.name(survey, path),
        None => survey.facts.metadata.clone().unwrap_or_default(),
    }
}

pub(super) fn list(
    survey: &Survey,
    document: &Document,
    snapshot: &Snapshot,
) -> Result<Result<Vec<Listed>, Unread>, Stop> {
    if snapshot.manifest_list.is_none() {
        let paths = snapshot.manifests.iter().flatten();
        let listed = |name| Listed { name, size: None, live_files: None, sequence: 0 };
        return Ok(Ok(paths.map(|path| listed(document.name(survey, path))).collect()));
    }
    survey.decode(&list_name(survey, document, snapshot), |content| {
        let mut manifests = Vec::new();
        for record in avro::open(&content)? {
            let record = record?;
            let record = Node::new(&record);
            // Java once gave these fields other names.
            let count = |status| {
                let field = |name: String| record.get(&name).long();
                field(format!("{status}_files_count"))
                    .or(field(format!("{status}_data_files_count")))
            };
            manifests.push(Listed {
                name: document.name(survey, record.required_text("manifest_path")?),
                size: Some(record.required_long("manifest_length")?.try_into()?),
                live_files: count("added").zip(count("existing")).map(|(a, b)| a.saturating_add(b)),
                sequence: record.get("sequence_number").long().unwrap_or(0),
            });
        }
        Ok(manifests)
    })
}

pub(super) fn files(
    content: &[u8],
    survey: &Survey,
    document: &Document,
) -> Result<Vec<File>, Failure> {
    let mut files = Vec::new();
    for record in avro::open(content)? {
        let record = record?;
        let record = Node::new(&record);
        let status = record.required_long("status")?;
        if status == STATUS_DELETED {
            continue;
        }
        let file = record.get("data_file");
        if file.get("key_metadata").bytes().is_some_and(|key| !key.is_empty()) {
            return Err(Failure::unknown("an encrypted table"));
        }
        let ending = match &*file.required_text("file_format")?.to_ascii_lowercase() {
            "parquet" => Some(Ending::Parquet),
            "puffin" => Some(Ending::Puffin),
            _ => None,
        };
        let is_data = file.get("content").long().is_none_or(|content| content == 0);
        let vector_of = file.required_text("referenced_data_file").ok();
        let vector_of = vector_of.filter(|_| matches!(ending, Some(Ending::Puffin)));
        files.push(File {
            name: document.name(survey, file.required_text("file_path")?),
            size: file.required_long("file_size_in_bytes")?.try_into()?,
            ending,
            partition: is_data.then(|| format!("{:?}", file.get("partition").fields())),
            vector_of: vector_of.map(|path| document.name(survey, path)),
            is_unnumbered: status == STATUS_EXISTING
                && record.get("sequence_number").long().is_none(),
        });
    }
    Ok(files)
}
