//! What an audit found.

use std::collections::BTreeSet;

use lakequake_history::Format;
use serde::Serialize;

use super::{Amount, Orphans, SmallFiles};

pub struct Audit {
    pub format: Format,
    /// The key of the table's folder, with its closing slash.
    pub root: String,
    /// Iceberg's format version, or Delta's reader and writer versions as in `1/2`.
    pub format_version: Option<String>,
    pub features: BTreeSet<String>,
    pub defects: Vec<Defect>,
    /// What kept a part of the table from being judged. With any of these, it has not passed.
    pub unchecked: Vec<String>,
    pub facts: Facts,
}

pub struct Defect {
    pub kind: DefectKind,
    /// It is more than a warning.
    pub fails: bool,
    /// Relative to the table, unless it lies outside.
    pub path: String,
    /// Whole sentences.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DefectKind {
    Missing,
    Truncated,
    ListedTwice,
    Gap,
    Unreadable,
    BadCheckpoint,
    BadMetadata,
}

/// A figure that could not be established is `None`, never zero.
#[derive(Default, Serialize)]
pub struct Facts {
    /// The log entry, checkpoint or metadata file that was taken for the newest.
    pub metadata: Option<String>,
    /// The data files of the current version.
    pub live: Option<Amount>,
    /// Everything in the table's folder.
    pub stored: Amount,
    pub small_files: Option<SmallFiles>,
    pub orphans: Option<Orphans>,
    pub time_travel: Option<TimeTravel>,
    pub footers_read: u64,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct TimeTravel {
    /// The versions or snapshots that the metadata still names.
    pub listed: usize,
    /// Those of them that load, and have all their files.
    pub readable: usize,
    pub current: Option<Moment>,
    /// The oldest version from which every one up to the current is readable.
    pub oldest: Option<Moment>,
    /// Why the version before that is not.
    pub limit: Option<String>,
}

#[derive(Serialize)]
pub struct Moment {
    /// As text, since a snapshot id does not fit the numbers of every JSON reader.
    pub version: String,
    pub timestamp_ms: Option<i64>,
}

pub(crate) struct Version {
    pub(crate) id: i64,
    pub(crate) timestamp_ms: Option<i64>,
    /// The version that it builds on, if the metadata no longer has that.
    pub(crate) lost_parent: Option<i64>,
    /// Why it cannot be read, going on from "version 7 ...".
    pub(crate) trouble: Option<String>,
}

impl TimeTravel {
    /// `versions` come oldest first. Those after the `current` one are on other branches.
    pub(crate) fn new(versions: &[Version], current: Option<i64>) -> Self {
        let moment =
            |it: &Version| Moment { version: it.id.to_string(), timestamp_ms: it.timestamp_ms };
        let end = versions.iter().position(|it| Some(it.id) == current).map_or(0, |at| at + 1);
        let past = &versions[..end];
        let barrier = past.iter().enumerate().rev().find_map(|(at, it)| match it {
            Version { id, trouble: Some(trouble), .. } => {
                Some((at + 1, format!("version {id} {trouble}")))
            }
            Version { lost_parent: Some(id), .. } => {
                Some((at, format!("version {id} is no longer listed")))
            }
            _ => None,
        });
        let (oldest, limit) = barrier.unzip();
        Self {
            listed: versions.len(),
            readable: versions.iter().filter(|it| it.trouble.is_none()).count(),
            current: past.last().map(moment),
            oldest: past.get(oldest.unwrap_or(0)).map(moment),
            limit,
        }
    }
}
