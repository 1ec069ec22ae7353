//! What an operation should do to the rows of a given version.

use lakequake_history::{
    Assignment, Departure, Filter, Labels, Logic, MAIN, Merge, Operation, Row, RowSet, Schema,
    Source, Statement, Value, Verb,
};

use crate::merge::Merging;
use crate::model::{Attempt, Diff, Table, World};
use crate::selector::Selector;

/// One reading of an attempt's intent.
pub(crate) struct Effect<'a> {
    operation: &'a Operation<RowSet>,
    /// The rows that it inserts, labelled as the table's are.
    pub(crate) input: RowSet,
    pub(crate) schema: &'a Schema,
    pub(crate) logic: Logic,
}

/// The departures that can change what an operation does.
pub(crate) fn departures(operation: &Operation<RowSet>) -> Logic {
    let (mut filters, mut of_keys) = (Vec::from_iter(operation.filter()), Vec::new());
    if let Operation::Transaction { statements, .. } = operation {
        filters.extend(statements.iter().map(|statement| &statement.filter));
    } else if let Operation::Upsert { rows, merge: Some(merge), .. } = operation {
        filters.extend(merge.filters());
        let keys = || rows.iter().flat_map(|row| merge.on.iter().map(|name| row.value(name)));
        of_keys.extend(keys().any(|key| key.is_nan()).then_some(Departure::NanKeysDiffer));
        of_keys.extend(keys().any(|key| key.is_zero_float()).then_some(Departure::ZerosHashApart));
    }
    filters.into_iter().flat_map(|it| it.departures().departures()).chain(of_keys).collect()
}

impl<'a> Effect<'a> {
    /// Every reading, the likeliest first. There are several if the schema changed under the
    /// attempt, or if it restores a time that fits more than one version. There is none if it
    /// restores a version that never was, or cannot get there by a fast-forward.
    pub(crate) fn readings(
        world: &World,
        table: &'a Table,
        attempt: &'a Attempt,
        logic: Logic,
    ) -> Vec<Self> {
        let (operation, first) = (&attempt.operation, world.oldest_seen(attempt));
        let reading = |input, schema| Self { operation, input, schema, logic };
        let schemas = table.schemas_since(first);
        let Operation::Restore { to, fast_forward } = operation else {
            let rows = operation.rows().cloned().unwrap_or_default();
            let labelled = |schema: &'a Schema| {
                reading(schema.relabel(&rows, Labels::Names, Labels::Ids), schema)
            };
            return schemas.into_iter().map(labelled).collect();
        };
        let earlier = || table.since(first).iter().filter(|it| it.attempt != Some(attempt.id));
        let is_ahead =
            |&target: &_| earlier().any(|it| table.ledger.path(it.head(MAIN), target).0.is_empty());
        let targets = table.resolve(world, to, first).into_iter().rev();
        let targets = targets.filter(|target| !fast_forward || is_ahead(target));
        let restored = |target| {
            Some(reading(table.ledger.select(target, &Selector::Everything), schemas.first()?))
        };
        targets.filter_map(restored).collect()
    }

    pub(crate) fn selector(&self) -> Selector<'_> {
        Selector::of(self.operation, &self.input)
    }

    /// Every change that is right for a version in which the selector finds these rows, the
    /// likeliest first. There is none if the operation must be refused.
    pub(crate) fn right_changes(&self, found: &RowSet) -> Vec<Diff> {
        let selected =
            || self.operation.filter().map_or(found.clone(), |it| self.selected(it, found));
        vec![match self.operation {
            Operation::Update { suffix, set, .. } => {
                let rows = selected();
                Diff::new(
                    &rows.iter().map(|row| self.assigned(&row.with_suffix(suffix), set)).collect(),
                    &rows,
                )
            }
            // Where a key is in the table twice already, each row may be replaced with a copy.
            Operation::Upsert { merge: None, .. }
                if found.windows(2).all(|it| it[0].key != it[1].key) =>
            {
                Diff::new(&self.input, found)
            }
            Operation::Upsert { merge, .. } => {
                let merge = merge.clone().unwrap_or_else(Merge::by_key);
                return Merging::new(self, &merge).right_changes(found);
            }
            Operation::Transaction { statements, .. } => Diff::new(
                &statements.iter().fold(found.clone(), |rows, it| self.after(it, &rows)),
                found,
            ),
            Operation::Create(_)
            | Operation::Load
            | Operation::Append { .. }
            | Operation::Overwrite { .. }
            | Operation::Delete { .. }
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
            | Operation::EvolveSchema { .. }
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => Diff::new(&self.input, &selected()),
        }]
    }

    fn selected(&self, filter: &Filter, rows: &RowSet) -> RowSet {
        if filter.is_empty() {
            return rows.clone();
        }
        let filter = filter.by_ids(self.schema);
        rows.filtered(|row| filter.selects(row, self.logic))
    }

    fn after(
        &self,
        Statement { op, rows: (first, count), filter }: &Statement,
        rows: &RowSet,
    ) -> RowSet {
        let own =
            self.input.filtered(|row| (*first..first + count).contains(&(row.ordinal as u32)));
        let taken = match op {
            Verb::Append => RowSet::default(),
            Verb::Overwrite | Verb::Delete => self.selected(filter, rows),
            Verb::Upsert => rows.filtered(|row| Selector::Keys(&own).selects(row)),
        };
        rows.minus(&taken).plus(&own)
    }

    /// The label of a column's cells.
    pub(crate) fn label(&self, column: &str) -> String {
        self.schema.ids(column, &[]).0
    }

    pub(crate) fn assigned(&self, row: &Row, set: &[Assignment]) -> Row {
        let value = |assignment: &Assignment| match &assignment.to {
            Source::Value(value) => value.clone(),
            Source::Column(column) => row.value(&self.label(column)).converted(&assignment.kind),
        };
        self.with(row, set.iter().map(|it| (it.column.as_str(), value(it))).collect())
    }

    /// The row with other values in some columns, and in those that are generated from them.
    pub(crate) fn with(&self, row: &Row, values: Vec<(&str, Value)>) -> Row {
        let mut row = row.clone();
        for (name, value) in &values {
            let copies = self.schema.0.iter().filter(|it| it.generated.as_deref() == Some(name));
            let copies = copies.filter(|copy| values.iter().all(|(name, _)| *name != copy.name));
            copies.for_each(|copy| row.set(&copy.id, value.clone()));
            row.set(&self.label(name), value.clone());
        }
        row
    }
}
