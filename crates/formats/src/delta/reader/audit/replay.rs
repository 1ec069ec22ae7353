//! Replays what is left of the log once, and holds each checkpoint and compaction against it.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::entry::Entry;
use super::listing::Listing;
use crate::audit::{DefectKind, Survey, Unread, Version, in_parallel};
use crate::delta::reader::actions::Add;
use crate::delta::reader::differences::Differences;
use crate::delta::reader::paths::entry_path;
use crate::delta::reader::state::State;
use crate::delta::reader::vector::FileId;
use crate::report::Stop;

/// How many entries are in memory at once.
const ENTRIES_AHEAD: usize = 128;

/// A writer's clock may be this far ahead of the store's.
const CLOCK_SKEW_MS: i64 = 60_000;

/// A file's time in the table.
pub(super) struct Span {
    pub(super) add: Arc<Add>,
    /// Places in [`Replay::versions`]. Never empty.
    pub(super) versions: Range<usize>,
    /// When it was removed, if we saw that.
    pub(super) released_ms: Option<i64>,
}

pub(super) struct Change {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) version: usize,
    pub(super) written_ms: Option<i64>,
}

#[derive(Default)]
pub(super) struct Replay {
    /// At the last of the versions, if that loads.
    pub(super) state: Option<State>,
    pub(super) versions: Vec<Version>,
    pub(super) spans: Vec<Span>,
    pub(super) changes: Vec<Change>,
    /// The last version at which a vacuum is on record.
    pub(super) vacuumed: Option<usize>,
    /// The log may name files that we have not seen.
    pub(super) is_partial: bool,
    /// The live files, with the place of the version since which they are.
    open: BTreeMap<FileId, (Arc<Add>, usize)>,
    /// The checkpoint that readers of this version start from, if it is bad.
    bad_start: Option<String>,
    /// What each compaction file makes of the table, by the last version that it covers.
    compacted: BTreeMap<usize, Vec<(String, State)>>,
}

impl Replay {
    pub(super) fn run(survey: &mut Survey, listing: &Listing) -> Result<Self, Stop> {
        let mut replay = Self { state: Some(State::default()), ..Self::default() };
        for versions in Vec::from_iter(listing.versions()).chunks(ENTRIES_AHEAD) {
            let entries = in_parallel(versions, |version| {
                let read = || Entry::read(survey, &[entry_path(*version)]);
                listing.entries.contains_key(version).then(read).transpose()
            })?;
            for (&version, entry) in versions.iter().zip(entries) {
                let entry = entry.and_then(|it| replay.admit(survey, it, version));
                replay.step(survey, listing, version, entry)?;
            }
        }
        replay.close_all();
        replay.state.take_if(|_| replay.versions.is_empty());
        if let (Some(state), Some(newest)) = (&replay.state, listing.newest()) {
            if let Some(protocol) = &state.protocol {
                survey.format_version = Some(format!("{}/{}", protocol.reader, protocol.writer));
                survey.features.clone_from(&protocol.features);
            }
            if let Some(action) = lacking(state) {
                let detail = format!("The log up to here has no {action} action.");
                survey.fail(DefectKind::BadMetadata, &newest, detail);
            }
        }
        Ok(replay)
    }

    fn step(
        &mut self,
        survey: &mut Survey,
        listing: &Listing,
        version: usize,
        entry: Option<Entry>,
    ) -> Result<(), Stop> {
        let follows =
            self.versions.last().map_or(0, |last| last.id.saturating_add(1)) == version as i64;
        if !follows || entry.is_none() {
            self.close_all();
            (self.state, self.bad_start) = (None, None);
            self.compacted.clear();
        }
        for (last, name) in listing.compactions.get(&version).into_iter().flatten() {
            let read = Entry::read(survey, std::slice::from_ref(name))?;
            if let (Some(compaction), Some(state)) = (self.admit(survey, read, *last), &self.state)
            {
                let mut state = state.clone();
                state.apply(Some(&compaction.actions));
                self.compacted.entry(*last).or_default().push((name.clone(), state));
            }
        }
        let stored_ms = listing.entries.get(&version).copied();
        let timestamp_ms = entry.as_ref().and_then(|it| it.timestamp_ms).or(stored_ms);
        if let Some(entry) = entry {
            self.apply(survey, version, entry, timestamp_ms);
        }
        self.compare_compactions(survey, version);
        if let Some(checkpoints) = listing.checkpoints.get(&version) {
            self.bad_start = None;
            for names in checkpoints {
                self.checkpoint(survey, version, names)?;
            }
        }
        let trouble = match (&self.state, &self.bad_start) {
            (_, Some(checkpoint)) => Some(format!("loads from the bad {checkpoint}")),
            (Some(state), None) => lacking(state).map(|action| format!("has no {action} action")),
            (None, None) => Some("has neither a checkpoint nor a whole log before it".into()),
        };
        let id = version as i64;
        self.versions.push(Version {
            id,
            timestamp_ms,
            lost_parent: (!follows).then(|| id - 1),
            trouble,
        });
        Ok(())
    }

