//! What an operation should do to the rows of a given version.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use lakequake_history::rows::Text;
use lakequake_history::{Filter, Operation, OperationKind, Row, RowSet};

use crate::model::{Attempt, Diff, Table, World, relabel};

/// The rows that an operation looks at.
pub(crate) enum Selector<'a> {
    Nothing,
    Everything,
    Filter(&'a Filter),
    /// The rows that share a key with these.
    Keys(&'a RowSet),
    Parts(BTreeSet<Option<Text>>),
}

impl<'a> Selector<'a> {
    /// What the operation selects, given the rows that it inserts.
    pub(crate) fn of(operation: &'a Operation<RowSet>, input: &'a RowSet) -> Self {
        match operation {
            Operation::Overwrite { dynamic: true, .. } => {
                Self::Parts(input.iter().map(|row| row.part.clone()).collect())
            }
            Operation::Overwrite { filter, .. }
            | Operation::Delete { filter, .. }
            | Operation::Update { filter, .. }
            | Operation::Read { filter, .. } => Self::Filter(filter),
            Operation::Upsert { .. } => Self::Keys(input),
            Operation::Restore { .. } => Self::Everything,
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
            | Operation::EvolveSchema(_)
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => Self::Nothing,
        }
    }

    pub(crate) fn selects(&self, row: &Row) -> bool {
        match self {
            Self::Nothing => false,
            Self::Everything => true,
            Self::Filter(filter) => filter.selects(row),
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

/// One reading of an attempt's intent.
pub(crate) struct Effect<'a> {
    operation: &'a Operation<RowSet>,
    /// The rows that it inserts, labelled as the table's are.
    pub(crate) input: RowSet,
}

impl<'a> Effect<'a> {
    /// Every reading, the likeliest first. There are several if the schema changed under the
    /// attempt, or if it restores a time that fits more than one version. There is none if it
    /// restores a version that never was.
    pub(crate) fn readings(world: &World, table: &Table, attempt: &'a Attempt) -> Vec<Self> {
        let operation = &attempt.operation;
        let first = world.oldest_seen(attempt);
        let inputs = match (operation, operation.rows()) {
            (Operation::Restore { to }, _) => {
                let targets = table.resolve(world, to, first).into_iter().rev();
                targets.map(|target| table.ledger.select(target, &Selector::Everything)).collect()
            }
            (_, Some(rows)) => {
                let schemas = table.schemas_since(first).into_iter();
                schemas
                    .map(|schema| relabel(rows, schema.0.iter().map(|c| (&*c.name, &*c.id))))
                    .collect()
            }
            (_, None) => vec![RowSet::default()],
        };
        inputs.into_iter().map(|input| Self { operation, input }).collect()
    }

    pub(crate) fn selector(&self) -> Selector<'_> {
        Selector::of(self.operation, &self.input)
    }

    /// The change to a version in which the selector finds these rows.
    pub(crate) fn on(&self, selected: &RowSet) -> Diff {
        match self.operation {
            Operation::Update { suffix, .. } => {
                Diff::new(&selected.iter().map(|row| row.with_suffix(suffix)).collect(), selected)
            }
            Operation::Create(_)
            | Operation::Load
            | Operation::Append { .. }
            | Operation::Overwrite { .. }
            | Operation::Delete { .. }
            | Operation::Upsert { .. }
            | Operation::Read { .. }
            | Operation::ReadChanges { .. }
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
            | Operation::EvolveSchema(_)
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => Diff::new(&self.input, selected),
        }
    }

    /// Every change that is right for such a version. Where a key is in the table twice already,
    /// an upsert may replace both rows with one, or each row with a copy as SQL's MERGE does.
    pub(crate) fn right_changes(&self, selected: &RowSet) -> Vec<Diff> {
        let mut changes = vec![self.on(selected)];
        let repeats_a_key = || selected.windows(2).any(|pair| pair[0].key == pair[1].key);
        if self.operation.kind() == OperationKind::Upsert && repeats_a_key() {
            let copies = |row: &Row| selected.with_keys(&(row.key..=row.key)).len().max(1);
            let merged =
                self.input.iter().flat_map(|row| std::iter::repeat_n(row.clone(), copies(row)));
            changes.push(Diff::new(&merged.collect(), selected));
        }
        changes
    }
}
