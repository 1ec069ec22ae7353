//! Delete files, deletion vectors, row lineage and partition transforms.

use std::sync::Arc;

use arrow::array::{Int64Array, StringArray};
use lakequake_history::{Body, Class, FlawKind, Format};
use serde_json::{Value, json};

use crate::iceberg_table::*;
use crate::store::*;

/// A manifest, its sequence number and its first row id.
type Listed = (&'static str, i64, Option<i64>);

/// A table whose snapshot 1 has the file `d`, with the keys 8, 5, 7 and 6, in the manifest `md`.
struct History {
    store: Store,
    snapshots: Vec<Value>,
    format: u32,
}

const MD: Listed = ("md", 1, None);
const MD_WITH_IDS: Listed = ("md", 1, Some(0));

impl History {
    fn new(format: u32) -> Self {
        let mut history = Self { store: table(), snapshots: Vec::new(), format };
        history.store.put("d", data(&[8, 5, 7, 6], Some("middle")));
        manifest(&mut history.store, "md", &[entry("d", 4)]);
        published(history.commit(&[if format == 3 { MD_WITH_IDS } else { MD }]));
        history
    }

    fn commit(&mut self, manifests: &[Listed]) -> Vec<Body> {
        self.commit_on(self.snapshots.len() as i64, "overwrite", manifests)
    }

    /// In format 3, snapshot N reserves ten row ids from 10 * (N - 1).
    fn commit_on(&mut self, parent: i64, operation: &str, manifests: &[Listed]) -> Vec<Body> {
        let id = self.snapshots.len() as i64 + 1;
        let mut new = numbered_snapshot(&mut self.store, id, Some(parent), manifests);
        new["summary"] = json!({"operation": operation});
        if self.format == 3 {
            (new["first-row-id"], new["added-rows"]) = (json!(10 * (id - 1)), json!(10));
        }
        self.snapshots.push(new);
        let reply = reply(id as u32, &Vec::from_iter(&self.snapshots));
        let reply = with(reply, "next-row-id", json!((self.format == 3).then_some(10 * id)));
        self.store.reply(with(reply, "format-version", json!(self.format)))
    }

    /// Writes a delete file, and a manifest of it whose name begins with `m`.
    fn deletes(&mut self, path: &str, content: Vec<u8>, count: usize, fields: Value) {
        self.store.put(path, content);
        let mut entry = entry(path, count as u32);
        entry["data_file"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        manifest(&mut self.store, &format!("m{path}"), &[entry]);
    }

    fn positions(&mut self, path: &str, deleted: &[(&str, i64)], part: &str) {
        let files = StringArray::from_iter_values(deleted.iter().map(|it| absolute(it.0)));
        let places = Int64Array::from_iter_values(deleted.iter().map(|it| it.1));
        let file = parquet(&batch(vec![
            ("file_path", 2_147_483_546, Arc::new(files)),
            ("pos", 2_147_483_545, Arc::new(places)),
        ]));
        self.deletes(path, file, deleted.len(), json!({"content": 1, "partition": {"part": part}}));
    }

    fn vector(&mut self, path: &str, positions: &[u64]) {
        let fields = json!({
            "content": 1, "file_format": "PUFFIN", "referenced_data_file": absolute("d"),
            "content_offset": 4, "content_size_in_bytes": framed(positions).len(),
        });
        self.deletes(path, [b"PFA1".to_vec(), framed(positions)].concat(), positions.len(), fields);
    }
}

#[test]
fn position_deletes_add_up_and_are_needed_like_data() {
    let mut history = History::new(2);
    history.positions("p", &[("d", 0), ("gone", 1)], "middle");
    history.positions("q", &[("d", 0), ("d", 3)], "middle");
    let first = published(history.commit(&[MD, ("mp", 2, None)]));
    assert_eq!((change(&first), first.snapshots[0].live_files), ((vec![], vec![8]), 1));
    assert_eq!((&*first.protects[2].path, first.protects[2].class), ("p", Class::DeleteFile));
    assert_eq!(first.snapshots[0].files_added, ["p"]);
    assert!(first.features_written.contains("delete_file"));

    let second = published(history.commit(&[MD, ("mp", 2, None), ("mq", 3, None)]));
    assert_eq!(change(&second), (vec![], vec![6]));
    assert_eq!(change(&published(history.commit(&[MD, ("mp", 2, None)]))), (vec![6], vec![]));
    assert_eq!(change(&published(history.commit(&[("mp", 2, None)]))), (vec![], vec![5, 6, 7]));
    let branch = history.commit_on(1, "delete", &[MD, ("mq", 6, None)]);
    assert_eq!(change(&published(branch)), (vec![], vec![6, 8]));
    assert_eq!(history.store.objects.reads.borrow().iter().filter(|it| *it == "d").count(), 1);
}

#[test]
fn position_deletes_reach_only_their_partition_and_no_later_file() {
    for (part, sequence, removed) in
        [("middle", 1, vec![5]), ("middle", 0, vec![]), ("x", 2, vec![])]
    {
        let mut history = History::new(2);
        history.positions("p", &[("d", 1)], part);
        assert_eq!(change(&published(history.commit(&[MD, ("mp", sequence, None)]))).1, removed);
    }
}

#[test]
fn equality_deletes_reach_only_earlier_files() {
    let mut history = History::new(2);
    let fields = json!({"content": 2, "equality_ids": [1]});
    history.deletes("e", data(&[1, 3, 5], Some("other")), 3, fields);
    let deleted = published(history.commit(&[MD, ("me", 2, None), ("ma", 2, None)]));
    assert_eq!(change(&deleted), (vec![1, 2], vec![5]));
    assert!(deleted.features_written.contains("equality_deletes"));

    // A compaction that keeps its inputs' sequence number stays under the delete.
    let mut old = entry("b", 1);
    old["sequence_number"] = json!(1);
    manifest(&mut history.store, "old", &[old]);
    let kept = history.commit(&[MD, ("me", 2, None), ("ma", 2, None), ("old", 3, None)]);
    assert_eq!(change(&published(kept)), (vec![], vec![]));

    manifest(&mut history.store, "renumbered", &[entry("d", 4)]);
    let back = history.commit(&[("renumbered", 4, None), ("me", 2, None), ("ma", 2, None)]);
    let back = published(back);
    assert_eq!((change(&back), back.snapshots[0].files_added.len()), ((vec![5], vec![]), 0));
}

#[test]
fn equality_deletes_compare_every_named_column() {
    for (ids, part, removed) in [
        (json!([1, 2]), "x", vec![]),
        (json!([2]), "middle", vec![5, 6, 7, 8]),
        (json!([1, 7]), "x", vec![5]),
    ] {
        let mut history = History::new(2);
        history.deletes("e", data(&[5], Some(part)), 1, json!({"content": 2, "equality_ids": ids}));
        assert_eq!(change(&published(history.commit(&[MD, ("me", 2, None)]))).1, removed);
    }
    let mut history = History::new(2);
    history.deletes("e", data(&[5], None), 1, json!({"content": 2, "equality_ids": [99]}));
    assert_unjudgeable(&history.commit(&[MD, ("me", 2, None)]), "nested");
}

#[test]
fn a_vector_overrides_position_deletes_after_an_upgrade() {
    let mut history = History::new(2);
    history.positions("p", &[("d", 0)], "middle");
    history.vector("v", &[1]);
    published(history.commit(&[MD, ("mp", 2, None)]));
    history.format = 3;
    let upgraded = [("md", 1, Some(20)), ("mp", 2, None), ("mv", 3, None)];
    let forgetful = published(history.commit(&upgraded));
    assert_eq!(change(&forgetful), (vec![8], vec![5]));
    assert!(
        ["deletion_vector", "row_lineage"]
            .iter()
            .all(|it| forgetful.features_written.contains(*it))
    );
}

#[test]
fn deletes_that_the_specification_forbids_are_flaws() {
    let mut history = History::new(3);
    history.vector("v", &[1]);
    history.vector("w", &[2]);
    history.positions("p", &[("d", 0)], "middle");
    let twice = history.commit(&[MD_WITH_IDS, ("mv", 2, None), ("mw", 2, None)]);
    flawed(twice, FlawKind::Metadata, "two deletion vectors for d");
    let old_style = history.commit_on(1, "delete", &[MD_WITH_IDS, ("mp", 3, None)]);
    flawed(old_style, FlawKind::Metadata, "format 3 forbids");

    let mut history = History::new(2);
    history.vector("v", &[1]);
    flawed(history.commit(&[MD, ("mv", 2, None)]), FlawKind::Metadata, "format 2 forbids");
}

#[test]
fn deletes_that_cannot_be_read_are_never_taken_for_none() {
    for content in [None, Some(&b"PFA1 and junk"[..])] {
        let mut history = History::new(3);
        history.vector("v", &[1]);
        match content {
            Some(junk) => history.store.put("v", junk),
            None => history.store.delete("v"),
        };
        let events = history.commit(&[MD_WITH_IDS, ("mv", 2, None)]);
        assert!(matches!(&events[0], Body::Published(it) if it.snapshots[0].opaque));
        assert_eq!(events.len(), 1 + usize::from(content.is_some()));
    }
}

#[test]
fn each_row_has_an_id_of_its_own_that_a_compaction_keeps() {
    let rewritten = |operation, ids: Option<[i64; 4]>, first_row_id| {
        let mut history = History::new(3);
        let mut columns = core(&[5, 6, 7, 8], Some("middle"));
        if let Some(ids) = ids {
            columns.push(("_row_id", 2_147_483_540, Arc::new(Int64Array::from(ids.to_vec()))));
        }
        history.store.put("e", parquet(&batch(columns)));
        manifest(&mut history.store, "me", &[entry("e", 4)]);
        history.commit_on(1, operation, &[("me", 2, first_row_id)])
    };
    let kept = published(rewritten("replace", Some([1, 3, 2, 0]), Some(10)));
    assert_eq!(change(&kept), (vec![], vec![]));
    published(rewritten("overwrite", None, Some(10)));
    for (operation, ids, first_row_id, words) in [
        ("replace", None, Some(10), "its id goes from 1 to 10"),
        ("replace", Some([0, 1, 2, 3]), Some(10), "its id goes from 1 to 0"),
        ("overwrite", Some([1, 1, 2, 0]), Some(10), "two rows with the row id 1"),
        ("overwrite", None, Some(17), "uses the row id 20"),
        ("overwrite", None, None, "no row ids"),
    ] {
        flawed(rewritten(operation, ids, first_row_id), FlawKind::Metadata, words);
    }
}

#[test]
fn a_transformed_partition_value_is_held_against_the_rows() {
    let in_partition = |value| {
        let mut store = Store::new(Format::Iceberg);
        store.put("a", data(&[1], Some("middle")));
        manifest(&mut store, "ma", &[entry_with("a", 1, "partition", json!({"part": value}))]);
        let mut reply = reply(0, &[&snapshot(&mut store, 1, None, &["ma"])]);
        reply["metadata"]["partition-specs"][0]["fields"][0]["transform"] = json!("truncate[3]");
        store.reply(reply)
    };
    assert_eq!(published(in_partition("mid")).snapshots[0].added[0].part(), Some("middle"));
    flawed(in_partition("mi"), FlawKind::Metadata, "`part` by truncate(3)");
}
