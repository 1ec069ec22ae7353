//! Sums and differences of a table's states.

use std::collections::BTreeSet;

use lakequake_history::{RowSet, TableState};

use crate::model::Diff;

/// The state without some columns. A row may then be both added and removed.
pub(super) fn without(state: &TableState, ignored: &BTreeSet<String>) -> TableState {
    let kept = |name: &str| !ignored.contains(name);
    let project = |rows: &RowSet| rows.iter().map(|row| row.projected(kept)).collect();
    TableState {
        columns: state.columns.clone(),
        added: project(&state.added),
        removed: project(&state.removed),
    }
}

/// A library may add several new columns in any order.
pub(super) fn have_same_columns(one: &TableState, other: &TableState) -> bool {
    BTreeSet::from_iter(&one.columns) == BTreeSet::from_iter(&other.columns)
}

pub(super) fn change(state: &TableState) -> Diff {
    Diff::new(&state.added, &state.removed)
}

/// The least that has all that either has gained and lost.
pub(super) fn union(one: &TableState, other: &TableState) -> TableState {
    let union = |one: &RowSet, other: &RowSet| one.plus(&other.minus(one));
    TableState {
        columns: Vec::new(),
        added: union(&one.added, &other.added),
        removed: union(&one.removed, &other.removed),
    }
}

/// How many more rows it has than the setup left.
pub(super) fn growth(state: &TableState) -> i64 {
    state.added.len() as i64 - state.removed.len() as i64
}
