//! Each operation, with no fault and no rival.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, new_null_array};
use lakequake_history::ColumnType;
use lakequake_history::protocol::{FromDriver, Reported};
use serde_json::{Value, json};

use super::rig::{Actor, Rig, cleanup, compaction, only};

fn keys_where(actor: &mut Actor, filter: Value) -> String {
    actor.query(json!({"op": "read", "filter": filter}), &["key"])
}

#[test]
fn writes_change_the_rows_that_they_name() {
    Rig::each_format(|_, a| {
        assert_eq!(a.all(&["key"]), "");
        a.append(0..7, 1);
        a.ok(json!({"op": "delete", "filter": only("key", "in", [0, 4])}));
        a.ok(json!({"op": "update", "filter": only("key", "at_least", 5), "suffix": "x"}));
        a.ok(json!({"op": "update", "filter": only("key", "equal", 6), "suffix": "y"}));
        assert_eq!(a.all(&["key", "part", "trail"]), "1:a: 2:b/%: 3:: 5:b/%:x 6::xy");
        a.ok(json!({"op": "upsert", "rows": a.rows(3..6, 2)}));
        assert_eq!(a.all(&["key", "origin"]), "1:1 2:1 3:2 4:2 5:2 6:1");

        let mut overwrite = |keys, filter, dynamic| {
            let rows = a.rows(keys, 3);
            a.ok(json!({"op": "overwrite", "rows": rows, "filter": filter, "dynamic": dynamic}));
            a.all(&["key"])
        };
        assert_eq!(overwrite(7..8, only("part", "equal", "a"), false), "2 3 5 6 7");
        assert_eq!(overwrite(9..10, json!([]), true), "2 5 7 9");
        assert_eq!(overwrite(0..2, json!([]), false), "0 1");
        assert_eq!(overwrite(0..0, json!([]), false), "");
    });
}

#[test]
fn filters_skip_files_by_partition_and_bounds() {
    Rig::each_format(|rig, a| {
        a.append(7..8, 2);
        rig.destroy(&rig.files(".parquet")[0]);
        a.append(0..6, 1);
        assert_eq!(keys_where(a, only("part", "equal", "b/%")), "2 5");
        assert_eq!(keys_where(a, json!([{"column": "part", "is": "null"}])), "0 3");
        assert_eq!(keys_where(a, only("key", "below", 7)), "0 1 2 3 4 5");
        assert_eq!(keys_where(a, only("key", "in", [1, 5, 8])), "1 5");
        assert_eq!(keys_where(a, only("origin", "equal", 1)), "0 1 2 3 4 5");
        let needs_the_file = json!({"op": "read", "filter": only("key", "at_least", 7)});
        assert_eq!(a.outcome(needs_the_file), Reported::Refused);
    });
}

#[test]
fn refs_and_times_name_versions() {
    Rig::each_format(|rig, a| {
        a.append(0..1, 1);
        let (first, first_ms) =
            (rig.head(), rig.metadata()["snapshot-log"][0]["timestamp-ms"].as_i64().unwrap());
        a.ok(json!({"op": "tag", "name": "t", "version": first}));
        a.ok(json!({"op": "branch", "name": "b", "version": first}));
        a.append(1..2, 2);
        let second = rig.head();
        let to = |branch| json!({"op": "upsert", "rows": a.rows(2..3, 3), "branch": branch});
        let (to_branch, to_tag) = (to("b"), to("t"));
        a.ok(to_branch);
        assert_eq!(a.outcome(to_tag), Reported::Refused);
        assert_eq!(a.keys_at(json!({"ref": "b"})), "0 2");
        for at in [json!({"ref": "t"}), json!({"version": first}), json!({"timestamp": first_ms})] {
            assert_eq!(a.keys_at(at.clone()), "0");
            a.ok(json!({"op": "restore", "to": at}));
            assert_eq!(a.all(&["key"]), "0");
            a.ok(json!({"op": "restore", "to": {"version": second}}));
        }
        let too_early = json!({"op": "read", "filter": [], "at": {"timestamp": first_ms - 1}});
        assert_eq!(a.outcome(too_early), Reported::Refused);
        a.ok(json!({"op": "branch", "name": "b", "version": second}));
        assert_eq!(a.keys_at(json!({"ref": "b"})), "0 1");
        a.ok(json!({"op": "branch", "name": "b"}));
        a.ok(json!({"op": "tag", "name": "t"}));
        assert_eq!(Vec::from_iter(rig.metadata()["refs"].as_object().unwrap().keys()), ["main"]);
        assert_eq!(a.history().len(), 3);
    });
}

#[test]
fn changes_are_net_of_carried_rows() {
    Rig::each_format(|rig, a| {
        a.append(0..4, 1);
        let after = rig.head();
        a.append(4..5, 2);
        a.ok(json!({"op": "upsert", "rows": a.rows(3..4, 3)}));
        a.ok(compaction(json!([]), false));
        let changes = |after, through, appends_only| json!({"op": "read_changes", "after": after, "through": through, "appends_only": appends_only});
        let all = a.query(changes(after, rig.head(), false), &["key", "origin", "_change_type"]);
        assert_eq!(all, "3:1:delete 3:3:insert 4:2:insert");
        assert_eq!(a.query(changes(after, rig.head(), true), &["key"]), "4");
        assert_eq!(a.outcome(changes(rig.head(), after, false)), Reported::Refused);
    });
}

