//! What the search has learnt: what has been tried how often, and which behaviours it has seen.

use std::collections::{BTreeSet, HashMap};

use lakequake_history::Access;
use lakequake_record::Traced;
use lakequake_scenario::seeds;

use super::Coverage;
use super::habits::Habits;

/// Something that a trial tries, such as a pair of operations, and how much trying it is worth.
#[derive(Clone)]
pub(super) struct Goal(pub String, pub f64);

#[derive(Default)]
pub(super) struct Experience {
    pub habits: Habits,
    pub coverage: Coverage,
    /// For each trait of a table, its trials, and those of them in which plain values went wrong.
    tables: HashMap<String, (u32, u32)>,
}

impl Experience {
    /// Returns whether the attempt's requests and outcome are of a kind not seen before.
    pub(super) fn learn(&mut self, attempt: &Traced) -> bool {
        // Requests run side by side, so only the writes have an order that means something.
        let (mut writes, mut reads) = (Vec::new(), BTreeSet::new());
        for (point, status) in &attempt.requests {
            let request = (point.class, point.access, point.resend > 0, status);
            match point.access {
                Access::Read => drop(reads.insert(request)),
                _ => writes.push(request),
            }
        }
        writes.dedup();
        let ending = (attempt.outcome, attempt.commits.min(2));
        self.coverage
            .behaviours
            .insert(seeds::derive(0, (attempt.kind, &attempt.options, writes, reads, ending)))
    }

    /// What is still to gain from trying these.
    pub(super) fn novelty(&self, goals: &[Goal]) -> f64 {
        let tried = |name| self.coverage.tried.get(name).copied().unwrap_or_default();
        goals.iter().map(|Goal(name, worth)| worth / (1.0 + tried(name))).sum()
    }

    pub(super) fn note_table(&mut self, traits: &[String], is_spoilt: bool) {
        for name in traits {
            let (trials, spoilt) = self.tables.entry(name.clone()).or_default();
            (*trials, *spoilt) = (*trials + 1, *spoilt + u32::from(is_spoilt));
        }
    }

    /// How likely a client is to store and read such a table's values, and so show something else.
    pub(super) fn soundness(&self, traits: &[String]) -> f64 {
        let known = traits.iter().filter_map(|name| self.tables.get(name));
        let share = |&(trials, spoilt): &(u32, u32)| f64::from(spoilt) / (f64::from(trials) + 0.3);
        1.0 - known.map(share).fold(0.0, f64::max)
    }

    /// Counts the goals as tried this many more times, or fewer.
    pub(super) fn spend(&mut self, goals: &[Goal], times: f64) {
        for Goal(name, _) in goals {
            let tried = self.coverage.tried.entry(name.clone()).or_default();
            *tried = (*tried + times).max(0.0);
        }
    }
}
