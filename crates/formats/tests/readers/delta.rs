use std::sync::Arc;

use arrow::array::{BooleanArray, Date32Array, Int32Array, Int64Array};
use lakequake_history::rows::Decoder;
use lakequake_history::{Body, FlawKind, Format, MAIN, Replaced, RowSet, SnapshotId};
use serde_json::json;

use crate::delta_table::*;
use crate::store::*;

#[test]
fn the_definition_is_stated_first_and_when_it_changes() {
    let mut store = Store::new(Format::Delta);
    let first = published(commit(&mut store, 0, &[protocol(), plain_metadata()]));
    assert_eq!(first.schema.unwrap().0[2].kind, "int");
    assert_eq!((first.protocol.unwrap().writer, first.partition_by), (2, Some(vec![])));
    assert_eq!((first.snapshots[0].parent, first.refs[MAIN].snapshot), (None, SnapshotId(0)));

    let list = json!({"type": "array", "elementType": "long", "containsNull": true});
    let wider = metadata(&[("extra", list)], &[], json!({}));
    let second = published(commit(&mut store, 1, &[wider, txn(3)]));
    let column = &second.schema.unwrap().0[6];
    assert_eq!((column.id.as_str(), column.kind.as_str()), ("extra", "list"));
    assert_eq!((second.protocol, second.properties, second.txns["app"]), (None, None, 3));
}

#[test]
fn files_are_a_set_and_moved_rows_are_no_change() {
    let mut store = table();
    let first = published(commit(&mut store, 1, &[add("a"), add("b")]));
    assert_eq!((change(&first), protected(&first)), ((vec![1, 2, 3], vec![]), vec!["a", "b"]));
    assert_eq!((first.snapshots[0].live_files, first.snapshots[0].live_bytes), (2, 20));

    let again = published(commit(&mut store, 2, &[add("a")]));
    assert_eq!((change(&again), protected(&again)), ((vec![], vec![]), vec![]));
    assert_eq!(again.snapshots[0].files_added, ["a"]);

    store.delete("a");
    store.put("d", data(&[2, 3], Some("middle")));
    let untimed = json!({"remove": {"path": "b"}});
    let rewrite = published(commit(&mut store, 3, &[remove("a"), untimed, remove("c"), add("d")]));
    assert_eq!((change(&rewrite), released(&rewrite)), ((vec![], vec![1]), vec!["a", "b"]));
    assert_eq!([0, 1].map(|at| rewrite.releases[at].tombstone_ms), [Some(77), Some(0)]);
    assert_eq!((rewrite.snapshots[0].live_bytes, rewrite.snapshots[0].opaque), (10, false));

    let restored = published(commit(&mut store, 4, &[add("b")]));
    assert_eq!((change(&restored), protected(&restored)), ((vec![3], vec![]), vec!["b"]));
}

#[test]
fn a_file_is_read_once_and_its_rows_are_shared() {
    let mut store = table();
    let added = published(commit(&mut store, 1, &[add("a")]));
    let removed = published(commit(&mut store, 2, &[remove("a")]));
    assert_eq!(added.snapshots[0].added.as_ptr(), removed.snapshots[0].removed.as_ptr());
    assert_eq!(store.objects.reads.borrow().iter().filter(|path| *path == "a").count(), 1);
}

#[test]
fn partition_values_fill_the_columns_that_a_file_lacks() {
    let extra = [("i", "integer"), ("l", "long"), ("d", "date"), ("b", "boolean"), ("n", "long")];
    let extra = extra.map(|(name, kind)| (name, json!(kind)));
    let mut store = table_with(metadata(&extra, &["part", "i", "l", "d", "b", "n"], json!({})));
    let mut columns = core(&[1], Some("x y%"));
    columns.extend::<[Column; 4]>([
        ("i", 7, Arc::new(Int32Array::from(vec![-5]))),
        ("l", 8, Arc::new(Int64Array::from(vec![1 << 40]))),
        ("d", 9, Arc::new(Date32Array::from(vec![10]))),
        ("b", 10, Arc::new(BooleanArray::from(vec![true]))),
    ]);
    let (whole, mut rows) = (batch(columns), Vec::new());
    Decoder::default().decode(&whole, &mut rows).unwrap();
    store.put("part=x%20y+/f", parquet(&whole.project(&[0, 2, 3, 4, 5]).unwrap()));

    let values = json!({
        "part": "x y%", "i": "-5", "l": "1099511627776", "d": "1970-01-11", "b": "true", "n": null,
    });
    let action = add_with("part=x%2520y+/f", "partitionValues", values);
    let first = published(commit(&mut store, 1, &[action]));
    assert_eq!(first.snapshots[0].added, RowSet::new(rows));
    assert!(first.features_written.contains("partitioned"));

    let absolute = format!("{LOCATION}/part=x%2520y+/f");
    let action = add_with(&absolute, "partitionValues", json!({"part": ""}));
    let moved = &published(commit(&mut store, 2, &[action])).snapshots[0];
    assert_eq!((moved.added[0].part(), moved.removed[0].part()), (None, Some("x y%")));
}

#[test]
fn statistics_that_exclude_a_row_are_flaws() {
    for (stats, flaw) in [
        (json!({"numRecords": 2, "minValues": {"key": 1}, "maxValues": {"key": 9}}), None),
        (json!({"minValues": {"part": "mid"}, "maxValues": {"part": "mid"}}), None),
        (json!({"maxValues": {"part": "mi\u{7f}"}, "nullCount": {"part": 0}}), None),
        (json!({"numRecords": 3}), Some("states 3 rows, but the file has 2")),
        (json!({"minValues": {"key": 2}}), Some("`key` are [2, none]")),
        (json!({"maxValues": {"origin": 0}}), Some("`origin` are [none, 0]")),
        (json!({"minValues": {"part": "n"}}), Some("`part` are [\"n\", none]")),
        (json!({"maxValues": {"part": "ma"}}), Some("`part` are [none, \"ma\"]")),
        (json!({"nullCount": {"part": 2}}), Some("2 nulls")),
    ] {
        let events = commit(&mut table(), 1, &[add_with("a", "stats", stats.to_string().into())]);
        match flaw {
            Some(words) => flawed(events, FlawKind::Metadata, words),
            None => published(events),
        };
    }
}

