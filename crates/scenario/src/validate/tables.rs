//! Checks tables: their names, columns, properties and partitioning.

use indexmap::IndexMap;
use lakequake_formats::rules;
use lakequake_history::{ColumnType, Format, rows};
use strum::VariantArray;

use super::{Checked, confinement, known, under};
use crate::{PartitionSpec, SOURCE, Scenario, TableSpec};

const MOST_TABLES: usize = 16;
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
            is_plain_name(name) && is_free,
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
    for name in table.columns.keys() {
        under(&[&"columns", name], own_column(name))?;
    }
    under(&[&"partition_by"], partitioning(table, &table.partition_by))
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

pub(super) fn own_column(name: &str) -> Checked {
    ensure!(
        !rows::is_core(name),
        [],
        "`{name}` is one of the six columns that the oracles rely on"
    );
    ensure!(is_plain_name(name), [], "a column's name is {PLAIN_NAME}");
    Ok(())
}

pub(super) fn partitioning(table: &TableSpec, fields: &[PartitionSpec]) -> Checked {
    let core = rows::CORE.into_iter().filter(|(name, _)| ["key", "part", "origin"].contains(name));
    let own = table.columns.iter().map(|(name, kind)| (name.as_str(), *kind));
    let columns: IndexMap<&str, ColumnType> = core.chain(own).collect();
    for (at, field) in fields.iter().enumerate() {
        known(&at.to_string(), "partition column", &field.0.column, columns.keys())?;
        let kind = columns[field.0.column.as_str()];
        ensure!(
            field.0.transform.takes(kind),
            [at],
            "`{field}` cannot partition by a {kind} column"
        );
        ensure!(!fields[..at].contains(field), [at], "`{field}` is given twice");
    }
    Ok(())
}
