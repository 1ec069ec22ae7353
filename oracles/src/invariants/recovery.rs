//! After the faults stop, a fresh process can open the table, read it and commit to it.

use lakequake_history::{Outcome, Phase};

use super::Oracle;
use crate::charge::{Charge, Charges};
use crate::model::{Attempt, World};
use crate::{Excuse, Kind, excuse};

#[derive(Default)]
pub(super) struct Recovery;

impl Oracle for Recovery {
    fn finish(&mut self, world: &World, charges: &mut Charges) {
        for attempt in unrecovered(world) {
            let summary = format!(
                "failed in a fresh process after all faults had stopped: {}",
                attempt.error()
            );
            let crashed = world.attempts.values().rfind(|other| {
                other.table == attempt.table && other.outcome == Some(Outcome::Killed)
            });
            let table = &world.tables[&attempt.table];
            let charge = Charge::new(Kind::NoRecovery, Some(attempt.id), summary)
                .failure(table, attempt)
                .rival(crashed.map(|crashed| crashed.id));
            charges.file(world, table, charge);
        }
    }
}

/// The attempts to recover that failed in a way that the client had not met before the faults.
/// In a trial with no fault there is nothing to recover from, and a failure is unprovoked.
pub(super) fn unrecovered(world: &World) -> impl Iterator<Item = &Attempt> {
    let undisturbed = || world.attempts.values().take_while(|attempt| !attempt.was_struck());
    let had_faults = undisturbed().count() < world.attempts.len();
    world.attempts.values().filter(move |attempt| {
        let is_old = |earlier: &Attempt| {
            earlier.phase != attempt.phase
                && excuse::failed_by_itself(world, earlier)
                && earlier.complaint() == attempt.complaint()
        };
        attempt.phase == Some(Phase::Recovery)
            && attempt.has_failed()
            && (had_faults || world.tables[&attempt.table].offline_until_us.is_some())
            && !is_excused(world, attempt)
            && !undisturbed().any(is_old)
    })
}

/// Damage that is reported already explains a failure, which is then its second opinion. What a
/// dead writer has left behind, such as its lock, explains none.
fn is_excused(world: &World, attempt: &Attempt) -> bool {
    match excuse::of(world, attempt) {
        None | Some(Excuse::Conflict | Excuse::Cleanup) => attempt.was_starved(),
        Some(Excuse::Damage) => attempt.was_starved() || world.tables[&attempt.table].is_broken,
        Some(_) => true,
    }
}
