//! The small ways to make a scenario's columns, rows, filters and merges simpler.

use lakequake_history::spelling::is_plain;
use lakequake_history::{Comparison, Condition, Filter};
use lakequake_scenario::{
    Action, Append, ColumnChange, Columns, Literal, Predicate, Read, Rows, Scenario, Upsert,
};

use crate::edits::Edits;

/// Few findings need any of what a search varies at random, so one trial tries to do without all.
pub(crate) fn without_variations(scenario: &mut Scenario) {
    for table in scenario.tables_mut() {
        (table.properties, table.features, table.format_version) = Default::default();
    }
    for action in actions(scenario) {
        action.given_mut().into_iter().for_each(|given| given.batch.clear());
    }
}

pub(crate) fn of_columns(edits: &mut Edits) {
    let Some(table) = &edits.0.table else { return };
    let names = Vec::from_iter(table.columns.keys());
    let mut copy = edits.0.clone();
    let tested = Vec::from_iter(
        actions(&mut copy).flat_map(predicates).flatten().flat_map(|it| it.columns().cloned()),
    );
    let untested = Vec::from_iter(names.iter().copied().filter(|name| !tested.contains(name)));
    let halves = names.chunks(names.len().div_ceil(2).max(1));
    for run in std::iter::once(&untested[..]).chain(halves).chain(names.chunks(1).take(8)) {
        edits.add(("no columns", run), |edited| {
            run.iter().for_each(|name| rename(edited, name, None))
        });
    }
    for (at, (name, column)) in table.columns.iter().enumerate() {
        if !is_plain(name) {
            edits.add(("plain name", name), |edited| {
                rename(edited, name, Some(&format!("plain{at}")))
            });
        }
        let optional = column.kind.0.clone().into();
        edits.add(("no rule", name), |edited| edited.tables_mut()[0].columns[name] = optional);
    }
}

fn actions(scenario: &mut Scenario) -> impl Iterator<Item = &mut Action> {
    let steps = scenario.setup.iter_mut().chain(&mut scenario.script).chain(&mut scenario.finally);
    steps.filter_map(|step| step.action.as_mut()).flat_map(Action::parts_mut)
}

fn predicates(action: &mut Action) -> Vec<&mut Option<Predicate>> {
    if let Action::Upsert(upsert) = action {
        return upsert.clauses.iter_mut().flat_map(|it| [&mut it.target, &mut it.source]).collect();
    }
    Vec::from_iter(action.predicate_mut())
}

/// Gives a column another name wherever it stands, or with none, takes it out.
fn rename(scenario: &mut Scenario, old: &str, new: Option<&str>) {
    let columns = scenario.columns_ever(&scenario.all_tables()[0]);
    let renamed = |name: String| if name == old { new.map(str::to_owned) } else { Some(name) };
    macro_rules! keys {
        ($map:expr) => {
            $map = std::mem::take(&mut $map)
                .into_iter()
                .filter_map(|(name, it)| Some((renamed(name)?, it)))
                .collect()
        };
    }
    let list = |names: &mut Vec<String>| {
        *names = std::mem::take(names).into_iter().filter_map(renamed).collect()
    };
    let table = &mut *scenario.tables_mut().remove(0);
    keys!(table.columns);
    table.columns.values_mut().for_each(|it| it.generated = it.generated.take().and_then(renamed));
    table
        .partition_by
        .retain_mut(|it| renamed(it.0.column.clone()).map(|name| it.0.column = name).is_some());
    for action in actions(scenario) {
        if let Some(given) = action.given_mut() {
            given.values.iter_mut().for_each(|row| keys!(*row));
            keys!(*given.types);
        }
        for predicate in predicates(action) {
            let Some(Ok(mut filter)) = predicate.as_ref().map(|it| it.typed(&columns)) else {
                continue;
            };
            let is_kept = filter
                .tests_mut()
                .into_iter()
                .all(|it| renamed(it.column.clone()).map(|name| it.column = name).is_some());
            *predicate = is_kept.then(|| Predicate::of(&filter));
        }

        if let Action::Upsert(upsert) = action {
            list(&mut upsert.on);
            upsert.clauses.iter_mut().for_each(|it| {
                list(&mut it.take);
                keys!(it.set)
            });
        } else if let Action::Update(Rows { set, .. }) = action {
            keys!(*set);
        } else if let Action::Read(read) = action {
            list(&mut read.columns);
        } else if let Action::EvolveSchema(ColumnChange::Widen(widened)) = action {
            widened.column = renamed(widened.column.clone()).unwrap_or_default();
        }
    }
}

/// Options go first, then filters and rows, and single values last.
pub(crate) fn of_steps(edits: &mut Edits) {
    let scenario = edits.0;
    let columns = scenario.columns_ever(&scenario.all_tables()[0]);
    let stages: [fn(&Action, &Columns) -> Vec<Action>; 4] =
        [with_fewer_options, with_simpler_filters, with_fewer_rows, with_simpler_values];
    for stage in stages {
        for (at, action) in scenario
            .script
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, it.action.as_ref()?)))
        {
            for simpler in stage(action, &columns) {
                edits.add((action, &simpler), |edited| {
                    edited.script[at].action = Some(simpler.clone())
                });
            }
        }
    }
}

/// The item after each of several changes.
fn each<T: Clone>(item: &T, count: usize, change: impl Fn(&mut T, usize)) -> Vec<T> {
    let changed = |at| {
        let mut item = item.clone();
        change(&mut item, at);
        item
    };
    (0..count).map(changed).collect()
}

