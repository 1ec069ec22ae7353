//! The tables of a user's own job, which have none of lakequake's columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array};
use lakequake_history::{Format, RowSet};
use serde_json::{Value, json};

use crate::delta_table::{add_with, commit, protocol, remove};
use crate::store::{Store, batch, parquet, published};

fn table() -> Store {
    let field = |name| json!({"name": name, "type": "long", "nullable": true, "metadata": {}});
    let schema = json!({"type": "struct", "fields": [field("id"), field("day")]}).to_string();
    let metadata =
        json!({"schemaString": schema, "partitionColumns": ["day"], "configuration": {}});
    let mut store = Store::new(Format::Delta);
    published(commit(&mut store, 0, &[protocol(), json!({"metaData": metadata})]));
    store
}

fn file(store: &mut Store, path: &str, ids: ArrayRef, day: &str) -> Value {
    store.put(path, parquet(&batch(vec![("id", 1, ids)])));
    add_with(path, "partitionValues", json!({"day": day}))
}

fn longs(ids: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(ids.to_vec()))
}

/// The rows that a commit adds and removes, each as `id@day`.
fn change(store: &mut Store, version: u32, actions: &[Value]) -> [Vec<String>; 2] {
    let texts = |rows: &RowSet| {
        let mut all =
            Vec::from_iter(rows.iter().map(|it| format!("{}@{}", it.value("id"), it.value("day"))));
        all.sort();
        all
    };
    let publication = published(commit(store, version, actions));
    [texts(&publication.snapshots[0].added), texts(&publication.snapshots[0].removed)]
}

#[test]
fn a_rewrite_changes_only_the_rows_that_differ_and_counts_equal_ones() {
    let mut store = table();
    let first = file(&mut store, "a", longs(&[1, 2, 2, 3, 5]), "7");
    assert_eq!(change(&mut store, 1, &[first])[0], ["1@7", "2@7", "2@7", "3@7", "5@7"]);
    let second = file(&mut store, "b", longs(&[5, 3, 3, 2, 4]), "7");
    assert_eq!(change(&mut store, 2, &[remove("a"), second]), [["3@7", "4@7"], ["1@7", "2@7"]]);
}

#[test]
fn a_row_is_the_same_in_a_narrower_type_and_another_in_another_partition() {
    let mut store = table();
    let narrow = file(&mut store, "a", Arc::new(Int32Array::from(vec![1, 2])), "7");
    change(&mut store, 1, &[narrow]);
    let (stays, moves) =
        (file(&mut store, "b", longs(&[1]), "7"), file(&mut store, "c", longs(&[2]), "8"));
    assert_eq!(change(&mut store, 2, &[remove("a"), stays, moves]), [["2@8"], ["2@7"]]);
}
