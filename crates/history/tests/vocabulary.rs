//! Row sets, filters, values and the JSON forms.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, ListArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType as T, Field, Int64Type, TimeUnit};
use lakequake_history::protocol::{FromDriver, ToDriver};
use lakequake_history::rows::{CORE, Decoder};
use lakequake_history::{Comparison as Is, Event, Filter, Logic, Row, RowSet, Value};
use serde_json::json;

#[test]
fn row_sets_count_like_multisets() {
    let set = |counts: [usize; 3]| -> RowSet {
        let copies = |key: usize| vec![Row { key: key as i64, ..Row::default() }; counts[key]];
        [2, 0, 1].into_iter().flat_map(copies).collect()
    };
    let all = || (0..27).map(|n| [n % 3, n / 3 % 3, n / 9]);
    for (a, b) in all().flat_map(|a| all().map(move |b| (a, b))) {
        let each = |f: fn(usize, usize) -> usize| set([0, 1, 2].map(|key| f(a[key], b[key])));
        assert_eq!(set(a) == set(b), a == b);
        assert_eq!(set(a).plus(&set(b)), each(|a, b| a + b));
        assert_eq!(
            RowSet::net(&set(a), &set(b)),
            (each(usize::saturating_sub), each(|a, b| b.saturating_sub(a)))
        );
        assert_eq!(set(a).with_keys(&(1..=1)), &*set([0, a[1], 0]));
        assert_eq!(set(a).filtered(|row| row.key != 1), set([a[0], 0, a[2]]));
    }
    assert_eq!((set([0, 2, 1]).keys(), set([0; 3]).keys()), (Some(1..=2), None));
}

#[test]
fn filters_select_as_their_sql_does() {
    let row = |key, part: Option<&str>| Row {
        key,
        origin: 7,
        part: part.map(|part| Arc::new(part.into())),
        ..Row::default()
    };
    let rows = [row(1, Some("a")), row(2, Some("o'b")), row(3, None)];
    let (n, text) = (Value::Integer, Value::text);
    let on = |column, comparison| Filter::default().and(column, comparison);
    let any = || i64::MIN..=i64::MAX;
    for (filter, sql, selected, bounds) in [
        (Filter::default(), "true", &[1, 2, 3][..], any()),
        (on("key", Is::Equal(n(2))), "key = 2", &[2], 2..=2),
        (
            on("key", Is::AtLeast(n(1))).and("key", Is::Below(n(3))),
            "key >= 1 AND key < 3",
            &[1, 2],
            1..=2,
        ),
        (on("key", Is::In(vec![n(1), n(3)])), "key IN (1, 3)", &[1, 3], any()),
        (on("origin", Is::Equal(n(7))), "origin = 7", &[1, 2, 3], any()),
        (on("part", Is::Below(text("o'b"))), "part < 'o''b'", &[1], any()),
        (on("part", Is::Null), "part IS NULL", &[3], any()),
        (on("key", Is::Null), "key IS NULL", &[], any()),
    ] {
        let keys: Vec<i64> =
            rows.iter().filter(|row| filter.selects(row, Logic::SQL)).map(|row| row.key).collect();
        assert_eq!((&*filter.to_string(), &keys[..], filter.key_bounds()), (sql, selected, bounds));
        assert_eq!(serde_json::from_value::<Filter>(json!(filter)).unwrap(), filter);
    }
}

fn cells(values: ArrayRef) -> Vec<Option<Value>> {
    let ones: ArrayRef = Arc::new(Int64Array::from(vec![1; values.len()]));
    let columns = CORE.iter().map(|(name, _)| (*name, ones.clone())).chain([("x", values)]);
    let mut rows = Vec::new();
    Decoder::default().decode(&RecordBatch::try_from_iter(columns).unwrap(), &mut rows).unwrap();
    rows.iter().map(|row| Some(row.cells.as_ref()?[0].1.clone())).collect()
}

