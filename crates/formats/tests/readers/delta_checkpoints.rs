use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use lakequake_formats::audit::DefectKind;
use lakequake_history::{Body, FlawKind, MAIN, Replaced, SnapshotId};
use serde_json::{Value, json};

use crate::audit::{Bucket, DATA};
use crate::delta_table::*;
use crate::store::*;

const POINTER: &str = "_delta_log/_last_checkpoint";

pub(crate) fn path(version: u32) -> String {
    format!("_delta_log/{version:020}.checkpoint.parquet")
}

pub(crate) fn checkpoint(actions: &[Value]) -> Vec<u8> {
    let field = |name, kind| Field::new(name, kind, true);
    let (text, long) = (|name| field(name, DataType::Utf8), |name| field(name, DataType::Int64));
    let map = |name| {
        Field::new_map(
            name,
            "key_value",
            text("key").with_nullable(false),
            text("value"),
            false,
            true,
        )
    };
    let columns = Field::new_list("partitionColumns", text("element"), true);
    let versions =
        ["minReaderVersion", "minWriterVersion"].map(|name| field(name, DataType::Int32));
    let parsed = Field::new_struct("maxValues", vec![long("key")], true);
    let parsed = Field::new_struct("stats_parsed", vec![long("numRecords"), parsed], true);
    let add = vec![text("path"), long("size"), map("partitionValues"), text("stats"), parsed];
    let domain = vec![text("domain"), text("configuration"), field("removed", DataType::Boolean)];
    let schema = Schema::new(vec![
        Field::new_struct("add", add, true),
        Field::new_struct("domainMetadata", domain, true),
        Field::new_struct(
            "metaData",
            vec![text("schemaString"), columns, map("configuration")],
            true,
        ),
        Field::new_struct("protocol", versions.to_vec(), true),
        Field::new_struct("remove", vec![text("path"), long("deletionTimestamp")], true),
        Field::new_struct("txn", vec![text("appId"), long("version")], true),
    ]);
    let mut decoder = arrow::json::ReaderBuilder::new(Arc::new(schema)).build_decoder().unwrap();
    decoder.serialize(actions).unwrap();
    let batch: RecordBatch = decoder.flush().unwrap().unwrap();
    parquet(&batch)
}

/// Versions 1, 2 and 3 add `a`, `b` and `c`.
fn three_versions() -> Store {
    let mut store = table();
    for (version, file) in [(1, "a"), (2, "b"), (3, "c")] {
        published(commit(&mut store, version, &[add(file), txn(version.into())]));
    }
    store
}

fn state(version: usize) -> Vec<Value> {
    let files = ["a", "b", "c"][..version].iter().map(|file| add(file));
    [protocol(), plain_metadata(), txn(version as i64)].into_iter().chain(files).collect()
}

/// The events that follow `Checkpointed`.
#[track_caller]
fn after_checkpointed(mut events: Vec<Body>, at: i64) -> Vec<Body> {
    assert!(matches!(events.remove(0), Body::Checkpointed { version, .. } if version == at));
    events
}

fn wrote(feature: &str) -> Body {
    Body::Wrote { feature: feature.into() }
}

#[track_caller]
fn lost(events: Vec<Body>) -> Vec<u32> {
    match &events[..] {
        [Body::LogCut { lost, .. }] => lost.iter().map(|id| id.0).collect(),
        _ => panic!("{events:#?}"),
    }
}

#[test]
fn right_checkpoints_pass_in_any_order() {
    let mut store = three_versions();
    for version in [2, 3, 1] {
        let actions = [state(version as usize), vec![remove("gone")]].concat();
        let events = store.put(&path(version), checkpoint(&actions));
        assert_eq!(after_checkpointed(events, version.into()), []);
        assert_eq!(store.put(POINTER, json!({"version": version}).to_string()), []);
    }
}

#[test]
fn each_difference_from_the_log_is_a_flaw() {
    for (at, action, words) in [
        (0, json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 3}}), "its protocol"),
        (1, metadata(&[("x", json!("long"))], &[], json!({})), "its schema"),
        (1, metadata(&[], &["part"], json!({})), "its partitioning"),
        (1, metadata(&[], &[], json!({"a": "b"})), "its properties"),
        (2, txn(1), "transaction `app`"),
        (2, json!({}), "transaction `app`"),
        (3, json!({}), "lacks the file `a`"),
        (3, add_with("a", "size", json!(11)), "another size for the file `a`"),
        (5, remove("b"), "both an add and a tombstone for the file `b`"),
        (5, add("c"), "wrongly lists the file `c`"),
        (5, add("b"), "lists twice the file `b`"),
    ] {
        let mut actions = state(2);
        actions.push(json!({}));
        actions[at] = action;
        let events = three_versions().put(&path(2), checkpoint(&actions));
        assert_flaw(&after_checkpointed(events, 2), FlawKind::Checkpoint, words);
    }
    let events = three_versions().put(&path(2), "junk");
    assert_flaw(&after_checkpointed(events, 2), FlawKind::Unparsable, "");
}

