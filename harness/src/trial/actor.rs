//! An actor as an application: it takes steps, chooses the client for each, and retries by its policy.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lakequake_history::{
    AttemptId, Comparison, Filter, FilterColumn, Literal, Name, Observed, Operation, OperationId,
    OperationKind, Outcome, Returned, RowSet, Schema,
};

use super::Halt;
use super::link::{Link, Prepared};
use super::rows::Recipe;
use super::seeds::derive;
use super::stage::Stage;
use super::workload::Performer;
use crate::client::Client;
use crate::scenario::{Action, Retry, Step};

const MOST_ATTEMPTS: u32 = 12;
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// Which operations our own Iceberg client may perform for a client that lacks them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StandIn {
    Maintenance,
    /// Setup only builds the table that the test starts from.
    Anything,
}

pub(super) struct Actor {
    stage: Arc<Stage>,
    pub name: Name,
    client: Arc<Client>,
    retry: Retry,
    stand_in: StandIn,
    link: Link,
    /// The `load` whose handle it holds, and the table's columns at that time.
    handle: Option<(AttemptId, Schema)>,
    steps_taken: u64,
}

impl Actor {
    /// `role` is its name in the scenario, which several actors may share.
    pub(super) async fn new(
        stage: &Arc<Stage>,
        name: Name,
        role: &str,
        stand_in: StandIn,
    ) -> Result<Self, Halt> {
        let spec = stage.plan.scenario.actors.get(role);
        let guest = spec
            .and_then(|spec| spec.client.get(stage.table.format))
            .and_then(|spec| stage.plan.guests.get(spec));
        Ok(Self {
            link: Link::open(stage, name.clone(), role.into()).await?,
            client: guest.unwrap_or(&stage.plan.client).clone(),
            retry: spec.and_then(|spec| spec.retry).unwrap_or_default(),
            stage: stage.clone(),
            name,
            stand_in,
            handle: None,
            steps_taken: 0,
        })
    }

    /// Starts the processes that these steps need, so that the first step does not wait for them.
    pub(super) async fn warm_up(&mut self, steps: &[Step]) -> Result<(), Halt> {
        for kind in steps.iter().filter_map(|step| step.action.as_ref()?.operation()) {
            if let Ok(client) = self.client_for(kind, &[]) {
                self.link.connect(&client).await?;
            }
        }
        Ok(())
    }

    fn client_for(&self, kind: OperationKind, options: &[&str]) -> Result<Arc<Client>, String> {
        let Some(lacking) = self.client.lacks(kind, options) else {
            return Ok(self.client.clone());
        };
        let is_maintenance = matches!(
            kind,
            OperationKind::Compact | OperationKind::Expire | OperationKind::RemoveOrphans
        );
        let stand_in = self
            .stage
            .plan
            .stand_in
            .iter()
            .filter(|_| is_maintenance || self.stand_in == StandIn::Anything);
        stand_in
            .into_iter()
            .find(|client| client.lacks(kind, options).is_none())
            .cloned()
            .ok_or_else(|| format!("{} lacks {lacking}", self.client.label))
    }

    /// Returns how the step's last attempt ended, if it made one.
    pub(super) async fn take(&mut self, step: &Step) -> Result<Option<Returned>, Halt> {
        let Some(action) = &step.action else { return Ok(None) };
        if action.operation().is_none() {
            return self.stage.act(action).await.map(|()| None);
        }
        match self.perform(action, step.retry.unwrap_or(self.retry)).await {
            Err(Halt::Unsupported(_)) if step.optional => Ok(None),
            outcome => outcome,
        }
    }

    async fn perform(&mut self, action: &Action, retry: Retry) -> Result<Option<Returned>, Halt> {
        let stage = self.stage.clone();
        let table = stage.table.name.clone();
        let look = stage
            .journal
            .look(move |view| (view.is_over, view.table(&table).map(|table| table.schema.clone())));
        let (false, current) = look.await? else { return Err(Halt::Recorded) };
        let current = current.unwrap_or_default();
        self.steps_taken += 1;
        let performer = Performer {
            id: stage.next_operation(),
            seed: derive(stage.plan.seed, (&self.name, self.steps_taken)),
            schema: self.handle.as_ref().map_or(&current, |(_, schema)| schema).clone(),
            checks_txn: retry == Retry::Reconcile,
        };
        let Some(operation) = stage.table.operation(action, &performer).await? else {
            return Ok(None);
        };
        let client =
            self.client_for(operation.kind(), &operation.options()).map_err(Halt::Unsupported)?;
        let input = stage.scratch.join(format!("in-{}.arrows", performer.id));
        let prepared = prepare(performer.id, operation, input.clone()).await?;
        let returned = self.attempt_by_policy(&client, &prepared, retry, performer.seed).await;
        let _ = std::fs::remove_file(input);
        let returned = returned?;
        if matches!(action, Action::Load) && returned.outcome == Outcome::Ok {
            self.handle = Some((returned.attempt, current));
        }
        Ok(Some(returned))
    }

