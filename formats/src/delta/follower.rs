//! Turns the writes to a Delta log into publications.

use std::collections::{BTreeMap, HashSet};
use std::io;

use lakequake_history::{
    Body, FlawKind, MAIN, Publication, Ref, RefKind, Replaced, Snapshot, SnapshotId,
};
use serde::Deserialize;
use twox_hash::XxHash3_128;

use super::actions::Actions;
use super::checkpoint;
use super::live::Live;
use super::log::{Log, Version};
use super::paths::{LogFile, Part, entry_path};
use super::state::State;
use crate::location::Location;
use crate::report::{Report, Stop};
use crate::{Cause, Files, Follower};

#[derive(Clone)]
pub(crate) struct Table {
    location: Location,
    report: Report,
    log: Log,
    head: State,
    live: Live,
    /// The replay as of the last checkpoint that was verified, from which the next one goes on.
    verified: State,
    /// The newest snapshot.
    snapshot: Option<SnapshotId>,
    /// Writes that are ahead of the log, by their version.
    early_entries: BTreeMap<usize, Vec<Entry>>,
    early_checkpoints: BTreeMap<usize, Vec<Checkpoint>>,
}

#[derive(Clone)]
struct Entry {
    cause: Cause,
    content: Option<bytes::Bytes>,
}

#[derive(Clone)]
struct Checkpoint {
    cause: Cause,
    path: String,
    actions: Option<Actions>,
}

impl Table {
    pub(crate) fn new(location: Location) -> Self {
        Self {
            location,
            report: Report::default(),
            log: Log::default(),
            head: State::default(),
            live: Live::default(),
            verified: State::default(),
            snapshot: None,
            early_entries: BTreeMap::new(),
            early_checkpoints: BTreeMap::new(),
        }
    }

    fn written(&mut self, path: &str, files: &dyn Files) -> Result<(), Stop> {
        match LogFile::parse(path) {
            None => return Ok(()),
            Some(LogFile::CheckpointV2) => return Err(Stop::unknown("V2 checkpoints")),
            Some(LogFile::LastCheckpoint) => return self.check_pointer(path, files),
            Some(LogFile::Checkpoint(part)) => self.part_written(part, path, files)?,
            Some(LogFile::Entry(version)) => {
                let content = files.get(path).map_err(Stop::Io)?;
                let entry = Entry { cause: self.report.cause, content };
                self.early_entries.entry(version).or_default().push(entry);
            }
        }
        while let Some(next) = self.early_entries.first_entry()
            && *next.key() <= self.log.versions.len()
        {
            let (version, entries) = next.remove_entry();
            entries.into_iter().try_for_each(|entry| self.accept(version, entry, files))?;
        }
        while let Some(next) = self.early_checkpoints.first_entry()
            && *next.key() < self.log.versions.len()
        {
            let (version, checkpoints) = next.remove_entry();
            checkpoints.into_iter().for_each(|checkpoint| self.verify(version, checkpoint));
        }
        Ok(())
    }

    /// Takes an entry for the next version, or for one that was published before.
    fn accept(&mut self, version: usize, entry: Entry, files: &dyn Files) -> Result<(), Stop> {
        self.report.cause = entry.cause;
        let path = entry_path(version);
        let digest = entry.content.as_deref().map(XxHash3_128::oneshot);
        let mut publication = Publication { path: path.clone(), ..Publication::default() };
        if let Some(known) = self.log.versions.get_mut(version) {
            // Without both contents, a resend cannot be told from an overwrite.
            if digest.is_none() || known.digest.is_none() || digest == known.digest {
                self.log.set_exists(version, true);
                return Ok(());
            }
            if !known.exists {
                if std::mem::replace(&mut known.shadow, digest) != digest {
                    publication.replaced = Some(Replaced::Shadowed);
                    publication.refs = self.refs();
                    self.report.publish(publication, None);
                }
                return Ok(());
            }
            publication.replaced = Some(Replaced::Overwrote);
        }

        let decode =
            |content| self.report.decode(&path, || Actions::from_entry(content, &self.location));
        let actions = entry.content.as_deref().map(decode).transpose()?.flatten();
        let (mut touched, mut files_added) = (BTreeMap::new(), Vec::new());
        let unreadable = actions.is_none();
        if let Some(actions) = &actions {
            self.check_entry(version, &path, actions);
            files_added.extend(actions.adds.iter().map(|add| add.path.clone()));
            touched.extend(files_added.iter().map(|path| (path.clone(), None)));
            touched.extend(actions.removes.iter().map(|r| (r.path.clone(), r.deletion_timestamp)));
            publication.txns.clone_from(&actions.txns);
            publication.features_written.clone_from(&actions.features_written);
        }

        let id = SnapshotId(self.snapshot.map_or(0, |newest| newest.0 + 1));
        if publication.replaced.is_some() {
            self.overwrite(version, actions, digest, id);
            for path in self.live.paths().chain(self.head.files.keys()) {
                touched.entry(path.clone()).or_default();
            }
        } else {
            self.head.apply(actions.as_ref());
            self.log.push(Version { actions, digest, shadow: None, snapshot: id, exists: true });
        }

        let change = self.live.follow(&self.head, touched, files, &mut self.report)?;
        let definition = self.head.definition();
        if !files_added.is_empty() && definition.partition_by.iter().flatten().next().is_some() {
            publication.features_written.insert("partitioned".into());
        }
        let (added, removed) = change.rows.net();
        publication.snapshots.push(Snapshot {
            id,
            parent: self.snapshot.replace(id),
            version: self.log.versions.len() as i64 - 1,
            added,
            removed,
            files_added,
            live_files: self.head.files.len() as u64,
            live_bytes: self.live.bytes,
            opaque: unreadable || change.rows.opaque,
        });
        publication.refs = self.refs();
        (publication.protects, publication.releases) = (change.protects, change.releases);
        self.report.publish(publication, Some(definition));
        Ok(())
    }

