//! Upserts and merges, whose rows match the table's in every way that rows can.

use lakequake_history::{Case, OperationKind, Row, Value};
use lakequake_scenario::{ClauseSpec, Literal, Literals, Predicate, Upsert};

use super::Author;
use super::rows::Batch;
use super::table::Column;
use super::values::class;
use crate::explore::experience::Goal;

const KIND: OperationKind = OperationKind::Upsert;

impl Author<'_> {
    pub(super) fn upsert(&mut self) -> Upsert {
        let clauses = self.clauses();
        let is_keyed = self.uses(KIND, "on", 0.45);
        if !is_keyed && self.dice().chance(0.4) {
            let values = self.small_changes();
            return Upsert { keep: !values.is_empty(), values, clauses, ..Upsert::default() };
        }
        let (on, mut aimed) =
            if is_keyed { self.least_tried(Self::meeting) } else { Default::default() };
        let count = self.dice().one_of([1, 1, 2, 3]);
        let mut rows = self.rows(count);
        for at in 0..rows.len() {
            let stored = aimed.take().or_else(|| self.stored().filter(|_| self.dice().chance(0.7)));
            let twin = rows[..at].last().cloned().filter(|_| self.uses(KIND, "repeats", 0.25));
            let is_taken = |key| rows[..at].iter().any(|row| row.key == key);
            let Some(model) = twin.or(stored.filter(|it| !is_taken(it.key))) else { continue };
            if on.is_empty() || on.iter().any(|name| name == "key") {
                rows[at].key = model.key;
            }
            for name in on.iter().filter(|name| *name != "key") {
                rows[at].set(name, model.value(name));
            }
        }
        let Batch { values, types, forms } = self.batch(KIND, rows);
        Upsert { values, types, batch: forms, on, clauses, ..Upsert::default() }
    }

    fn stored(&mut self) -> Option<Row> {
        self.design.dice.any(&self.written)
    }

    /// The columns that a merge matches by, and a row whose values there equal a stored row's.
    fn meeting(&mut self) -> ((Vec<String>, Option<Row>), Vec<Goal>) {
        let flat = self.columns.iter().filter(|it| !it.kind.is_nested() && !it.generated);
        let flat = Vec::from_iter(flat.cloned());
        let count = self.dice().one_of([1, 1, 2]);
        let mut keys =
            Vec::from_iter((0..count).filter_map(|_| self.dice().weighted(&flat, |it| it.heat)));
        keys.dedup_by(|one, other| one.name == other.name);
        let (mut row, mut goals) = (self.stored(), Vec::new());
        for Column { name, kind, .. } in &keys {
            let Some(row) = &mut row else { break };
            let stored = row.value(name);
            // What is equal need not be the same.
            if let Value::Float(zero) = stored
                && stored.is_zero_float()
                && self.dice().chance(0.7)
            {
                row.set(name, Value::float(-zero.get()));
            }
            let (class, is_same) = (class(&stored), row.value(name) == stored);
            let worth = 1.0 / keys.len() as f64;
            goals.push(Goal(format!("merge on {class}, {is_same}"), worth));
            goals.push(Goal(format!("merge on {class} {}", kind.family()), worth / 2.0));
        }
        let mut on = Vec::from_iter(keys.into_iter().map(|column| column.name));
        on.extend((!on.is_empty() && self.dice().chance(0.5)).then(|| "key".to_owned()));
        ((on, row), goals)
    }

    /// Rows that differ from the table's in one column, or in none.
    fn small_changes(&mut self) -> Vec<Literals> {
        let share = 2.0 / self.written.len().max(2) as f64;
        let mut rows = self.design.dice.some(&self.written, share);
        rows.sort();
        rows.dedup_by_key(|row| row.key);
        let mut change = |row: &Row| {
            let mut values = Literals::from([("key".into(), Literal::Text(row.key.to_string()))]);
            let column = self
                .design
                .dice
                .any(&self.columns)
                .filter(|it| !it.generated && self.dice().chance(0.85));
            values
                .extend(column.map(|it| (it.name.clone(), Literal::of(&self.pick(&it), &it.kind))));
            values
        };
        rows.iter().map(&mut change).collect()
    }

    /// None stands for the two of an upsert.
    fn clauses(&mut self) -> Vec<ClauseSpec> {
        if self.uses(KIND, "one_clause", 0.12) {
            return vec![ClauseSpec::always(self.dice().one_of([Case::Matched, Case::NotMatched]))];
        }
        let mut clauses: Vec<ClauseSpec> = Vec::new();
        let cases = [Case::Matched, Case::Matched, Case::NotMatched, Case::NotMatchedBySource];
        let share = if self.uses(KIND, "clauses", 0.45) { 0.6 } else { 0.0 };
        for when in self.dice().some(&cases, share) {
            let is_open =
                |it: &ClauseSpec| it.when != when || it.target.is_some() || it.source.is_some();
            if !clauses.iter().all(is_open) {
                continue;
            }
            let mut condition = |applies: bool, chance| {
                (applies && self.dice().chance(chance)).then(|| Predicate::of(&self.filter(KIND)))
            };
            let mut clause = ClauseSpec {
                target: condition(
                    when != Case::NotMatched,
                    if when == Case::Matched { 0.35 } else { 0.85 },
                ),
                source: condition(when != Case::NotMatchedBySource, 0.35),
                ..ClauseSpec::always(when)
            };
            match (when, self.dice().between(0..=3)) {
                (Case::NotMatched, _) | (Case::Matched, 0) => {}
                (Case::Matched, 1) => clause.take = self.assignments().into_keys().collect(),
                (_, 2) => clause.set = self.assignments(),
                _ => clause.delete = true,
            }
            clause.delete |= when == Case::NotMatchedBySource && clause.set.is_empty();
            clauses.push(clause);
        }
        clauses
    }
}
