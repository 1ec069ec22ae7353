//! Checks tables: their names, columns, properties and partitioning.

use indexmap::IndexMap;
use lakequake_formats::rules;
use lakequake_history::spelling::is_plain;
use lakequake_history::{ColumnType, Format, rows};
use strum::VariantArray;

use super::{Checked, confinement, known, under};
use crate::{PartitionSpec, SOURCE, Scenario, TableSpec};

const MOST_TABLES: usize = 16;
const MOST_COLUMNS: usize = 1000;
const LONGEST_NAME: usize = 255;
const PLAIN_NAME: &str = "a lowercase letter, then lowercase letters, digits and underscores";

pub(super) fn tables(scenario: &Scenario) -> Checked {
    ensure!(
        scenario.table.is_none() || scenario.tables.is_empty(),
        ["tables"],
        "give `table` or `tables`, not both"
    );
    ensure!(
        scenario.tables.len() <= MOST_TABLES,
        ["tables"],
        "a scenario has at most {MOST_TABLES} tables"
    );
    for (name, spec) in &scenario.all_tables() {
        let is_free = ![SOURCE, "input", "target"].contains(&name.as_str());
        ensure!(
            is_plain(name) && is_free,
            ["tables", name],
            "a table's name is {PLAIN_NAME}, and is not `source`, `input` or `target`"
        );
        under(&[&"table", &"tables", name], table(spec))?;
    }
    Ok(())
}

fn table(table: &TableSpec) -> Checked {
    let whole_seconds = table.retention().subsec_nanos() == 0 && !table.retention().is_zero();
    ensure!(
        whole_seconds,
        ["retention"],
        "a retention is a whole number of seconds, and at least one"
    );
    for (at, feature) in table.features.iter().enumerate() {
        under(
            &[&"features"],
            known(&at.to_string(), "feature", feature, lakequake_formats::FEATURES),
        )?;
    }
    let retention_keys = Vec::from_iter(
        Format::VARIANTS
            .iter()
            .map(|&format| rules(format).retention_properties(table.retention())),
    );
    for key in table.properties.keys() {
        ensure!(
            !retention_keys.iter().any(|keys| keys.contains_key(key)),
            ["properties", key],
            "set `{key}` with `retention`, so that the oracles know it too"
        );
    }
    under(&[&"properties"], confinement::properties(&table.properties))?;
    ensure!(
        table.columns.len() <= MOST_COLUMNS,
        ["columns"],
        "a table has at most {MOST_COLUMNS} columns of its own"
    );
    for (at, (name, column)) in table.columns.iter().enumerate() {
        under(&[&"columns", name], own_column(name))?;
        let mut earlier = table.columns.keys().take(at);
        ensure!(
            earlier.all(|it| it.to_lowercase() != name.to_lowercase()),
            ["columns", name],
            "`{name}` differs from another column only in letter case"
        );
        let is_source = |source| {
            table
                .columns
                .get(source)
                .is_some_and(|it| it.kind == column.kind && it.generated.is_none())
        };
        ensure!(
            column.generated.as_ref().is_none_or(is_source),
            ["columns", name, "generated"],
            "a column is generated from another of `columns` that has its type"
        );
    }
    under(&[&"partition_by"], partitioning(table, &table.partition_by))
}

pub(super) fn own_column(name: &str) -> Checked {
    ensure!(
        !rows::is_core(&name.to_lowercase()),
        [],
        "`{name}` is one of the six columns that the oracles rely on"
    );
    let is_fit = (1..=LONGEST_NAME).contains(&name.len())
        && !name.starts_with('_')
        && !name.contains(char::is_control);
    ensure!(
        is_fit,
        [],
        "a column's name has 1 to {LONGEST_NAME} bytes, no control character, and no underscore at its start"
    );
    Ok(())
}

pub(super) fn partitioning(table: &TableSpec, fields: &[PartitionSpec]) -> Checked {
    let core = rows::CORE.into_iter().filter(|(name, _)| ["key", "part", "origin"].contains(name));
    let own = table.columns.iter().map(|(name, kind)| (name.as_str(), kind.kind.0.clone()));
    let columns: IndexMap<&str, ColumnType> = core.chain(own).collect();
    for (at, field) in fields.iter().enumerate() {
        known(&at.to_string(), "partition column", &field.0.column, columns.keys())?;
        let kind = &columns[field.0.column.as_str()];
        ensure!(
            field.0.transform.takes(kind),
            [at],
            "`{field}` cannot partition by a {kind} column"
        );
        ensure!(!fields[..at].contains(field), [at], "`{field}` is given twice");
    }
    Ok(())
}