    async fn attempt_by_policy(
        &mut self,
        client: &Arc<Client>,
        prepared: &Prepared,
        retry: Retry,
        seed: u64,
    ) -> Result<Returned, Halt> {
        let mut returned = self.attempt(client, prepared, derive(seed, 0)).await?;
        let mut may_have_landed = false;
        for round in 1..if retry == Retry::Never { 0 } else { MOST_ATTEMPTS } {
            if returned.outcome == Outcome::Ok {
                break;
            }
            may_have_landed |= returned.outcome != Outcome::Refused;
            // An application that starts over opens the table anew.
            self.handle = None;
            tokio::time::sleep((Duration::from_millis(5) * (1 << round)).min(LONGEST_BACKOFF))
                .await;
            if retry == Retry::Reconcile && may_have_landed {
                match self.has_landed(client, prepared, derive(seed, ("look", round))).await? {
                    Some(false) => {}
                    Some(true) => break,
                    None => continue,
                }
            }
            returned = self.attempt(client, prepared, derive(seed, round)).await?;
        }
        Ok(returned)
    }

    async fn attempt(
        &mut self,
        client: &Arc<Client>,
        prepared: &Prepared,
        seed: u64,
    ) -> Result<Returned, Halt> {
        let kind = prepared.recorded.kind();
        let uses_handle = Arc::ptr_eq(client, &self.client)
            && !matches!(kind, OperationKind::Load | OperationKind::Create);
        let handle = self.handle.as_ref().filter(|_| uses_handle).map(|(load, _)| *load);
        // A script says for itself who overlaps whom, and its paused actor would never yield.
        let takes_turns = client.promises.single_writer
            && !kind.is_read_only()
            && self.stage.plan.scenario.script.is_empty();
        let stage = self.stage.clone();
        let _turn = if takes_turns { Some(stage.writers_turn.lock().await) } else { None };
        let returned = self.link.attempt(client, prepared, handle, seed).await?;
        if returned.outcome == Outcome::Killed && Arc::ptr_eq(client, &self.client) {
            self.handle = None;
        }
        if returned.outcome == Outcome::Unsupported {
            return Err(Halt::Unsupported(format!(
                "{} cannot `{kind}` here: {}",
                client.label,
                returned.error.unwrap_or_default()
            )));
        }
        Ok(returned)
    }

    /// Looks in the table for rows that carry the operation's id. `None` if the read fails. An
    /// operation that leaves no such rows, or that checks its transaction id, is safe to repeat.
    async fn has_landed(
        &mut self,
        client: &Arc<Client>,
        prepared: &Prepared,
        seed: u64,
    ) -> Result<Option<bool>, Halt> {
        let (id, operation) = (prepared.id, &prepared.recorded);
        let filter = match operation {
            Operation::Append { txn: Some(_), .. } => return Ok(Some(false)),
            Operation::Update { filter, .. } => filter.clone(),
            _ if operation.rows().is_some() => Filter::default()
                .and(FilterColumn::Origin, Comparison::Equal(Literal::Integer(id.0.into()))),
            _ => return Ok(Some(false)),
        };
        let at = Some(operation.branch())
            .filter(|branch| *branch != lakequake_history::MAIN)
            .map(|branch| lakequake_history::At::Ref(branch.to_owned()));
        let read =
            prepare(self.stage.next_operation(), Operation::Read { filter, at }, PathBuf::new())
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

    /// Gives its processes back for other trials.
    pub(super) async fn retire(self) {
        self.link.close().await;
    }
}

/// Makes the operation's rows, if it has any, in the file at `input`.
async fn prepare(
    id: OperationId,
    operation: Operation<Recipe>,
    input: PathBuf,
) -> anyhow::Result<Prepared> {
    let rows = match operation.rows().cloned() {
        Some(recipe) => {
            let input = input.clone();
            tokio::task::spawn_blocking(move || recipe.write(&input)).await??
        }
        None => RowSet::default(),
    };
    Ok(Prepared {
        id,
        sent: operation.clone().map_rows(|_| input),
        recorded: operation.map_rows(|_| rows),
    })
}
