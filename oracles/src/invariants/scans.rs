//! A read with a predicate, a projection, a limit or a count gives what one version that it could
//! have seen gives, under a logic that its client keeps to.

use lakequake_history::text::counted;
use lakequake_history::{
    Body, Filter, Labels, Logic, Observed, Operation, Row, RowSet, Scan, Schema,
};

use super::Oracle;
use crate::charge::{Charge, Charges, Scope};
use crate::model::{Attempt, Diff, Head, Table, World};
use crate::selector::Selector;
use crate::{Kind, logics};

#[derive(Default)]
pub(super) struct Scans;

/// Whether the read is for this oracle, and not for the one that goes by digests.
pub(super) fn is_scan(attempt: &Attempt) -> bool {
    matches!(&attempt.operation, Operation::Read { filter, scan, .. }
        if !filter.is_basic() || *scan != Scan { via: scan.via, ..Scan::default() })
}

/// How an answer differs from the right one.
#[derive(PartialEq)]
enum Error {
    Rows(Diff),
    /// The rows are the table's, and there should be this many.
    Number(u64),
}

struct Reading<'a> {
    table: &'a Table,
    filter: &'a Filter,
    scan: &'a Scan,
    observed: &'a Observed,
}

impl Oracle for Scans {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some((attempt, observed)) =
            world.attempts.get(&returned.attempt).zip(returned.observed.as_ref())
        else {
            return;
        };
        let Operation::Read { filter, at, scan } = &attempt.operation else { return };
        let first = world.oldest_seen(attempt);
        if !is_scan(attempt) || !table.knows_rows_since(first) {
            return;
        }
        let (reading, states) =
            (Reading { table, filter, scan, observed }, table.readable(world, at.as_ref(), first));
        let (mut fitting, mut errors) = (Vec::new(), Vec::new());
        for logic in logics::allowed(world, table, attempt) {
            match states
                .iter()
                .map(|&(head, schema)| reading.error(head, schema, logic))
                .collect::<Option<Vec<_>>>()
            {
                Some(wrong) => errors.extend(wrong),
                None => fitting.push(logic),
            }
        }
        if !fitting.is_empty() {
            return charges.hold(world, table, attempt, &fitting);
        }
        let (found, filter) =
            (counted(reading.count() as usize, "row"), Some(filter).filter(|it| !it.is_empty()));
        let filter = filter.map_or(String::new(), |filter| format!(" where {filter}"));
        let charge =
            |summary| Charge::new(Kind::WrongRead, Some(attempt.id), summary).formerly(None);
        let distance = |error: &Error| match error {
            Error::Rows(wrong) => wrong.len() as u64,
            Error::Number(right) => right.abs_diff(reading.count()),
        };
        let charge = match (errors.into_iter().min_by_key(distance), scan.limit) {
            (Some(Error::Rows(Diff { added, removed })), _) => {
                let (extra, missing) = (added.len(), removed.len());
                let summary =
                    format!("returned {found}{filter}: {extra} extra and {missing} missing.");
                let charge = charge(summary).damage(table, &added, &removed);
                // A column that was not read would pass for null.
                if scan.columns.is_empty() {
                    charge.by_tested_value(table, attempt)
                } else {
                    charge
                }
            }
            (Some(Error::Number(right)), Some(limit)) => {
                let is_beyond = reading.count() > limit.into();
                charge(format!(
                    "returned {found}{filter} with a limit of {limit}, and not {right}."
                ))
                .number(right)
                .shape(if is_beyond { "beyond the limit" } else { "wrong number" })
                .scope(if is_beyond { Scope::Operation } else { Scope::Table })
            }
            (Some(Error::Number(right)), None) => {
                charge(format!("counted {found}{filter}, and there are {right}."))
                    .number(right)
                    .shape("wrong number")
            }
            (None, _) => charge(format!("returned {found} of a version that the table never had.")),
        };
        charges.file(world, table, charge);
    }
}

impl Reading<'_> {
    fn count(&self) -> u64 {
        match self.observed {
            Observed::Rows { rows, .. } => rows.len() as u64,
            Observed::Count(count) => *count,
            Observed::Changes { .. } | Observed::Versions(_) => 0,
        }
    }

    fn error(&self, head: Head, schema: &Schema, logic: Logic) -> Option<Error> {
        let filter = self.filter.by_ids(schema);
        let selected = self
            .table
            .ledger
            .select(head, &Selector::Everything)
            .filtered(|row| filter.selects(row, logic));
        let number = self.scan.limit.map_or(u64::MAX, u64::from).min(selected.len() as u64);
        if let Observed::Rows { rows, columns } = self.observed {
            // Which columns a whole read has is for the other oracle to say.
            let wanted = if self.scan.columns.is_empty() { columns } else { &self.scan.columns };
            let shown = |rows: &RowSet, labels| -> RowSet {
                let named = schema.relabel(rows, labels, Labels::Names);
                named
                    .iter()
                    .map(|row| row.projected(|name| wanted.iter().any(|it| it == name)))
                    .collect()
            };
            let wrong = Diff::new(&shown(rows, Labels::Names), &shown(&selected, Labels::Ids));
            if !wrong.added.is_empty() || (!wrong.is_empty() && number == selected.len() as u64) {
                let is_due = |row: &Row| {
                    number == selected.len() as u64
                        || wrong.added.iter().any(|it| it.identity() == row.identity())
                };
                return Some(Error::Rows(Diff {
                    removed: wrong.removed.filtered(is_due),
                    added: wrong.added.clone(),
                }));
            }
        }
        (self.count() != number).then_some(Error::Number(number))
    }
}