    /// Notes what a file mentions, or reports why it cannot be read.
    fn admit(
        &mut self,
        survey: &mut Survey,
        read: Result<Entry, (String, Unread)>,
        version: usize,
    ) -> Option<Entry> {
        let entry = read.map_err(|(name, unread)| {
            self.is_partial = true;
            survey.unread(&name, &format!("version {version}"), &unread)
        });
        let entry = entry.ok()?;
        entry.names.iter().for_each(|name| survey.mention(name));
        for feature in &entry.unknown {
            self.is_partial = true;
            survey
                .leave_unchecked(format!("lakequake does not know the Delta feature `{feature}`"));
        }
        Some(entry)
    }

    fn apply(&mut self, survey: &mut Survey, version: usize, entry: Entry, at_ms: Option<i64>) {
        let Entry { actions, new_data, changes, is_vacuum, .. } = entry;
        if is_vacuum {
            self.vacuumed = Some(version);
        }
        let change = |(name, size)| Change { name, size, version, written_ms: at_ms };
        self.changes.extend(changes.into_iter().map(change));
        let mut seen = HashSet::new();
        for add in actions.adds.iter().filter(|add| !seen.insert(add.id())) {
            let detail = format!("Version {version} adds it twice.");
            survey.fail(DefectKind::ListedTwice, &add.path, detail);
        }
        let Some(state) = &mut self.state else { return };
        state.apply(Some(&actions));
        for remove in &actions.removes {
            self.close(&remove.id(), remove.deletion_timestamp.or(at_ms));
        }
        for (add, _) in new_data.iter().filter_map(|path| self.open.get(path)) {
            let detail = format!(
                "Version {version} adds it as new data while it is live. A scan reads it once, but \
                 a stream or a change feed may read it twice."
            );
            survey.warn(DefectKind::ListedTwice, &add.path, detail);
        }
        for add in actions.adds {
            self.close(&add.id(), None);
            self.open.insert(add.id(), (add, self.versions.len()));
        }
    }

    fn checkpoint(
        &mut self,
        survey: &mut Survey,
        version: usize,
        names: &[String],
    ) -> Result<(), Stop> {
        let read = Entry::read(survey, names)?;
        let Some(Entry { actions, .. }) = self.admit(survey, read, version) else {
            self.bad_start = Some(names[0].clone());
            return Ok(());
        };
        let state = self.state.get_or_insert_with(|| {
            let mut state = State::default();
            state.apply(Some(&actions));
            let since = |add: &Arc<Add>| (add.id(), (add.clone(), self.versions.len()));
            self.open = state.files.values().map(since).collect();
            state
        });
        let written_ms = survey.under(&names[0]).next().map_or(i64::MAX, |(_, it)| it.modified_ms);
        let written_ms = written_ms.saturating_add(CLOCK_SKEW_MS);
        let mut found = Differences::of_checkpoint(&actions, state, written_ms);
        let lacking = lacking(state).map(|it| format!("The checkpoint has no {it} action."));
        found.misleading.extend(lacking);
        let misleads = !found.misleading.is_empty();
        report(survey, &names[0], found);
        if misleads {
            self.bad_start = Some(names[0].clone());
        }
        Ok(())
    }

    fn compare_compactions(&mut self, survey: &mut Survey, version: usize) {
        let Some(state) = &self.state else { return };
        for (name, stated) in self.compacted.remove(&version).unwrap_or_default() {
            report(survey, &name, Differences::of_compaction(&stated, state));
        }
    }

    /// Ends a file's span before the version at hand.
    fn close(&mut self, file: &FileId, released_ms: Option<i64>) {
        let Some((add, since)) = self.open.remove(file) else { return };
        let versions = since..self.versions.len();
        self.spans.extend((!versions.is_empty()).then_some(Span { add, versions, released_ms }));
    }

    fn close_all(&mut self) {
        let end = self.versions.len();
        let span = |(add, since)| Span { add, versions: since..end, released_ms: None };
        self.spans.extend(std::mem::take(&mut self.open).into_values().map(span));
    }
}

fn report(survey: &mut Survey, name: &str, found: Differences) {
    let sentences = [found.misleading, found.omissions].concat();
    if !sentences.is_empty() {
        survey.fail(DefectKind::BadCheckpoint, name, sentences.join(" "));
    }
    for claim in found.doubts {
        survey.leave_unchecked(format!("lakequake cannot check, in a checkpoint, {claim}"));
    }
}

/// An action without which no reader opens the table.
fn lacking(state: &State) -> Option<&'static str> {
    let protocol = state.protocol.is_none().then_some("protocol");
    protocol.or(state.metadata.is_none().then_some("metaData"))
}
