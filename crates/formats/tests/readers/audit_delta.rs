//! The audit of Delta tables.

use lakequake_formats::audit::DefectKind::*;
use lakequake_formats::audit::{Options, audit};
use serde_json::{Value, json};

use crate::audit::Weight::*;
use crate::audit::{Bucket, DATA, HOUR_MS, NOW_MS, OPTIONS, ROOT, has, orphans, reach};
use crate::delta_checkpoints::{checkpoint, path as checkpoint_path};
use crate::delta_table::{add_with, entry_path, metadata, plain_metadata, protocol};

const POINTER: &str = "_delta_log/_last_checkpoint";
/// The example of the protocol.
const VECTOR: &str = "ab^-aqEH.-t@S}K{vb[*k^";
const VECTOR_FILE: &str = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin";

pub(crate) fn add(path: &str) -> Value {
    add_with(path, "size", json!(DATA.len()))
}

fn add_and(path: &str, field: &str, value: Value) -> Value {
    let mut action = add(path);
    action["add"][field] = value;
    action
}

fn remove(path: &str, hours_ago: i64) -> Value {
    json!({"remove": {"path": path, "deletionTimestamp": NOW_MS - hours_ago * HOUR_MS}})
}

fn lines(actions: &[Value]) -> String {
    actions.iter().map(|action| format!("{action}\n")).collect()
}

pub(crate) fn commit(bucket: &mut Bucket, version: u32, actions: &[Value]) {
    bucket.put(&entry_path(version), lines(actions));
}

/// Versions 1, 2 and 3 add `a`, `b` and `c`.
pub(crate) fn table() -> Bucket {
    let mut bucket = Bucket::default();
    commit(&mut bucket, 0, &[protocol(), plain_metadata()]);
    for (version, file) in [(1, "a"), (2, "b"), (3, "c")] {
        bucket.put(file, DATA);
        commit(&mut bucket, version, &[add(file)]);
    }
    bucket
}

fn then(actions: &[Value]) -> Bucket {
    table().with(&entry_path(4), lines(actions))
}

pub(crate) fn state(files: &[&str]) -> Vec<Value> {
    [protocol(), plain_metadata()].into_iter().chain(files.iter().map(|it| add(it))).collect()
}

