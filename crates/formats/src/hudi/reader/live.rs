//! What each commit does to the table's file groups.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lakequake_history::{Class, FileRef, FlawKind, Publication, Release, RowSet};

use super::commit::{Commit, Written};
use super::config::Config;
use super::groups::{File, Group};
use super::numbering::Labels;
use super::paths::{GroupId, InstantFile, Role, SliceFile, Time};
use super::{log, records};
use crate::Files;
use crate::report::{Report, Stop};

#[derive(Clone, Default)]
pub(super) struct Live {
    groups: HashMap<GroupId, Group>,
    /// For each file that left the latest slices and still exists, the instant that took its place.
    pub(super) superseded: HashMap<String, Time>,
    pub(super) files: u64,
    pub(super) bytes: u64,
}

/// One completed instant, and the means to read its files.
pub(super) struct Reading<'a> {
    pub(super) instant: &'a InstantFile<'a>,
    pub(super) config: &'a Config,
    pub(super) labels: &'a Labels,
    pub(super) is_completed: &'a dyn Fn(Time) -> bool,
    pub(super) files: &'a dyn Files,
    pub(super) report: &'a mut Report,
}

#[derive(Default)]
pub(super) struct Change {
    pub(super) added: RowSet,
    pub(super) removed: RowSet,
    pub(super) files_added: Vec<String>,
    pub(super) opaque: bool,
    /// The groups that changed, as they were.
    pub(super) before: BTreeMap<GroupId, Group>,
}

impl Live {
    /// Applies the commit, and notes in the publication which files the table needs now.
    pub(super) fn follow(
        &mut self,
        commit: &Commit,
        reading: &mut Reading,
        publication: &mut Publication,
    ) -> Result<Change, Stop> {
        let mut change = Change::default();
        let before = &mut change.before;
        for written in &commit.written {
            let Some(path) = written.path.as_deref() else { continue };
            let name = SliceFile::parse(path);
            let name = name.ok_or_else(|| Stop::unknown(format!("a file named like {path}")))?;
            let group = self.groups.entry(name.group.clone()).or_default();
            before.entry(name.group.clone()).or_insert_with(|| group.clone());
            reading.add(group, path, &name, written)?;
            change.files_added.push(path.to_owned());
            let mut wrote = |feature: &str| publication.features_written.insert(feature.into());
            if matches!(name.role, Role::Log { .. }) {
                wrote("log_block");
                wrote("merge_on_read");
            }
            if written.cdc_stats.as_ref().is_some_and(|files| !files.is_empty()) {
                wrote("change_data");
            }
            if !name.group.0.is_empty() {
                wrote("partitioned");
            }
        }
        for id in &commit.replaced {
            let group = self.groups.entry(id.clone()).or_default();
            before.entry(id.clone()).or_insert_with(|| group.clone());
            group.replace();
        }

        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (id, old) in &change.before {
            let new = &self.groups[id];
            added.push(new.rows()?);
            removed.push(old.rows()?);
            change.opaque |= new.is_opaque() || old.is_opaque();
        }
        (change.added, change.removed) = RowSet::net(&RowSet::sum(&added), &RowSet::sum(&removed));
        self.exchange_files(&change.before, reading.instant.time, publication);
        Ok(change)
    }

    /// Puts groups back as they were before the instant at `time`.
    pub(super) fn put_back(
        &mut self,
        groups: BTreeMap<GroupId, Group>,
        time: Time,
        publication: &mut Publication,
    ) {
        let swap = |(id, group): (GroupId, Group)| {
            (id.clone(), self.groups.insert(id, group).unwrap_or_default())
        };
        let before = groups.into_iter().map(swap).collect();
        self.exchange_files(&before, time, publication);
    }

    /// Notes which files of these groups the table has come to need, and which no longer.
    fn exchange_files(
        &mut self,
        before: &BTreeMap<GroupId, Group>,
        time: Time,
        publication: &mut Publication,
    ) {
        for (id, old) in before {
            let (old, new) = (old.files(), self.groups[id].files());
            for (&path, &size) in new.iter().filter(|(path, _)| !old.contains_key(*path)) {
                self.files += 1;
                self.bytes = self.bytes.wrapping_add(size.unwrap_or(0));
                self.superseded.remove(path);
                publication.protects.push(FileRef { path: path.clone(), class: Class::Data, size });
            }
            for (&path, &size) in old.iter().filter(|(path, _)| !new.contains_key(*path)) {
                self.files -= 1;
                self.bytes = self.bytes.wrapping_sub(size.unwrap_or(0));
                self.superseded.insert(path.clone(), time);
                // How long old slices stay is each cleaner's own setting, and not the table's.
                publication.releases.push(Release { path: path.clone(), tombstone_ms: None });
            }
        }
    }
}

impl Reading<'_> {
    fn add(
        &mut self,
        group: &mut Group,
        path: &str,
        name: &SliceFile,
        written: &Written,
    ) -> Result<(), Stop> {
        let (owned, size) = (path.to_owned(), written.file_size_in_bytes);
        match name.role {
            Role::Base { extension: "parquet" } => {
                let mut records = self.report.read(self.files, path, records::from_parquet)?;
                records.iter_mut().flatten().for_each(|it| self.labels.put_on(&mut it.row));
                if let Some((records, stated)) = records.as_ref().zip(written.num_writes)
                    && records.len() as u64 != stated
                {
                    let held = records.len();
                    let detail = format!("Its commit counts {stated} rows, and it holds {held}.");
                    self.report.flaw(FlawKind::Metadata, path, detail);
                }
                group.add_base(
                    name.time,
                    File { path: owned, size, content: records.map(Arc::new) },
                );
            }
            Role::Base { extension } => {
                return Err(Stop::unknown(format!("base files of type {extension}")));
            }
            Role::Log { version, write_token } => {
                self.config.check_merging()?;
                let decode = |content| log::edits(&content, self.is_completed);
                let mut edits = self.report.read(self.files, path, decode)?;
                edits
                    .iter_mut()
                    .flatten()
                    .flat_map(|(_, row)| row)
                    .for_each(|row| self.labels.put_on(row));
                // A compaction takes in the logs that completed before it was requested. Older
                // tables record no such time, and name a log after its slice instead.
                let until = self.instant.completed.unwrap_or(name.time);
                let order = (name.time, version, write_token.to_owned());
                group.add_log(
                    order,
                    until,
                    File { path: owned, size, content: edits.map(Arc::new) },
                );
            }
        }
        Ok(())
    }
}
