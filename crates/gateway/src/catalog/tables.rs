//! The last few states of each table, for a stale read.

use std::collections::{HashMap, VecDeque};

use bytes::Bytes;
use lakequake_history::Name;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

/// More than two, because the answers to racing commits can overtake each other.
const KEPT_STATES: usize = 8;

/// Replies to commits. Each is also a valid reply to a load.
#[derive(Default)]
pub(crate) struct Tables(Mutex<HashMap<Name, VecDeque<Bytes>>>);

impl Tables {
    pub(super) fn remember(&self, table: &Name, reply: &Bytes) {
        let mut tables = self.0.lock();
        let states = tables.entry(table.clone()).or_default();
        states.push_front(reply.clone());
        states.truncate(KEPT_STATES);
    }

    /// The state that the loaded table names as its predecessor.
    pub(super) fn before(&self, table: &Name, loaded: &[u8]) -> Option<Bytes> {
        let loaded: Value = serde_json::from_slice(loaded).ok()?;
        let log = loaded["metadata"]["metadata-log"].as_array()?;
        let previous = log.last()?["metadata-file"].as_str()?;
        let states = self.0.lock().get(table)?.clone();
        states.into_iter().find(|state| metadata_location(state).as_deref() == Some(previous))
    }
}

pub(super) fn metadata_location(reply: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Loaded {
        #[serde(rename = "metadata-location")]
        location: String,
    }
    Some(serde_json::from_slice::<Loaded>(reply).ok()?.location)
}
