//! Writes Iceberg tables.

use apache_avro::types::Value as Avro;
use apache_avro::{Schema, Writer};
use lakequake_history::Format;
use serde_json::{Value, json};

use crate::store::{LOCATION, Store, data, published};

pub(crate) fn absolute(path: &str) -> String {
    format!("{LOCATION}/{path}")
}

pub(crate) fn record(name: &str, fields: Value) -> Value {
    let field = |(name, kind): (_, &Value)| match kind[0] == "null" {
        true => json!({"name": name, "type": kind, "default": null}),
        false => json!({"name": name, "type": kind}),
    };
    let fields: Vec<_> = fields.as_object().unwrap().iter().map(field).collect();
    json!({"type": "record", "name": name, "fields": fields})
}

pub(crate) fn avro(schema: &Value, records: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let schema = Schema::parse(schema).unwrap();
    let mut writer = Writer::new(&schema, Vec::new());
    for record in records {
        writer.append(Avro::from(record).resolve(&schema).unwrap()).unwrap();
    }
    writer.into_inner().unwrap()
}

/// An entry for an added file in the partition `middle`.
pub(crate) fn entry(path: &str, rows: u32) -> Value {
    json!({"status": 1, "data_file": {
        "content": 0, "file_path": absolute(path), "file_format": "PARQUET",
        "partition": {"part": "middle"}, "record_count": rows, "file_size_in_bytes": 10,
        "null_value_counts": [], "lower_bounds": [], "upper_bounds": [],
    }})
}

pub(crate) fn entry_with(path: &str, rows: u32, field: &str, value: Value) -> Value {
    let mut entry = entry(path, rows);
    entry["data_file"][field] = value;
    entry
}

pub(crate) fn manifest(store: &mut Store, path: &str, entries: &[Value]) {
    let map = |name, value| {
        let pair = record(name, json!({"key": "int", "value": value}));
        json!({"type": "array", "logicalType": "map", "items": pair})
    };
    let file = json!({
        "content": "int", "file_path": "string", "file_format": "string",
        "partition": record("tuple", json!({"part": ["null", "string"]})),
        "record_count": "long", "file_size_in_bytes": "long",
        "null_value_counts": map("nulls", "long"),
        "lower_bounds": map("lower", "bytes"), "upper_bounds": map("upper", "bytes"),
        "equality_ids": ["null", {"type": "array", "items": "int"}],
        "referenced_data_file": ["null", "string"], "first_row_id": ["null", "long"],
        "content_offset": ["null", "long"], "content_size_in_bytes": ["null", "long"],
    });
    let entry = json!({
        "status": "int", "sequence_number": ["null", "long"], "data_file": record("file", file),
    });
    store.put(path, avro(&record("entry", entry), entries.to_vec()));
}

/// Writes the manifest list `list-ID`. The snapshot's sequence number is its id.
pub(crate) fn snapshot(
    store: &mut Store,
    id: i64,
    parent: Option<i64>,
    manifests: &[&str],
) -> Value {
    let manifests: Vec<_> = manifests.iter().map(|&path| (path, 0, None)).collect();
    numbered_snapshot(store, id, parent, &manifests)
}

/// Each manifest comes with its sequence number and its first row id.
pub(crate) fn numbered_snapshot(
    store: &mut Store,
    id: i64,
    parent: Option<i64>,
    manifests: &[(&str, i64, Option<i64>)],
) -> Value {
    let fields = json!({
        "manifest_path": "string", "manifest_length": "long", "partition_spec_id": "int",
        "sequence_number": "long", "first_row_id": ["null", "long"],
    });
    let listed = manifests.iter().map(|(path, sequence, first_row_id)| {
        json!({
            "manifest_path": absolute(path), "manifest_length": 20, "partition_spec_id": 0,
            "sequence_number": sequence, "first_row_id": first_row_id,
        })
    });
    let list = format!("list-{id}");
    store.put(&list, avro(&record("manifest", fields), listed));
    json!({
        "snapshot-id": id, "parent-snapshot-id": parent, "sequence-number": id,
        "manifest-list": absolute(&list),
    })
}

/// The reply for the metadata file `vNUMBER`, which follows the one before. The last snapshot is
/// the current one.
pub(crate) fn reply(number: u32, snapshots: &[&Value]) -> Value {
    let names = ["key", "part", "origin", "ordinal", "payload", "trail", "extra"];
    let kinds = ["long", "string", "int", "int", "string", "string", "timestamptz"];
    let fields: Vec<_> =
        (0..7).map(|at| json!({"id": at + 1, "name": names[at], "type": kinds[at]})).collect();
    let log =
        number.checked_sub(1).map(|it| [json!({"metadata-file": absolute(&format!("v{it}"))})]);
    let last = snapshots.iter().filter_map(|it| it["sequence-number"].as_i64()).max();
    let part = json!({"name": "part", "source-id": 2, "transform": "identity"});
    json!({"metadata-location": absolute(&format!("v{number}")), "metadata": {
        "format-version": 2, "last-column-id": 7, "last-sequence-number": last.unwrap_or(0),
        "current-schema-id": 0, "schemas": [{"schema-id": 0, "type": "struct", "fields": fields}],
        "default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": [part]}],
        "current-snapshot-id": snapshots.last().map_or(json!(-1), |it| it["snapshot-id"].clone()),
        "snapshots": snapshots, "metadata-log": log,
    }})
}

pub(crate) fn with(mut reply: Value, field: &str, value: Value) -> Value {
    reply["metadata"][field] = value;
    reply
}

/// An empty table at `v0`, beside the uncommitted files `a` (keys 1 and 2), `b` (3) and `c` (4),
/// each in its own manifest: `ma`, `mb` and `mc`.
pub(crate) fn table() -> Store {
    let mut store = Store::new(Format::Iceberg);
    published(store.reply(reply(0, &[])));
    for (path, keys) in [("a", &[1, 2][..]), ("b", &[3]), ("c", &[4])] {
        store.put(path, data(keys, Some("middle")));
        manifest(&mut store, &format!("m{path}"), &[entry(path, keys.len() as u32)]);
    }
    store
}
