//! What is right, as learnt from runs without a fault, and which columns vary between them.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::text::counted;
use lakequake_history::{JobEvent, Name, Row, RowSet, TableState, Value};

use super::state;
use crate::model::Diff;

/// A count of seconds since 1970 is larger, and few ids of a test's rows are.
const LEAST_EPOCH: f64 = 1e9;

/// What one run did to a table.
#[derive(Clone, Default)]
pub struct Passage {
    pub end: TableState,
    /// Every row that any state on the way has gained or lost.
    pub on_the_way: TableState,
}

/// What runs, one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Alone,
    JobFirst,
    RivalFirst,
}

pub struct Norm {
    /// The first run's end, and the way of every run.
    orders: BTreeMap<Order, BTreeMap<Name, Passage>>,
    /// The user's, for every table.
    given: Vec<String>,
    ignored: BTreeMap<Name, BTreeSet<String>>,
}

impl Norm {
    pub fn new(ignored_columns: &[String]) -> Self {
        Self { orders: BTreeMap::new(), given: ignored_columns.to_vec(), ignored: BTreeMap::new() }
    }

    pub fn ignored(&self) -> &BTreeMap<Name, BTreeSet<String>> {
        &self.ignored
    }

    /// The tables at the end of the job's first run.
    pub fn ends(&self) -> impl Iterator<Item = (&Name, &TableState)> {
        let tables = self.orders.get(&Order::Alone).into_iter().flatten();
        tables.map(|(name, passage)| (name, &passage.end))
    }

    /// Takes in one more run. Fails, saying how, if its rows are not those of the first in that order.
    pub fn learn(&mut self, order: Order, run: BTreeMap<Name, Passage>) -> Result<(), String> {
        for (name, passage) in &run {
            let is_given =
                |it: &&String| self.given.iter().any(|given| given.eq_ignore_ascii_case(it));
            let given = passage.end.columns.iter().filter(is_given).cloned();
            self.ignored.entry(name.clone()).or_default().extend(given);
        }
        let Some(first) = self.orders.get_mut(&order) else {
            self.orders.insert(order, run);
            return Ok(());
        };
        for name in BTreeSet::from_iter(first.keys().chain(run.keys()).cloned()) {
            let new = run.get(&name).cloned().unwrap_or_default();
            let (known, ignored) = (first.entry(name.clone()), self.ignored.entry(name.clone()));
            let (known, ignored) = (known.or_default(), ignored.or_default());
            ignored.extend(
                varying(&known.end, &new.end, ignored).map_err(|how| format!("{name} {how}"))?,
            );
            known.on_the_way = state::union(&known.on_the_way, &new.on_the_way);
        }
        Ok(())
    }

    /// What a trial must end in, if it is to equal one of these orders.
    pub fn expected(&self, orders: &[Order]) -> Vec<JobEvent> {
        let runs = Vec::from_iter(orders.iter().filter_map(|order| self.orders.get(order)));
        let expected = |name: &Name| {
            let project = |it: &TableState| state::without(it, &self.ignored[name]);
            let passages = || runs.iter().map(|run| run.get(name).cloned().unwrap_or_default());
            let on_the_way = passages().fold(TableState::default(), |all, it| {
                state::union(&all, &project(&it.on_the_way))
            });
            let ends = passages().map(|it| project(&it.end)).collect();
            JobEvent::Expected { name: name.clone(), ends, on_the_way }
        };
        BTreeSet::from_iter(runs.iter().flat_map(|run| run.keys()))
            .into_iter()
            .map(expected)
            .collect()
    }
}

/// The further columns without which two ends are equal.
fn varying(
    one: &TableState,
    other: &TableState,
    ignored: &BTreeSet<String>,
) -> Result<Vec<String>, String> {
    if !state::have_same_columns(one, other) {
        return Err(match one.columns.is_empty() || other.columns.is_empty() {
            true => "existed after only one of them".to_owned(),
            false => "had other columns".to_owned(),
        });
    }
    let change = |it| state::change(&state::without(it, ignored));
    let Diff { added, removed } = change(one).beyond(&change(other));
    if added.len() != removed.len() {
        return Err(format!(
            "had {} more after one of them",
            counted(added.len().abs_diff(removed.len()), "row")
        ));
    }
    let Some(sample) = added.first() else { return Ok(Vec::new()) };
    let are_equal_without = |names: &[&String]| {
        let kept = |row: &Row| row.projected(|name| names.iter().all(|it| *it != name));
        RowSet::from_iter(added.iter().map(kept)) == removed.iter().map(kept).collect()
    };
    let values = |rows: &RowSet, name: &str| {
        let mut values = Vec::from_iter(rows.iter().map(|row| row.value(name)));
        values.sort();
        values
    };
    let mut names =
        Vec::from_iter(one.columns.iter().filter(|it| values(&added, it) != values(&removed, it)));
    if !are_equal_without(&names) {
        // Numbers that a run hands out may be the same, and go to other rows.
        let further =
            one.columns.iter().find(|it| are_equal_without(&[&names[..], &[*it]].concat()));
        names.extend(further);
    }
    let is_stamp = |name: &&&String| added.iter().all(|row| is_stamp(&row.value(name)));
    let of_substance = names.len() - names.iter().filter(is_stamp).count();
    if 2 * of_substance >= one.columns.len() || !are_equal_without(&names) {
        return Err(format!(
            "had other values in {}, such as ({sample})",
            counted(added.len(), "row")
        ));
    }
    Ok(names.into_iter().cloned().collect())
}

/// Whether it looks like a time or a random id.
fn is_stamp(value: &Value) -> bool {
    match value {
        Value::Integer(number) => *number as f64 >= LEAST_EPOCH,
        Value::Float(number) => number.get() >= LEAST_EPOCH,
        Value::Text(text) => {
            text.len() >= 8 && text.chars().all(|c| c.is_ascii_hexdigit() || "-:.+TZ _".contains(c))
        }
        other => {
            matches!(other, Value::Null | Value::Date(_) | Value::Timestamp(_) | Value::Binary(_))
        }
    }
}
