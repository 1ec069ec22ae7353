//! Uses of a table that its format rules out. Any kind of damage can follow, and is no client's bug.

use lakequake_history::{OperationKind, Outcome};

use crate::model::{Attempt, Table, World};

pub(crate) fn is_misuse(world: &World, table: &Table, offender: Option<&Attempt>) -> bool {
    let attempts = || world.attempts.values().filter(|attempt| attempt.table == table.name);
    let beside = |attempt: &Attempt, other: &Attempt| {
        other.actor != attempt.actor
            && other.started_us < attempt.returned_us
            && attempt.started_us < other.returned_us
    };
    let writes = |attempt: &Attempt| !attempt.kind().is_read_only();
    // A writer that was set up as the only one takes a rival's files for a crash's leftovers, and
    // checks for no conflict.
    let raced_without_lock = |attempt: &Attempt| {
        writes(attempt)
            && world.promises(attempt).is_some_and(|promises| promises.single_writer)
            && attempts().any(|other| writes(other) && beside(attempt, other))
    };
    let is_disturbed_restore = |attempt: &Attempt| {
        attempt.kind() == OperationKind::Restore
            && (attempts().any(|other| beside(attempt, other))
                || (!attempt.published.is_empty()
                    && attempt.outcome.is_some_and(|outcome| outcome != Outcome::Ok)))
    };
    (table.rules.commits().take_lock && offender.is_some_and(raced_without_lock))
        || (table.rules.travel().restores_in_steps && attempts().any(is_disturbed_restore))
}
