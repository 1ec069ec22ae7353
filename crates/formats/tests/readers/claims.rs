//! What metadata says of a file's values, for every type of column.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int64Array,
    StringArray, StructArray, TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Field};
use lakequake_history::{Body, FlawKind};
use serde_json::{Value, json};

use crate::iceberg::first_commit;
use crate::store::*;
use crate::{delta_table as delta, iceberg_table as iceberg};

/// A file of one row, which has this value in the column `extra`.
fn file(value: &ArrayRef) -> Vec<u8> {
    let mut columns = core(&[1], Some("middle"));
    columns.push(("extra", 7, value.clone()));
    parquet(&batch(columns))
}

fn in_delta(kind: Value, value: &ArrayRef, stats: Value) -> Vec<Body> {
    let mut store = delta::table_with(delta::metadata(&[("extra", kind)], &[], json!({})));
    store.put("f", file(value));
    delta::commit(&mut store, 1, &[delta::add_with("f", "stats", stats.to_string().into())])
}

fn in_iceberg(value: &ArrayRef, map: &str, stated: Value) -> Vec<Body> {
    let mut store = iceberg::table();
    store.put("f", file(value));
    first_commit(
        &mut store,
        &[iceberg::entry_with("f", 1, map, json!([{"key": 7, "value": stated}]))],
    )
}

#[track_caller]
fn assert_unchecked(events: &[Body], words: &str) {
    assert!(
        matches!(events, [Body::Published(_), Body::Unchecked { claim, .. }] if claim.contains(words)),
        "{events:#?}"
    );
}

fn text(text: &str) -> ArrayRef {
    Arc::new(StringArray::from(vec![text]))
}

fn time(micros: i64) -> ArrayRef {
    Arc::new(TimestampMicrosecondArray::from(vec![micros]).with_timezone("+00:00"))
}

fn cents(cents: i128) -> ArrayRef {
    Arc::new(Decimal128Array::from(vec![cents]).with_precision_and_scale(9, 2).unwrap())
}

#[test]
fn deltas_upper_bound_of_any_type_holds_its_value_or_is_cut_from_it() {
    let second = |fraction| json!(format!("1970-01-01T00:00:00.{fraction}Z"));
    let cases: [(&str, ArrayRef, Value, Value); 9] = [
        ("boolean", Arc::new(BooleanArray::from(vec![true])), json!(true), json!(false)),
        ("long", Arc::new(Int64Array::from(vec![i64::MAX])), json!(i64::MAX), json!(i64::MAX - 1)),
        ("float", Arc::new(Float32Array::from(vec![0.1])), json!(0.1), json!(0.099)),
        ("double", Arc::new(Float64Array::from(vec![-1.5])), json!(-1.5), json!(-1.6)),
        ("decimal(9,2)", cents(1234), json!(12.34), json!(12.33)),
        ("date", Arc::new(Date32Array::from(vec![1])), json!("1970-01-02"), json!("1970-01-01")),
        ("timestamp", time(2999), second("002"), second("001")),
        ("string", text("zebra"), json!("ze"), json!("zd")),
        ("string", text("zebra"), json!("z\u{7f}"), json!("")),
    ];
    for (kind, value, right, wrong) in cases {
        let with = |most| in_delta(json!(kind), &value, json!({"maxValues": {"extra": most}}));
        published(with(right));
        flawed(with(wrong), FlawKind::Metadata, "`extra` are [none, ");
    }
}

#[test]
fn icebergs_upper_bound_of_any_type_holds_its_value_even_if_it_is_cut() {
    let double = |number: f64| json!(number.to_le_bytes());
    let cases: [(ArrayRef, Value, Value); 6] = [
        (Arc::new(BooleanArray::from(vec![true])), json!([1]), json!([0])),
        (Arc::new(Float64Array::from(vec![2.5])), double(2.5), double(2.4)),
        (cents(-2), json!([254]), json!([253])),
        (Arc::new(Date32Array::from(vec![3])), json!([3, 0, 0, 0]), json!([2, 0, 0, 0])),
        (time(2999), json!(2999_i64.to_le_bytes()), json!(2000_i64.to_le_bytes())),
        (text("zebra"), json!("zf"), json!("ze")),
    ];
    for (value, right, wrong) in cases {
        published(in_iceberg(&value, "upper_bounds", right));
        flawed(
            in_iceberg(&value, "upper_bounds", wrong),
            FlawKind::Metadata,
            "`extra` are [none, ",
        );
    }
}

