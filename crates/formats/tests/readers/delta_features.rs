//! Deletion vectors, column mapping, change data and in-commit timestamps.

use std::sync::Arc;

use arrow::array::{Int64Array, StringArray};
use lakequake_history::{Body, FlawKind, Format};
use serde_json::{Value, json};

use crate::delta_table::*;
use crate::store::*;

/// The protocol's own example of a vector's place, and the file that it names.
const PLACE: &str = "ab^-aqEH.-t@S}K{vb[*k^";
const VECTORS: &str = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin";

/// At version 1, with the file `d`, whose keys are not in order.
fn table_supporting(features: &[&str], properties: Value) -> Store {
    let mut store = table();
    let protocol = json!({"protocol": {
        "minReaderVersion": 3, "minWriterVersion": 7, "writerFeatures": features,
    }});
    let info = json!({"commitInfo": {"inCommitTimestamp": 100}});
    store.put("d", data(&[8, 5, 7, 6], Some("middle")));
    published(commit(&mut store, 1, &[info, protocol, metadata(&[], &[], properties), add("d")]));
    store
}

fn with_vectors() -> Store {
    table_supporting(&["deletionVectors"], json!({}))
}

fn inline(positions: &[u64]) -> Value {
    let mut bytes = vector(positions);
    let size = bytes.len();
    bytes.resize(size.next_multiple_of(4), 0);
    json!({
        "storageType": "i", "pathOrInlineDv": z85::encode(bytes), "sizeInBytes": size,
        "cardinality": positions.len(),
    })
}

fn stored(offset: usize, positions: &[u64]) -> Value {
    json!({
        "storageType": "u", "pathOrInlineDv": PLACE, "offset": offset,
        "sizeInBytes": vector(positions).len(), "cardinality": positions.len(),
    })
}

fn add_masked(path: &str, vector: &Value) -> Value {
    add_with(path, "deletionVector", vector.clone())
}

fn remove_masked(path: &str, vector: &Value) -> Value {
    let mut action = remove(path);
    action["remove"]["deletionVector"] = vector.clone();
    action
}

#[test]
fn a_vector_deletes_by_position_in_the_file() {
    let mut store = with_vectors();
    let (first, second) = (inline(&[0]), inline(&[1, 3]));
    let deleted = published(commit(&mut store, 2, &[remove("d"), add_masked("d", &first)]));
    assert_eq!(change(&deleted), (vec![], vec![8]));
    assert!(deleted.snapshots[0].files_added.is_empty() && deleted.releases.is_empty());
    assert!(deleted.features_written.contains("deletion_vector"));

    let forgetful = commit(&mut store, 3, &[add_masked("d", &second), remove_masked("d", &first)]);
    assert_eq!(change(&published(forgetful)), (vec![8], vec![5, 6]));
    let gone = published(commit(&mut store, 4, &[remove_masked("d", &second)]));
    assert_eq!((change(&gone), released(&gone)), ((vec![], vec![7, 8]), vec!["d"]));
    assert_eq!(store.objects.reads.borrow().iter().filter(|path| *path == "d").count(), 1);
}

#[test]
fn a_removal_with_another_vector_removes_nothing() {
    let mut store = with_vectors();
    published(commit(&mut store, 2, &[remove("d"), add_masked("d", &inline(&[0]))]));
    let stale = published(commit(&mut store, 3, &[remove("d"), add_masked("d", &inline(&[1]))]));
    assert_eq!((change(&stale), stale.snapshots[0].live_files), ((vec![6, 7, 8], vec![]), 2));
}

#[test]
fn a_file_of_vectors_is_needed_until_its_last_user_goes() {
    let mut store = with_vectors();
    let (of_a, of_d) = (stored(1, &[1]), stored(1 + framed(&[1]).len(), &[0, 2]));
    store.put(VECTORS, [vec![1], framed(&[1]), framed(&[0, 2])].concat());
    let both = [add_masked("a", &of_a), remove("d"), add_masked("d", &of_d)];
    let both = published(commit(&mut store, 2, &both));
    assert_eq!((change(&both), protected(&both)), ((vec![1], vec![7, 8]), vec!["a", VECTORS]));
    assert_eq!(both.snapshots[0].files_added, ["a", VECTORS]);
    assert_eq!(released(&published(commit(&mut store, 3, &[remove_masked("a", &of_a)]))), ["a"]);
    let restored = published(commit(&mut store, 4, &[remove_masked("d", &of_d), add("d")]));
    assert_eq!((change(&restored), released(&restored)), ((vec![7, 8], vec![]), vec![VECTORS]));
    assert_eq!(restored.releases[0].tombstone_ms, Some(77));
}

#[test]
fn a_damaged_or_missing_vector_is_never_taken_for_an_empty_one() {
    let entry = [remove("d"), add_masked("d", &stored(1, &[0]))];
    assert!(published(commit(&mut with_vectors(), 2, &entry)).snapshots[0].opaque);
    for content in damaged(&[vec![1], framed(&[0])].concat()) {
        let mut store = with_vectors();
        store.put(VECTORS, content);
        assert!(
            flawed(commit(&mut store, 2, &entry), FlawKind::Unparsable, "").snapshots[0].opaque
        );
    }
}

#[test]
fn statistics_need_describe_only_the_remaining_rows() {
    let with = |vector: &Value, stats: Value| {
        let mut action = add_masked("d", vector);
        action["add"]["stats"] = stats.to_string().into();
        commit(&mut with_vectors(), 2, &[remove("d"), action])
    };
    let tight = json!({"numRecords": 4, "maxValues": {"key": 7}});
    published(with(&inline(&[0]), tight.clone()));
    flawed(with(&inline(&[1]), tight), FlawKind::Metadata, "`key` are [none, 7]");
    flawed(with(&inline(&[0]), json!({"numRecords": 3})), FlawKind::Metadata, "states 3 rows");

    let mut miscounted = inline(&[0]);
    miscounted["cardinality"] = json!(2);
    flawed(with(&miscounted, json!({})), FlawKind::Metadata, "states 2 deleted rows");
    let unannounced = commit(&mut table(), 1, &[add_masked("a", &inline(&[0]))]);
    flawed(unannounced, FlawKind::Metadata, "protocol does not allow");
}

