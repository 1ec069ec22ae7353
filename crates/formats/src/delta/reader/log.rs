//! Which entries and checkpoints exist, and so which versions a reader can load.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::SnapshotId;

use super::actions::Actions;
use super::paths::{Part, Set};
use super::state::State;

/// A version that was published.
#[derive(Clone)]
pub(super) struct Version {
    /// What the replay applies. Absent if the entry could not be read.
    pub(super) actions: Option<Actions>,
    /// Of the entry's content, if we have seen it.
    pub(super) digest: Option<u128>,
    /// Of another entry that took this one's number after it was deleted.
    pub(super) shadow: Option<u128>,
    pub(super) snapshot: SnapshotId,
    pub(super) exists: bool,
}

#[derive(Clone, Default)]
pub(super) struct Log {
    pub(super) versions: Vec<Version>,
    loadable: Vec<bool>,
    /// The parts that exist, by version and then by their checkpoint.
    parts: BTreeMap<usize, BTreeMap<Set, BTreeMap<u32, String>>>,
    /// The sidecars that exist, each with the checkpoints that have named it, by their paths.
    sidecars: BTreeMap<String, BTreeMap<String, Part>>,
    /// Versions that have had a complete checkpoint.
    checkpointed: BTreeSet<usize>,
}

impl Log {
    pub(super) fn push(&mut self, version: Version) {
        self.versions.push(version);
        self.loadable.push(false);
        self.reconsider(self.versions.len() - 1);
    }

    /// Notes that an entry came or went, and gives the snapshots that were lost by it.
    pub(super) fn set_exists(&mut self, version: usize, exists: bool) -> Vec<SnapshotId> {
        if let Some(entry) = self.versions.get_mut(version) {
            (entry.exists, entry.shadow) = (exists, None);
        }
        self.reconsider(version)
    }

    /// Gives the paths of all parts, if the checkpoint is complete with this one.
    pub(super) fn add_part(&mut self, part: &Part, path: &str) -> Option<Vec<String>> {
        let parts =
            self.parts.entry(part.version).or_default().entry(part.set.clone()).or_default();
        parts.insert(part.number, path.to_owned());
        let paths = (parts.len() == part.set.size()).then(|| parts.values().cloned().collect())?;
        self.checkpointed.insert(part.version);
        self.reconsider(part.version);
        Some(paths)
    }

    /// Gives the snapshots that were lost with the part.
    pub(super) fn remove_part(&mut self, part: &Part) -> Vec<SnapshotId> {
        let sets = self.parts.get_mut(&part.version);
        if let Some(parts) = sets.and_then(|sets| sets.get_mut(&part.set)) {
            parts.remove(&part.number);
        }
        self.reconsider(part.version)
    }

    pub(super) fn add_sidecar(&mut self, path: &str) {
        self.sidecars.entry(path.to_owned()).or_default();
    }

    pub(super) fn has_sidecar(&self, path: &str) -> bool {
        self.sidecars.contains_key(path)
    }

    /// Notes that the checkpoint at `path` needs these sidecars, and no others.
    pub(super) fn set_sidecars(&mut self, part: &Part, path: &str, sidecars: Vec<String>) {
        if part.set == Set::Classic {
            self.sidecars.values_mut().for_each(|users| drop(users.remove(path)));
        }
        for sidecar in sidecars {
            if let Some(users) = self.sidecars.get_mut(&sidecar) {
                users.insert(path.to_owned(), part.clone());
            }
        }
    }

    /// Gives the snapshots that were lost with it, and the newest checkpoint's path if that needs it.
    pub(super) fn remove_sidecar(&mut self, path: &str) -> (Vec<SnapshotId>, Option<String>) {
        let users = self.sidecars.remove(path).unwrap_or_default();
        let newest = self.parts.keys().rfind(|&&version| self.has_checkpoint(version)).copied();
        let exists = |part: &Part| {
            let parts = self.parts.get(&part.version).and_then(|sets| sets.get(&part.set));
            parts.is_some_and(|parts| parts.contains_key(&part.number))
        };
        let hurt = users.iter().find(|(_, part)| Some(part.version) == newest && exists(part));
        let hurt = hurt.map(|(path, _)| path.clone());
        (users.values().flat_map(|part| self.remove_part(part)).collect(), hurt)
    }

    pub(super) fn was_checkpointed(&self, version: usize) -> bool {
        self.checkpointed.contains(&version)
    }

    /// Whether a reader of the head starts from a checkpoint, and so never opens this entry.
    pub(super) fn is_behind_checkpoint(&self, version: usize) -> bool {
        self.parts.range(version..self.versions.len()).any(|(&at, _)| self.has_checkpoint(at))
    }

    /// Brings `state` to the first so many entries, going on from where it is if that is not later.
    pub(super) fn replay(&self, state: &mut State, entries: usize) {
        if state.entries > entries {
            *state = State::default();
        }
        for entry in &self.versions[state.entries..entries] {
            state.apply(entry.actions.as_ref());
        }
    }

    fn has_checkpoint(&self, version: usize) -> bool {
        self.parts.get(&version).into_iter().flatten().any(|(set, parts)| parts.len() == set.size())
    }

    /// A version loads from its checkpoint, or from its entry on top of the version before. So a
    /// change at one version spreads forward until it makes no difference.
    fn reconsider(&mut self, from: usize) -> Vec<SnapshotId> {
        let mut lost = Vec::new();
        for at in from..self.versions.len() {
            let loadable = self.has_checkpoint(at)
                || (self.versions[at].exists && (at == 0 || self.loadable[at - 1]));
            if loadable == std::mem::replace(&mut self.loadable[at], loadable) {
                break;
            }
            if !loadable {
                lost.push(self.versions[at].snapshot);
            }
        }
        lost
    }
}