#[test]
fn nulls_are_counted_in_any_column_and_within_a_struct() {
    let null: ArrayRef = Arc::new(Int64Array::from(vec![None]));
    published(in_iceberg(&null, "null_value_counts", json!(1)));
    flawed(in_iceberg(&null, "null_value_counts", json!(0)), FlawKind::Metadata, "states 0 nulls");

    let field = Arc::new(Field::new("x", DataType::Int64, true));
    let nested: ArrayRef = Arc::new(StructArray::from(vec![(field, null)]));
    let kind =
        json!({"type": "struct", "fields": [{"name": "x", "type": "long", "nullable": true}]});
    let with =
        |nulls| in_delta(kind.clone(), &nested, json!({"nullCount": {"extra": {"x": nulls}}}));
    published(with(1));
    flawed(with(0), FlawKind::Metadata, "0 nulls in the integer column `extra.x`");
}

#[test]
fn a_claim_that_cannot_be_read_is_not_passed_over() {
    let with = |stats| in_delta(json!("timestamp"), &time(0), stats);
    assert_unchecked(&with(json!("no statistics")), "no JSON");
    assert_unchecked(&with(json!({"minValues": {"extra": "noon"}})), "a bound of `extra`");
    assert_unchecked(&in_iceberg(&time(0), "lower_bounds", json!([1, 2, 3])), "a bound of `extra`");
}

#[test]
fn a_known_file_is_held_against_the_partition_that_it_is_relabelled_with() {
    for (source, value, is_true) in [(5, "payload", true), (5, "middle", false)] {
        let mut store = iceberg::table();
        let first = iceberg::snapshot(&mut store, 1, None, &["ma"]);
        published(store.reply(iceberg::reply(1, &[&first])));
        let entry = iceberg::entry_with("a", 2, "partition", json!({"part": value}));
        iceberg::manifest(&mut store, "moved", &[entry]);
        let second = iceberg::snapshot(&mut store, 2, Some(1), &["moved"]);
        let mut reply = iceberg::reply(2, &[&first, &second]);
        reply["metadata"]["partition-specs"][0]["fields"][0]["source-id"] = json!(source);
        match is_true {
            true => published(store.reply(reply)),
            false => flawed(store.reply(reply), FlawKind::Metadata, "but a row has \"payload\""),
        };
    }
}

#[test]
fn an_existing_file_keeps_its_own_sequence_number() {
    for (number, flaw) in [
        (json!(1), None),
        (json!(null), Some("no sequence number")),
        (json!(2), Some("has sequence number 2, and had 1")),
    ] {
        let mut store = iceberg::table();
        let first = iceberg::numbered_snapshot(&mut store, 1, None, &[("ma", 1, None)]);
        published(store.reply(iceberg::reply(1, &[&first])));
        let mut entry = iceberg::entry("a", 2);
        (entry["status"], entry["sequence_number"]) = (json!(0), number);
        iceberg::manifest(&mut store, "merged", &[entry]);
        let second = iceberg::numbered_snapshot(&mut store, 2, Some(1), &[("merged", 2, None)]);
        let events = store.reply(iceberg::reply(2, &[&first, &second]));
        match flaw {
            Some(words) => flawed(events, FlawKind::Metadata, words),
            None => published(events),
        };
    }
}

#[test]
fn a_binary_partition_value_is_read_in_either_writers_spelling() {
    let value: ArrayRef = Arc::new(arrow::array::BinaryArray::from(vec![&b"ab"[..]]));
    for (spelling, is_true) in [("ab", true), (r"\u0061\u0062", true), (r"\u0061", false)] {
        let mut store = delta::table_with(delta::metadata(
            &[("extra", json!("binary"))],
            &["extra"],
            json!({}),
        ));
        store.put("f", file(&value));
        let add = delta::add_with("f", "partitionValues", json!({"extra": spelling}));
        match is_true {
            true => published(delta::commit(&mut store, 1, &[add])),
            false => {
                flawed(delta::commit(&mut store, 1, &[add]), FlawKind::Metadata, "partition value")
            }
        };
    }
}
