//! What a client reports is what happened: success has taken effect, and a refusal has not.

use lakequake_history::{Body, FaultKind, Operation, OperationKind, Outcome, Txn};

use super::Oracle;
use super::metadata::unmet;
use crate::Kind;
use crate::charge::{Charge, Charges, Scope};
use crate::effect::Effect;
use crate::model::{Attempt, Table, World};

#[derive(Default)]
pub(super) struct Outcomes;

impl Oracle for Outcomes {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let (id, has_just_returned) = match event {
            Body::Returned(returned) => (Some(returned.attempt), true),
            // A commit can land after its client has given up.
            Body::Published(publication) => (publication.attempt, false),
            _ => return,
        };
        let Some(attempt) = world.attempt(id) else { return };
        let charge = match (attempt.outcome, attempt.published.first()) {
            (Some(Outcome::Ok), None)
                if has_just_returned && !had_nothing_to_do(world, table, attempt) =>
            {
                let summary = "reported success, but committed nothing.";
                Charge::new(Kind::FalseSuccess, id, summary)
                    .rows(&[], attempt.operation.rows().map_or(&[], |rows| rows))
            }
            (Some(Outcome::Refused), Some(&at)) if !may_refuse_after_a_commit(attempt) => {
                let error = attempt.error();
                let path = &table.versions[at].path;
                Charge::new(
                    Kind::FalseFailure,
                    id,
                    format!(
                        "reported that it did not commit, but it did, as {path}. Its error: {error}"
                    ),
                )
                .shape(&attempt.complaint())
                .scope(Scope::Operation)
            }
            _ => return,
        };
        charges.file(world, table, charge);
    }
}

pub(super) fn may_refuse_after_a_commit(attempt: &Attempt) -> bool {
    let commits_in_steps =
        matches!(attempt.operation, Operation::Compact { incremental: true, .. })
            || matches!(attempt.kind(), OperationKind::Vacuum | OperationKind::RemoveOrphans);
    // The client was told of a conflict, and cannot know that an intermediary made it up.
    commits_in_steps
        || attempt.faults.iter().any(|fired| fired.fault.kind() == FaultKind::DeliverTwice)
}

/// Whether the operation changes nothing on some version that it could have read.
fn had_nothing_to_do(world: &World, table: &Table, attempt: &Attempt) -> bool {
    let first = world.oldest_seen(attempt);
    let seen = table.since(first);
    if attempt.kind().is_read_only() || !table.knows_rows_since(first) {
        return true;
    }
    if let Operation::Append { txn: Some(Txn { app, version, check: true, .. }), .. } =
        &attempt.operation
        && seen.iter().any(|state| state.txns.get(app) >= Some(version))
    {
        return true;
    }
    // A sink that resumes skips the batch that it had committed before it was interrupted.
    if let Operation::Append { txn: Some(Txn { stream: true, .. }), .. } = &attempt.operation {
        let mut attempts = world.operations[&attempt.operation_id].iter();
        if attempts.any(|id| world.attempts.get(id).is_some_and(|one| !one.published.is_empty())) {
            return true;
        }
    }
    if attempt.kind() == OperationKind::Create {
        !seen.is_empty()
    } else if attempt.kind().writes_rows() {
        Effect::readings(world, table, attempt).iter().any(|effect| {
            seen.iter().rev().any(|state| {
                let selected =
                    table.ledger.select(state.head(attempt.operation.branch()), &effect.selector());
                let is_empty = |change| table.visible_diff(change, &state.schema).is_empty();
                effect.right_changes(&selected).iter().any(is_empty)
            })
        })
    } else {
        seen.iter().any(|state| unmet(table, &attempt.operation, state).next().is_none())
    }
}
