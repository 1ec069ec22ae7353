//! What a table demands of each row.

use lakequake_history::rows::is_core;
use lakequake_history::{Row, RowSet};

use crate::model::{Table, Version};

/// One rule, and the rows that break it.
pub(crate) struct Breach {
    pub(crate) what: &'static str,
    pub(crate) place: String,
    pub(crate) rows: RowSet,
}

/// The rows' cells go by name.
pub(crate) fn breaches(table: &Table, version: &Version, rows: &RowSet) -> Vec<Breach> {
    let mut found = failed_checks(table, version, rows);
    let mut note = |what, place, breaks: &dyn Fn(&Row) -> bool| {
        found.push(Breach { what, place, rows: rows.filtered(breaks) })
    };
    for column in version.schema.0.iter().filter(|column| !is_core(&column.name)) {
        let name = &column.name;
        if column.required {
            note("null", format!("the required column `{name}`"), &|row| row.value(name).is_null());
        }
        if let Some(source) = &column.generated {
            note("another value", format!("the generated column `{name}`"), &|row| {
                row.value(name) != row.value(source)
            });
        }
        if let Some(kind) = column.column_type() {
            note("a value of another type", format!("the {kind} column `{name}`"), &|row| {
                !row.value(name).fits(&kind)
            });
        }
    }
    found.retain(|breach| !breach.rows.is_empty());
    found
}

/// Engines differ on a check that is unknown, so only one that is false counts.
pub(crate) fn failed_checks(table: &Table, version: &Version, rows: &RowSet) -> Vec<Breach> {
    let checks = table.checks.iter().filter(|(key, _)| version.properties.contains_key(*key));
    let failing = checks.map(|(_, check)| {
        let logics = Vec::from_iter(check.departures().subsets());
        let fails = |row: &Row| logics.iter().all(|&logic| check.truth(row, logic) == Some(false));
        Breach {
            what: "a forbidden value",
            place: format!("the check {check}"),
            rows: rows.filtered(fails),
        }
    });
    failing.filter(|breach| !breach.rows.is_empty()).collect()
}