#[test]
fn a_cell_follows_the_value_and_not_its_physical_type() {
    let numbers: ArrayRef = Arc::new(Int64Array::from(vec![Some(0), Some(1000), None]));
    let of = |kind| cast(&numbers, &kind).unwrap();
    let lists = [Some(vec![Some(1), None]), Some(vec![None, Some(1)]), None];
    let dictionary = T::Dictionary(Box::new(T::Int8), Box::new(T::Utf8));
    let cases: [(ArrayRef, Vec<T>); 7] = [
        (numbers.clone(), vec![T::Int16, T::Int32, T::UInt64]),
        (of(T::Float64), vec![T::Float32]),
        (of(T::Decimal128(18, 4)), vec![T::Decimal64(18, 4), T::Decimal256(40, 4)]),
        (cast(&of(T::Int32), &T::Date32).unwrap(), vec![T::Date64]),
        (
            of(T::Timestamp(TimeUnit::Microsecond, None)),
            vec![
                T::Timestamp(TimeUnit::Millisecond, None),
                T::Timestamp(TimeUnit::Nanosecond, None),
            ],
        ),
        (
            Arc::new(StringArray::from(vec![Some(""), Some("é"), None])),
            vec![T::LargeUtf8, T::Utf8View, dictionary],
        ),
        (
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists)),
            vec![T::LargeList(Arc::new(Field::new("element", T::Int32, true)))],
        ),
    ];
    for (values, kinds) in cases {
        let expected = cells(values.clone());
        assert!(matches!(&expected[..], [Some(a), Some(b), None] if a != b), "{values:?}");
        assert_eq!(cells(values.slice(1, 2)), expected[1..]);
        for kind in kinds {
            assert_eq!(cells(cast(&values, &kind).unwrap()), expected, "{kind}");
        }
    }
}

#[track_caller]
fn round_trip<M: serde::Serialize + serde::de::DeserializeOwned>(line: serde_json::Value) {
    assert_eq!(json!(serde_json::from_str::<M>(&line.to_string()).unwrap()), line);
}

#[test]
fn events_and_messages_keep_their_json_form() {
    let point = json!({"class": "commit", "access": "write", "occurrence": 1, "step": "whole", "resend": 0});
    let snapshot = json!({"id": 0, "parent": null, "version": i64::MAX, "added": 4, "removed": null, "live_files": 1, "live_bytes": 9});
    for event in [
        json!({"phase": "load"}),
        json!({"invoked": {"attempt": 1, "id": 1, "actor": "a", "client": "c", "handle": null, "composed_us": 4, "operation": {"op": "upsert", "rows": 3, "branch": null}}}),
        json!({"returned": {"attempt": 1, "outcome": "ok", "observed": {"rows": {"rows": 2, "columns": ["key"]}}}}),
        json!({"fired": {"fault": {"fault": "error_after", "status": 500}, "actor": "a", "attempt": 1, "request": 2, "point": point}}),
        json!({"published": {"path": "p", "attempt": 1, "request": 2, "answered_us": 3, "size": 7, "snapshots": [snapshot], "refs": {"main": {"kind": "branch", "snapshot": 0}}}}),
    ] {
        round_trip::<Event>(json!({"t_us": 5, "table": "t", "event": event}));
    }
    let table = json!({"location": "s3://b/t", "namespace": "n", "name": "t"});
    for operation in [
        json!({"op": "load"}),
        json!({"op": "read", "filter": [{"column": "part", "is": "null"}], "at": {"version": i64::MAX}}),
        json!({"op": "vacuum", "retention_ms": 1, "cutoff_ms": 2}),
        json!({"op": "evolve_schema", "change": "add", "column": "x", "to": "timestamp_ntz"}),
    ] {
        round_trip::<ToDriver>(
            json!({"type": "perform", "id": 1, "table": table, "held": false, "operation": operation, "output": "o"}),
        );
    }
    round_trip::<FromDriver>(json!({"type": "done", "id": 1, "outcome": "refused", "error": "e"}));
    round_trip::<FromDriver>(
        json!({"type": "hello", "protocol": 1, "name": "c", "version": "1", "format": "delta", "operations": {"append": ["txn"]}, "packages": {}, "reusable": true, "settings": {}, "single_writer": false}),
    );
}
