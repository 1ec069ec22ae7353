//! Hudi's schema evolution on read.

use std::sync::Arc;

use apache_avro::types::Value as Avro;
use arrow::array::StringArray;
use lakequake_history::Publication;
use serde_json::{Value, json};

use crate::hudi_table::*;
use crate::store::*;

/// Hudi's five columns and the six core ones come first.
const FIRST_OWN: usize = 11;

/// Completes an instant whose schema has these text columns, with their numbers if it gives any.
fn commit_with(
    store: &mut Store,
    time: i64,
    columns: &[(&str, Option<usize>)],
    written: &[Value],
) -> Publication {
    let own: Vec<_> = columns.iter().map(|&(name, _)| (name, json!("string"))).collect();
    let mut content = commit("INSERT", written);
    content["extraMetadata"] = json!({"schema": schema(&own).to_string()});
    let numbered = |&(name, id): &(&str, Option<usize>)| Some(json!({"id": id?, "name": name}));
    if let Some(fields) = columns.iter().map(numbered).collect::<Option<Vec<_>>>() {
        content["extraMetadata"]["latest_schema"] = json!({"fields": fields}).to_string().into();
    }
    let name = format!("{time}_{}.deltacommit", time + 1);
    published(store.put(&instant(&name), content.to_string()))
}

fn base_with(store: &mut Store, time: i64, column: &'static str) -> Value {
    let mut columns = core(&[time], Some("a"));
    columns.push((column, 8, Arc::new(StringArray::from(vec!["text"]))));
    file(store, &format!("part=a/g{time}_0-1-1_{time}.parquet"), parquet(&batch(columns)), 1)
}

fn id_of(publication: &Publication, name: &str) -> String {
    let mut columns = publication.schema.iter().flat_map(|schema| &schema.0);
    columns.find(|column| column.name == name).unwrap().id.clone()
}

fn label(publication: &Publication) -> &str {
    &publication.snapshots[0].added[0].cells.as_ref().unwrap()[0].0
}

#[test]
fn a_renamed_column_keeps_its_cells_in_base_files_and_logs() {
    let mut store = table(9, "");
    let written = base_with(&mut store, 10, "note");
    assert_eq!(label(&commit_with(&mut store, 10, &[("note", None)], &[written])), "note");

    let renamed = [("remark", Some(FIRST_OWN))];
    let change = commit_with(&mut store, 20, &renamed, &[]);
    assert_eq!(id_of(&change, "remark"), "note");
    assert!(change.features_written.contains("column_mapping"));

    let written = base_with(&mut store, 30, "remark");
    assert_eq!(label(&commit_with(&mut store, 30, &renamed, &[written])), "note");

    // This commit gives no numbers, so those before it hold.
    let fields = [record(1, ""), vec![("remark".to_owned(), "text".into())]].concat();
    let block = avro_block(40, &schema(&[("remark", json!("string"))]), vec![Avro::Record(fields)]);
    let written = log(&mut store, "h", 40, 1, &[block]);
    assert_eq!(label(&commit_with(&mut store, 40, &[("remark", None)], &[written])), "note");
}

#[test]
fn a_name_that_returns_is_another_column_except_to_a_writer_from_before() {
    let mut store = table(9, "");
    commit_with(&mut store, 10, &[("note", None), ("other", None)], &[]);
    let other = ("other", Some(FIRST_OWN + 1));
    assert_eq!(id_of(&commit_with(&mut store, 20, &[other], &[]), "other"), "other");

    let again = [other, ("note", Some(FIRST_OWN + 2))];
    assert_eq!(id_of(&commit_with(&mut store, 30, &again, &[]), "note"), "#13");
    let written = base_with(&mut store, 40, "note");
    assert_eq!(label(&commit_with(&mut store, 40, &again, &[written])), "#13");

    let written = base_with(&mut store, 15, "note");
    assert_eq!(label(&published(complete(&mut store, "15_50.deltacommit", &[written]))), "note");
}

#[test]
fn a_promotion_that_changes_the_values_of_older_files_ends_judging() {
    for (promoted, is_judged) in [("long", true), ("string", false)] {
        let mut store = table(9, "");
        let [_, second] = [("10_11", "int"), ("20_21", promoted)].map(|(times, kind)| {
            let mut content = commit("INSERT", &[]);
            content["extraMetadata"] = json!({"schema": schema(&[("n", json!(kind))]).to_string()});
            store.put(&instant(&format!("{times}.deltacommit")), content.to_string())
        });
        match is_judged {
            true => drop(published(second)),
            false => assert_unjudgeable(&second, "from int to string"),
        }
    }
}
