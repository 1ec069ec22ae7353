//! The commit loop: plan on one version, commit if it still stands, and find out what happened.
//!
//! A commit is sent once. Another follows only when the catalog has declined it *and* the table's
//! history shows that no resent copy landed. Files are never deleted here: what a lost race leaves
//! behind is for `remove_orphans`.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use iceberg::{TableRequirement, TableUpdate};
use serde_json::json;

use crate::catalog::Reply;
use crate::defect::Defect;
use crate::session::{Session, back_off};
use crate::store::{in_parallel, is_missing};
use crate::table::Table;

pub(crate) struct Plan {
    /// The table's uuid is asserted as well.
    pub(crate) requirements: Vec<TableRequirement>,
    pub(crate) updates: Vec<TableUpdate>,
    pub(crate) mark: Mark,
}

impl Plan {
    /// A plan that brings a state about, unless `base` is in it already.
    pub(crate) fn toward(
        base: &Table,
        state: impl Fn(&Table) -> bool + 'static,
        requirements: Vec<TableRequirement>,
        updates: Vec<TableUpdate>,
    ) -> Option<Self> {
        (!state(base)).then(|| Self { requirements, updates, mark: Mark::state(state) })
    }
}

/// How to tell that a version holds the change.
pub(crate) enum Mark {
    /// Only this attempt knows the id, so the snapshot is proof.
    Snapshot { id: i64, on_main: bool },
    /// A state that the change brings about, and that a rival might bring about too.
    State(Box<dyn Fn(&Table) -> bool>),
}

impl Mark {
    pub(crate) fn state(holds: impl Fn(&Table) -> bool + 'static) -> Self {
        Self::State(Box::new(holds))
    }

    fn is_in(&self, table: &Table) -> bool {
        match self {
            Self::Snapshot { id, .. } => table.metadata.snapshot_by_id(*id).is_some(),
            Self::State(holds) => holds(table),
        }
    }
}

/// What a planner works from.
pub(crate) struct Round {
    pub(crate) base: Rc<Table>,
    /// Whether [`Defect::BlindSecondCommit`] is going on after a commit in doubt.
    pub(crate) blind: bool,
}

impl Session<'_> {
    /// Commits what `planner` makes of the table, and returns a version from that commit on.
    /// There is none if the planner finds nothing to do.
    pub(crate) async fn commit(
        &self,
        start: Rc<Table>,
        mut planner: impl AsyncFnMut(&Round) -> Result<Option<Plan>>,
    ) -> Result<Option<Rc<Table>>> {
        let changed_before = self.may_have_changed.get();
        let mut round = Round { base: start, blind: false };
        let mut retries = 0;
        loop {
            let base = round.base.clone();
            let is_held = self.held.as_ref().is_some_and(|held| Rc::ptr_eq(held, &base));
            let can_retry = retries < self.client.commit_retries;
            let plan = match planner(&round).await {
                Ok(Some(plan)) => plan,
                // No catalog checks a verdict that sends no commit, so a handle's is checked here.
                _ if is_held => {
                    round.base = self.load().await?;
                    continue;
                }
                Ok(None) => return Ok(None),
                Err(error) if is_missing(&error) && can_retry => {
                    round.base = self.load().await?;
                    if round.base.is_no_later_than(&base) {
                        return Err(error);
                    }
                    retries += 1;
                    continue;
                }
                Err(error) => return Err(error),
            };

            let (error, conflict) = match self.send(&base, &plan).await? {
                Reply::Applied(table) => return Ok(Some(Rc::from(table))),
                _ if self.has(Defect::FalseAck) => return Ok(Some(base)),
                Reply::Declined { conflict, error } => (error, conflict),
                Reply::InDoubt(error) if self.has(Defect::RefusalAfterCommit) => {
                    self.may_have_changed.set(false);
                    return Err(error);
                }
                Reply::InDoubt(error) if self.has(Defect::CleanupAfterUnknownCommit) => {
                    self.delete(self.store.written()).await?;
                    return Err(error);
                }
                Reply::InDoubt(_) if self.has(Defect::BlindSecondCommit) && can_retry => {
                    round = Round { base: self.load().await?, blind: true };
                    retries += 1;
                    continue;
                }
                // Absence proves nothing here, since the request may still be on its way.
                Reply::InDoubt(error) => {
                    return match self.look(&base, &plan.mark).await {
                        Ok((current, true)) => Ok(Some(current)),
                        _ => Err(error.context("the commit may have landed, or may yet")),
                    };
                }
            };

            back_off(retries).await;
            let looked = self.look(&base, &plan.mark).await;
            let (current, landed) = looked.with_context(|| format!("after {error}"))?;
            if landed {
                return Ok(Some(current));
            }
            // A conflict with no later version in sight means a stale reply, which proves nothing.
            let moved = !current.is_no_later_than(&base);
            if moved || !conflict {
                self.may_have_changed.set(changed_before);
            }
            // Some catalogs answer a stale sequence number with 400, so any rival earns a retry.
            if !can_retry || !(moved || conflict) {
                return Err(error);
            }
            if moved {
                round.base = current;
            }
            retries += 1;
        }
    }

    /// Commits a change that needs no file.
    pub(crate) async fn alter(
        &self,
        planner: impl Fn(&Table) -> Result<Option<Plan>>,
    ) -> Result<()> {
        self.commit(self.open().await?, async |round| planner(&round.base)).await.map(drop)
    }

    async fn send(&self, base: &Table, plan: &Plan) -> Result<Reply> {
        let same_table = TableRequirement::UuidMatch { uuid: base.metadata.uuid() };
        let requirements: Vec<_> = [&same_table].into_iter().chain(&plan.requirements).collect();
        let request = json!({
            "identifier": {"namespace": [self.address.namespace], "name": self.address.name},
            "requirements": requirements,
            "updates": plan.updates,
        });
        self.may_have_changed.set(true);
        self.client.catalog.commit(&self.address, &request).await
    }

    /// The current version, and whether a commit planned on `base` has landed by then.
    /// It is an error if that cannot be told.
    async fn look(&self, base: &Table, mark: &Mark) -> Result<(Rc<Table>, bool)> {
        let current = self.load().await?;
        if mark.is_in(&current) {
            return Ok((current, true));
        }
        // Expiry cuts the snapshot log off after the last snapshot that it removes. While the
        // base's last entry survives, so does every snapshot that main has had since.
        let log_is_whole = matches!(mark, Mark::Snapshot { on_main: true, .. })
            && base
                .metadata
                .history()
                .last()
                .is_some_and(|e| current.metadata.history().contains(e));
        if log_is_whole || current.is_no_later_than(base) {
            return Ok((current, false));
        }
        // The change may have come and gone, so read the versions between.
        let between = current.versions_since(base).context("the metadata log is too short")?;
        let marked = in_parallel(between.into_iter().map(async |location| {
            let json = self.store.get(location).await?;
            Ok(mark.is_in(&Table::parse(location.into(), &json)?))
        }));
        let landed = marked.await?.contains(&true);
        if landed && matches!(mark, Mark::State(_)) {
            bail!("this change was made and then undone, and it may have been a rival's");
        }
        Ok((current, landed))
    }
}
