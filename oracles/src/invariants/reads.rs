//! A read equals exactly one version between its handle's load and its own end.

use std::collections::BTreeSet;

use lakequake_history::text::counted;
use lakequake_history::{At, Body, Filter, Labels, Observed, Operation, RowSet, Schema};

use super::{Oracle, scans};
use crate::charge::{Charge, Charges};
use crate::identity::RowDamage;
use crate::model::{Attempt, Diff, Head, Table, World, digest};
use crate::selector::Selector;
use crate::{Blame, Kind};

#[derive(Default)]
pub(super) struct Reads;

impl Oracle for Reads {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some(attempt) = world.attempts.get(&returned.attempt) else { return };
        let Operation::Read { filter, at, .. } = &attempt.operation else { return };
        let read = Read { world, table, attempt, filter, at: at.as_ref() };
        if !table.knows_rows_since(world.oldest_seen(attempt)) || scans::is_scan(attempt) {
            return;
        }
        if let Some(Observed::Rows { rows, columns }) = &returned.observed
            && let Some(charge) = read.judge(rows, columns)
        {
            charges.file(world, table, charge);
        }
    }
}

struct Read<'a> {
    world: &'a World,
    table: &'a Table,
    attempt: &'a Attempt,
    filter: &'a Filter,
    at: Option<&'a At>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// The rows agree in the columns that both have, but the lists of columns differ.
    SharedColumns,
    Exact,
}

impl<'a> Read<'a> {
    fn candidates(&self, first: usize) -> Vec<(Head, &'a Schema)> {
        self.table.readable(self.world, self.at, first)
    }

    fn judge(&self, rows: &RowSet, columns: &[String]) -> Option<Charge> {
        let (floor, oldest) = (self.attempt.floor, self.world.oldest_seen(self.attempt));
        let charge = |summary: String| Charge::new(Kind::WrongRead, Some(self.attempt.id), summary);
        match self.best_fit(floor, rows, columns) {
            Fit::Exact => None,
            Fit::SharedColumns => {
                let summary = format!(
                    "returned the right rows, but not the table's columns: {}.",
                    columns.join(", ")
                );
                Some(charge(summary).cause("other_columns".to_owned()).warn_if(true))
            }
            Fit::None if oldest < floor && self.best_fit(oldest, rows, columns) != Fit::None => {
                let summary = "was served a stale answer, and returned a version that had been replaced before it began.";
                Some(charge(summary.to_owned()).blame(Blame::Catalog).warn_if(true))
            }
            Fit::None if self.travels_among_overtakers() => {
                let summary = "travelled to a time at which commits overtook each other, and returned a state that the table never had. Hudi travels by when a commit began.";
                Some(charge(summary.to_owned()).blame(Blame::Protocol).warn_if(true))
            }
            Fit::None => {
                let differences = self
                    .candidates(floor)
                    .into_iter()
                    .map(|(head, schema)| self.difference(head, schema, rows, columns));
                // One kind of damage is likelier than several, even in more rows.
                let nearest = differences.min_by_key(|wrong| {
                    (RowDamage::new(&wrong.added, &wrong.removed, &[]).shape().len(), wrong.len())
                });
                let Diff { added, removed } =
                    nearest.unwrap_or_else(|| Diff::new(rows, &RowSet::default()));
                let filter = if self.filter.is_empty() {
                    String::new()
                } else {
                    format!(" where {}", self.filter)
                };
                let summary = format!(
                    "returned {}{filter}, which match no version that it could have seen. Against the nearest, {} extra and {} missing.",
                    counted(rows.len(), "row"),
                    added.len(),
                    removed.len(),
                );
                Some(charge(summary).damage(self.table, &added, &removed))
            }
        }
    }

    /// Whether the commits that began by its target differ from those that completed by then.
    fn travels_among_overtakers(&self) -> bool {
        let Some(at) = self.at.filter(|_| self.table.rules.travel().goes_by_commit_start) else {
            return false;
        };
        let ledger = &self.table.ledger;
        let targets = self.table.resolve(self.world, at, self.attempt.floor);
        targets.into_iter().flatten().filter_map(|id| ledger.node(id)).any(|target| {
            let mut others = ledger.nodes().iter();
            others.any(|other| (other.born < target.born) != (other.version < target.version))
        })
    }

    fn best_fit(&self, first: usize, rows: &RowSet, columns: &[String]) -> Fit {
        let (ledger, selector) = (&self.table.ledger, Selector::Filter(self.filter));
        let wanted = digest(rows);
        let has_cells = ledger.has_cells || rows.iter().any(|row| row.cells.is_some());
        let mut last: Option<(Head, u64)> = None;
        let mut best = Fit::None;
        for (head, schema) in self.candidates(first) {
            // Each candidate's digest follows from the last one's, at the cost of their difference.
            let found = match last {
                _ if self.filter.is_empty() => ledger.digest(head),
                None => digest(&ledger.select(head, &selector)),
                Some((last_head, last_digest)) => {
                    let step = ledger.between(last_head, head).within(&selector);
                    last_digest
                        .wrapping_add(digest(&step.added))
                        .wrapping_sub(digest(&step.removed))
                }
            };
            last = Some((head, found));
            if found == wanted
                && (!has_cells || self.difference(head, schema, rows, columns).is_empty())
            {
                let names: BTreeSet<&String> = schema.0.iter().map(|column| &column.name).collect();
                if names == columns.iter().collect() {
                    return Fit::Exact;
                }
                best = Fit::SharedColumns;
            }
        }
        best
    }

    /// What the read has beyond a state, and lacks of it, in the columns that both have.
    fn difference(&self, head: Head, schema: &Schema, rows: &RowSet, columns: &[String]) -> Diff {
        let shared =
            Schema(schema.0.iter().filter(|it| columns.contains(&it.name)).cloned().collect());
        let right = self.table.ledger.select(head, &Selector::Filter(self.filter));
        Diff::new(
            &shared.relabel(rows, Labels::Names, Labels::Names),
            &shared.relabel(&right, Labels::Ids, Labels::Names),
        )
    }
}