fn checkpointed() -> Bucket {
    table()
        .with(&checkpoint_path(2), checkpoint(&state(&["a", "b"])))
        .with(POINTER, r#"{"version":2}"#)
}

#[test]
fn a_live_file_must_be_there_and_whole() {
    assert_eq!(reach(&table().has(&[])), (Some("0"), 4));
    has(table().audit_at(&entry_path(1)), &[]);
    assert_eq!(reach(&table().without("b").has(&[(Fails, Missing, "b")])), (None, 2));
    table().with("b", &DATA[..15]).has(&[(Fails, Truncated, "b")]);
    table().with("b", "").has(&[(Fails, Truncated, "b")]);
    table().with("b", DATA.repeat(2)).has(&[(Fails, BadMetadata, "b")]);

    let zeroed = table().with("b", vec![0; DATA.len()]);
    zeroed.has(&[(Fails, Truncated, "b")]);
    has(audit(&zeroed, ROOT, Options { footers: false, ..OPTIONS }).unwrap().unwrap(), &[]);
}

#[test]
fn a_vacuum_shortens_time_travel_and_is_no_damage() {
    let audit = then(&[remove("b", 200)]).without("b").has(&[]);
    assert_eq!(reach(&audit), (Some("4"), 3));
    assert_eq!(audit.facts.time_travel.unwrap().limit.unwrap(), "version 3 lacks b");
    assert_eq!(orphans(&then(&[remove("b", 200)]).has(&[])), [""; 0]);

    let early = then(&[remove("b", 100)]).without("b");
    early.has(&[(Warns, Missing, "b")]);
    early
        .with(&entry_path(5), lines(&[json!({"commitInfo": {"operation": "VACUUM END"}})]))
        .has(&[]);
    let retention = json!({"delta.deletedFileRetentionDuration": "INTERVAL 4 days 3 hours"});
    early.with(&entry_path(5), lines(&[metadata(&[], &[], retention)])).has(&[]);
}

#[test]
fn a_gap_fails_unless_a_checkpoint_covers_it() {
    let [first, second, third] = [0, 1, 2].map(entry_path);
    assert!(table().without(&second).has(&[(Fails, Gap, &second)]).facts.orphans.is_none());
    table().without(&first).has(&[(Fails, Gap, &first)]);
    assert_eq!(
        reach(&checkpointed().without(&second).has(&[(Warns, Gap, &second)])),
        (Some("2"), 3)
    );
    let cleaned = checkpointed().without(&first);
    assert_eq!(reach(&cleaned.has(&[])), (Some("2"), 2));
    let cleaned = cleaned.without(&second).without(&third);
    assert_eq!(orphans(&cleaned.has(&[])), [""; 0]);
    cleaned.without("a").has(&[(Fails, Missing, "a")]);
    let later = cleaned.with(&entry_path(4), lines(&[remove("a", 0)]));
    later.without(&entry_path(3)).has(&[(Fails, Gap, &entry_path(3))]);
}

#[test]
fn the_files_beside_the_log_show_a_lost_end() {
    let (last, checksum) = (entry_path(3), "_delta_log/00000000000000000003.crc");
    let table = table().with(checksum, r#"{"numFiles": 3, "tableSizeBytes": 60}"#);
    table.has(&[]);
    assert!(table.without(&last).has(&[(Fails, Gap, &last)]).facts.orphans.is_none());
    table.with(&last, "{}").has(&[(Fails, BadMetadata, checksum)]);
    table.with(&last, "").has(&[(Fails, Unreadable, &last)]);
    table.with(&last, table.get(&last).slice(..20)).has(&[(Fails, Unreadable, &last)]);
    table.with(POINTER, r#"{"version":9}"#).has(&[(Fails, Gap, &entry_path(4))]);
    table.with(POINTER, r#"{"version":1}"#).has(&[(Warns, BadCheckpoint, POINTER)]);
}

#[test]
fn every_kind_of_checkpoint_must_equal_the_log() {
    let classic = checkpoint_path(2);
    checkpointed().has(&[]);
    for files in [&["a"][..], &["a", "b", "c"], &["a", "b", "b"]] {
        let wrong = table().with(&classic, checkpoint(&state(files)));
        assert_eq!(reach(&wrong.has(&[(Fails, BadCheckpoint, &classic)])), (None, 2));
    }
    table().with(&classic, DATA).has(&[(Fails, Unreadable, &classic)]);

    let part = |number| format!("_delta_log/{:020}.checkpoint.{number:010}.{:010}.parquet", 2, 2);
    let half = table().with(&part(1), checkpoint(&state(&["a"])));
    half.has(&[(Warns, BadCheckpoint, &part(1))]);
    half.with(&part(2), checkpoint(&[add("b")])).has(&[]);
    half.with(&part(2), checkpoint(&[add("c")])).has(&[(Fails, BadCheckpoint, &part(1))]);

    let (top, sidecar) =
        (classic.replace("parquet", "80a0.json"), "_delta_log/_sidecars/s.parquet");
    let named = [protocol(), plain_metadata(), json!({"sidecar": {"path": "s.parquet"}})];
    let bare = table().with(&top, lines(&named));
    bare.has(&[(Fails, Missing, sidecar)]);
    bare.with(sidecar, checkpoint(&[add("a"), add("b")])).without(&entry_path(0)).has(&[]);
    bare.with(sidecar, checkpoint(&[add("a")])).has(&[(Fails, BadCheckpoint, &top)]);

    let compacted = format!("_delta_log/{:020}.{:020}.compacted.json", 2, 3);
    table().with(&compacted, lines(&[add("b"), add("c")])).has(&[]);
    table().with(&compacted, lines(&[add("c")])).has(&[(Fails, BadCheckpoint, &compacted)]);
}

#[test]
fn a_file_is_listed_once() {
    then(&[add("d"), add("d")]).with("d", DATA).has(&[(Fails, ListedTwice, "d")]);
    then(&[add_and("a", "dataChange", json!(true))]).has(&[(Warns, ListedTwice, "a")]);
    then(&[add_and("a", "dataChange", json!(false))]).has(&[]);
}

#[test]
fn deletion_vectors_and_change_data_are_files_of_the_table() {
    let vector =
        json!({"storageType": "u", "pathOrInlineDv": VECTOR, "offset": 1, "sizeInBytes": 9});
    let marked = add_and("a", "deletionVector", vector);
    let change = json!({"cdc": {"path": "_change_data/c", "size": DATA.len()}});
    let info = json!({"commitInfo": {"timestamp": NOW_MS}});
    let table = then(&[marked.clone(), remove("a", 0), change, info]);
    let table = table.with(VECTOR_FILE, vec![0; 18]).with("_change_data/c", DATA);
    assert_eq!(orphans(&table.with("_change_data/d", DATA).has(&[])), ["_change_data/d"]);
    table.without(VECTOR_FILE).has(&[(Fails, Missing, VECTOR_FILE)]);
    table.with(VECTOR_FILE, vec![0; 17]).has(&[(Fails, Truncated, VECTOR_FILE)]);
    table.without("_change_data/c").has(&[(Warns, Missing, "_change_data/c")]);
    table.with(&entry_path(4), lines(&[marked])).has(&[(Fails, ListedTwice, "a")]);
}

#[test]
fn a_path_may_be_encoded_or_absolute() {
    let table = then(&[
        add("p=x%2520y/d%20e"),
        add("s3a://bucket/trial/table/f"),
        add("s3://bucket/source/g"),
        remove("s3://bucket/trial/table/a", 200),
    ]);
    let table =
        table.with("p=x%20y/d e", DATA).with("f", DATA).with("/source/g", DATA).without("a");
    assert_eq!(orphans(&table.has(&[])), [""; 0]);
    table.without("/source/g").has(&[(Fails, Missing, "/source/g")]);
    then(&[add("s3://key:se/cret@elsewhere/g")]).abstains("such as s3://elsewhere/g");
}

#[test]
fn an_unknown_feature_is_not_taken_for_absent() {
    let features = |readers: &[&str], writers: &[&str]| {
        then(&[json!({"protocol": {
            "minReaderVersion": 3, "minWriterVersion": 7,
            "readerFeatures": readers, "writerFeatures": writers,
        }})])
    };
    features(&["columnMapping"], &["columnMapping", "rowTracking"]).has(&[]);
    features(&["catalogManaged"], &["catalogManaged"]).without("a").abstains("`catalogManaged`");
    assert!(features(&[], &["novel"]).abstains("`novel`").facts.orphans.is_none());
    // Readers may ignore a writers' feature, so they would meet this loss.
    assert!(features(&[], &["novel"]).without("a").audit_at("").defects[0].fails);
}

#[test]
fn a_user_defined_type_or_a_later_one_is_no_damage() {
    let vector = json!({"type": "struct", "fields": [{"name": "size", "type": "integer"}]});
    let udt = json!({"type": "udt", "class": "VectorUDT", "sqlType": vector});
    let nested = json!({"type": "array", "elementType": udt, "containsNull": true});
    let columns = [("features", udt), ("all", nested), ("later", json!({"type": "interval"}))];
    then(&[metadata(&columns, &[], json!({}))]).has(&[]);
}
