//! What the log's folder holds, and what it should hold and does not.

use std::collections::{BTreeMap, BTreeSet};

use super::lost;
use crate::audit::{DefectKind, Survey};
use crate::delta::reader::paths::{LOG, LogFile, entry_path, version_in};

#[derive(Default)]
pub(super) struct Listing {
    /// With the time at which each was stored.
    pub(super) entries: BTreeMap<usize, i64>,
    /// The files of each complete checkpoint. A version may have several checkpoints.
    pub(super) checkpoints: BTreeMap<usize, Vec<Vec<String>>>,
    /// By the first version that each covers, with the last.
    pub(super) compactions: BTreeMap<usize, Vec<(usize, String)>>,
    pub(super) checksums: BTreeMap<usize, String>,
    pub(super) pointer: Option<String>,
    /// One part of each checkpoint that lacks others.
    incomplete: Vec<(usize, String)>,
}

impl Listing {
    pub(super) fn of(survey: &Survey, folder: &str) -> Self {
        let mut listing = Self::default();
        let mut parts = BTreeMap::<_, Vec<String>>::new();
        for (name, object) in survey.under(&format!("{folder}{LOG}")) {
            let name = &name[folder.len()..];
            match (LogFile::parse(name), version_in(name)) {
                (Some(LogFile::Entry(version)), _) => {
                    listing.entries.insert(version, object.modified_ms);
                }
                (Some(LogFile::Checkpoint(part)), _) => {
                    parts.entry((part.version, part.set)).or_default().push(name.to_owned());
                }
                (Some(LogFile::Compaction(first, last)), _) => {
                    listing.compactions.entry(first).or_default().push((last, name.to_owned()));
                }
                (Some(LogFile::LastCheckpoint), _) => listing.pointer = Some(name.to_owned()),
                (None, Some((version, "crc"))) => {
                    listing.checksums.insert(version, name.to_owned());
                }
                _ => {}
            }
        }
        for ((version, set), mut names) in parts {
            if names.len() == set.size() {
                listing.checkpoints.entry(version).or_default().push(names);
            } else {
                listing.incomplete.push((version, names.swap_remove(0)));
            }
        }
        listing
    }

    pub(super) fn is_empty(&self) -> bool {
        self.head().is_none() && self.witnesses().next().is_none() && self.pointer.is_none()
    }

    pub(super) fn versions(&self) -> BTreeSet<usize> {
        self.entries.keys().chain(self.checkpoints.keys()).copied().collect()
    }

    pub(super) fn head(&self) -> Option<usize> {
        self.entries.keys().next_back().max(self.checkpoints.keys().next_back()).copied()
    }

    pub(super) fn newest(&self) -> Option<String> {
        let head = self.head()?;
        match self.entries.contains_key(&head) {
            true => Some(entry_path(head)),
            false => self.checkpoints.get(&head)?.first()?.first().cloned(),
        }
    }

    /// The files that are written only after their version is committed.
    pub(super) fn witnesses(&self) -> impl Iterator<Item = (usize, &String)> {
        let others = self.compactions.values().flatten().chain(&self.incomplete);
        let checksums = self.checksums.iter().map(|(version, name)| (*version, name));
        checksums.chain(others.map(|(version, name)| (*version, name)))
    }

    /// Finds the gaps. Cleanup removes the oldest entries, so a missing start is none, provided that
    /// a checkpoint covers it. A log compaction file covers nothing, since readers may ignore it.
    pub(super) fn check(&self, survey: &mut Survey) {
        let needed_from = self.checkpoints.keys().next_back().map_or(0, |version| version + 1);
        let mut next = self.entries.keys().next().map_or(0, |&first| first.min(needed_from));
        for &version in self.entries.keys() {
            if version > next.max(needed_from) {
                let first = next.max(needed_from);
                lost(survey, first, version - 1, true, "No reader can load the current version.");
            } else if version > next {
                lost(survey, next, version - 1, false, "A checkpoint covers the gap.");
            }
            next = version + 1;
        }
        for (_, name) in &self.incomplete {
            let detail = "Its checkpoint lacks other parts, so readers must pass it over.";
            survey.warn(DefectKind::BadCheckpoint, name, detail);
        }
    }
}
