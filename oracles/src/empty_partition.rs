//! Delta has one partition value for null and for what is empty.
//!
//! So a row that is written with the one may be read with either, and is judged as if it had null.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{
    Body, Condition, Event, Logic, Name, Observed, Operation, OperationKind, Row, RowSet, Source,
    Value,
};

use crate::model::World;

/// Each table's partition columns in which a client was given an empty value.
#[derive(Default)]
pub(crate) struct EmptyPartitions(BTreeMap<Name, BTreeSet<String>>);

impl EmptyPartitions {
    /// The event with null in place of each such value.
    pub(crate) fn folded<'a>(&mut self, world: &World, event: &'a Event) -> Cow<'a, Event> {
        let table = event.table.as_ref().and_then(|name| world.tables.get(name));
        let Some(table) = table.filter(|table| table.rules.stores_empty_partition_as_null()) else {
            return Cow::Borrowed(event);
        };
        if let Body::Invoked(invoked) = &event.body {
            let fields = (invoked.operation.definition().map(|new| &new.partition_by))
                .or(table.versions.last().map(|version| &*version.partition_by));
            let columns = fields.into_iter().flatten().map(|field| &field.column);
            for column in columns.filter(|column| writes_empty(&invoked.operation, column)) {
                self.0.entry(table.name.clone()).or_default().insert(column.clone());
            }
        }
        let Some(columns) = self.0.get(&table.name) else { return Cow::Borrowed(event) };
        let fold = |rows: &mut RowSet| {
            let folded = |row: &Row| {
                let mut row = row.clone();
                let empty = Vec::from_iter(columns.iter().filter(|it| is_empty(&row.value(it))));
                empty.into_iter().for_each(|column| row.set(column, Value::Null));
                row
            };
            *rows = rows.iter().map(folded).collect();
        };
        let mut event = event.clone();
        match &mut event.body {
            Body::Invoked(invoked)
                if let Some(column) =
                    columns.iter().find(|it| tells_them_apart(&invoked.operation, it)) =>
            {
                let feature =
                    format!("a filter for a null or empty `{column}`, which Delta stores alike");
                event.body = Body::Unjudgeable { feature };
            }
            Body::Invoked(invoked) => {
                invoked.operation.rows_mut().into_iter().for_each(fold);
                if let Operation::Update { set, .. } = &mut invoked.operation {
                    let emptied = set
                        .iter_mut()
                        .filter(|it| columns.contains(&it.column) && is_emptied(&it.to));
                    emptied.for_each(|it| it.to = Source::Value(Value::Null));
                }
            }
            Body::Returned(returned) => match &mut returned.observed {
                Some(Observed::Rows { rows, .. }) => fold(rows),
                Some(Observed::Changes { added, removed, labelled }) => {
                    let labelled = labelled.iter_mut().map(|changed| &mut changed.rows);
                    labelled.chain([added, removed]).for_each(fold);
                }
                Some(Observed::Versions(_) | Observed::Count(_)) | None => {}
            },
            _ => {}
        }
        Cow::Owned(event)
    }
}

fn is_empty(value: &Value) -> bool {
    matches!(value, Value::Text(it) if it.is_empty())
        || matches!(value, Value::Binary(it) if it.is_empty())
}

fn is_emptied(source: &Source) -> bool {
    matches!(source, Source::Value(value) if is_empty(value))
}

fn writes_empty(operation: &Operation<RowSet>, column: &str) -> bool {
    operation.rows().is_some_and(|rows| rows.iter().any(|row| is_empty(&row.value(column))))
        || matches!(operation, Operation::Update { set, .. } if set.iter().any(|it| it.column == column && is_emptied(&it.to)))
}

/// Clients differ on which of the two such an operation finds.
fn tells_them_apart(operation: &Operation<RowSet>, column: &str) -> bool {
    if let Operation::Upsert { merge: Some(merge), .. } = operation {
        let tested = merge.filters().flat_map(|filter| filter.tests()).map(|test| &test.column);
        return tested.chain(&merge.on).any(|name| name == column);
    }
    let Some(filter) = operation.filter().filter(|_| operation.kind() != OperationKind::Compact)
    else {
        return false;
    };
    let mut own = filter.clone();
    own.0.retain(|it| matches!(it, Condition::Test(test) if test.column == column));
    let mut empty = Row::default();
    empty.set(column, Value::text(""));
    match filter.is_basic() {
        true => own.selects(&empty, Logic::SQL) != own.selects(&Row::default(), Logic::SQL),
        false => filter.tests().any(|test| test.column == column),
    }
}
