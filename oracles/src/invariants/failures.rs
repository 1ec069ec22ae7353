//! A valid operation succeeds, unless a fault struck it or it lost a race.

use std::collections::HashSet;

use lakequake_history::{OperationKind, Outcome, Phase};

use super::{Oracle, recovery};
use crate::charge::{Charge, Charges};
use crate::model::{Attempt, World};
use crate::{Kind, excuse};

#[derive(Default)]
pub(super) struct Failures;

impl Oracle for Failures {
    fn finish(&mut self, world: &World, charges: &mut Charges) {
        // What a fault has left behind is one finding, however many operations run into it.
        let lasting = HashSet::<_>::from_iter(recovery::unrecovered(world).map(Attempt::complaint));
        for attempt in world.attempts.values().filter(|attempt| attempt.has_failed()) {
            if excuse::of(world, attempt).is_some() || lasting.contains(&attempt.complaint()) {
                continue;
            }
            let summary =
                format!("failed with no fault or rival to explain it: {}", attempt.error());
            let charge = Charge::new(Kind::UnprovokedFailure, Some(attempt.id), summary);
            let formerly = match attempt.outcome {
                Some(Outcome::Died | Outcome::Hung) => None,
                _ if attempt.phase == Some(Phase::Recovery) => Some(Kind::NoRecovery),
                _ => (attempt.kind() == OperationKind::Read).then_some(Kind::UnreadableVersion),
            };
            let table = &world.tables[&attempt.table];
            charges.file(world, table, charge.failure(table, attempt).formerly(formerly));
        }
    }
}
