//! Table shapes: partitioning, odd partition values, column types, versions and properties.

use lakequake_history::{ColumnType, OperationKind};
use lakequake_scenario::{PartitionSpec, TableSpec};
use strum::VariantArray;

use super::dice::Dice;
use super::experience::Goal;
use crate::subject::{Subject, version};

/// Those that any client of a format may be asked for. `--feature` gives the others.
const COMMON_FEATURES: [&str; 1] = ["change_feed"];
/// Values that paths, URLs, SQL and statistics each have to treat with care.
const ODD_PARTS: [&str; 12] =
    ["a b", "a/b", "a=b", "50%", "%20", "a+b", "a:b", "it's", "é€", "P0", "007", "#?&"];

pub(super) fn shape(dice: &mut Dice, subject: &Subject) -> TableSpec {
    let (mut table, rules) = (TableSpec::default(), subject.rules());
    if dice.chance(0.45) {
        for number in 0..dice.between(1..=3) {
            table
                .columns
                .extend(dice.any(ColumnType::VARIANTS).map(|kind| (format!("c{number}"), kind)));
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
    if dice.chance(0.25) {
        table.format_version = version(dice.between(rules.versions().common));
    }
    if dice.chance(0.25) {
        table.features = vec![dice.one_of(COMMON_FEATURES).to_owned()];
    }
    for _ in 0..dice.one_of([0, 0, 1, 1, 2]) {
        let tuning = dice.any(rules.tunings()).unwrap_or_default();
        table
            .properties
            .extend(tuning.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
    }
    if dice.chance(0.15) {
        table.properties.insert("owner".to_owned(), "a team".to_owned());
    }
    table.payload_bytes = dice.chance(0.1).then(|| dice.one_of([0, 100]));
    table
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
    for (name, kind) in &table.columns {
        if !matches!(kind, T::List | T::Struct | T::Map | T::Binary) {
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
        Some(kind) => format!("by {kind} {:?}", field.0.transform),
        None => format!("by {field}"),
    };
    let parts = table.parts.iter().flatten().filter(|part| *part != "p0");
    let mut traits: Vec<String> = table.partition_by.iter().map(by_field).collect();
    traits.extend(table.columns.values().map(|kind| format!("column {kind}")));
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
