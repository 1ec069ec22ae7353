//! What tells one bug from another.
//!
//! | The finding has | Its id covers, beside its kind, blame and client |
//! |---|---|
//! | A fault or a rival as its cause | The operation and that cause |
//! | Neither | The operation, the shape of the damage, and what the trial needed |
//! | A flaw in a file | The rule that the file breaks, whichever operation wrote it |

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lakequake_history::spelling::is_plain;
use lakequake_history::{Column, Comparison, Filter, Operation, Row, Schema, Test, Value, rows};
use twox_hash::XxHash3_64;

use crate::model::{Attempt, Table};

pub(crate) fn id(fingerprint: &str) -> String {
    format!("{:012x}", XxHash3_64::oneshot(fingerprint.as_bytes()) >> 16)
}

/// The operation's options, by the names that its driver declares them with.
pub(crate) fn options(attempt: &Attempt) -> impl Iterator<Item = &'static str> {
    let is_filtered = attempt.operation.filter().is_some_and(|filter| !filter.is_empty());
    let options = attempt.operation.options().into_iter();
    options.chain(is_filtered.then_some("filter")).chain(attempt.handle.map(|_| "handle"))
}

/// Those, and the form of its batch.
pub(crate) fn of_operation(attempt: &Attempt) -> impl Iterator<Item = String> {
    options(attempt)
        .map(|option| format!("option {option}"))
        .chain(attempt.batch.iter().map(|it| format!("batch {it}")))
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
    for column in own {
        traits.insert(format!("column {}", column.family()));
        traits.extend(column.required.then(|| "required column".to_owned()));
        traits.extend(column.generated.as_ref().map(|_| "generated column".to_owned()));
        traits.extend((!is_plain(&column.name)).then(|| "unusual name".to_owned()));
    }
    traits.extend(version.partition_by.iter().map(|field| {
        let kind = version.schema.column(&field.column).map_or("", Column::family);
        format!("partition by {} of {kind}", <&str>::from(field.transform))
    }));
    traits
}

/// The family of the column that a need says has wrong values.
fn damaged_family(need: &str) -> Option<&str> {
    Some(need.strip_suffix(" column")?.rsplit_once(" in ")?.1)
}

/// Whether the needs name damaged columns, and beside them at most the form of a batch.
pub(crate) fn are_of_values(needs: &BTreeSet<String>) -> bool {
    let mut others = needs.iter().filter(|need| !need.starts_with("batch ")).peekable();
    others.peek().is_some() && others.all(|need| damaged_family(need).is_some())
}

/// Whether the others have all of the first needs, and no further damage.
pub(crate) fn have_one_damage(needs: &BTreeSet<String>, others: &BTreeSet<String>) -> bool {
    needs.is_subset(others) && others.difference(needs).all(|need| damaged_family(need).is_none())
}

/// Whether the others need a column of a family that the first have as damaged.
pub(crate) fn share_a_column(damaged: &BTreeSet<String>, others: &BTreeSet<String>) -> bool {
    let mut families = damaged.iter().filter_map(|need| damaged_family(need));
    families.any(|family| others.contains(&format!("column {family}")))
}

/// The special value that all the rows have in a column that the attempt selects or matches by.
pub(crate) fn tested_value(table: &Table, attempt: &Attempt, rows: &[Row]) -> Option<&'static str> {
    let schema = &table.versions.last().filter(|_| !rows.is_empty())?.schema;
    let mut filters =
        Vec::from_iter(attempt.operation.filter().filter(|it| !it.is_basic()).cloned());
    if let Operation::Upsert { merge: Some(merge), .. } = &attempt.operation {
        let keys = merge.on.iter().map(|name| Filter::default().and(name, Comparison::Null));
        filters.extend(merge.filters().cloned().chain(keys));
    }
    let by_ids = Vec::from_iter(filters.iter().map(|filter| filter.by_ids(schema)));
    let tests =
        || filters.iter().flat_map(Filter::tests).zip(by_ids.iter().flat_map(Filter::tests));
    // The rows are labelled in one of the two ways, and so have a null by the other.
    let all = |is: fn(&Value) -> bool| {
        let value = |row, (one, other): (&Test, &Test)| {
            Some(one.value(row)).filter(|it| !it.is_null()).unwrap_or_else(|| other.value(row))
        };
        tests().any(|test| rows.iter().all(|row| is(&value(row, test))))
    };
    let found = [
        (all(Value::is_nan), "NaN"),
        (all(Value::is_zero_float), "a signed zero"),
        (all(Value::is_null), "null"),
    ];
    found.into_iter().find(|(is_shared, _)| *is_shared).map(|(_, name)| name)
}

/// The family of the innermost part in which two values differ, and which of them is null there.
/// A type that one word names counts as a whole.
fn difference<'a>(column: &'a Column, wrong: &Value, right: &Value) -> (&'a str, (bool, bool)) {
    let pairs: Vec<(&Column, &Value, &Value)> = match (wrong, right, &column.parts.0[..]) {
        (Value::List(one), Value::List(other), [part]) if one.len() == other.len() => {
            one.iter().zip(&other[..]).map(|(one, other)| (part, one, other)).collect()
        }
        (Value::Map(one), Value::Map(other), [_, part]) if one.len() == other.len() => {
            one.iter().zip(&other[..]).map(|(one, other)| (part, &one.1, &other.1)).collect()
        }
        (Value::Struct(_), Value::Struct(_), parts) => {
            let labelled = parts.iter().flat_map(|part| [(part, &part.id), (part, &part.name)]);
            labelled.map(|(part, label)| (part, wrong.field(label), right.field(label))).collect()
        }
        _ => Vec::new(),
    };
    match pairs.into_iter().find(|(_, one, other)| one != other && column.kind != column.family()) {
        Some((part, one, other)) => difference(part, one, other),
        None => (column.family(), (wrong.is_null(), right.is_null())),
    }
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
            // A read of some columns may lack the identity.
            match (wrong.origin != i32::MIN).then(|| right.remove(&wrong.identity())).flatten() {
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
        let labels =
            BTreeSet::from_iter(wrong.cells().iter().chain(right.cells()).map(|(label, _)| label));
        for label in labels {
            let (wrong, right) = (wrong.value(label), right.value(label));
            let mut columns = schemas.iter().flat_map(|schema| &schema.0);
            let column = columns.find(|column| column.name == **label || column.id == **label);
            if wrong != right {
                let (family, nulls) = column
                    .map_or(("unknown", (wrong.is_null(), right.is_null())), |it| {
                        difference(it, &wrong, &right)
                    });
                self.changes.entry(format!("{family} column")).or_default().insert(nulls);
            }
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
