//! Checks the source, and the SQL of stages and gates.

use lakequake_history::{ColumnType, rows};

use super::steps::plain_step;
use super::{Checked, known, under};
use crate::{
    Action, Append, Columns, Derive, Feed, Gate, Level, Lookups, SOURCE, SOURCE_COLUMNS, Scenario,
    SourceSpec, Step, TableSpec,
};

const MOST_RECORDS: u32 = 1_000_000;

pub(super) fn source(scenario: &Scenario, lookups: Option<Lookups>, spec: &SourceSpec) -> Checked {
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
    let reads = |step: &Step| match &step.action {
        Some(Action::Derive(derive)) => derive.from == SOURCE,
        Some(Action::Gate(gate)) => {
            let tables = lookups.and_then(|it| it.sql.tables_in(&gate.sql).ok());
            tables.is_none_or(|tables| tables.iter().any(|name| name == SOURCE))
        }
        _ => false,
    };
    ensure!(scenario.steps().any(reads), [], "no `derive` or `gate` reads the source");
    Ok(())
}

/// The columns that SQL sees of a table.
fn columns(table: &TableSpec) -> Columns {
    let core = rows::CORE.into_iter().filter(|(name, _)| *name != "payload");
    core.map(|(name, kind)| (name.to_owned(), kind)).chain(table.own_columns()).collect()
}

/// The scenario's tables, and its source if it has one.
fn inputs(scenario: &Scenario) -> Vec<(String, Columns)> {
    let source = SOURCE_COLUMNS.map(|(name, kind)| (name.to_owned(), kind));
    let tables = scenario.all_tables().into_iter().map(|(name, table)| (name, columns(&table)));
    tables.chain(scenario.source.iter().map(|_| (SOURCE.to_owned(), source.to_vec()))).collect()
}

/// The names of the query's columns. They are unknown if the scenario changes a table's columns,
/// since only the trial shows which of them the query will meet.
fn query(
    scenario: &Scenario,
    lookups: Option<Lookups>,
    sql: &str,
    tables: &[(String, Columns)],
) -> Result<Option<Vec<String>>, (Vec<String>, String)> {
    let Some(Lookups { sql: engine, .. }) = lookups else { return Ok(None) };
    let mistake = |error: anyhow::Error| (vec!["sql".to_owned()], error.to_string());
    for name in engine.tables_in(sql).map_err(mistake)? {
        known("sql", "table", &name, tables.iter().map(|(name, _)| name))?;
    }
    let changes_columns = scenario.steps().any(|step| {
        matches!(
            step.action,
            Some(
                Action::EvolveSchema(_)
                    | Action::Append(
                        Append { new_column: Some(_), .. } | Append { merge_schema: true, .. }
                    )
            )
        )
    });
    (!changes_columns).then(|| engine.columns_given(tables, sql).map_err(mistake)).transpose()
}

pub(super) fn derive(
    scenario: &Scenario,
    lookups: Option<Lookups>,
    table: &TableSpec,
    derive: &Derive,
) -> Checked {
    let inputs = inputs(scenario);
    known("from", "table", &derive.from, inputs.iter().map(|(name, _)| name))?;
    ensure!(derive.batch != Some(0), ["batch"], "`batch` is at least 1");
    ensure!(
        derive.batch.is_none() || derive.from == SOURCE,
        ["batch"],
        "only the source is read in batches"
    );
    ensure!(
        derive.by == Feed::default() || derive.from != SOURCE,
        ["by"],
        "the source is read in one way only"
    );
    let input = inputs.into_iter().filter(|(name, _)| *name == derive.from).flat_map(|(_, it)| it);
    let change = (derive.from != SOURCE).then(|| ("change".to_owned(), ColumnType::Long));
    let tables = [
        ("input".to_owned(), input.chain(change).collect()),
        ("target".to_owned(), columns(table)),
    ];
    let Some(given) = query(scenario, lookups, &derive.sql, &tables)? else { return Ok(()) };
    ensure!(given.iter().any(|name| name == "key"), ["sql"], "the query gives no `key`");
    let writable = ["key", "part"].into_iter().chain(table.columns.keys().map(String::as_str));
    given.iter().try_for_each(|name| known("sql", "column to write", name, writable.clone()))
}

pub(super) fn gate(scenario: &Scenario, lookups: Option<Lookups>, gate: &Gate) -> Checked {
    ensure!(
        gate.level == Level::Block || gate.otherwise.is_empty(),
        ["otherwise"],
        "a gate that only warns never takes `otherwise`"
    );
    for (key, steps) in [("then", &gate.then), ("otherwise", &gate.otherwise)] {
        for (at, step) in steps.iter().enumerate() {
            ensure!(
                step.actor.is_none(),
                [key, at, "actor"],
                "a step under a gate belongs to the gate's actor"
            );
            under(&[&key, &at], plain_step(scenario, lookups, step))?;
        }
    }
    query(scenario, lookups, &gate.sql, &inputs(scenario)).map(drop)
}
