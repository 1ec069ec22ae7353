//! A bucket in memory to audit, and what holds for both formats.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use lakequake_formats::audit::{Amount, Audit, DefectKind, Object, Options, Source, audit};
use serde_json::json;

use crate::audit_delta::{add, commit, state, table};
use crate::delta_checkpoints::{checkpoint, path as checkpoint_path};

pub(crate) const ROOT: &str = "trial/table";
pub(crate) const HOUR_MS: i64 = 3_600_000;
pub(crate) const NOW_MS: i64 = 1000 * HOUR_MS;
pub(crate) const OPTIONS: Options = Options { now_ms: NOW_MS, small_bytes: 100, footers: true };
/// All that an audit reads of a data file is its end.
pub(crate) const DATA: &[u8] = b"PAR1 some rows  PAR1";

#[derive(Clone, Default)]
pub(crate) struct Bucket {
    pub(crate) objects: BTreeMap<String, (Bytes, i64)>,
    refuses_reads: bool,
}

/// A name is relative to the table, or with a slash to the bucket.
fn key(name: &str) -> String {
    name.strip_prefix('/').map_or_else(|| format!("{ROOT}/{name}"), str::to_owned)
}

impl Bucket {
    pub(crate) fn put(&mut self, name: &str, content: impl Into<Bytes>) {
        self.objects.insert(key(name), (content.into(), NOW_MS));
    }

    pub(crate) fn get(&self, name: &str) -> Bytes {
        self.objects[&key(name)].0.clone()
    }

    pub(crate) fn with(&self, name: &str, content: impl Into<Bytes>) -> Self {
        let mut copy = self.clone();
        copy.put(name, content);
        copy
    }

    pub(crate) fn without(&self, name: &str) -> Self {
        let mut copy = self.clone();
        copy.objects.remove(&key(name)).expect(name);
        copy
    }

    pub(crate) fn audit_at(&self, name: &str) -> Audit {
        audit(self, key(name).trim_end_matches('/'), OPTIONS).unwrap().expect("a table")
    }

    /// Audits the table, which must be judged in full and have just these defects.
    #[track_caller]
    pub(crate) fn has(&self, expected: &[(Weight, DefectKind, &str)]) -> Audit {
        has(self.audit_at(""), expected)
    }

