//! After the faults stop, a fresh process can open the table, read it and commit to it.

use lakequake_history::{AttemptId, Body, Outcome, Phase};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges};
use crate::model::{Attempt, Table, World};

#[derive(Default)]
pub(super) struct Recovery {
    failed: Vec<AttemptId>,
}

impl Oracle for Recovery {
    fn step(&mut self, world: &World, table: &Table, event: &Body, _charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        // Damage that is reported already explains a failure, which is then its second opinion.
        if world.phase == Some(Phase::Recovery)
            && matches!(returned.outcome, Outcome::Refused | Outcome::Unknown)
            && !table.is_broken
        {
            self.failed.push(returned.attempt);
        }
    }

    fn finish(&mut self, world: &World, charges: &mut Charges) {
        for attempt in self
            .failed
            .iter()
            .filter_map(|id| world.attempts.get(id))
            .filter(|attempt| !attempt.was_starved && !could_never(world, attempt))
        {
            let summary = format!(
                "failed in a fresh process after all faults had stopped: {}",
                attempt.error.as_deref().unwrap_or_default()
            );
            let crashed = world.attempts.values().rfind(|other| {
                other.table == attempt.table && other.outcome == Some(Outcome::Killed)
            });
            let charge = Charge::new(Kind::NoRecovery, Some(attempt.id), summary)
                .rival(crashed.map(|crashed| crashed.id));
            charges.file(world, &world.tables[&attempt.table], charge);
        }
    }
}

/// The client met this error before any fault, and never got further. It has lost no ability, and
/// the verdict says that the operation was not tested.
fn could_never(world: &World, attempt: &Attempt) -> bool {
    let earlier = || world.attempts.values().filter(|other| other.id < attempt.id);
    let is_alike = |other: &&Attempt| {
        (other.kind(), &other.table, &other.client)
            == (attempt.kind(), &attempt.table, &attempt.client)
    };
    let mut undisturbed = earlier().take_while(|other| other.faults.is_empty()).filter(is_alike);
    undisturbed.any(|other| other.error == attempt.error)
        && earlier().filter(is_alike).all(|other| other.outcome != Some(Outcome::Ok))
}