fn without_each<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    each(&items.to_vec(), items.len(), |items, at| drop(items.remove(at)))
}

fn with_fewer_options(action: &Action, _: &Columns) -> Vec<Action> {
    let forms = action.given().map_or(0, |given| given.batch.len());
    let mut all = each(action, forms, |action, at| {
        action.given_mut().map(|given| given.batch.remove(at));
    });
    if let Some(given) = action.given().filter(|given| !given.values.is_empty()) {
        let (values, types, batch) =
            (given.values.to_vec(), given.types.clone(), given.batch.to_vec());
        all.push(Action::Append(Append { values, types, batch, ..Append::default() }));
    }
    if let Action::Read(read) = action {
        let changes: [fn(&mut Read); 4] = [
            |it| it.via = None,
            |it| it.columns.clear(),
            |it| it.limit = None,
            |it| it.count = false,
        ];
        all.extend(
            each(read, changes.len(), |read, at| changes[at](read)).into_iter().map(Action::Read),
        );
    } else if let Action::Append(append) = action {
        let changes: [fn(&mut Append); 2] = [|it| it.merge_schema = false, |it| it.as_file = false];
        all.extend(
            each(append, changes.len(), |append, at| changes[at](append))
                .into_iter()
                .map(Action::Append),
        );
    } else if let Action::Update(rows) = action {
        all.extend(
            each(rows, rows.set.len(), |rows, at| drop(rows.set.shift_remove_index(at)))
                .into_iter()
                .map(Action::Update),
        );
    } else if let Action::Transaction(parts) = action {
        all.extend(
            parts.iter().cloned().chain(without_each(parts).into_iter().map(Action::Transaction)),
        );
    } else if let Action::Upsert(upsert) = action {
        let clauses = std::iter::once(Vec::new()).chain(without_each(&upsert.clauses));
        all.extend(clauses.map(|clauses| Action::Upsert(Upsert { clauses, ..upsert.clone() })));
        all.extend(
            without_each(&upsert.on)
                .into_iter()
                .map(|on| Action::Upsert(Upsert { on, ..upsert.clone() })),
        );
        all.push(Action::Upsert(Upsert { keep: false, ..upsert.clone() }));
    }
    all
}

fn with_simpler_filters(action: &Action, columns: &Columns) -> Vec<Action> {
    let mut all = Vec::new();
    for (at, predicate) in predicates(&mut action.clone()).into_iter().enumerate() {
        let Some(Ok(filter)) = predicate.as_ref().map(|it| it.typed(columns)) else { continue };
        let simpler = simpler(&filter);
        let simpler = Vec::from_iter(
            std::iter::once(None).chain(simpler.iter().map(|it| Some(Predicate::of(it)))),
        );
        all.extend(each(action, simpler.len(), |action, which| {
            predicates(action)[at].clone_from(&simpler[which])
        }));
    }
    all
}

/// Each condition alone, at any depth, and the filter with each list shorter.
fn simpler(filter: &Filter) -> Vec<Filter> {
    let conditions = filter.conditions();
    let parts = conditions.iter().flat_map(|it| it.filters()).cloned();
    let mut all = Vec::from_iter(
        conditions.iter().map(|&it| Filter(vec![Condition::clone(it)])).chain(parts),
    );
    for (place, test) in filter.tests().enumerate() {
        let count = test.comparison.literals().len();
        all.extend(each(filter, if count > 1 { count } else { 0 }, |filter, at| {
            if let Comparison::In(list) | Comparison::NotIn(list) =
                &mut filter.tests_mut()[place].comparison
            {
                list.remove(at);
            }
        }));
    }
    all
}

fn with_fewer_rows(action: &Action, _: &Columns) -> Vec<Action> {
    let rows = action.given().map_or(&[][..], |given| given.values).to_vec();
    let halves = rows.chunks(rows.len().div_ceil(2).max(1)).map(<[_]>::to_vec);
    let fewer = Vec::from_iter(halves.chain(without_each(&rows)).filter(|it| !it.is_empty()));
    each(action, fewer.len(), |action, at| {
        action.given_mut().into_iter().for_each(|it| it.values.clone_from(&fewer[at]))
    })
}

fn with_simpler_values(action: &Action, _: &Columns) -> Vec<Action> {
    let mut all = Vec::new();
    for (at, row) in action.given().into_iter().flat_map(|given| given.values).enumerate() {
        for (name, literal) in row.iter().filter(|(name, _)| *name != "key") {
            let simpler = simpler_literals(literal);
            all.extend(each(action, simpler.len(), |action, which| {
                let Some(rows) = action.given_mut().map(|given| given.values) else { return };
                match &simpler[which] {
                    Literal::Null => drop(rows[at].shift_remove(name)),
                    other => rows[at][name] = other.clone(),
                }
            }));
        }
    }
    all
}

fn simpler_literals(literal: &Literal) -> Vec<Literal> {
    let mut all = vec![Literal::Null];
    match literal {
        Literal::Null => {}
        Literal::Text(text) => all.extend((text.len() > 4).then(|| Literal::Text("1".to_owned()))),
        Literal::List(items) => all.extend(without_each(items).into_iter().map(Literal::List)),
        Literal::Map(entries) => all.extend(
            each(entries, entries.len(), |it, at| drop(it.shift_remove_index(at)))
                .into_iter()
                .map(Literal::Map),
        ),
    }
    all
}
