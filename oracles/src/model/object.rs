//! One object in the store: who wrote it, whether the table needs it, and who deleted it.

use lakequake_history::{AttemptId, Stored};

use super::push_tightly;

/// What a file is to the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// No version has named it yet.
    Never,
    Needed,
    /// No longer needed, with the time of its tombstone if the format keeps one.
    Released(Option<i64>),
}

#[derive(Clone, Copy)]
pub(crate) struct Deletion {
    pub(crate) attempt: Option<AttemptId>,
    pub(crate) t_us: u64,
    /// The index of the table's newest version at the time.
    pub(crate) at: usize,
}

/// The last deletions of the last two attempts that made any.
#[derive(Clone, Default)]
pub(crate) struct LatestDeletions([Option<Deletion>; 2]);

impl LatestDeletions {
    pub(super) fn note(&mut self, deletion: Deletion) {
        if self.0[0].is_some_and(|last| last.attempt != deletion.attempt) {
            self.0[1] = self.0[0];
        }
        self.0[0] = Some(deletion);
    }

    pub(crate) fn last_apart_from(&self, attempt: AttemptId) -> Option<u64> {
        self.0.iter().flatten().find(|it| it.attempt != Some(attempt)).map(|it| it.t_us)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Object {
    /// The last write.
    pub(crate) stored: Option<Stored>,
    /// The digest of what that write replaced, if the object existed.
    pub(crate) overwrote: Option<u64>,
    /// The first deletion since that write.
    pub(crate) deleted: Option<Deletion>,
    /// The store damaged or lost it.
    pub(crate) spoiled: bool,
    /// The store lost it, so its name is free.
    pub(super) vanished: bool,
    /// Each change of use, with the index of the version that made it.
    uses: Vec<(usize, Use)>,
}

impl Object {
    pub(crate) fn exists(&self) -> bool {
        self.stored.is_some() && self.deleted.is_none()
    }

    pub(crate) fn current_use(&self) -> Use {
        self.use_at(usize::MAX)
    }

    pub(crate) fn use_at(&self, version: usize) -> Use {
        self.uses
            .iter()
            .rfind(|(since, _)| *since <= version)
            .map_or(Use::Never, |(_, usage)| *usage)
    }

    /// Each use that the file had in the versions from one index to another.
    pub(crate) fn uses_between(&self, first: usize, last: usize) -> impl Iterator<Item = Use> {
        let later = self.uses.iter().filter(move |(since, _)| first < *since && *since <= last);
        std::iter::once(self.use_at(first)).chain(later.map(|(_, usage)| *usage))
    }

    /// The index of the version that gave it its current use.
    pub(crate) fn used_since(&self) -> Option<usize> {
        self.uses.last().map(|(since, _)| *since)
    }

    pub(super) fn set_use(&mut self, version: usize, usage: Use) {
        push_tightly(&mut self.uses, (version, usage));
    }

    pub(super) fn store(&mut self, stored: &Stored) {
        let is_taken = !std::mem::take(&mut self.vanished) && self.exists();
        self.overwrote = self.stored.as_ref().filter(|_| is_taken).map(|earlier| earlier.digest);
        (self.stored, self.deleted, self.spoiled) = (Some(stored.clone()), None, false);
    }
}