    /// The audit must accuse nothing, and say that it did not judge for this reason.
    #[track_caller]
    pub(crate) fn abstains(&self, words: &str) -> Audit {
        let audit = self.audit_at("");
        assert!(audit.unchecked.iter().any(|it| it.contains(words)), "{:?}", audit.unchecked);
        assert!(!audit.defects.iter().any(|defect| defect.fails));
        audit
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Weight {
    Fails,
    Warns,
}

#[track_caller]
pub(crate) fn has(audit: Audit, expected: &[(Weight, DefectKind, &str)]) -> Audit {
    let weight = |fails| if fails { Weight::Fails } else { Weight::Warns };
    let found = audit.defects.iter().map(|it| (weight(it.fails), it.kind, it.path.as_str()));
    let details: Vec<_> = audit.defects.iter().map(|defect| &defect.detail).collect();
    assert_eq!(found.collect::<Vec<_>>(), expected, "{details:?}");
    assert_eq!(audit.unchecked, [""; 0]);
    audit
}

pub(crate) fn orphans(audit: &Audit) -> Vec<&str> {
    audit.facts.orphans.as_ref().expect("a count").largest.iter().map(String::as_str).collect()
}

/// The oldest version that time travel reaches, and how many can be read.
pub(crate) fn reach(audit: &Audit) -> (Option<&str>, usize) {
    let travel = audit.facts.time_travel.as_ref().unwrap();
    (travel.oldest.as_ref().map(|moment| moment.version.as_str()), travel.readable)
}

impl Source for Bucket {
    fn bucket(&self) -> Option<&str> {
        Some("bucket")
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let inside = self.objects.iter().filter(|(key, _)| key.starts_with(folder));
        let object = |(key, (content, modified_ms)): (&String, &(Bytes, i64))| Object {
            key: key.clone(),
            size: content.len() as u64,
            modified_ms: *modified_ms,
        };
        Ok(inside.map(object).collect())
    }

    fn size(&self, key: &str) -> io::Result<Option<u64>> {
        Ok(self.objects.get(key).map(|(content, _)| content.len() as u64))
    }

    fn read(&self, key: &str, range: Range<u64>) -> io::Result<Option<Bytes>> {
        if self.refuses_reads {
            return Err(io::Error::other("access denied"));
        }
        Ok(self.objects.get(key).map(|it| it.0.slice(range.start as usize..range.end as usize)))
    }
}

#[test]
fn orphans_are_counted_by_age_and_bytes() {
    let mut bucket = table();
    for (name, bytes, hours) in [("w", 1, 0), ("x", 20, 1), ("_p=1/y", 300, 24), ("z", 4000, 168)] {
        bucket.objects.insert(key(name), (vec![0; bytes].into(), NOW_MS - hours * HOUR_MS));
    }
    for hidden in ["_SUCCESS", ".a.crc", "_tmp/a", "inner/a", "/trial/table-2/a"] {
        bucket.put(hidden, DATA);
    }
    bucket.put("inner/_delta_log/00000000000000000000.json", "{}");
    bucket.put("folder=marker", "");
    let audit = bucket.has(&[]);
    assert_eq!(orphans(&audit), ["z", "_p=1/y", "x", "w"]);
    let found = audit.facts.orphans.unwrap();
    let ages = [found.under_an_hour, found.under_a_day, found.under_a_week, found.older];
    assert_eq!(ages, [1, 20, 300, 4000].map(|bytes| Amount { files: 1, bytes }));
    assert_eq!(found.amount, Amount { files: 4, bytes: 4321 });
}

#[test]
fn small_files_merge_only_within_their_partition() {
    let mut bucket = table();
    let mut alone = add("d");
    alone["add"]["partitionValues"] = json!({"part": "other"});
    let mut large = add("e");
    large["add"]["size"] = json!(100);
    bucket.put("d", DATA);
    bucket.put("e", DATA.repeat(5));
    commit(&mut bucket, 4, &[alone, large]);
    let facts = bucket.has(&[]).facts;
    assert_eq!(facts.live, Some(Amount { files: 5, bytes: 180 }));
    let small = facts.small_files.unwrap();
    assert_eq!((small.amount, small.surplus), (Amount { files: 4, bytes: 80 }, 2));
}

#[test]
fn a_refusal_is_an_error_and_an_empty_folder_no_table() {
    assert!(audit(&Bucket { refuses_reads: true, ..table() }, ROOT, OPTIONS).is_err());
    assert!(audit(&table(), "trial", OPTIONS).unwrap().is_none());
    assert!(audit(&Bucket::default().with("a", DATA), ROOT, OPTIONS).unwrap().is_none());
}

/// Shows its first listing from one moment, and all else from a later one.
struct Moving {
    before: Bucket,
    after: Bucket,
    listings: AtomicUsize,
}

impl Source for Moving {
    fn bucket(&self) -> Option<&str> {
        self.after.bucket()
    }

    fn list(&self, folder: &str) -> io::Result<Vec<Object>> {
        let is_first = self.listings.fetch_add(1, Ordering::Relaxed) == 0;
        if is_first { &self.before } else { &self.after }.list(folder)
    }

    fn size(&self, key: &str) -> io::Result<Option<u64>> {
        self.after.size(key)
    }

    fn read(&self, key: &str, range: Range<u64>) -> io::Result<Option<Bytes>> {
        self.after.read(key, range)
    }
}

#[test]
fn a_cleanup_or_checkpoint_during_the_audit_is_no_damage() {
    let mut after = table().without("a");
    commit(&mut after, 4, &[json!({"remove": {"path": "a", "deletionTimestamp": 1}})]);
    let moving = |after| {
        let source = Moving { before: table(), after, listings: AtomicUsize::new(0) };
        audit(&source, ROOT, OPTIONS).unwrap().unwrap()
    };
    has(moving(after.clone()), &[]);
    let checkpointed = table().with(&checkpoint_path(3), checkpoint(&state(&["a", "b", "c"])));
    has(moving(checkpointed.with("_delta_log/_last_checkpoint", r#"{"version":3}"#)), &[]);
    has(moving(after.without("b")), &[(Weight::Fails, DefectKind::Missing, "b")]);
}
