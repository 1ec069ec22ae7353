//! Which files a cleanup that reported success had to delete.

use lakequake_formats::FileRelease;
use lakequake_history::{Class, OperationKind, Outcome, Stored};

use crate::model::{Attempt, Object, Table, Use, World};

/// A store may round a file's time up to the second, so only a file that is older by more than
/// that is surely past a cut-off by the clock. Ageing moves files far beyond any rounding.
const ROUNDING_MS: i64 = 1000;
/// Longer than any client's default for a lock that is not renewed.
const LONGEST_LEASE_MS: u64 = 60 * 60 * 1000;

pub(crate) struct Cleanup<'a> {
    world: &'a World,
    table: &'a Table,
    pub(crate) cleaner: &'a Attempt,
}

impl<'a> Cleanup<'a> {
    /// `None` if the attempt is no cleanup of this table, or had a reason to leave files.
    pub(crate) fn of(world: &'a World, table: &'a Table, cleaner: &'a Attempt) -> Option<Self> {
        // A cleaner cannot tell a dead writer or cleaner from a slow one until its lease lapses.
        let is_lease = |stored: &Stored| {
            stored.class == Class::Lock
                && stored.attempt != Some(cleaner.id)
                && world.elapsed_ms(stored.answered_us, cleaner.started_us) < LONGEST_LEASE_MS
        };
        let is_bound = matches!(cleaner.kind(), OperationKind::Vacuum | OperationKind::RemoveOrphans)
            && cleaner.table == table.name
            && cleaner.outcome == Some(Outcome::Ok)
            // Cleanups commonly log a deletion that failed and go on.
            && cleaner.faults.is_empty()
            && !table.is_blind
            && !table.existing().any(|(_, stored)| is_lease(stored));
        is_bound.then_some(Self { world, table, cleaner })
    }

    /// Whether it had to delete this file, which no version has ever used.
    pub(crate) fn owes_orphan(&self, object: &Object, stored: &Stored) -> bool {
        // A writer that committed may have files that no snapshot lists, such as change data.
        let is_abandoned = self.world.attempt(stored.attempt).is_some_and(|writer| {
            writer.published.is_empty()
                && !(self.table.rules.commits().begin_with_plan
                    && writer.kind() == OperationKind::Compact)
        });
        object.current_use() == Use::Never && !object.spoiled && is_abandoned && self.sweeps(stored)
    }

    /// Whether it had to delete this file, which the table once used.
    pub(crate) fn owes_released(&self, object: &Object, stored: &Stored) -> bool {
        let (table, cleaner) = (self.table, self.cleaner);
        let (Use::Released(tombstone_ms), Some(at)) = (object.current_use(), object.used_since())
        else {
            return false;
        };
        // A checkpoint may drop an expired tombstone, and only a listing then finds the file.
        let may_be_forgotten = table.existing().any(|(_, other)| {
            other.class == Class::Checkpoint && other.answered_us > table.versions[at].answered_us
        });
        let is_expired =
            tombstone_ms.is_some_and(|at_ms| at_ms.saturating_add(2) < self.cutoff_ms());
        at <= cleaner.floor
            && match table.rules.cleanups().release {
                FileRelease::ByTombstone if cleaner.kind() == OperationKind::Vacuum => {
                    is_expired && !may_be_forgotten && self.is_old(stored)
                }
                FileRelease::ByTombstone => is_expired && self.sweeps(stored),
                FileRelease::ByExpiry => self.sweeps(stored),
                FileRelease::ByCount => false,
            }
    }

    /// Whether it lists the table's folder, and promises to delete such a file if it is unused.
    fn sweeps(&self, stored: &Stored) -> bool {
        let promises = self.world.promises(self.cleaner);
        self.cleaner.kind() == OperationKind::RemoveOrphans
            && promises.is_some_and(|promises| promises.removes_orphans.contains(&stored.class))
            && self.is_old(stored)
    }

    fn is_old(&self, stored: &Stored) -> bool {
        Some(stored.answered_us) < self.world.last_aged_us(self.cleaner.started_us)
            || self.world.wall_ms(stored.answered_us)
                < self.by_clock_ms().saturating_sub(ROUNDING_MS)
    }

    fn by_clock_ms(&self) -> i64 {
        self.world.wall_ms(self.cleaner.started_us).saturating_sub(self.table.retention_ms)
    }

    /// Ageing reaches a tombstone only through a client that takes a cut-off.
    fn cutoff_ms(&self) -> i64 {
        let client = self.world.terms.clients.get(&self.cleaner.client);
        match client.is_some_and(|it| it.takes_cutoff.contains(&self.cleaner.kind())) {
            true => self.world.cutoff_ms(self.table, self.cleaner.started_us),
            false => self.by_clock_ms(),
        }
    }
}
