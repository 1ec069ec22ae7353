//! The rows that an operation looks at.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use lakequake_history::rows::Text;
use lakequake_history::{Filter, Logic, Operation, Row, RowSet};

pub(crate) enum Selector<'a> {
    Nothing,
    Everything,
    /// A basic one, on which all engines agree.
    Filter(&'a Filter),
    /// The rows that share a key with these.
    Keys(&'a RowSet),
    Parts(BTreeSet<Option<Text>>),
}

impl<'a> Selector<'a> {
    /// What the operation may select, given the rows that it inserts.
    pub(crate) fn of(operation: &'a Operation<RowSet>, input: &'a RowSet) -> Self {
        match operation {
            Operation::Overwrite { dynamic: true, .. } => {
                Self::Parts(input.iter().map(|row| row.part.clone()).collect())
            }
            Operation::Overwrite { filter, .. }
            | Operation::Delete { filter, .. }
            | Operation::Update { filter, .. }
            | Operation::Read { filter, .. } => {
                if filter.is_basic() {
                    Self::Filter(filter)
                } else {
                    Self::Everything
                }
            }
            Operation::Upsert { merge: None, .. } => Self::Keys(input),
            Operation::Upsert { .. }
            | Operation::Transaction { .. }
            | Operation::Restore { .. } => Self::Everything,
            Operation::Create(_)
            | Operation::Load
            | Operation::Append { .. }
            | Operation::ReadChanges { .. }
            | Operation::History
            | Operation::Compact { .. }
            | Operation::Checkpoint
            | Operation::RewriteManifests
            | Operation::Expire(_)
            | Operation::Vacuum(_)
            | Operation::RemoveOrphans(_)
            | Operation::Tag { .. }
            | Operation::Branch { .. }
            | Operation::SetProperties { .. }
            | Operation::EvolveSchema { .. }
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => Self::Nothing,
        }
    }

    pub(crate) fn selects(&self, row: &Row) -> bool {
        match self {
            Self::Nothing => false,
            Self::Everything => true,
            Self::Filter(filter) => filter.selects(row, Logic::SQL),
            Self::Keys(rows) => rows.binary_search_by_key(&row.key, |row| row.key).is_ok(),
            Self::Parts(parts) => parts.contains(&row.part),
        }
    }

    /// A range that holds the key of every selected row, if any can be selected.
    pub(crate) fn keys(&self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::Nothing => None,
            Self::Everything | Self::Parts(_) => Some(i64::MIN..=i64::MAX),
            Self::Filter(filter) => Some(filter.key_bounds()),
            Self::Keys(rows) => rows.keys(),
        }
    }
}
