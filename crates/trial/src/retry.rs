//! What an application does after an attempt that did not succeed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lakequake_clients::Client;
use lakequake_history::{Comparison, Filter, Observed, Operation, Outcome, Returned, Value};
use lakequake_scenario::Retry;
use lakequake_scenario::seeds::derive;

use crate::Halt;
use crate::actor::Actor;
use crate::link::Prepared;

const MOST_ATTEMPTS: u32 = 12;
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// How an operation ended, after all its attempts.
pub(crate) struct Executed {
    /// The last attempt.
    pub returned: Returned,
    /// The application knows that it took effect.
    pub has_landed: bool,
}

impl Actor {
    pub(crate) async fn attempt_by_policy(
        &mut self,
        client: &Arc<Client>,
        prepared: &Prepared,
        retry: Retry,
        seed: u64,
    ) -> Result<Executed, Halt> {
        let mut returned = self.attempt(client, prepared, derive(seed, 0)).await?;
        let mut may_have_landed = false;
        for round in 1..if retry == Retry::Never { 0 } else { MOST_ATTEMPTS } {
            if returned.outcome == Outcome::Ok {
                break;
            }
            may_have_landed |= returned.outcome != Outcome::Refused;
            // An application that starts over opens the table anew.
            self.handles.remove(&prepared.table);
            tokio::time::sleep((Duration::from_millis(5) * (1 << round)).min(LONGEST_BACKOFF))
                .await;
            if retry == Retry::Reconcile && may_have_landed {
                match self.has_landed(client, prepared, derive(seed, ("look", round))).await? {
                    Some(false) => {}
                    Some(true) => return Ok(Executed { returned, has_landed: true }),
                    None => continue,
                }
            }
            returned = self.attempt(client, prepared, derive(seed, round)).await?;
        }
        Ok(Executed { has_landed: returned.outcome == Outcome::Ok, returned })
    }

    /// Looks in the table for rows that carry the operation's id. `None` if the read fails. An
    /// operation that leaves no such rows, checks its transaction id or creates the table is safe to
    /// repeat.
    async fn has_landed(
        &mut self,
        client: &Arc<Client>,
        prepared: &Prepared,
        seed: u64,
    ) -> Result<Option<bool>, Halt> {
        let (id, operation) = (prepared.id, &prepared.recorded);
        let filter = match operation {
            Operation::Append { txn: Some(_), .. } | Operation::Append { create: Some(_), .. } => {
                return Ok(Some(false));
            }
            Operation::Update { filter, .. } => filter.clone(),
            _ if operation.rows().is_some() => {
                Filter::default().and("origin", Comparison::Equal(Value::Integer(id.0.into())))
            }
            Operation::Create(_)
            | Operation::Load
            | Operation::Append { .. }
            | Operation::Overwrite { .. }
            | Operation::Delete { .. }
            | Operation::Upsert { .. }
            | Operation::Read { .. }
            | Operation::ReadChanges { .. }
            | Operation::Transaction { .. }
            | Operation::History
            | Operation::Compact { .. }
            | Operation::Checkpoint
            | Operation::RewriteManifests
            | Operation::Expire(_)
            | Operation::Vacuum(_)
            | Operation::RemoveOrphans(_)
            | Operation::Restore { .. }
            | Operation::Tag { .. }
            | Operation::Branch { .. }
            | Operation::SetProperties { .. }
            | Operation::EvolveSchema { .. }
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => return Ok(Some(false)),
        };
        let at = Some(operation.branch())
            .filter(|branch| *branch != lakequake_history::MAIN)
            .map(|branch| lakequake_history::At::Ref(branch.to_owned()));
        let read = Prepared::new(
            (self.trial.next_operation(), self.trial.journal.elapsed_us()),
            &prepared.table,
            Operation::read(filter, at),
            PathBuf::new(),
        )
        .await?;
        let Some(Observed::Rows { rows, .. }) = self.attempt(client, &read, seed).await?.observed
        else {
            return Ok(None);
        };
        let step = id.to_string();
        Ok(Some(
            rows.iter()
                .any(|row| row.origin == id.0 || row.trail().split(',').any(|known| known == step)),
        ))
    }
}
