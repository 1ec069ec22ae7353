//! Keeps all that happens in a trial until it has ended, since only then are its tables known.

use std::time::{Instant, SystemTime, UNIX_EPOCH};

use lakequake_gateway::{Applied, Classifier, Journal, Located};
use lakequake_history::{Body, Event, Name};
use parking_lot::Mutex;
use tokio::sync::oneshot;

pub(crate) struct Log {
    entries: Mutex<Vec<Entry<oneshot::Receiver<Applied>>>>,
    started: Instant,
    pub epoch_us: i64,
}

pub(crate) enum Entry<T = Applied> {
    Event(Event),
    Write { t_us: u64, applied: T },
}

impl Log {
    pub(crate) fn new() -> Self {
        let epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self {
            entries: Mutex::default(),
            started: Instant::now(),
            epoch_us: epoch.as_micros() as i64,
        }
    }

    /// No request may be in flight.
    pub(crate) async fn take(&self) -> anyhow::Result<Vec<Entry>> {
        let (mut entries, taken) = (Vec::new(), std::mem::take(&mut *self.entries.lock()));
        for entry in taken {
            entries.push(match entry {
                Entry::Event(event) => Entry::Event(event),
                Entry::Write { t_us, applied } => Entry::Write { t_us, applied: applied.await? },
            });
        }
        Ok(entries)
    }
}

impl Journal for Log {
    fn now_us(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }

    fn record(&self, table: Option<Name>, body: Body) {
        let mut entries = self.entries.lock();
        entries.push(Entry::Event(Event { t_us: self.now_us(), table, body }));
    }

    fn reserve(&self) -> oneshot::Sender<Applied> {
        let ((sender, applied), mut entries) = (oneshot::channel(), self.entries.lock());
        entries.push(Entry::Write { t_us: self.now_us(), applied });
        sender
    }
}

/// Until then, each object lies in one nameless table, under its bucket's name.
impl Classifier for Log {
    fn object(&self, key: &str) -> Option<Located> {
        let class = lakequake_formats::classify_key(key);
        Some(Located { table: Name::default(), path: key.to_owned(), class })
    }
}
