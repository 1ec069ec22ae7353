//! Writes Delta tables.

use lakequake_history::{Body, Format};
use serde_json::{Value, json};

use crate::store::{Store, data, published};

pub(crate) fn entry_path(version: u32) -> String {
    format!("_delta_log/{version:020}.json")
}

pub(crate) fn protocol() -> Value {
    json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})
}

pub(crate) fn metadata(extra: &[(&str, Value)], partition_by: &[&str], properties: Value) -> Value {
    let core = [("key", "long"), ("part", "string"), ("origin", "integer"), ("ordinal", "integer")];
    let core = core.into_iter().chain([("payload", "string"), ("trail", "string")]);
    let fields: Vec<_> = core
        .map(|(name, kind)| (name, json!(kind)))
        .chain(extra.iter().cloned())
        .map(|(name, kind)| json!({"name": name, "type": kind, "nullable": true, "metadata": {}}))
        .collect();
    json!({"metaData": {
        "schemaString": json!({"type": "struct", "fields": fields}).to_string(),
        "partitionColumns": partition_by,
        "configuration": properties,
    }})
}

pub(crate) fn plain_metadata() -> Value {
    metadata(&[], &[], json!({}))
}

pub(crate) fn add(path: &str) -> Value {
    json!({"add": {"path": path, "size": 10, "partitionValues": {}}})
}

pub(crate) fn add_with(path: &str, field: &str, value: Value) -> Value {
    let mut action = add(path);
    action["add"][field] = value;
    action
}

pub(crate) fn remove(path: &str) -> Value {
    json!({"remove": {"path": path, "deletionTimestamp": 77}})
}

pub(crate) fn txn(version: i64) -> Value {
    json!({"txn": {"appId": "app", "version": version}})
}

pub(crate) fn commit(store: &mut Store, version: u32, actions: &[Value]) -> Vec<Body> {
    store.put(&entry_path(version), lines(actions))
}

pub(crate) fn lines(actions: &[Value]) -> String {
    actions.iter().map(|it| format!("{it}\n")).collect()
}

/// A table at version 0, beside the uncommitted files `a` (keys 1 and 2), `b` (3) and `c` (4).
pub(crate) fn table_with(metadata: Value) -> Store {
    let mut store = Store::new(Format::Delta);
    published(commit(&mut store, 0, &[protocol(), metadata]));
    for (path, keys) in [("a", &[1, 2][..]), ("b", &[3]), ("c", &[4])] {
        store.put(path, data(keys, Some("middle")));
    }
    store
}

pub(crate) fn table() -> Store {
    table_with(plain_metadata())
}
