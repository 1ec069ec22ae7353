//! A store in memory with a follower on it, and short ways to state rows and events.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{Field, Schema};
use bytes::Bytes;
use lakequake_formats::{Files, Follower, Sender, follower};
use lakequake_history::{AttemptId, Body, FlawKind, Format, Publication, RequestId, RowSet};
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};

pub(crate) const LOCATION: &str = "s3://bucket/trial/table";
/// The time of every write. A tombstone from 1970 has expired by then.
pub(crate) const NOW_MS: i64 = 1_700_000_000_000;

#[derive(Default)]
pub(crate) struct Objects {
    pub(crate) content: HashMap<String, Bytes>,
    pub(crate) reads: RefCell<Vec<String>>,
    pub(crate) broken: bool,
}

impl Files for Objects {
    fn get(&self, path: &str) -> io::Result<Option<Bytes>> {
        if self.broken {
            return Err(io::Error::other("the disk is gone"));
        }
        self.reads.borrow_mut().push(path.to_owned());
        Ok(self.content.get(path).cloned())
    }
}

pub(crate) struct Store {
    pub(crate) objects: Objects,
    pub(crate) follower: Box<dyn Follower>,
    /// The latest call's. Each call has its own.
    pub(crate) sender: Sender,
    /// The calls so far, as an input of the fuzz target `table`.
    seed: Vec<u8>,
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(folder) = std::env::var_os("LAKEQUAKE_FUZZ_SEEDS") {
            let name = format!("{:x}", twox_hash::XxHash3_64::oneshot(&self.seed));
            std::fs::write(std::path::Path::new(&folder).join(name), &self.seed).unwrap();
        }
    }
}

impl Store {
    pub(crate) fn new(format: Format) -> Self {
        let follower = follower(format, LOCATION);
        Self {
            objects: Objects::default(),
            follower,
            sender: Sender::default(),
            seed: format.to_string().into(),
        }
    }

    fn note(&mut self, call: &str, content: &[u8]) {
        self.seed.extend(format!("\n--8<--\n{call}\n").as_bytes());
        self.seed.extend(content);
    }

    fn next_cause(&mut self) -> Sender {
        let call = self.sender.answered_us + 1;
        let (attempt, request) = (Some(AttemptId(call)), Some(RequestId(call)));
        self.sender = Sender { attempt, request, answered_us: call, wall_ms: NOW_MS };
        self.sender
    }

    pub(crate) fn put(&mut self, path: &str, content: impl Into<Bytes>) -> Vec<Body> {
        let content = content.into();
        self.note(&format!("put {path}"), &content);
        self.objects.content.insert(path.to_owned(), content);
        let sender = self.next_cause();
        self.follower.stored(path, &sender, &self.objects).unwrap()
    }

    pub(crate) fn delete(&mut self, path: &str) -> Vec<Body> {
        self.note(&format!("delete {path}"), b"");
        self.objects.content.remove(path);
        let sender = self.next_cause();
        self.follower.deleted(path, &sender)
    }

    pub(crate) fn reply(&mut self, reply: impl ToString) -> Vec<Body> {
        self.reply_to("", reply)
    }

    pub(crate) fn reply_to(&mut self, request: impl ToString, reply: impl ToString) -> Vec<Body> {
        self.note("request", request.to_string().as_bytes());
        self.note("reply", reply.to_string().as_bytes());
        let sender = self.next_cause();
        self.follower
            .committed(
                request.to_string().as_bytes(),
                reply.to_string().as_bytes(),
                &sender,
                &self.objects,
            )
            .unwrap()
    }
}

