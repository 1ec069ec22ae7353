//! No commit gives a table a row that its types, its required and generated columns or its checks
//! forbid.

use lakequake_history::text::counted;
use lakequake_history::{Body, Labels, MAIN, Operation, SchemaChange};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges, Scope};
use crate::constraints::{Breach, breaches, failed_checks};
use crate::model::{Table, World};
use crate::selector::Selector;

#[derive(Default)]
pub(super) struct Constraints;

impl Oracle for Constraints {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Published(publication) = event else { return };
        let Some(attempt) = world.attempt(publication.attempt).filter(|it| it.is_refusable) else {
            return;
        };
        let version = &table.versions[table.newest()];
        let named = |rows| version.schema.relabel(rows, Labels::Ids, Labels::Names);
        let found =
            if let Operation::EvolveSchema { change: SchemaChange::Constrain { .. }, .. } =
                attempt.operation
            {
                let all = table.ledger.select(version.head(MAIN), &Selector::Everything);
                failed_checks(table, version, &named(&all))
            } else {
                // A row that broke a rule already may be updated, and still break it.
                let change = table.change_at(table.newest(), attempt.operation.branch());
                let known = breaches(table, version, &named(&change.removed));
                let mut found = breaches(table, version, &named(&change.added));
                found.retain(|new| known.iter().all(|old| old.place != new.place));
                found
            };
        for Breach { what, place, rows } in found {
            let (path, count) = (&publication.path, counted(rows.len(), "row"));
            let summary = format!("committed {path}, with {what} for {place} in {count}.");
            let charge =
                Charge::new(Kind::InvalidWrite, Some(attempt.id), summary).rows(&rows, &[]);
            charges.file(world, table, charge.shape(what).scope(Scope::Operation).formerly(None));
        }
    }
}
