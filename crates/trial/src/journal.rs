//! The one queue through which everything that happens in a trial reaches its recorder.

use std::sync::Arc;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use lakequake_gateway::Applied;
use lakequake_history::{Body, Event, Name};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use crate::Order;
use crate::recorder::Recorder;
use crate::view::View;

/// Waking the recorder costs more than a request does, so requests wait for the next other entry.
const MOST_WAITING: usize = 64;

pub(crate) enum Entry {
    Event(Event),
    /// The place of a write that is on its way to the store.
    Reserved {
        t_us: u64,
        applied: oneshot::Receiver<Applied>,
    },
    /// Runs once the recorder has come this far.
    Visit(Box<dyn FnOnce(&mut Recorder) + Send>),
    End,
}

/// Each actor waits for the recorder before each operation, which bounds the queue.
pub(crate) struct Journal {
    /// The entries that wait. Locked so that the order of all entries is that of their times.
    waiting: Mutex<Vec<Entry>>,
    batches: mpsc::UnboundedSender<Vec<Entry>>,
    started: Instant,
    pub epoch_us: i64,
    /// In a replay, it follows the events and tells actors and requests when it is their turn.
    pub order: Option<Arc<Order>>,
}

impl Journal {
    pub(crate) fn new(
        order: Option<Arc<Order>>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Vec<Entry>>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let epoch_us =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64;
        (
            Arc::new(Self {
                waiting: Mutex::default(),
                batches: sender,
                started: Instant::now(),
                epoch_us,
                order,
            }),
            receiver,
        )
    }

    pub(crate) fn elapsed_us(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }

    pub(crate) fn wall_ms(&self, t_us: u64) -> i64 {
        (self.epoch_us + t_us as i64) / 1000
    }

    pub(crate) fn now_ms(&self) -> i64 {
        self.wall_ms(self.elapsed_us())
    }

    /// Returns the entry's time. A recorder that has stopped says why when it is joined.
    fn push(&self, entry: impl FnOnce(u64) -> Entry) -> u64 {
        let mut waiting = self.waiting.lock();
        let t_us = self.elapsed_us();
        let entry = entry(t_us);
        let can_wait = matches!(
            entry,
            Entry::Event(Event { body: Body::Request(_), .. }) | Entry::Reserved { .. }
        );
        waiting.push(entry);
        if !can_wait || waiting.len() == MOST_WAITING {
            let _ = self.batches.send(std::mem::take(&mut waiting));
        }
        t_us
    }

    pub(crate) fn write(&self, table: Option<&Name>, body: Body) -> u64 {
        self.push(|t_us| {
            self.order.iter().for_each(|order| order.observe(&body));
            Entry::Event(Event { t_us, table: table.cloned(), body })
        })
    }

    /// Looks at the tables as they are after everything that has happened so far.
    pub(crate) async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(&View) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        self.with_recorder(|recorder| look(&recorder.view)).await
    }

    /// Works with the recorder once it has taken in everything that has happened so far.
    pub(crate) async fn with_recorder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Recorder) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        let (sender, receiver) = oneshot::channel();
        self.push(|_| Entry::Visit(Box::new(move |recorder| drop(sender.send(work(recorder))))));
        receiver.await.map_err(|_| anyhow::anyhow!("the recorder has stopped"))
    }

    /// In a replay, waits until the actor's next attempt is due.
    pub(crate) async fn await_turn(&self, actor: &Name) {
        if let Some(order) = &self.order {
            order.await_attempt(actor).await;
        }
    }

    pub(crate) fn end(&self) {
        self.push(|_| Entry::End);
    }
}

impl lakequake_gateway::Journal for Journal {
    fn now_us(&self) -> u64 {
        self.elapsed_us()
    }

    fn record(&self, table: Option<Name>, body: Body) {
        self.write(table.as_ref(), body);
    }

    fn reserve(&self) -> oneshot::Sender<Applied> {
        let (sender, applied) = oneshot::channel();
        self.push(|t_us| Entry::Reserved { t_us, applied });
        sender
    }
}