#[test]
fn contradictory_entries_are_flaws() {
    let mut store = table_with(metadata(&[], &["part"], json!({})));
    let under = |path, part| add_with(path, "partitionValues", json!({"part": part}));
    published(commit(&mut store, 1, &[under("a", "middle")]));
    flawed(commit(&mut store, 2, &[under("b", "end")]), FlawKind::Metadata, "partition value");
    flawed(commit(&mut table(), 1, &[add("a"), remove("a")]), FlawKind::Metadata, "both adds");
    let mut store = Store::new(Format::Delta);
    flawed(commit(&mut store, 0, &[protocol()]), FlawKind::Metadata, "first entry");
}

#[test]
fn what_cannot_be_read_makes_a_snapshot_opaque() {
    let mut store = table();
    let missing = published(commit(&mut store, 1, &[add("never"), add("b")]));
    assert!(missing.snapshots[0].opaque);
    assert_eq!((change(&missing).0, protected(&missing)), (vec![3], vec!["b", "never"]));
    assert!(published(commit(&mut store, 2, &[remove("never")])).snapshots[0].opaque);

    store.put("junk", "junk");
    assert!(
        flawed(commit(&mut store, 3, &[add("junk")]), FlawKind::Unparsable, "").snapshots[0].opaque
    );
    let torn = store.put(&entry_path(4), r#"{"add": {"pa"#);
    assert!(flawed(torn, FlawKind::Unparsable, "").snapshots[0].opaque);
    assert!(!published(commit(&mut store, 5, &[add("c")])).snapshots[0].opaque);

    store.objects.broken = true;
    assert!(store.follower.stored(&entry_path(6), &store.sender, &store.objects).is_err());
}

#[test]
fn a_damaged_data_file_never_stops_the_reader() {
    for content in damaged(&data(&[1, 2, 3], Some("part"))) {
        let mut store = table();
        store.put("a", content);
        match &commit(&mut store, 1, &[add("a")])[..] {
            [Body::Published(commit)] => assert!(!commit.snapshots[0].opaque),
            [Body::Published(commit), Body::Flawed(_)] => assert!(commit.snapshots[0].opaque),
            events => assert_unjudgeable(events, "Parquet"),
        }
    }
}

#[test]
fn an_overwritten_entry_gives_what_a_fresh_reader_loads() {
    let mut store = table();
    commit(&mut store, 1, &[add("a")]);
    commit(&mut store, 2, &[add("b")]);
    assert_eq!(commit(&mut store, 1, &[add("a")]), []);

    let other = published(commit(&mut store, 1, &[add("c")]));
    assert_eq!(
        (other.replaced, change(&other)),
        (Some(Replaced::Overwrote), (vec![4], vec![1, 2]))
    );
    assert_eq!((protected(&other), released(&other)), (vec!["c"], vec!["a"]));
    assert_eq!((other.snapshots[0].id, other.snapshots[0].version), (SnapshotId(3), 2));

    let next = published(commit(&mut store, 3, &[remove("a"), remove("c")]));
    assert_eq!((next.snapshots[0].parent, change(&next)), (Some(SnapshotId(3)), (vec![], vec![4])));
}

#[test]
fn an_entry_waits_for_its_predecessor() {
    let mut store = table();
    assert_eq!(commit(&mut store, 2, &[remove("a")]), []);
    let early = store.sender;
    let mut events = commit(&mut store, 1, &[add("a")]);
    let second = published(events.split_off(1));
    assert_eq!((published(events).attempt, second.attempt), (store.sender.attempt, early.attempt));
    assert_eq!((change(&second).1, second.answered_us), (vec![1, 2], early.answered_us));

    assert_eq!(commit(&mut store, 4, &[]), []);
    assert_flaw(&store.follower.finish(), FlawKind::Gap, "version 3 never");
}

#[test]
fn unknown_features_end_the_judging() {
    let features = |features: &[&str]| json!({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "writerFeatures": features}});
    let harmless = features(&["deletionVectors", "variantType", "changeDataFeed"]);
    let read = published(commit(&mut table(), 1, &[harmless, json!({"teleport": {}}), add("a")]));
    assert!(read.features_written.is_empty());
    assert_eq!(read.protocol.unwrap().features.len(), 3);

    for (action, words) in [
        (features(&["catalogManaged"]), "catalogManaged"),
        (json!({"protocol": {"minReaderVersion": 4, "minWriterVersion": 7}}), "reader version 4"),
        (add_with("a", "deletionVector", json!({"storageType": "x"})), "of the type `x`"),
        (metadata(&[], &[], json!({"delta.columnMapping.mode": "hash"})), "column mapping"),
        (metadata(&[("v", json!("variant"))], &[], json!({})), "variant"),
        (add("s3://bucket/trial/table2/a"), "outside"),
    ] {
        let mut store = table();
        assert_unjudgeable(&commit(&mut store, 1, &[action, add("b")]), words);
        assert_eq!(commit(&mut store, 2, &[add("c")]), []);
        assert_eq!((store.delete(&entry_path(0)), store.follower.finish()), (vec![], vec![]));
    }
}
