//! Orphan removal that succeeds leaves no file that it promises to remove.

use lakequake_history::{Body, Class, Format, Operation, OperationKind, Outcome, Stored};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges, counted};
use crate::model::{Object, Table, Use, World};

/// A store may round a file's time up to the second, so only a file that is older by more than
/// that is surely past a cut-off by the clock. Ageing moves files far beyond any rounding.
const ROUNDING_MS: i64 = 1000;
/// Longer than any client's default for a lock that is not renewed.
const LONGEST_LEASE_MS: u64 = 60 * 60 * 1000;

#[derive(Default)]
pub(super) struct Orphans;

impl Oracle for Orphans {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some(cleaner) = world.attempts.get(&returned.attempt) else { return };
        let (Operation::RemoveOrphans(_), Some(promises)) =
            (&cleaner.operation, world.promises(cleaner))
        else {
            return;
        };
        // Cleanups commonly log a deletion that failed and go on.
        if returned.outcome != Outcome::Ok || !cleaner.faults.is_empty() || table.is_blind {
            return;
        }
        // A cleaner cannot tell a dead writer or cleaner from a slow one until its lease lapses.
        let is_lease = |stored: &Stored| {
            stored.class == Class::Lock
                && stored.attempt != Some(cleaner.id)
                && world.elapsed_ms(stored.answered_us, cleaner.started_us) < LONGEST_LEASE_MS
        };
        if table.existing().any(|(_, stored)| is_lease(stored)) {
            return;
        }
        let by_clock_ms = world
            .wall_ms(cleaner.started_us)
            .saturating_sub(table.retention_ms)
            .saturating_sub(ROUNDING_MS);
        let is_leaked = |&(object, stored): &(&Object, &Stored)| {
            let is_old = Some(stored.answered_us) < world.last_aged_us(cleaner.started_us)
                || world.wall_ms(stored.answered_us) < by_clock_ms;
            // A writer that committed may have files that no snapshot lists, such as change data.
            // Hudi keeps the plan of a failed compaction, and its files until the plan runs again.
            let is_abandoned = world.attempt(stored.attempt).is_some_and(|writer| {
                writer.published.is_empty()
                    && (table.format, writer.kind()) != (Format::Hudi, OperationKind::Compact)
            });
            object.current_use() == Use::Never
                && !object.spoiled
                && is_old
                && is_abandoned
                && promises.removes_orphans.contains(&stored.class)
        };
        let leaked: Vec<&String> =
            table.existing().filter(is_leaked).map(|(_, stored)| &stored.path).collect();
        if !leaked.is_empty() {
            let summary = format!(
                "reported success, but left {} past retention that no version ever used.",
                counted(leaked.len(), "file")
            );
            charges.file(
                world,
                table,
                Charge::new(Kind::OrphanLeak, Some(cleaner.id), summary).files(leaked),
            );
        }
    }
}
