//! What the objects in a Hudi table are, by their names.

use lakequake_history::Class;

pub(super) const PROPERTIES: &str = ".hoodie/hoodie.properties";

/// A time on the timeline: `yyyyMMddHHmmssSSS` as a number. An instant is named by the time at
/// which it was requested.
pub(super) type Time = i64;

/// A file of the active timeline.
pub(super) struct InstantFile<'a> {
    pub(super) time: Time,
    /// When it completed. Names hold that from table version 8 on.
    pub(super) completed: Option<Time>,
    /// The action, then the state unless it is the completed one, as in `clean.requested`.
    pub(super) kind: &'a str,
}

impl<'a> InstantFile<'a> {
    pub(super) fn parse(path: &'a str) -> Option<Self> {
        let name = path.strip_prefix(".hoodie/")?;
        let (times, kind) = name.strip_prefix("timeline/").unwrap_or(name).split_once('.')?;
        let (time, completed) = match times.split_once('_') {
            Some((requested, completed)) => (requested, Some(number(completed)?)),
            None => (times, None),
        };
        Some(Self { time: number(time)?, completed, kind })
    }

    /// Whether it is a completed write. A compaction completes as `commit`, and a clustering as
    /// `replacecommit`.
    pub(super) fn is_commit(&self) -> bool {
        matches!(self.kind, "commit" | "deltacommit" | "replacecommit")
    }
}

/// A file group: its partition's folder, and its id.
pub(super) type GroupId = (String, String);

/// A base file or a log file.
pub(super) struct SliceFile<'a> {
    pub(super) group: GroupId,
    /// The instant that wrote it. Before table version 8, a log file has its base file's instead.
    pub(super) time: Time,
    pub(super) role: Role<'a>,
}

pub(super) enum Role<'a> {
    Base { extension: &'a str },
    Log { version: i64, write_token: &'a str },
}

impl<'a> SliceFile<'a> {
    /// Reads `ID_TOKEN_TIME.EXTENSION` or `.ID_TIME.log.VERSION_TOKEN`.
    pub(super) fn parse(path: &'a str) -> Option<Self> {
        if path.starts_with(".hoodie/") {
            return None;
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (id, time, role) = match name.split('.').collect::<Vec<_>>()[..] {
            ["", stem, "log", rest] => {
                let (id, time) = stem.split_once('_')?;
                let (version, write_token) = rest.split_once('_').unwrap_or((rest, ""));
                (id, time, Role::Log { version: number(version)?, write_token })
            }
            [stem, extension] => {
                let (id, rest) = stem.split_once('_')?;
                (id, rest.split_once('_')?.1, Role::Base { extension })
            }
            _ => return None,
        };
        Some(Self { group: (folder.to_owned(), id.to_owned()), time: number(time)?, role })
    }
}

/// Whether the file is one that archival moves instants into.
pub(super) fn is_archive(path: &str) -> bool {
    path.starts_with(".hoodie/archived/.commits_.archive.")
        || (path.starts_with(".hoodie/timeline/history/") && path.ends_with(".parquet"))
}

pub(super) fn number(digits: &str) -> Option<i64> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Markers, pending instants and all of the metadata table are `Other`: none of them publishes.
/// The properties are no `Commit`, since a table's first write rewrites them before it commits.
pub(crate) fn classify(path: &str) -> Class {
    let leases = [".hoodie/.heartbeat/", ".hoodie/.locks/"];
    if InstantFile::parse(path).is_some_and(|file| file.is_commit() || file.kind == "restore") {
        Class::Commit
    } else if is_archive(path) {
        Class::Checkpoint
    } else if path == PROPERTIES || path == ".hoodie/timeline/history/_version_" {
        Class::Pointer
    } else if path == ".hoodie/lock" || leases.iter().any(|folder| path.starts_with(folder)) {
        Class::Lock
    } else if SliceFile::parse(path).is_some() {
        Class::Data
    } else {
        Class::Other
    }
}
