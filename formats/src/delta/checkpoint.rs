//! Reads checkpoints, and holds them against the replay of the log.

use std::collections::BTreeSet;
use std::fmt::Debug;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use bytes::Bytes;
use serde_json::Value;

use super::actions::{Actions, Add};
use super::schema::partition_value;
use super::state::State;
use crate::data::parquet;
use crate::location::Location;
use crate::report::Failure;

/// Adds the actions of one part.
pub(super) fn decode(
    content: Bytes,
    location: &Location,
    actions: &mut Actions,
) -> Result<(), Failure> {
    each_action(content, |name, action| actions.push(name, action, location))
}

/// Visits every cell of one part, as the action that a log entry would have. Most are null.
pub(super) fn each_action(
    content: Bytes,
    mut visit: impl FnMut(&str, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    for batch in parquet::batches(content)? {
        let batch = batch?;
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            for row in 0..column.len() {
                visit(field.name(), json(column, row))?;
            }
        }
    }
    Ok(())
}

/// A value as a log entry would have it. Statistics, and the types that only they use, are left out.
fn json(values: &dyn Array, at: usize) -> Value {
    match values.data_type() {
        _ if values.is_null(at) => Value::Null,
        DataType::Utf8 => values.as_string::<i32>().value(at).into(),
        DataType::Binary => String::from_utf8_lossy(values.as_binary::<i32>().value(at)).into(),
        DataType::Int32 => values.as_primitive::<Int32Type>().value(at).into(),
        DataType::Int64 => values.as_primitive::<Int64Type>().value(at).into(),
        DataType::Struct(fields) => fields
            .iter()
            .zip(values.as_struct().columns())
            .filter(|(field, _)| !field.name().starts_with("stats"))
            .map(|(field, column)| (field.name().clone(), json(column, at)))
            .collect(),
        DataType::List(_) => {
            let items = values.as_list::<i32>().value(at);
            (0..items.len()).map(|item| json(&items, item)).collect()
        }
        DataType::Map(..) => {
            let pairs = values.as_map().value(at);
            let pair = |pair| {
                Some((
                    json(pairs.column(0), pair).as_str()?.to_owned(),
                    json(pairs.column(1), pair),
                ))
            };
            (0..pairs.len()).filter_map(pair).collect()
        }
        _ => Value::Null,
    }
}

/// A sentence for each way in which the checkpoint differs from the log.
pub(super) fn differences(checkpoint: &Actions, log: &State) -> Vec<String> {
    let mut stated = State::default();
    stated.apply(Some(checkpoint));
    let mut found = Vec::new();

    let mut seen = BTreeSet::new();
    let twice = checkpoint.adds.iter().map(|add| &add.path).filter(|path| !seen.insert(*path));
    found.extend(files("lists twice", twice));
    found.extend(files("lacks", log.files.keys().filter(|path| !stated.files.contains_key(*path))));
    // A reader may let the tombstone win. Any other tombstone serves only vacuum.
    let buried = checkpoint.removes.iter().map(|remove| &remove.path);
    let buried = buried.filter(|path| stated.files.contains_key(*path));
    found.extend(files("has both an add and a tombstone for", buried));
    let dead = stated.files.keys().filter(|path| !log.files.contains_key(*path));
    found.extend(files("wrongly lists", dead));
    let both = || log.files.values().filter_map(|add| Some((add, stated.files.get(&add.path)?)));
    let sizes = both().filter(|(ours, theirs)| ours.size != theirs.size);
    found.extend(files("gives another size for", sizes.map(|(add, _)| &add.path)));
    let moved = both().filter(|(ours, theirs)| !same_partition(ours, theirs, log));
    found.extend(files("gives other partition values for", moved.map(|(add, _)| &add.path)));

    let (theirs, ours) = (stated.definition(), log.definition());
    found.extend(value("schema", theirs.schema, ours.schema));
    found.extend(value("partitioning", theirs.partition_by, ours.partition_by));
    found.extend(value("protocol", theirs.protocol, ours.protocol));
    found.extend(value("properties", theirs.properties, ours.properties));
    if !log.txns_expire {
        let applications: BTreeSet<_> = log.txns.keys().chain(stated.txns.keys()).collect();
        found.extend(applications.into_iter().find_map(|id| {
            value(&format!("transaction `{id}`"), stated.txns.get(id), log.txns.get(id))
        }));
    }
    found
}

/// A writer may spell a value anew, such as a timestamp with or without its fraction.
fn same_partition(ours: &Add, theirs: &Add, log: &State) -> bool {
    let Some(metadata) = &log.metadata else { return true };
    metadata.partition_columns.iter().all(|column| {
        let texts = [ours, theirs].map(|add| add.partition_values.get(column).map(String::as_str));
        texts[0] == texts[1] || {
            let values = texts.map(|text| partition_value(&metadata.schema, column, text));
            values[0] == values[1]
        }
    })
}

fn files<'a>(fault: &str, mut paths: impl Iterator<Item = &'a String>) -> Option<String> {
    let first = paths.next()?;
    Some(match paths.count() {
        0 => format!("The checkpoint {fault} the file {first}."),
        more => format!("The checkpoint {fault} the file {first} and {more} more."),
    })
}

fn value<T: PartialEq + Debug>(what: &str, theirs: Option<T>, ours: Option<T>) -> Option<String> {
    (theirs != ours).then(|| {
        let [theirs, ours] =
            [theirs, ours].map(|value| value.map_or("none".into(), |value| format!("{value:?}")));
        format!("As its {what} the checkpoint has {theirs}, and the log has {ours}.")
    })
}
