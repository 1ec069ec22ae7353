//! Hudi's log files, and how they merge with base files.

use std::sync::Arc;

use apache_avro::Decimal;
use apache_avro::types::Value as Avro;
use arrow::array::{
    ArrayRef, Decimal128Array, Int64Builder, ListArray, MapBuilder, StringArray, StringBuilder,
    StructArray, TimestampMicrosecondArray,
};
use arrow::datatypes::{Field, Int64Type};
use lakequake_formats::rows_in;
use lakequake_history::{Body, FlawKind, Publication};
use serde_json::json;

use crate::hudi_table::*;
use crate::store::*;

/// A table with the keys 1, 2 and 3 in the group `g`, from the instant 10.
fn filled(more: &str) -> Store {
    let mut store = table(9, more);
    let written = [base(&mut store, "g", 10, &[1, 2, 3])];
    complete(&mut store, "10_11.deltacommit", &written);
    store
}

fn delta(store: &mut Store, time: i64, completed: i64, blocks: &[Vec<u8>]) -> Vec<Body> {
    let written = [log(store, "g", time, 1, blocks)];
    complete(store, &format!("{time}_{completed}.deltacommit"), &written)
}

fn trails(publication: &Publication) -> Vec<&str> {
    publication.snapshots[0].added.iter().map(|row| row.trail()).collect()
}

#[test]
fn blocks_update_insert_and_delete_in_their_order() {
    let mut store = filled("");
    let blocks = [upserts(20, &[1, 2, 4], ",a"), deletes(20, &[2, 3, 9])];
    let first = published(delta(&mut store, 20, 21, &blocks));
    assert_eq!(change(&first), (vec![1, 4], vec![1, 2, 3]));
    assert_eq!(protected(&first), ["part=a/.g_20.log.1_0-1-1"]);
    assert!(["log_block", "merge_on_read"].iter().all(|it| first.features_written.contains(*it)));
    assert_eq!(keys(&rows_in(blocks.concat().into()).unwrap()), [1, 2, 4]);

    let second = published(delta(&mut store, 30, 31, &[upserts(30, &[1, 3], ",b")]));
    assert_eq!((change(&second), trails(&second)), ((vec![1, 3], vec![1]), vec![",b", ",b"]));
}

#[test]
fn logs_apply_in_the_order_in_which_their_instants_were_requested() {
    let mut store = filled("");
    delta(&mut store, 30, 31, &[upserts(30, &[1], ",later")]);
    let overtaken = published(delta(&mut store, 20, 32, &[upserts(20, &[1, 2], ",earlier")]));
    assert_eq!(change(&overtaken), (vec![2], vec![2]));
}

#[test]
fn a_compaction_takes_in_the_logs_that_completed_before_it_was_requested() {
    let mut store = filled("");
    delta(&mut store, 20, 21, &[deletes(20, &[1])]);
    delta(&mut store, 25, 35, &[deletes(25, &[2])]);
    let compaction = commit("COMPACT", &[base(&mut store, "g", 30, &[2, 3])]);
    let compacted = published(store.put(&instant("30_40.commit"), compaction.to_string()));
    assert_eq!(change(&compacted), (vec![], vec![]));
    assert_eq!(released(&compacted), ["part=a/.g_20.log.1_0-1-1", "part=a/g_0-1-1_10.parquet"]);
}

#[test]
fn in_table_version_6_a_log_is_named_after_its_slice() {
    let mut store = table(6, "");
    let mut publish = |name: &str, write: &dyn Fn(&mut Store) -> serde_json::Value| {
        let commit = commit("UPSERT", &[write(&mut store)]).to_string();
        change(&published(store.put(&format!(".hoodie/{name}"), commit)))
    };
    publish("10.deltacommit", &|store| base(store, "g", 10, &[1, 2, 3]));
    assert_eq!(publish("20.deltacommit", &|it| log(it, "g", 10, 1, &[deletes(20, &[1])])).1, [1]);
    assert_eq!(publish("40.deltacommit", &|it| log(it, "g", 30, 1, &[deletes(40, &[2])])).1, [2]);
    assert_eq!(publish("30.commit", &|store| base(store, "g", 30, &[2, 3])), (vec![], vec![]));
    // The slice is compacted, so this log is never read.
    assert!(
        publish("50.deltacommit", &|it| log(it, "g", 10, 2, &[deletes(50, &[3])])).1.is_empty()
    );
}

