//! Table shapes: partitioning, odd partition values, column types, versions and properties.

use std::collections::BTreeSet;

use lakequake_history::{ColumnType, OperationKind};
use lakequake_scenario::{PartitionSpec, TableSpec};

use super::dice::Dice;
use super::experience::Goal;
use crate::subject::{Subject, version};

/// Those that any client of a format may be asked for. A driver declares others.
const COMMON_FEATURES: [&str; 1] = ["change_feed"];
/// Values that paths, URLs, SQL and statistics each have to treat with care.
const ODD_PARTS: [&str; 12] =
    ["a b", "a/b", "a=b", "50%", "%20", "a+b", "a:b", "it's", "é€", "P0", "007", "#?&"];

pub(super) fn shape(dice: &mut Dice, subject: &Subject) -> TableSpec {
    let mut table = TableSpec::default();
    if dice.chance(0.45) {
        for number in 0..dice.between(1..=3) {
            table.columns.insert(format!("c{number}"), dice.one_of(ColumnType::named()).into());
        }
    }
    if dice.chance(0.6) {
        let transforms = subject.has(OperationKind::Create, "transforms");
        table.partition_by = partitioning(dice, &table, transforms);
    }
    if dice.chance(0.45) {
        let mut parts = dice.some(&ODD_PARTS, 0.12);
        parts.extend(dice.chance(0.5).then_some("none"));
        table.parts =
            std::iter::once("p0").chain(parts).map(|part| Some(part.to_owned())).collect();
    }
    tune(dice, subject, &mut table);
    if dice.chance(0.15) {
        table.properties.insert("steward".to_owned(), "a team".to_owned());
    }
    table.payload_bytes = dice.chance(0.1).then(|| dice.one_of([0, 100]));
    table
}

/// Sometimes a format version, a feature and properties, of those that the client has.
pub(super) fn tune(dice: &mut Dice, subject: &Subject, table: &mut TableSpec) {
    let (rules, greeting) = (subject.rules(), &subject.greeting);
    if dice.chance(if greeting.format_versions.is_empty() { 0.25 } else { 0.45 }) {
        let declared = dice.any(&greeting.format_versions);
        table.format_version =
            version(declared.unwrap_or_else(|| dice.between(rules.versions().common)));
    }
    table.features = dice.some(&COMMON_FEATURES.map(str::to_owned), 0.25);
    let declared = dice.some(&greeting.features, 0.35).into_iter();
    table.features.extend(
        declared.filter(|name| {
            rules.feature(name).is_some() && !COMMON_FEATURES.contains(&name.as_str())
        }),
    );
    for _ in 0..dice.one_of([0, 0, 1, 1, 2]) {
        let tuning = dice.any(rules.tunings()).unwrap_or_default();
        table
            .properties
            .extend(tuning.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
    }
}

/// Adds what the command line asks of every table.
pub(super) fn given(subject: &Subject, table: &mut TableSpec) {
    if let Some(given) = &subject.scenario.table {
        if given.format_version.values().next().is_some() {
            table.format_version = given.format_version.clone();
        }
        table.features.extend(given.features.iter().cloned());
    }
}

/// One or two fields, mostly `part`.
pub(super) fn partitioning(
    dice: &mut Dice,
    table: &TableSpec,
    transforms: bool,
) -> Vec<PartitionSpec> {
    use ColumnType as T;
    let mut choices = vec!["origin".to_owned()];
    if transforms {
        choices.extend(
            ["bucket(2, key)", "truncate(4, key)", "truncate(1, part)", "bucket(3, part)"]
                .map(str::to_owned),
        );
    }
    for (name, kind) in &table.own_columns() {
        if !kind.is_nested() && *kind != T::Binary {
            choices.extend([name.clone(), name.clone()]);
        }
        if transforms && matches!(kind, T::Date | T::Timestamp | T::TimestampNtz) {
            choices.extend(["year", "month", "day"].map(|unit| format!("{unit}({name})")));
        }
    }
    let other = dice.chance(0.4).then(|| dice.any(&choices)).flatten();
    let with_part = other.as_ref().is_none_or(|other| !other.contains("part") && dice.chance(0.4));
    let fields = with_part.then(|| "part".to_owned()).into_iter().chain(other);
    fields.filter_map(|field| field.parse().ok()).collect()
}

/// What sets the table apart from a plain one.
pub(super) fn traits(table: &TableSpec) -> Vec<String> {
    let by_field = |field: &PartitionSpec| match table.columns.get(&field.0.column) {
        Some(column) => {
            format!("by {} {}", column.kind.0.family(), <&str>::from(field.0.transform))
        }
        None => format!("by {field}"),
    };
    let parts = table.parts.iter().flatten().filter(|part| *part != "p0");
    let mut traits: Vec<String> = table.partition_by.iter().map(by_field).collect();
    let outline = |kind: &ColumnType| {
        format!("{} {:?}", kind.family(), kind.parts().last().map(|part| part.1.family()))
    };
    traits.extend(BTreeSet::from_iter(
        table.columns.values().map(|it| format!("column {}", outline(&it.kind.0))),
    ));
    traits.extend(parts.map(|part| format!("part {part}")));
    traits.extend(table.format_version.values().map(|version| format!("version {version}")));
    traits.extend(table.properties.iter().map(|(key, value)| format!("{key}={value}")));
    traits.extend(table.features.iter().cloned());
    traits
}

/// The traits weigh one together, so that a table with more of them is not always the newer one.
pub(super) fn goals(table: &TableSpec) -> Vec<Goal> {
    let traits = traits(table);
    let worth = 1.0 / traits.len() as f64;
    traits.into_iter().map(|name| Goal(name, worth)).collect()
}
