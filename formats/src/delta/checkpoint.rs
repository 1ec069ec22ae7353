//! Reads checkpoints, and holds them against the replay of the log.

use std::collections::BTreeSet;
use std::fmt::Debug;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use bytes::Bytes;
use serde_json::{Map, Value};

use super::actions::{Actions, Add};
use super::state::State;
use super::vector::FileId;
use crate::data::parquet;
use crate::report::Failure;

pub(super) fn each_line(
    content: &[u8],
    mut visit: impl FnMut(&str, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    for line in serde_json::Deserializer::from_slice(content).into_iter::<Map<_, _>>() {
        line?.into_iter().try_for_each(|(name, action)| visit(&name, action))?;
    }
    Ok(())
}

/// Visits the actions of a file in the log. In Parquet each cell is one, and most are null.
pub(super) fn each_action(
    path: &str,
    content: Bytes,
    mut visit: impl FnMut(&str, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if path.ends_with(".json") {
        return each_line(&content, visit);
    }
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
    let twice = checkpoint.adds.iter().map(|add| add.id()).filter(|id| !seen.insert(id.clone()));
    found.extend(files("lists twice", twice));
    let lacking = log.files.keys().filter(|id| !stated.files.contains_key(*id));
    found.extend(files("lacks", lacking.cloned()));
    // A reader may let the tombstone win. Any other tombstone serves only vacuum.
    let buried = checkpoint.removes.iter().map(|remove| remove.id());
    let buried = buried.filter(|id| stated.files.contains_key(id));
    found.extend(files("has both an add and a tombstone for", buried));
    let dead = stated.files.keys().filter(|id| !log.files.contains_key(*id));
    found.extend(files("wrongly lists", dead.cloned()));
    let both = || log.files.iter().filter_map(|(id, add)| Some((add, stated.files.get(id)?)));
    let sizes = both().filter(|(ours, theirs)| ours.size != theirs.size);
    found.extend(files("gives another size for", sizes.map(|(add, _)| add.id())));
    let moved = both().filter(|(ours, theirs)| !same_partition(ours, theirs, log));
    found.extend(files("gives other partition values for", moved.map(|(add, _)| add.id())));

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

/// The same for the state that a log compaction file gives.
pub(super) fn compaction_differences(stated: State, log: &State) -> Vec<String> {
    let State { files, metadata, protocol, txns, .. } = stated;
    let adds = files.into_values().collect();
    let found = differences(&Actions { adds, metadata, protocol, txns, ..Actions::default() }, log);
    found.iter().map(|sentence| sentence.replacen("checkpoint", "compacted log", 1)).collect()
}

/// A writer may spell a value anew, such as a timestamp with or without its fraction.
fn same_partition(ours: &Add, theirs: &Add, log: &State) -> bool {
    let Some(metadata) = &log.metadata else { return true };
    ours.partition_values == theirs.partition_values || {
        let [ours, theirs] = [ours, theirs].map(|add| metadata.partition(&add.partition_values));
        ours.iter().zip(theirs).all(|(ours, theirs)| ours.value == theirs.value)
    }
}

fn files(fault: &str, mut paths: impl Iterator<Item = FileId>) -> Option<String> {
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