#[test]
fn blocks_of_failed_and_rolled_back_instants_are_passed_over() {
    let rollback = block(0, &[(0, "21".into()), (1, "20".into()), (3, "0".into())], &[]);
    let blocks = [deletes(15, &[1]), deletes(20, &[2]), rollback, deletes(20, &[3])];
    assert_eq!(change(&published(delta(&mut filled(""), 20, 22, &blocks))), (vec![], vec![3]));
}

#[test]
fn a_value_in_a_log_block_equals_the_same_value_in_parquet() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    map.keys().append_value("k");
    map.values().append_value(5);
    map.append(true).unwrap();
    let text: ArrayRef = Arc::new(StringArray::from(vec!["x"]));
    let inner = Arc::new(Field::new("b", text.data_type().clone(), true));
    let decimal = Decimal128Array::from(vec![-2]).with_precision_and_scale(18, 4).unwrap();
    let fixed = json!({"type": "fixed", "name": "fixed", "size": 8, "logicalType": "decimal",
        "precision": 18, "scale": 4});
    let cases: [(_, _, ArrayRef); 5] = [
        (fixed, Avro::Decimal(Decimal::from((-2i64).to_be_bytes())), Arc::new(decimal)),
        (
            json!({"type": "long", "logicalType": "timestamp-micros"}),
            Avro::TimestampMicros(7),
            Arc::new(TimestampMicrosecondArray::from(vec![7])),
        ),
        (
            json!({"type": "array", "items": ["null", "long"]}),
            Avro::Array(vec![Avro::Long(1), Avro::Null]),
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(1), None])])),
        ),
        (
            json!({"type": "map", "values": ["null", "long"]}),
            json!({"k": 5}).into(),
            Arc::new(map.finish()),
        ),
        (
            json!({"type": "record", "name": "own", "fields": [{"name": "b", "type": ["null", "string"]}]}),
            Avro::Record(vec![("b".into(), "x".into())]),
            Arc::new(StructArray::from(vec![(inner, text)])),
        ),
    ];
    for (kind, value, array) in cases {
        let logged = |value| {
            let record = Avro::Record([record(1, ""), vec![("own".into(), value)]].concat());
            rows_in(avro_block(10, &schema(&[("own", kind.clone())]), vec![record]).into()).unwrap()
        };
        let stored = parquet(&batch([core(&[1], Some("a")), vec![("own", 7, array)]].concat()));
        assert_eq!(logged(value), rows_in(stored.into()).unwrap(), "{kind}");
        assert_eq!(logged(Avro::Null), rows_in(data(&[1], Some("a")).into()).unwrap(), "{kind}");
    }
}

#[test]
fn a_merge_that_the_reader_does_not_know_ends_judging() {
    for more in ["hoodie.table.ordering.fields=origin", "hoodie.record.merge.mode=CUSTOM"] {
        assert_unjudgeable(&delta(&mut filled(more), 20, 21, &[deletes(20, &[1])]), more);
    }
    let at_20 = (0, "20".to_owned());
    for (block, words) in [
        (block(4, std::slice::from_ref(&at_20), &[]), "type 4"),
        (block(1, std::slice::from_ref(&at_20), &2u32.to_be_bytes()), "version 2"),
        (block(3, &[at_20.clone(), (7, "true".into())], &[]), "partial updates"),
        (block(3, &[at_20.clone(), (4, "10".into())], &[]), "log compaction"),
        (block(3, &[at_20, (9, String::new())], &[]), "entry 9"),
    ] {
        assert_unjudgeable(&delta(&mut filled(""), 20, 21, &[block]), words);
    }
    let mut store = table(9, "");
    let repeated = [base(&mut store, "g", 10, &[1, 1])];
    assert_eq!(change(&published(complete(&mut store, "10_11.deltacommit", &repeated))).0, [1, 1]);
    assert_unjudgeable(&delta(&mut store, 20, 21, &[deletes(20, &[1])]), "repeats");
}

#[test]
fn a_log_that_is_cut_short_is_a_flaw_and_no_damage_is_a_panic() {
    let whole = [upserts(20, &[1], ",a"), deletes(20, &[2])].concat();
    let torn = delta(&mut filled(""), 20, 21, &[whole[..whole.len() - 1].to_vec()]);
    assert!(flawed(torn, FlawKind::Unparsable, "cut short").snapshots[0].opaque);
    for content in damaged(&whole) {
        assert!(!delta(&mut filled(""), 20, 21, &[content]).is_empty());
    }
}
