//! A restore to a savepoint, which deletes the later commits one by one.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{Column, Schema, SnapshotId};
use serde::Deserialize;

use super::commit;
use super::groups::Group;
use super::paths::{GroupId, Time, number};
use crate::report::{Failure, Stop};

/// What a commit took the place of.
#[derive(Clone)]
pub(super) struct Undo {
    pub(super) time: Time,
    pub(super) snapshot: Option<SnapshotId>,
    pub(super) groups: BTreeMap<GroupId, Group>,
    pub(super) columns: Option<(Vec<Column>, Schema)>,
    pub(super) is_numbered: bool,
}

#[derive(Clone, Default)]
pub(super) struct Restore {
    /// In the order in which the commits completed.
    pub(super) undos: Vec<Undo>,
    /// The completed instants that the last plan has yet to roll back.
    pub(super) doomed: BTreeSet<Time>,
}

impl Restore {
    /// The instants that a plan names.
    pub(super) fn planned(content: &[u8]) -> Result<BTreeSet<Time>, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Plan {
            instants_to_rollback: Vec<Instant>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Instant {
            commit_time: String,
        }
        let plan: Plan = commit::document(content)?;
        Ok(plan.instants_to_rollback.iter().filter_map(|it| number(&it.commit_time)).collect())
    }

    /// Takes out what undoes the doomed commits, oldest first.
    pub(super) fn begin(&mut self) -> Result<Vec<Undo>, Stop> {
        let doomed = std::mem::take(&mut self.doomed);
        let undos = self.undos.split_off(self.undos.len().saturating_sub(doomed.len()));
        if BTreeSet::from_iter(undos.iter().map(|undo| undo.time)) != doomed {
            Err(Stop::unknown("a restore among commits that overtook each other"))
        } else if undos.iter().any(|undo| undo.is_numbered) {
            Err(Stop::unknown("a restore under schema evolution on read"))
        } else {
            Ok(undos)
        }
    }
}
