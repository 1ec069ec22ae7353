//! The audit of Iceberg tables.

use std::io::Write;

use flate2::write::GzEncoder;
use lakequake_formats::audit::DefectKind::*;
use serde_json::{Value, json};

use crate::audit::Weight::*;
use crate::audit::{Bucket, DATA, ROOT, has, orphans, reach};
use crate::iceberg_table::{absolute, avro, record, reply};
use crate::store::LOCATION;

const HINT: &str = "metadata/version-hint.text";
const HEAD: &str = "metadata/v2.metadata.json";

fn entry(path: &str) -> Value {
    json!({"status": 1, "data_file": {
        "content": 0, "file_path": absolute(path), "file_format": "PARQUET",
        "file_size_in_bytes": DATA.len(), "referenced_data_file": null,
    }})
}

fn entry_with(path: &str, fields: Value) -> Value {
    let mut entry = entry(path);
    entry["data_file"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

fn manifest(entries: &[Value]) -> Vec<u8> {
    let file = json!({
        "content": "int", "file_path": "string", "file_format": "string",
        "file_size_in_bytes": "long", "referenced_data_file": ["null", "string"],
    });
    let entry = json!({
        "status": "int", "sequence_number": ["null", "long"], "data_file": record("file", file),
    });
    avro(&record("entry", entry), entries.to_vec())
}

/// Avro up to the end of its header, whose last 16 bytes end every block too.
fn header(content: &[u8]) -> Vec<u8> {
    let marker = &content[content.len() - 16..];
    content[..content.windows(16).position(|bytes| bytes == marker).unwrap() + 16].to_vec()
}

/// Writes `metadata/list-ID` and its one manifest, `metadata/m-ID`.
fn snapshot(bucket: &mut Bucket, id: i64, entries: &[Value]) -> Value {
    let (list, name, content) =
        (format!("metadata/list-{id}"), format!("metadata/m-{id}"), manifest(entries));
    let live = entries.iter().filter(|entry| entry["status"] != 2).count();
    let fields = json!({
        "manifest_path": "string", "manifest_length": "long", "sequence_number": "long",
        "added_files_count": "int", "existing_files_count": "int",
    });
    let listed = json!({
        "manifest_path": absolute(&name), "manifest_length": content.len(), "sequence_number": id,
        "added_files_count": live, "existing_files_count": 0,
    });
    bucket.put(&name, content);
    bucket.put(&list, avro(&record("manifest", fields), [listed]));
    json!({
        "snapshot-id": id, "sequence-number": id, "manifest-list": absolute(&list),
        "summary": {"total-data-files": "1"},
    })
}

/// Snapshot 1 has the file `a`. Snapshot 2 has `b` in its place, and the `extra` entries.
fn table_with(extra: &[Value]) -> Bucket {
    let mut bucket = Bucket::default().with("a", DATA).with("b", DATA);
    let mut deleted = entry("a");
    deleted["status"] = json!(2);
    let first = snapshot(&mut bucket, 1, &[entry("a")]);
    let second = snapshot(&mut bucket, 2, &[&[deleted, entry("b")], extra].concat());
    let mut log = Vec::new();
    for number in 0..3 {
        let name = format!("metadata/v{number}.metadata.json");
        let mut metadata = reply(0, &[&first, &second][..number])["metadata"].take();
        (metadata["location"], metadata["metadata-log"]) = (json!(LOCATION), json!(log));
        bucket.put(&name, metadata.to_string());
        log.push(json!({"metadata-file": absolute(&name)}));
    }
    bucket
}

fn table() -> Bucket {
    table_with(&[])
}

fn edited(bucket: &Bucket, edit: impl FnOnce(&mut Value)) -> Bucket {
    let mut metadata = serde_json::from_slice(&bucket.get(HEAD)).unwrap();
    edit(&mut metadata);
    bucket.with(HEAD, metadata.to_string())
}

#[test]
fn an_existing_file_inherits_no_sequence_number() {
    for (number, expected) in
        [(json!(1), &[][..]), (json!(null), &[(Fails, BadMetadata, "metadata/m-2")])]
    {
        let (mut bucket, mut existing) = (table(), entry("b"));
        (existing["status"], existing["sequence_number"]) = (json!(0), number);
        snapshot(&mut bucket, 2, &[existing]);
        bucket.has(expected);
    }
}

#[test]
fn every_snapshot_needs_its_files() {
    let audit = table().has(&[]);
    assert_eq!((reach(&audit), orphans(&audit)), ((Some("1"), 2), vec![]));
    assert_eq!(reach(&table().without("a").has(&[(Fails, Missing, "a")])), (Some("2"), 1));
    for name in ["b", "metadata/m-2", "metadata/list-2"] {
        assert_eq!(reach(&table().without(name).has(&[(Fails, Missing, name)])), (None, 1));
    }
    table().with("b", &DATA[..15]).has(&[(Fails, Truncated, "b")]);
    table().with(HEAD, table().get(HEAD).slice(..50)).has(&[(Fails, Unreadable, HEAD)]);
    edited(&table(), |it| it["current-snapshot-id"] = json!(9)).has(&[(Fails, BadMetadata, HEAD)]);
}

#[test]
fn avro_that_is_cut_between_blocks_is_noticed() {
    let table = table();
    for name in ["metadata/m-2", "metadata/list-2"] {
        let audit = table.with(name, header(&table.get(name))).audit_at("");
        let failing = audit.defects.iter().filter(|defect| defect.fails);
        assert_eq!(failing.map(|it| (it.kind, &*it.path)).collect::<Vec<_>>(), [(Truncated, name)]);
        assert_eq!(reach(&audit), (None, 1));
        assert!(audit.facts.orphans.is_none());
    }
    table.with("metadata/m-2", manifest(&[entry("b")])).has(&[(
        Fails,
        BadMetadata,
        "metadata/m-2",
    )]);
}

#[test]
fn what_an_expired_snapshot_had_is_orphaned_or_gone() {
    let expired = edited(&table(), |it| drop(it["snapshots"].as_array_mut().unwrap().remove(0)));
    let audit = expired.has(&[]);
    let mut found = orphans(&audit);
    found.sort_unstable();
    assert_eq!(found, ["a", "metadata/list-1", "metadata/m-1"]);
    assert_eq!(reach(&expired.without("a").has(&[])), (Some("2"), 1));
}

#[test]
fn delete_files_and_statistics_are_files_of_the_table() {
    let puffin = DATA.iter().copied().take(16).chain(*b"PFA1").collect::<Vec<_>>();
    let vector = |of: &str| {
        let of = absolute(of);
        entry_with("v", json!({"content": 1, "file_format": "PUFFIN", "referenced_data_file": of}))
    };
    let with = |extra: &[Value]| {
        let table = table_with(extra).with("d", DATA).with("v", puffin.clone());
        edited(&table.with("s", puffin.clone()), |metadata| {
            let file = json!({"statistics-path": absolute("s"), "file-size-in-bytes": DATA.len()});
            (metadata["statistics"], metadata["format-version"]) = (json!([file]), json!(3));
        })
    };
    let table = with(&[entry_with("d", json!({"content": 2})), vector("a"), vector("b")]);
    let audit = table.has(&[]);
    assert_eq!((orphans(&audit), audit.facts.live.unwrap().files), (vec![], 1));
    table.without("d").has(&[(Fails, Missing, "d")]);
    table.with("v", DATA).has(&[(Fails, Truncated, "v")]);
    table.without("s").has(&[(Warns, Missing, "s")]);
    with(&[vector("b"), vector("b")]).has(&[(Fails, ListedTwice, "b")]);
    with(&[entry("b")]).has(&[(Fails, ListedTwice, "b")]);
}

#[test]
fn the_current_metadata_is_found_or_asked_for() {
    let table = table();
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&table.get(HEAD)).unwrap();
    let packed = table.without(HEAD).with("metadata/v2.gz.metadata.json", packed.finish().unwrap());
    packed.with(HINT, "2").without("b").has(&[(Fails, Missing, "b")]);

    table.with(HINT, "1\n").without("b").has(&[(Fails, Missing, "b")]);
    table.with(HINT, "3").has(&[(Fails, Gap, HINT)]);
    let [first, second] = [0, 1].map(|number| format!("metadata/v{number}.metadata.json"));
    table.without(&first).has(&[]);
    table.without(&second).has(&[(Warns, Gap, &second)]);

    let raced = table.with("metadata/00002-lost.metadata.json", table.get(&second));
    raced.abstains("give the file that the catalog names");
    let audit = has(raced.audit_at(HEAD), &[]);
    assert_eq!(orphans(&audit), ["metadata/00002-lost.metadata.json"]);
    assert!(has(table.audit_at(&second), &[]).facts.orphans.is_none());

    let anew = edited(&table, |it| {
        (it["table-uuid"], it["last-updated-ms"]) = (json!("another"), json!(1));
    });
    table.with("metadata/00000-anew.metadata.json", anew.get(HEAD)).abstains("the later table");
}

#[test]
fn a_copy_is_judged_by_its_own_files() {
    let mut bucket = table();
    let copy = bucket.objects.iter().map(|(key, it)| (key.replace(ROOT, "copy"), it.clone()));
    bucket.objects.extend(copy.collect::<Vec<_>>());
    for target in ["/copy", "/copy/metadata/v2.metadata.json"] {
        has(bucket.audit_at(target), &[(Warns, BadMetadata, HEAD)]);
        let audit = bucket.without("/copy/b").audit_at(target);
        has(audit, &[(Fails, Missing, "b"), (Warns, BadMetadata, HEAD)]);
    }
    // A metadata file alone is no copy of the table.
    let apart = table().with("/backup/v2.metadata.json", table().get(HEAD)).without("b");
    has(apart.audit_at("/backup/v2.metadata.json"), &[(Fails, Missing, "b")]);
}

#[test]
fn what_is_unknown_or_out_of_reach_does_not_pass() {
    let broken = table().without("b");
    edited(&broken, |it| it["format-version"] = json!(4)).abstains("Iceberg format 4");
    edited(&broken, |it| it["properties"] = json!({"encryption.key-id": "k"}))
        .abstains("encrypted");
    table_with(&[entry_with("", json!({"file_path": "gs://far/c"}))]).abstains("gs://far/c");
    let near = table_with(&[entry_with("", json!({"file_path": "s3://bucket/data/c"}))]);
    near.with("/data/c", DATA).has(&[]);
    near.has(&[(Fails, Missing, "/data/c")]);
}
