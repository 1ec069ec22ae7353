//! SQL's MERGE.

use std::collections::{BTreeSet, HashMap};

use lakequake_history::{Case, Clause, Consequent, Merge, Row, RowSet, Value};

use crate::effect::Effect;
use crate::model::Diff;

/// A merge whose columns go by the table's labels.
pub(crate) struct Merging<'a> {
    effect: &'a Effect<'a>,
    on: Vec<String>,
    clauses: Vec<Clause>,
}

impl<'a> Merging<'a> {
    pub(crate) fn new(effect: &'a Effect<'a>, merge: &Merge) -> Self {
        let bound = |clause: &Clause| Clause {
            target: clause.target.by_ids(effect.schema),
            source: clause.source.by_ids(effect.schema),
            ..clause.clone()
        };
        let on = merge.on.iter().map(|name| effect.label(name)).collect();
        Self { effect, on, clauses: merge.clauses.iter().map(bound).collect() }
    }

    /// There is none if two incoming rows would change one of the table's in different ways. Where
    /// one replaces several, it may leave a copy for each as SQL does, or only itself.
    pub(crate) fn right_changes(&self, targets: &RowSet) -> Vec<Diff> {
        let mut sources: HashMap<_, Vec<&Row>> = HashMap::new();
        for row in self.effect.input.iter() {
            self.key(row).into_iter().for_each(|key| sources.entry(key).or_default().push(row));
        }
        let (mut added, mut removed, mut met) = (Vec::new(), Vec::new(), BTreeSet::new());
        for target in targets.iter() {
            let key = self.key(target);
            let outcomes: BTreeSet<Option<Row>> =
                match key.as_ref().and_then(|key| sources.get(key)) {
                    Some(rows) => rows
                        .iter()
                        .filter_map(|row| self.outcome(Case::Matched, target, row))
                        .collect(),
                    None => {
                        self.outcome(Case::NotMatchedBySource, target, target).into_iter().collect()
                    }
                };
            if outcomes.len() > 1 {
                return Vec::new();
            }
            met.extend(key);
            removed.extend(outcomes.first().map(|_| target.clone()));
            added.extend(outcomes.into_iter().flatten());
        }
        let new = self
            .effect
            .input
            .iter()
            .filter(|row| self.key(row).is_none_or(|key| !met.contains(&key)));
        added.extend(new.filter_map(|row| self.outcome(Case::NotMatched, row, row)?));
        let (added, removed) = (RowSet::new(added), RowSet::new(removed));
        let once = BTreeSet::from_iter(added.iter().cloned()).into_iter().collect();
        vec![Diff::new(&added, &removed), Diff::new(&once, &removed)]
    }

    /// `None` if it matches nothing.
    fn key(&self, row: &Row) -> Option<Vec<Value>> {
        self.on.iter().map(|label| self.effect.logic.key(&row.value(label))).collect()
    }

    /// What stands in the table afterwards, if a clause applies.
    fn outcome(&self, case: Case, target: &Row, source: &Row) -> Option<Option<Row>> {
        let (effect, logic) = (self.effect, self.effect.logic);
        let applies = |it: &&Clause| {
            it.when == case && it.target.selects(target, logic) && it.source.selects(source, logic)
        };
        Some(match &self.clauses.iter().find(applies)?.then {
            Consequent::Write => Some(source.clone()),
            Consequent::Take(columns) => {
                let values =
                    columns.iter().map(|name| (&**name, source.value(&effect.label(name))));
                Some(effect.with(target, values.collect()))
            }
            Consequent::Set(set) => Some(effect.assigned(target, set)),
            Consequent::Delete => None,
        })
    }
}
