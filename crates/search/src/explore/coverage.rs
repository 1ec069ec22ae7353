//! The ground that searches have covered, which a corpus hands from one to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Keeps its file below a few megabytes.
const MOST_ENTRIES: usize = 50_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// How many searches it has been through. The next one's seed follows from that.
    pub(super) searches: u64,
    /// How often each goal counts as tried.
    pub(super) tried: BTreeMap<String, f64>,
    /// A fingerprint for each kind of sequence of requests.
    pub(super) behaviours: BTreeSet<u64>,
}

impl Coverage {
    /// The order of merges does not matter, and a second merge of the same changes nothing.
    pub fn merge(&mut self, other: Self) {
        self.searches = self.searches.max(other.searches);
        self.behaviours.extend(other.behaviours);
        for (goal, times) in other.tried {
            let known = self.tried.entry(goal).or_default();
            *known = known.max(times);
        }
    }

    /// Forgets what has been tried least, and so is the nearest to new anyway.
    pub fn bounded(mut self) -> Self {
        let mut tried = Vec::from_iter(self.tried);
        tried.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.tried = tried.into_iter().take(MOST_ENTRIES).collect();
        self.behaviours = self.behaviours.into_iter().take(MOST_ENTRIES).collect();
        self
    }

    /// How many goals and behaviours it has.
    pub(super) fn size(&self) -> (usize, usize) {
        (self.tried.len(), self.behaviours.len())
    }
}