    /// Makes the head what a fresh reader loads now that an entry has other content.
    fn overwrite(
        &mut self,
        version: usize,
        actions: Option<Actions>,
        digest: Option<u128>,
        snapshot: SnapshotId,
    ) {
        let newest = self.log.versions.len() - 1;
        self.log.versions[newest].snapshot = snapshot;
        self.log.versions[version].digest = digest;
        if !self.log.is_behind_checkpoint(version) {
            self.log.versions[version].actions = actions;
            (self.head, self.verified) = Default::default();
            self.log.replay(&mut self.head, newest);
        }
    }

    fn check_entry(&mut self, version: usize, path: &str, actions: &Actions) {
        if version == 0 && (actions.metadata.is_none() || actions.protocol.is_none()) {
            let detail = "The first entry lacks the table's metadata or its protocol.";
            self.report.flaw(FlawKind::Metadata, path, detail.into());
        }
        let removed: HashSet<_> = actions.removes.iter().map(|remove| &remove.path).collect();
        if let Some(add) = actions.adds.iter().find(|add| removed.contains(&add.path)) {
            let detail = format!("The entry both adds and removes {}.", add.path);
            self.report.flaw(FlawKind::Metadata, path, detail);
        }
    }

    fn refs(&self) -> BTreeMap<String, Ref> {
        let main = |snapshot| (MAIN.to_owned(), Ref { kind: RefKind::Branch, snapshot });
        self.snapshot.map(main).into_iter().collect()
    }

    fn part_written(&mut self, part: Part, path: &str, files: &dyn Files) -> Result<(), Stop> {
        let Some(paths) = self.log.add_part(part, path) else { return Ok(()) };
        let (mut actions, mut whole) = (Actions::default(), true);
        for path in &paths {
            let decode = |content| checkpoint::decode(content, &self.location, &mut actions);
            whole &= self.report.read(files, path, decode)?.is_some();
        }
        let (cause, actions) = (self.report.cause, whole.then_some(actions));
        let checkpoint = Checkpoint { cause, path: path.to_owned(), actions };
        self.early_checkpoints.entry(part.version).or_default().push(checkpoint);
        Ok(())
    }

    fn verify(&mut self, version: usize, checkpoint: Checkpoint) {
        self.report.cause = checkpoint.cause;
        let attempt = checkpoint.cause.attempt;
        self.report.announce(Body::Checkpointed { version: version as i64, attempt });
        self.log.replay(&mut self.verified, version);
        let Some(actions) = checkpoint.actions.filter(|_| !self.verified.incomplete) else {
            return;
        };
        let differences = checkpoint::differences(&actions, &self.verified);
        if !differences.is_empty() {
            self.report.flaw(FlawKind::Checkpoint, &checkpoint.path, differences.join(" "));
        }
    }

    fn check_pointer(&mut self, path: &str, files: &dyn Files) -> Result<(), Stop> {
        #[derive(Deserialize)]
        struct Pointer {
            version: usize,
        }
        let pointer = self.report.read(files, path, |json| Ok(serde_json::from_slice(&json)?))?;
        if let Some(Pointer { version }) = pointer
            && !self.log.was_checkpointed(version)
        {
            let detail =
                format!("It names a checkpoint of version {version}, which was never complete.");
            self.report.flaw(FlawKind::Checkpoint, path, detail);
        }
        Ok(())
    }
}

impl Follower for Table {
    fn fork(&self) -> Box<dyn Follower> {
        Box::new(self.clone())
    }

    fn stored(&mut self, path: &str, cause: &Cause, files: &dyn Files) -> io::Result<Vec<Body>> {
        self.report.cause = *cause;
        let outcome = if self.report.is_stopped() { Ok(()) } else { self.written(path, files) };
        self.report.conclude(outcome)
    }

    fn deleted(&mut self, path: &str, cause: &Cause) -> Vec<Body> {
        let lost = match LogFile::parse(path) {
            Some(LogFile::Entry(version)) => self.log.set_exists(version, false),
            Some(LogFile::Checkpoint(part)) => self.log.remove_part(part),
            _ => Vec::new(),
        };
        if !lost.is_empty() {
            self.report.push(Body::LogCut { path: path.to_owned(), lost, attempt: cause.attempt });
        }
        self.report.take()
    }

    fn committed(&mut self, _: &[u8], _: &[u8], _: &Cause, _: &dyn Files) -> io::Result<Vec<Body>> {
        self.report.conclude(Err(Stop::unknown("catalog-managed commits")))
    }

    fn finish(&mut self) -> Vec<Body> {
        let next = self.log.versions.len();
        let entries = std::mem::take(&mut self.early_entries);
        for (version, checkpoints) in std::mem::take(&mut self.early_checkpoints) {
            for checkpoint in checkpoints.iter().filter(|_| !entries.contains_key(&version)) {
                self.report.cause = checkpoint.cause;
                let detail = format!("The checkpoint is of version {version}, which has no entry.");
                self.report.flaw(FlawKind::Checkpoint, &checkpoint.path, detail);
            }
        }
        for (version, entries) in entries {
            self.report.cause = entries[0].cause;
            let detail = format!("Version {version} was written, but version {next} never was.");
            self.report.flaw(FlawKind::Gap, &entry_path(version), detail);
        }
        self.report.take()
    }
}
