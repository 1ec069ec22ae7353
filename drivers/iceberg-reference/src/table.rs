//! One version of a table's metadata.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use iceberg::TableRequirement;
use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, SnapshotRef, SnapshotReference, SnapshotRetention, TableMetadata,
};
use lakequake_history::At;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::session::Unsupported;

pub(crate) struct Table {
    pub(crate) metadata_location: String,
    pub(crate) metadata: TableMetadata,
    /// `TableMetadata` keeps its own to itself.
    pub(crate) refs: BTreeMap<String, SnapshotReference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Envelope<'a> {
    metadata_location: String,
    #[serde(borrow)]
    metadata: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Outline {
    format_version: u32,
    refs: Option<BTreeMap<String, SnapshotReference>>,
}

/// A snapshot from format 1 has no sequence number, which means 0. The library's parser for format 3
/// demands one.
fn numbered(mut metadata: Value) -> Value {
    let snapshots = metadata.get_mut("snapshots").and_then(Value::as_array_mut);
    for snapshot in snapshots.into_iter().flatten().filter_map(Value::as_object_mut) {
        snapshot.entry("sequence-number").or_insert(0.into());
    }
    metadata
}

impl Table {
    pub(crate) fn from_reply(body: &[u8]) -> Result<Self> {
        let reply: Envelope = serde_json::from_slice(body).context("bad reply from the catalog")?;
        Self::parse(reply.metadata_location, reply.metadata.get().as_bytes())
    }

    pub(crate) fn parse(metadata_location: String, json: &[u8]) -> Result<Self> {
        let outline: Outline = serde_json::from_slice(json).context("bad table metadata")?;
        format_version(outline.format_version)?;
        let metadata: TableMetadata = match outline.format_version {
            3 => serde_json::from_slice(json).map(numbered).and_then(serde_json::from_value),
            _ => serde_json::from_slice(json),
        }
        .context("bad table metadata")?;
        let mut refs = outline.refs.unwrap_or_default();
        if let Some(current) = metadata.current_snapshot_id() {
            refs.entry(MAIN_BRANCH.into()).or_insert_with(|| new_branch(current));
        }
        Ok(Self { metadata_location, metadata, refs })
    }

    pub(crate) fn ref_target(&self, name: &str) -> Option<i64> {
        self.refs.get(name).map(|reference| reference.snapshot_id)
    }

    pub(crate) fn snapshot(&self, id: i64) -> Result<&SnapshotRef> {
        self.metadata.snapshot_by_id(id).with_context(|| format!("there is no snapshot {id}"))
    }

    /// A branch's last snapshot. Only the main branch can have none.
    pub(crate) fn head(&self, branch: &str) -> Result<Option<&SnapshotRef>> {
        match self.refs.get(branch) {
            Some(reference) => {
                ensure!(reference.is_branch(), "{branch:?} is a tag, not a branch");
                self.snapshot(reference.snapshot_id).map(Some)
            }
            None if branch == MAIN_BRANCH => Ok(None),
            None => bail!("there is no branch {branch:?}"),
        }
    }

    pub(crate) fn resolve(&self, at: &At) -> Result<&SnapshotRef> {
        self.snapshot(match at {
            At::Version(id) => *id,
            At::Ref(name) => {
                self.ref_target(name).with_context(|| format!("there is no ref {name:?}"))?
            }
            At::Timestamp(ms) => {
                let entry = self.metadata.history().iter().rfind(|e| e.timestamp_ms <= *ms);
                entry.with_context(|| format!("the snapshot log starts after {ms}"))?.snapshot_id
            }
        })
    }

    /// Requires that the ref is still where this version has it, or still absent.
    pub(crate) fn assert_ref(&self, name: &str) -> TableRequirement {
        let snapshot_id = self.ref_target(name);
        TableRequirement::RefSnapshotIdMatch { r#ref: name.into(), snapshot_id }
    }

    /// Requires that the schema and the partitioning are still this version's.
    pub(crate) fn assert_layout(&self) -> Vec<TableRequirement> {
        let metadata = &self.metadata;
        vec![
            TableRequirement::CurrentSchemaIdMatch {
                current_schema_id: metadata.current_schema_id(),
            },
            TableRequirement::LastAssignedFieldIdMatch {
                last_assigned_field_id: metadata.last_column_id(),
            },
            TableRequirement::DefaultSpecIdMatch {
                default_spec_id: metadata.default_partition_spec_id(),
            },
        ]
    }

    /// The branch of this name, moved to a snapshot with its retention settings intact.
    pub(crate) fn moved_branch(&self, name: &str, snapshot_id: i64) -> SnapshotReference {
        match self.refs.get(name) {
            Some(old) => SnapshotReference::new(snapshot_id, old.retention.clone()),
            None => new_branch(snapshot_id),
        }
    }

    /// The metadata files after `earlier` and before this one, if the log reaches back that far.
    pub(crate) fn versions_since(&self, earlier: &Self) -> Option<Vec<&str>> {
        let log = self.metadata.metadata_log();
        let start =
            log.iter().position(|entry| entry.metadata_file == earlier.metadata_location)?;
        Some(log[start + 1..].iter().map(|entry| entry.metadata_file.as_str()).collect())
    }

    /// Whether this is `other` or one of its predecessors, as a cache might return.
    pub(crate) fn is_no_later_than(&self, other: &Self) -> bool {
        self.metadata_location == other.metadata_location || other.versions_since(self).is_some()
    }
}

pub(crate) fn format_version(number: u32) -> Result<FormatVersion> {
    match number {
        1 => Ok(FormatVersion::V1),
        2 => Ok(FormatVersion::V2),
        3 => Ok(FormatVersion::V3),
        _ => bail!(Unsupported(format!("format version {number}"))),
    }
}

fn new_branch(snapshot_id: i64) -> SnapshotReference {
    SnapshotReference::new(snapshot_id, SnapshotRetention::branch(None, None, None))
}