/// The checkpoints of a version whose entry has these actions, in a trial and in an audit.
fn judged(logged: &[Value], stated: &[Value]) -> (Vec<Body>, Vec<String>) {
    let stated = checkpoint(&[&[protocol(), plain_metadata()], stated].concat());
    let (mut store, mut bucket) = (table(), Bucket::default().with("a", DATA).with("b", DATA));
    for (version, actions) in
        [(0, &[protocol(), plain_metadata()][..]), (1, &[add("b")]), (2, logged)]
    {
        (version > 0).then(|| commit(&mut store, version, actions));
        bucket.put(&entry_path(version), lines(actions));
    }
    let defects = bucket.with(&path(2), stated.clone()).audit_at("").defects;
    let defects = defects.into_iter().filter(|it| it.kind == DefectKind::BadCheckpoint && it.fails);
    (after_checkpointed(store.put(&path(2), stated), 2), defects.map(|it| it.detail).collect())
}

#[track_caller]
fn check(logged: &[Value], stated: &[Value], flaw: Option<(FlawKind, &str)>) {
    let (events, defects) = judged(logged, stated);
    match flaw {
        None => assert_eq!((events, defects), (vec![], vec![])),
        Some((kind, words)) => {
            assert_flaw(&events, kind, words);
            assert!(matches!(&defects[..], [detail] if detail.contains(words)), "{defects:?}");
        }
    }
}

#[test]
fn statistics_may_be_dropped_or_widened_but_not_falsified() {
    let stats = |rows: i64, most: i64| json!({"numRecords": rows, "maxValues": {"key": most}});
    let logged = [add_with("a", "stats", stats(2, 2).to_string().into())];
    for (stats, flaw) in [
        (stats(2, 2), None),
        (stats(2, 9), None),
        (json!({}), None),
        (stats(3, 2), Some("states 3 rows, but the log has 2")),
        (stats(2, 1), Some("`key` are [none, 1], but the log has 2")),
    ] {
        let flaw = flaw.map(|words| (FlawKind::Checkpoint, words));
        for (form, value) in [("stats", stats.to_string().into()), ("stats_parsed", stats)] {
            check(&logged, &[add("b"), add_with("a", form, value)], flaw);
        }
    }
}

#[test]
fn a_live_domain_must_be_kept() {
    let domain = |text, removed| json!({"domainMetadata": {"domain": "d", "configuration": text, "removed": removed}});
    let flaw = Some((FlawKind::Omission, "metadata domain `d`"));
    check(&[domain("x", false)], &[add("b"), domain("x", false)], None);
    check(&[domain("x", false)], &[add("b"), domain("y", false)], flaw);
    check(&[domain("x", false)], &[add("b")], flaw);
    check(&[domain("x", true)], &[add("b")], None);
}

#[test]
fn a_tombstone_must_be_kept_until_it_expires() {
    let fresh = json!({"remove": {"path": "b", "deletionTimestamp": NOW_MS}});
    let fresh = std::slice::from_ref(&fresh);
    check(fresh, fresh, None);
    check(fresh, &[], Some((FlawKind::Omission, "unexpired tombstone of the file `b`")));
    check(&[remove("b")], &[], None);
}

#[test]
fn partition_values_are_compared_by_meaning_and_transactions_may_expire() {
    let retention = json!({"delta.setTransactionRetentionDuration": "interval 1 seconds"});
    let metadata = metadata(&[("at", json!("timestamp"))], &["at"], retention);
    let mut store = table_with(metadata.clone());
    let at = |time| add_with("a", "partitionValues", json!({"at": time}));
    published(commit(&mut store, 1, &[at("2020-01-01 00:00:00"), txn(1)]));
    let mut check = |time| {
        after_checkpointed(
            store.put(&path(1), checkpoint(&[protocol(), metadata.clone(), at(time)])),
            1,
        )
    };
    assert_eq!(check("2020-01-01T00:00:00.000000Z"), []);
    assert_flaw(&check("2020-01-02 00:00:00"), FlawKind::Checkpoint, "other partition values");
}

