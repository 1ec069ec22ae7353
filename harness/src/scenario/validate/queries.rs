//! Checks the parts of a scenario that name tables in SQL, and figures.

use super::{Checked, known, plain_step, under};
use crate::query::tables_in;
use crate::report::{figure_names, number};
use crate::scenario::{Derive, Gate, SOURCE, Scenario, SourceSpec};

const MOST_RECORDS: u32 = 1_000_000;

pub(super) fn source(spec: &SourceSpec) -> Checked {
    for (key, count) in [("records", spec.records), ("entities", spec.entities)] {
        ensure!(
            (1..=MOST_RECORDS).contains(&count.unwrap_or(1)),
            [key],
            "`{key}` is from 1 to {MOST_RECORDS}"
        );
    }
    for (key, share) in [
        ("duplicates", spec.duplicates),
        ("late", spec.late),
        ("deletes", spec.deletes),
        ("invalid", spec.invalid),
    ] {
        ensure!(
            (0.0..=1.0).contains(&share.unwrap_or(0.0)),
            [key],
            "`{key}` is a share from 0 to 1"
        );
    }
    Ok(())
}

/// The scenario's tables, and its source if it has one.
fn inputs(scenario: &Scenario) -> Vec<String> {
    scenario
        .all_tables()
        .into_keys()
        .chain(scenario.source.iter().map(|_| SOURCE.to_owned()))
        .collect()
}

fn query(sql: &str, tables: &[String]) -> Checked {
    let named = tables_in(sql).map_err(|error| (vec!["sql".to_owned()], error.to_string()))?;
    named.iter().try_for_each(|name| known("sql", "table", name, tables))
}

pub(super) fn derive(scenario: &Scenario, derive: &Derive) -> Checked {
    known("from", "table", &derive.from, &inputs(scenario))?;
    ensure!(derive.batch != Some(0), ["batch"], "`batch` is at least 1");
    ensure!(
        derive.batch.is_none() || derive.from == SOURCE,
        ["batch"],
        "only the source is read in batches"
    );
    query(&derive.sql, &["input".to_owned(), "target".to_owned()])
}

pub(super) fn gate(scenario: &Scenario, gate: &Gate) -> Checked {
    for (key, steps) in [("then", &gate.then), ("otherwise", &gate.otherwise)] {
        for (at, step) in steps.iter().enumerate() {
            ensure!(
                step.actor.is_none(),
                [key, at, "actor"],
                "a step under a gate belongs to the gate's actor"
            );
            under(&[&key, &at], plain_step(scenario, step))?;
        }
    }
    query(&gate.sql, &inputs(scenario))
}

pub(super) fn figures(scenario: &Scenario) -> Checked {
    if scenario.report.is_empty() && scenario.thresholds.is_empty() {
        return Ok(());
    }
    let actors = scenario
        .actors
        .keys()
        .map(String::as_str)
        .chain(scenario.script.iter().map(|step| step.actor_name()));
    let names = figure_names(
        scenario.all_tables().keys().map(String::as_str),
        actors,
        scenario.rates.is_some(),
    );
    for (at, name) in scenario.report.iter().enumerate() {
        under(&[&"report"], known(&at.to_string(), "figure", name, &names))?;
    }
    for (name, bounds) in &scenario.thresholds {
        under(&[&"thresholds"], known(name, "figure", name, &names))?;
        let thresholds = bounds.thresholds(name);
        ensure!(
            !thresholds.is_empty(),
            ["thresholds", name],
            "give `at_most`, `at_least` or `below`"
        );
        for threshold in thresholds.iter().filter(|threshold| number(&threshold.bound).is_none()) {
            under(&[&"thresholds"], known(name, "number or figure", &threshold.bound, &names))?;
        }
    }
    Ok(())
}
