//! What tells one bug from another.
//!
//! | The finding has | Its id covers, beside its kind, blame and client |
//! |---|---|
//! | A fault or a rival as its cause | The operation and that cause |
//! | Neither | The operation, the shape of the damage, and what the trial needed |
//! | A flaw in a file | The rule that the file breaks, whichever operation wrote it |

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lakequake_history::{Row, Schema, rows};
use twox_hash::XxHash3_64;

use crate::model::{Attempt, Table};

pub(crate) fn id(fingerprint: &str) -> String {
    format!("{:012x}", XxHash3_64::oneshot(fingerprint.as_bytes()) >> 16)
}

/// The operation's options, by the names that its driver declares them with.
pub(crate) fn of_operation(attempt: &Attempt) -> impl Iterator<Item = String> {
    let is_filtered = attempt.operation.filter().is_some_and(|filter| !filter.is_empty());
    let options = attempt.operation.options().into_iter();
    let options = options.chain(is_filtered.then_some("filter"));
    options.chain(attempt.handle.map(|_| "handle")).map(|option| format!("option {option}"))
}

/// What the scenario chose for the table. What a client chooses may change with its release.
pub(crate) fn of_table(table: &Table) -> BTreeSet<String> {
    let mut traits =
        BTreeSet::from_iter(table.asked_version.map(|it| format!("format version {it}")));
    for (key, value) in &table.asked {
        let is_amount = value.contains(|c: char| c.is_ascii_digit());
        traits.insert(format!(
            "property {key}{}",
            if is_amount { "".into() } else { format!("={value}") }
        ));
    }
    let Some(version) = table.versions.last() else { return traits };
    let own = version.schema.0.iter().filter(|column| !rows::is_core(&column.name));
    traits.extend(own.map(|column| format!("column {}", column.kind)));
    traits.extend(version.partition_by.iter().map(|field| {
        let kind = version.schema.column(&field.column).map_or("", |column| &column.kind);
        format!("partition by {} of {kind}", <&str>::from(field.transform))
    }));
    traits
}

/// How some rows differ from the right ones.
#[derive(Default)]
pub(crate) struct RowDamage {
    has_extra: bool,
    has_missing: bool,
    /// For each type of column, or core column, whether its wrong and its right values were null.
    changes: BTreeMap<String, BTreeSet<(bool, bool)>>,
}

impl RowDamage {
    /// A cell's label is a column's name or its id, in one of the schemas.
    pub(crate) fn new(extra: &[Row], missing: &[Row], schemas: &[&Schema]) -> Self {
        let mut right: HashMap<_, _> = missing.iter().map(|row| (row.identity(), row)).collect();
        let mut damage = Self::default();
        for wrong in extra {
            match right.remove(&wrong.identity()) {
                Some(right) => damage.note_change(wrong, right, schemas),
                None => damage.has_extra = true,
            }
        }
        damage.has_missing = !right.is_empty();
        damage
    }

    fn note_change(&mut self, wrong: &Row, right: &Row, schemas: &[&Schema]) {
        let core = [
            ("key", wrong.key != right.key),
            ("part", wrong.part != right.part),
            ("payload", wrong.payload != right.payload),
            ("trail", wrong.trail != right.trail),
        ];
        for (name, _) in core.into_iter().filter(|(_, differs)| *differs) {
            self.changes.entry(name.to_owned()).or_default().insert((false, false));
        }
        let [wrong, right] = [wrong, right].map(|row| {
            BTreeMap::from_iter(row.cells.iter().flat_map(|cells| cells.iter().cloned()))
        });
        for label in wrong.keys().chain(right.keys()).filter(|&it| wrong.get(it) != right.get(it)) {
            let mut columns = schemas.iter().flat_map(|schema| &schema.0);
            let column = columns.find(|column| column.name == **label || column.id == **label);
            let kind = column.map_or("unknown", |column| &column.kind);
            let nulls = (!wrong.contains_key(label), !right.contains_key(label));
            self.changes.entry(format!("{kind} column")).or_default().insert(nulls);
        }
    }

    /// As in "extra rows, wrong values".
    pub(crate) fn shape(&self) -> Vec<&'static str> {
        let parts = [
            (self.has_extra, "extra rows"),
            (self.has_missing, "missing rows"),
            (!self.changes.is_empty(), "wrong values"),
        ];
        parts.into_iter().filter(|(has, _)| *has).map(|(_, words)| words).collect()
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = String> {
        self.changes.iter().map(|(column, nulls)| match Vec::from_iter(nulls)[..] {
            [(true, false)] => format!("null in place of a value in {column}"),
            [(false, true)] => format!("a value in place of null in {column}"),
            _ => format!("wrong value in {column}"),
        })
    }

    /// Whether the types of the damaged columns say enough, whatever else the table has.
    pub(crate) fn is_of_types(&self) -> bool {
        self.shape() == ["wrong values"] && !self.changes.keys().any(|name| rows::is_core(name))
    }
}