#[test]
fn maintenance_keeps_rows_and_frees_files() {
    Rig::each_format(|rig, a| {
        a.append(0..3, 1);
        a.ok(json!({"op": "tag", "name": "t", "version": rig.head()}));
        a.append(6..9, 2);
        a.append(3..6, 3);
        for _ in 0..2 {
            a.ok(json!({"op": "rewrite_manifests"}));
            a.ok(compaction(only("part", "equal", "a"), false));
            assert_eq!((a.history().len(), rig.files(".parquet").len()), (5, 10));
        }
        a.ok(compaction(json!([]), true));
        a.ok(cleanup("expire", 0));
        assert_eq!((a.history().len(), rig.files(".parquet").len()), (6, 14));
        a.ok(cleanup("expire", i64::MAX));
        assert_eq!((a.history().len(), rig.files(".parquet").len()), (2, 8));
        let manifests = rig.files(".avro");
        a.ok(cleanup("remove_orphans", i64::MAX));
        assert_eq!(rig.files(".avro"), manifests);
        assert_eq!(a.all(&["key"]), "0 1 2 3 4 5 6 7 8");
        assert_eq!(a.keys_at(json!({"ref": "t"})), "0 1 2");
    });
}

#[test]
fn columns_follow_their_ids() {
    Rig::each_format(|rig, a| {
        let evolve = |a: &mut Actor, change, column, to: Option<&str>| {
            a.outcome(json!({"op": "evolve_schema", "change": change, "column": column, "to": to}))
        };
        let columns: [(&str, ArrayRef); 2] = [
            ("key", Arc::new(Int64Array::from(vec![1]))),
            ("n", Arc::new(Int32Array::from(vec![7]))),
        ];
        let rows = a.file(&RecordBatch::try_from_iter(columns).unwrap());
        let append = |merge| json!({"op": "append", "rows": rows, "merge_schema": merge});
        assert_eq!(a.outcome(append(false)), Reported::Refused);
        a.ok(append(true));
        let first = json!({"op": "read", "filter": [], "at": {"version": rig.head()}});
        assert_eq!(evolve(a, "rename", "n", Some("m")), Reported::Ok);
        assert_eq!(evolve(a, "widen", "m", Some("string")), Reported::Refused);
        assert_eq!(evolve(a, "widen", "m", Some("long")), Reported::Ok);
        let read = a.batch(json!({"op": "read", "filter": []}));
        assert_eq!(&*read["m"], &Int64Array::from(vec![7]));
        assert_eq!(evolve(a, "drop", "m", None), Reported::Ok);
        assert_eq!(evolve(a, "add", "m", Some("long")), Reported::Ok);
        assert_eq!(a.all(&["key", "m"]), "1:");
        assert_eq!(a.query(first, &["key", "n"]), "1:7");
    });
}

#[test]
fn every_type_comes_back_as_it_was_declared() {
    Rig::each_format(|_, a| {
        let columns = ColumnType::named().into_iter();
        let columns = columns.map(|kind| (format!("c_{kind}"), new_null_array(&kind.arrow(), 2)));
        let rows = RecordBatch::try_from_iter(columns).unwrap();
        a.ok(json!({"op": "append", "rows": a.file(&rows), "merge_schema": true}));
        let read = a.batch(json!({"op": "read", "filter": []}));
        assert_eq!(&read.columns()[6..], rows.columns());
    });
}

#[test]
fn files_of_old_specs_and_formats_stay_usable() {
    Rig::each_format(|rig, a| {
        let partition = |column, transform| json!({"op": "evolve_partitioning", "partition_by": [{"column": column, "transform": transform}]});
        a.append(0..3, 1);
        a.ok(partition("key", json!({"bucket": 2})));
        a.append(3..9, 2);
        assert_eq!(keys_where(a, only("key", "in", [2, 4, 7])), "2 4 7");
        a.ok(partition("part", json!("identity")));
        a.ok(json!({"op": "upgrade", "format_version": 3}));
        assert_eq!(rig.metadata()["format-version"], 3);
        a.ok(json!({"op": "overwrite", "rows": a.rows(9..10, 3), "filter": [], "dynamic": true}));
        a.ok(compaction(json!([]), false));
        a.ok(json!({"op": "rewrite_manifests"}));
        assert_eq!(a.all(&["key"]), "1 2 4 5 7 8 9");
        assert_eq!(a.outcome(json!({"op": "upgrade", "format_version": 4})), Reported::Unsupported);
    });
}

#[test]
fn a_second_void_of_one_column_is_unsupported_and_no_failure() {
    Rig::each_format(|rig, a| {
        let bucket = |count| json!({"op": "evolve_partitioning", "partition_by": [{"column": "key", "transform": {"bucket": count}}]});
        a.ok(bucket(2));
        a.ok(bucket(3));
        let keeps_voids = rig.metadata()["format-version"] == 1;
        let expected = if keeps_voids { Reported::Unsupported } else { Reported::Ok };
        assert_eq!(a.outcome(bucket(4)), expected);
    });
}

#[test]
fn properties_and_settings_are_taken_as_given() {
    Rig::each_format(|rig, a| {
        a.ok(json!({"op": "set_properties", "properties": {"owner": "me"}}));
        a.append(0..1, 1);
        assert_eq!(rig.metadata()["properties"]["owner"], "me");
        let again = json!({"op": "create", "columns": [], "partition_by": [], "properties": {}});
        assert_eq!(a.outcome(again), Reported::Refused);
        for setting in [("retries", "1"), ("commit_retries", "many")] {
            assert!(matches!(a.connect(&[setting]), FromDriver::Rejected { .. }));
        }
    });
}