const PHYSICAL: [&str; 7] = ["c1", "c2", "c3", "c4", "c5", "c6", "c7"];

/// The core columns and one more, partitioned by `part`.
fn mapped(mode: &str, extra: &str) -> Value {
    let properties = json!({"delta.columnMapping.mode": mode});
    let mut action = metadata(&[(extra, json!("long"))], &["part"], properties);
    let text = &mut action["metaData"]["schemaString"];
    let mut schema: Value = serde_json::from_str(text.as_str().unwrap()).unwrap();
    for (at, physical) in PHYSICAL.iter().enumerate() {
        schema["fields"][at]["metadata"] =
            json!({"delta.columnMapping.id": at + 1, "delta.columnMapping.physicalName": physical});
    }
    *text = schema.to_string().into();
    action
}

#[test]
fn mapped_columns_go_by_physical_name_or_by_id() {
    // Each mode gets a file in which the other mode would find its columns swapped.
    for (mode, names, ids) in [("name", [0, 6], [7, 1]), ("id", [6, 0], [1, 7])] {
        let mut store = Store::new(Format::Delta);
        let protocol = json!({"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}});
        published(commit(&mut store, 0, &[protocol, mapped(mode, "extra")]));
        let column = |at: usize, value| -> Column {
            (PHYSICAL[names[at]], ids[at], Arc::new(Int64Array::from(vec![value])))
        };
        let others = core(&[5], None).into_iter().skip(2);
        let others = others.map(|(_, id, values)| (PHYSICAL[id as usize - 1], id, values));
        let file = parquet(&batch(others.chain([column(0, 5), column(1, 9)]).collect()));
        assert_eq!(keys(&store.follower.rows_in(file.clone().into()).unwrap()), [5]);
        store.put("a", file);
        let mut action = add_with("a", "partitionValues", json!({"c2": "p"}));
        action["add"]["stats"] = json!({"minValues": {"c1": 6}}).to_string().into();
        let added =
            flawed(commit(&mut store, 1, &[action]), FlawKind::Metadata, "`key` are [6, none]");
        let row = &added.snapshots[0].added[0];
        assert_eq!(
            (row.key, row.part(), &**row.cells.as_ref().unwrap()[0].0),
            (5, Some("p"), "c7")
        );
        assert!(added.features_written.contains("column_mapping"));

        let renamed = published(commit(&mut store, 2, &[mapped(mode, "other")])).schema.unwrap();
        assert_eq!((&*renamed.0[6].name, &*renamed.0[6].id), ("other", "c7"));
        assert_unjudgeable(&commit(&mut store, 3, &[mapped("none", "other")]), "removal");
    }
}

#[test]
fn a_widening_that_changes_values_is_unjudgeable() {
    let widened = |to: &str| {
        let change = json!({"delta.typeChanges": [{"fromType": "integer", "toType": to}]});
        let inner = json!({"fields": [{"name": "n", "type": to, "metadata": change}]});
        let mut store = table_supporting(&["typeWidening"], json!({}));
        commit(&mut store, 2, &[metadata(&[("s", inner)], &[], json!({}))])
    };
    assert!(published(widened("long")).features_written.contains("type_widening"));
    assert_unjudgeable(&widened("double"), "from integer to double");
}

#[test]
fn change_data_must_say_what_its_commit_did() {
    let replace_a_by_b = |keys: &[i64], kinds: Vec<&str>| -> Vec<Body> {
        let mut store = table();
        published(commit(&mut store, 1, &[add("a")]));
        let mut columns = core(keys, Some("middle"));
        columns.push(("_change_type", 9, Arc::new(StringArray::from(kinds))));
        store.put("changes", parquet(&batch(columns)));
        let cdc = json!({"cdc": {"path": "changes", "size": 1}});
        commit(&mut store, 2, &[remove("a"), add("b"), cdc])
    };
    let right = replace_a_by_b(&[3, 2, 1], vec!["update_postimage", "update_preimage", "delete"]);
    assert!(published(right).features_written.contains("change_data"));
    let short = replace_a_by_b(&[3, 2], vec!["insert", "delete"]);
    flawed(short, FlawKind::Metadata, "commit removes a row (key 1");
    let long = replace_a_by_b(&[4, 3, 2, 1], vec!["insert", "insert", "delete", "delete"]);
    flawed(long, FlawKind::Metadata, "change data adds a row (key 4");
    let absent = commit(&mut table(), 1, &[json!({"cdc": {"path": "changes", "size": 1}})]);
    flawed(absent, FlawKind::Metadata, "does not exist");
}

#[test]
fn in_commit_timestamps_come_first_and_rise() {
    let next = |actions: &[Value]| {
        let properties = json!({"delta.enableInCommitTimestamps": "true"});
        commit(&mut table_supporting(&["inCommitTimestamp"], properties), 2, actions)
    };
    let at = |ms: i64| json!({"commitInfo": {"inCommitTimestamp": ms}});
    assert!(published(next(&[at(101), add("a")])).features_written.contains("in_commit_timestamp"));
    flawed(next(&[at(100)]), FlawKind::Metadata, "is 100, after 100");
    flawed(next(&[add("a"), at(101)]), FlawKind::Metadata, "does not begin with");
}