/// A name, a field id and the values.
pub(crate) type Column = (&'static str, i32, ArrayRef);

/// The core columns, with ids from 1. Each row's origin is 1.
pub(crate) fn core(keys: &[i64], part: Option<&str>) -> Vec<Column> {
    let text = |text: Option<&str>| Arc::new(StringArray::from(vec![text; keys.len()]));
    let ones = Arc::new(Int32Array::from_value(1, keys.len()));
    vec![
        ("key", 1, Arc::new(Int64Array::from(keys.to_vec()))),
        ("part", 2, text(part)),
        ("origin", 3, ones.clone()),
        ("ordinal", 4, ones),
        ("payload", 5, text(Some("payload"))),
        ("trail", 6, text(Some(""))),
    ]
}

pub(crate) fn batch(columns: Vec<Column>) -> RecordBatch {
    let field = |(name, id, values): &Column| {
        Field::new(*name, values.data_type().clone(), true)
            .with_metadata([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())].into())
    };
    let schema = Schema::new(columns.iter().map(field).collect::<Vec<_>>());
    RecordBatch::try_new(Arc::new(schema), columns.into_iter().map(|it| it.2).collect()).unwrap()
}

pub(crate) fn parquet(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub(crate) fn data(keys: &[i64], part: Option<&str>) -> Vec<u8> {
    parquet(&batch(core(keys, part)))
}

/// A deletion vector: its magic number and its bitmap.
pub(crate) fn vector(positions: &[u64]) -> Vec<u8> {
    let mut vector = vec![0xd1, 0xd3, 0x39, 0x64];
    roaring::RoaringTreemap::from_iter(positions).serialize_into(&mut vector).unwrap();
    vector
}

/// The same between its length and its checksum.
pub(crate) fn framed(positions: &[u64]) -> Vec<u8> {
    let (vector, mut crc) = (vector(positions), flate2::Crc::new());
    crc.update(&vector);
    [&(vector.len() as u32).to_be_bytes()[..], &vector, &crc.sum().to_be_bytes()].concat()
}

pub(crate) fn keys(rows: &RowSet) -> Vec<i64> {
    rows.iter().map(|row| row.key).collect()
}

/// The publication, which must be the only event.
#[track_caller]
pub(crate) fn published(events: Vec<Body>) -> Publication {
    match &events[..] {
        [Body::Published(publication)] => (**publication).clone(),
        _ => panic!("expected one publication, got {events:#?}"),
    }
}

/// The publication and the one flaw that follows it, whose detail must hold these words.
#[track_caller]
pub(crate) fn flawed(mut events: Vec<Body>, kind: FlawKind, words: &str) -> Publication {
    assert_flaw(&events.split_off(1), kind, words);
    published(events)
}

#[track_caller]
pub(crate) fn assert_flaw(events: &[Body], kind: FlawKind, words: &str) {
    assert!(
        matches!(events, [Body::Flawed(flaw)] if flaw.kind == kind && flaw.detail.contains(words)),
        "expected a flaw about {words:?}, got {events:#?}"
    );
}

#[track_caller]
pub(crate) fn assert_unjudgeable(events: &[Body], words: &str) {
    assert!(
        matches!(events, [Body::Unjudgeable { feature }] if feature.contains(words)),
        "expected {words:?} to be unjudgeable, got {events:#?}"
    );
}

/// The keys that the publication's only snapshot adds and removes.
#[track_caller]
pub(crate) fn change(publication: &Publication) -> (Vec<i64>, Vec<i64>) {
    let [snapshot] = &publication.snapshots[..] else { panic!("{publication:#?}") };
    (keys(&snapshot.added), keys(&snapshot.removed))
}

pub(crate) fn protected(publication: &Publication) -> Vec<&str> {
    publication.protects.iter().map(|file| file.path.as_str()).collect()
}

pub(crate) fn released(publication: &Publication) -> Vec<&str> {
    publication.releases.iter().map(|file| file.path.as_str()).collect()
}

/// Copies of a file that are cut short, or have one byte changed, at many places.
pub(crate) fn damaged(content: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..content.len()).step_by(content.len() / 150 + 1).flat_map(|at| {
        let mut changed = content.to_vec();
        changed[at] ^= 0x55;
        [content[..at].to_vec(), changed]
    })
}
