//! Turns the journal into the history. On a thread of its own, it shows each write to the format's
//! reader, and stores and judges each event.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;

use anyhow::Context;
use bytes::Bytes;
use lakequake_formats::{Cause, Files, Follower};
use lakequake_gateway::{Applied, Blob, Effect, Located};
use lakequake_history::{Body, Event, Name, Phase, Stored};
use tokio::sync::mpsc;

use super::journal::Entry;
use super::view::View;
use crate::archive;
use crate::report::Assessor;

/// How much of what was deleted stays at hand, for a commit that names a file after its deletion.
const DELETED_BYTES_KEPT: u64 = 32 << 20;

pub(super) struct Recorder {
    archive: archive::Writer,
    assessor: Assessor,
    view: View,
    tables: BTreeMap<Name, (Box<dyn Follower>, Contents)>,
}

impl Recorder {
    pub(super) fn new(
        archive: archive::Writer,
        assessor: Assessor,
        followers: BTreeMap<Name, Box<dyn Follower>>,
    ) -> Self {
        let tables = followers
            .into_iter()
            .map(|(name, follower)| (name, (follower, Contents::default())))
            .collect();
        Self { archive, assessor, view: View::default(), tables }
    }

    /// Blocks until the journal ends. If the history cannot be kept, the trial is an error.
    pub(super) fn run(mut self, mut entries: mpsc::UnboundedReceiver<Entry>) -> Assessor {
        if let Err(error) = self.record_all(&mut entries) {
            let reason = format!("cannot record the history: {error:#}");
            self.assessor.step(&Event { t_us: 0, table: None, body: Body::Broke { reason } });
        }
        self.assessor
    }

    fn record_all(&mut self, entries: &mut mpsc::UnboundedReceiver<Entry>) -> anyhow::Result<()> {
        loop {
            if entries.is_empty() {
                self.archive.flush()?;
            }
            match entries.blocking_recv() {
                Some(Entry::Event(event)) => {
                    if event.body == Body::Phase(Phase::Ended) {
                        self.finish_tables(event.t_us)?;
                    }
                    self.emit(event)?;
                }
                Some(Entry::Reserved { t_us, applied }) => {
                    let applied =
                        applied.blocking_recv().context("the gateway lost track of a write")?;
                    self.apply(t_us, applied)?;
                }
                Some(Entry::Look(look)) => look(&self.view),
                Some(Entry::End) | None => return self.archive.flush(),
            }
        }
    }

    fn emit(&mut self, mut event: Event) -> anyhow::Result<()> {
        self.archive.append(&mut event)?;
        self.view.step(&event);
        self.assessor.step(&event);
        Ok(())
    }

    fn emit_all(&mut self, t_us: u64, table: &Name, bodies: Vec<Body>) -> anyhow::Result<()> {
        bodies
            .into_iter()
            .try_for_each(|body| self.emit(Event { t_us, table: Some(table.clone()), body }))
    }

    fn finish_tables(&mut self, t_us: u64) -> anyhow::Result<()> {
        let ends: Vec<_> = self
            .tables
            .iter_mut()
            .map(|(name, (follower, _))| (name.clone(), follower.finish()))
            .collect();
        ends.into_iter().try_for_each(|(table, bodies)| self.emit_all(t_us, &table, bodies))
    }

    fn apply(
        &mut self,
        t_us: u64,
        Applied { request, attempt, answered_us, effects }: Applied,
    ) -> anyhow::Result<()> {
        let cause = Cause { attempt, request: Some(request), answered_us };
        for effect in effects {
            let table = match &effect {
                Effect::Stored { object, .. }
                | Effect::Deleted { object }
                | Effect::Spoiled { object, .. }
                | Effect::UploadOpened { object, .. } => &object.table,
                Effect::UploadClosed { table, .. } | Effect::Committed { table, .. } => table,
            };
            let table = table.clone();
            let Some((follower, contents)) = self.tables.get_mut(&table) else { continue };
            let bodies = match effect {
                Effect::Stored { object: Located { path, class, .. }, content, if_absent } => {
                    let (size, digest) = (content.len(), content.digest());
                    contents.store(&path, content);
                    let found = follower.stored(&path, &cause, contents)?;
                    let stored = Stored {
                        path,
                        class,
                        size,
                        digest,
                        if_absent,
                        attempt,
                        request,
                        answered_us,
                    };
                    [vec![Body::Stored(stored)], found].concat()
                }
                Effect::Deleted { object: Located { path, .. } } => {
                    contents.delete(&path);
                    let found = follower.deleted(&path, &cause);
                    [vec![Body::Deleted { path, attempt, request }], found].concat()
                }
                Effect::Spoiled { object, vanished } => {
                    vec![Body::Spoiled { path: object.path, vanished }]
                }
                Effect::UploadOpened { object, upload } => {
                    vec![Body::UploadOpened { path: object.path, upload, attempt }]
                }
                Effect::UploadClosed { upload, .. } => vec![Body::UploadClosed { upload }],
                Effect::Committed { reply, .. } => follower.committed(&reply, &cause, contents)?,
            };
            self.emit_all(t_us, &table, bodies)?;
        }
        Ok(())
    }
}

/// A table's objects as they were written. Reading them from the store would race with cleanups.
#[derive(Default)]
struct Contents {
    live: HashMap<String, Blob>,
    deleted: VecDeque<(String, Blob)>,
    deleted_bytes: u64,
}

impl Contents {
    fn store(&mut self, path: &str, content: Blob) {
        self.live.insert(path.to_owned(), content);
    }

    fn delete(&mut self, path: &str) {
        let Some((path, content)) = self.live.remove_entry(path) else { return };
        self.deleted_bytes += content.len();
        self.deleted.push_back((path, content));
        while self.deleted_bytes > DELETED_BYTES_KEPT {
            self.deleted_bytes -=
                self.deleted.pop_front().map_or(self.deleted_bytes, |(_, content)| content.len());
        }
    }
}

impl Files for Contents {
    fn get(&self, path: &str) -> io::Result<Option<Bytes>> {
        let deleted =
            || self.deleted.iter().rfind(|(known, _)| known == path).map(|(_, content)| content);
        self.live.get(path).or_else(deleted).map(Blob::read).transpose()
    }
}
