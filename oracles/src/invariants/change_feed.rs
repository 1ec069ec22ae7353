//! A change feed replays to the difference between its two versions.

use lakequake_history::{Body, Format, Observed, Operation, OperationKind, RowSet};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges};
use crate::model::{Attempt, Diff, Table, World, relabel};

#[derive(Default)]
pub(super) struct ChangeFeed;

impl Oracle for ChangeFeed {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some(Observed::Changes { added, removed }) = &returned.observed else { return };
        let Some(attempt) = world.attempts.get(&returned.attempt) else { return };
        let Operation::ReadChanges { after, through, appends_only } = attempt.operation else {
            return;
        };
        let ([from], [to]) = (table.ledger.numbered(after), table.ledger.numbered(through)) else {
            return;
        };
        let (undone, done) = table.ledger.path(Some(*from), Some(*to));
        // Between versions on different lines of descent, no feed is defined.
        if !undone.is_empty() || !table.knows_rows_since(0) {
            return;
        }
        // A feed tells what a commit meant to do. Where it did otherwise, that is reported already.
        let owner = |id| world.attempt(table.versions[table.ledger.node(id)?.born].attempt);
        if done.iter().filter_map(|&id| owner(id)).any(|it| charges.harmful.contains(&it.id)) {
            return;
        }
        let right = if appends_only && table.format == Format::Hudi {
            // Its incremental query gives each new or changed row as it is at the end.
            Diff::new(&table.ledger.between(Some(*from), Some(*to)).added, &RowSet::default())
        } else if appends_only {
            let mut appended = Vec::new();
            for &id in &done {
                let added = table.ledger.diff(id).added;
                // Some clients commit another operation's new rows as an append snapshot. Which
                // ones such a feed holds is then the client's choice.
                if owner(id).map(Attempt::kind) != Some(OperationKind::Append) && !added.is_empty()
                {
                    return;
                }
                appended.push(added);
            }
            Diff::new(&RowSet::sum(&appended), &RowSet::default())
        } else {
            table.ledger.between(Some(*from), Some(*to))
        };
        let errors = table.schemas_since(0).into_iter().map(|schema| {
            let named =
                |rows| relabel(rows, schema.0.iter().map(|column| (&*column.id, &*column.name)));
            Diff::new(&added.plus(&named(&right.removed)), &removed.plus(&named(&right.added)))
        });
        if let Some(wrong) =
            errors.min_by_key(|wrong| wrong.rows().count()).filter(|wrong| !wrong.is_empty())
        {
            let summary = format!(
                "returned changes from version {after} to {through} whose replay leaves {} extra and {} missing rows.",
                wrong.added.len(),
                wrong.removed.len(),
            );
            charges.file(
                world,
                table,
                Charge::new(Kind::WrongRead, Some(attempt.id), summary)
                    .rows(&wrong.added, &wrong.removed),
            );
        }
    }
}
