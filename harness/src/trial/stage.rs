//! What the actors of one trial share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::time::Duration;

use lakequake_gateway::{Classifier, Gateway, Located};
use lakequake_history::protocol::TableAddress;
use lakequake_history::{AttemptId, Body, Format, Name, OperationId};

use super::director::Director;
use super::journal::Journal;
use super::workload::Workload;
use super::{Halt, Plan};
use crate::scenario::Action;

/// Keeps what happened before an `age` and what happens after it in different milliseconds.
const AGE_MARGIN: Duration = Duration::from_millis(3);

/// The longest retention that `age` waits out for a client that goes by its own clock.
pub(super) const LONGEST_REAL_RETENTION: Duration = Duration::from_secs(10);

/// The part of the store and of the catalog that is the trial's own.
#[derive(Clone)]
pub(super) struct Place {
    pub bucket: String,
    /// Ends in a slash.
    pub prefix: String,
    pub namespace: String,
    pub formats: BTreeMap<Name, Format>,
}

impl Place {
    pub(super) fn address(&self, table: &str) -> TableAddress {
        let location = format!("s3://{}/{}{table}", self.bucket, self.prefix);
        TableAddress { location, namespace: self.namespace.clone(), name: table.to_owned() }
    }

    /// The namespace, if some table lives in the catalog.
    pub(super) fn namespace_in_use(&self) -> Option<&str> {
        self.formats.values().any(|&format| format == Format::Iceberg).then_some(&self.namespace)
    }
}

impl Classifier for Place {
    fn object(&self, key: &str) -> Option<Located> {
        let (table, path) = key.split_once('/').unwrap_or((key, ""));
        let (table, &format) = self.formats.get_key_value(table)?;
        Some(Located {
            table: table.clone(),
            path: path.to_owned(),
            class: lakequake_formats::classify(format, path),
        })
    }
}

pub(super) struct Stage {
    pub plan: Plan,
    pub place: Place,
    pub journal: Arc<Journal>,
    pub director: Arc<Director>,
    pub gateway: Gateway,
    pub table: Workload,
    /// For the files of rows that go to and come from drivers.
    pub scratch: PathBuf,
    pub operations: AtomicI32,
    pub attempts: AtomicU64,
    /// Held during each write of a client that is safe for one writer only.
    pub writers_turn: tokio::sync::Mutex<()>,
}

impl Stage {
    pub(super) fn next_operation(&self) -> OperationId {
        OperationId(self.operations.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub(super) fn next_attempt(&self) -> AttemptId {
        AttemptId(self.attempts.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Takes an action that is the harness's own, and needs no client.
    pub(super) async fn act(&self, action: &Action) -> Result<(), Halt> {
        match action {
            Action::Age(by) => self.age(by.0).await,
            Action::Wait(time) => tokio::time::sleep(time.0).await,
            Action::Mark(name) => self.table.mark(name).await?,
            _ => {}
        }
        Ok(())
    }

    async fn age(&self, by: Duration) {
        // A tombstone that a client cannot be made to see as old must really become so.
        let retention = self.table.spec.retention();
        let must_wait = !self.plan.ages_tombstones() && retention <= LONGEST_REAL_RETENTION;
        tokio::time::sleep(if must_wait { retention + AGE_MARGIN } else { AGE_MARGIN }).await;
        let t_us = self.journal.write(None, Body::Aged { by_ms: by.as_millis() as u64 });
        self.gateway.age(by);
        self.table.note_aged(self.journal.wall_ms(t_us));
        tokio::time::sleep(AGE_MARGIN).await;
    }
}
