//! Delta has one partition value for the empty text and for null.
//!
//! So a row that is written with the one may be read with either, and is judged as if it had null.

use std::borrow::Cow;
use std::collections::BTreeSet;

use lakequake_history::{
    Body, Event, Filter, FilterColumn, Name, Observed, OperationKind, Row, RowSet,
};

use crate::model::World;

/// The tables into whose partition column a client was given the empty text.
#[derive(Default)]
pub(crate) struct EmptyPartitions(BTreeSet<Name>);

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
            if fields.is_some_and(|fields| fields.iter().any(|field| field.column == "part"))
                && invoked.operation.rows().is_some_and(|rows| rows.iter().any(is_empty))
            {
                self.0.insert(table.name.clone());
            }
        }
        if !self.0.contains(&table.name) {
            return Cow::Borrowed(event);
        }
        let mut event = event.clone();
        match &mut event.body {
            Body::Invoked(invoked)
                if invoked.operation.kind() != OperationKind::Compact
                    && invoked.operation.filter().is_some_and(tells_them_apart) =>
            {
                let feature =
                    "a filter for a null or empty `part`, which Delta stores alike".into();
                event.body = Body::Unjudgeable { feature };
            }
            Body::Invoked(invoked) => invoked.operation.rows_mut().into_iter().for_each(fold),
            Body::Returned(returned) => match &mut returned.observed {
                Some(Observed::Rows { rows, .. }) => fold(rows),
                Some(Observed::Changes { added, removed, labelled }) => {
                    let labelled = labelled.iter_mut().map(|changed| &mut changed.rows);
                    labelled.chain([added, removed]).for_each(fold);
                }
                Some(Observed::Versions(_)) | None => {}
            },
            _ => {}
        }
        Cow::Owned(event)
    }
}

fn is_empty(row: &Row) -> bool {
    row.part() == Some("")
}

fn fold(rows: &mut RowSet) {
    let folded =
        |row: &Row| Row { part: row.part.clone().filter(|_| !is_empty(row)), ..row.clone() };
    *rows = rows.iter().map(folded).collect();
}

/// Clients differ on which of the two such a filter finds.
fn tells_them_apart(filter: &Filter) -> bool {
    let on_part =
        Filter(filter.0.iter().filter(|it| it.column == FilterColumn::Part).cloned().collect());
    let empty = Row { part: Some(String::new().into()), ..Row::default() };
    on_part.selects(&empty) != on_part.selects(&Row::default())
}