#[test]
fn a_checkpoint_in_parts_counts_only_when_whole() {
    let mut store = three_versions();
    let part =
        |number: u32| format!("_delta_log/{:020}.checkpoint.{number:010}.{:010}.parquet", 3, 2);
    assert_eq!(store.put(&part(2), checkpoint(&state(3)[4..])), []);
    assert_flaw(&store.put(POINTER, r#"{"version": 3}"#), FlawKind::Checkpoint, "version 3");
    let events = after_checkpointed(store.put(&part(1), checkpoint(&state(3)[..4])), 3);
    assert_eq!(events, [wrote("multi_part_checkpoint")]);
    assert_eq!(lost(store.delete(&entry_path(2))), [2]);
    assert_eq!(lost(store.delete(&part(1))), [3]);
}

#[test]
fn a_checkpoint_of_a_version_that_never_came_is_a_flaw() {
    let mut store = three_versions();
    assert_eq!(store.put(&path(4), checkpoint(&state(3))), []);
    assert_flaw(&store.follower.finish(), FlawKind::Checkpoint, "has no entry");
}

#[test]
fn deletions_cut_the_versions_that_need_them() {
    let mut store = three_versions();
    store.put(&path(2), checkpoint(&state(2)));
    assert_eq!(lost(store.delete(&entry_path(0))), [0, 1]);
    for harmless in [&entry_path(1), &entry_path(2), &entry_path(9), POINTER, "a"] {
        assert_eq!(store.delete(harmless), []);
    }
    assert_eq!(lost(store.delete(&path(2))), [2, 3]);
}

#[test]
fn an_entry_behind_a_checkpoint_changes_nothing_for_a_fresh_reader() {
    let mut store = three_versions();
    store.put(&path(2), checkpoint(&state(2)));
    store.delete(&entry_path(1));
    assert_eq!(commit(&mut store, 1, &[add("a"), txn(1)]), []);
    store.delete(&entry_path(1));

    let late = published(commit(&mut store, 1, &[remove("a")]));
    assert_eq!((late.replaced, late.snapshots), (Some(Replaced::Shadowed), vec![]));
    assert_eq!(late.refs[MAIN].snapshot, SnapshotId(3));
    assert_eq!(commit(&mut store, 1, &[remove("a")]), []);

    let over = published(commit(&mut store, 2, &[remove("a")]));
    assert_eq!((over.replaced, change(&over)), (Some(Replaced::Overwrote), (vec![], vec![])));
    assert_eq!(after_checkpointed(store.put(&path(3), checkpoint(&state(3))), 3), []);
}

const SIDECAR: &str = "_delta_log/_sidecars/s.parquet";
const NAMED: &str = "_delta_log/00000000000000000002.checkpoint.80a083e8-7026.json";

/// Writes a V2 checkpoint of version 2, and gives the flaws.
fn v2_checkpoint(store: &mut Store, stated_version: u32) -> Vec<Body> {
    let own = [
        json!({"checkpointMetadata": {"version": stated_version}}),
        json!({"sidecar": {"path": "s.parquet"}}),
    ];
    let mut events =
        after_checkpointed(store.put(NAMED, lines(&[&own, &state(2)[..3]].concat())), 2);
    let flaws = events.split_off(2);
    assert_eq!(events, [wrote("v2_checkpoint"), wrote("sidecar")]);
    flaws
}

#[test]
fn a_v2_checkpoint_is_judged_with_its_sidecars() {
    let mut store = three_versions();
    assert_flaw(&v2_checkpoint(&mut store, 2), FlawKind::Checkpoint, "s.parquet does not exist");
    store.put(SIDECAR, checkpoint(&[add("a")]));
    assert_flaw(&v2_checkpoint(&mut store, 2), FlawKind::Checkpoint, "lacks the file `b`");
    store.put(SIDECAR, checkpoint(&[add("a"), add("b")]));
    assert_flaw(&v2_checkpoint(&mut store, 1), FlawKind::Checkpoint, "checkpointMetadata");
    assert_eq!(v2_checkpoint(&mut store, 2), []);
}

#[test]
fn a_v2_checkpoint_needs_its_sidecars_for_as_long_as_it_exists() {
    let checkpointed = || {
        let mut store = three_versions();
        store.put(SIDECAR, checkpoint(&[add("a"), add("b")]));
        assert_eq!(v2_checkpoint(&mut store, 2), []);
        store
    };
    assert_flaw(&checkpointed().delete(SIDECAR), FlawKind::Checkpoint, "was deleted");

    let mut store = checkpointed();
    assert_eq!(lost(store.delete(&entry_path(0))), [0, 1]);
    assert_eq!(lost(store.delete(SIDECAR)), [2, 3]);

    let mut store = checkpointed();
    assert_eq!((store.delete(NAMED), store.delete(SIDECAR)), (vec![], vec![]));
}

#[test]
fn a_compacted_log_must_do_what_its_entries_do() {
    let compacted = |actions: &[Value]| {
        let mut store = three_versions();
        published(commit(&mut store, 4, &[remove("a"), remove("c")]));
        let path = format!("_delta_log/{:020}.{:020}.compacted.json", 2, 4);
        let mut events = store.put(&path, lines(actions));
        assert_eq!(events.remove(0), wrote("log_compaction"));
        events
    };
    assert_eq!(compacted(&[add("b"), remove("a"), remove("c"), txn(3)]), []);
    for (actions, words) in [
        (vec![add("b"), txn(3)], "compacted log wrongly lists the file `a`"),
        (vec![remove("a"), txn(3)], "lacks the file `b`"),
        (vec![add("b"), remove("a")], "transaction `app`"),
    ] {
        assert_flaw(&compacted(&actions), FlawKind::Checkpoint, words);
    }
}
