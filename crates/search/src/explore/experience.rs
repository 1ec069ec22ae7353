//! What the search has learnt: the requests that each operation makes, what has been tried how
//! often, and which behaviours it has seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lakequake_history::{Access, Class, OperationKind, Point, Step};
use lakequake_record::Traced;
use lakequake_scenario::seeds;

use super::Coverage;
use crate::faults::is_commit;

/// Beyond this, one more object of a class is more of the same.
const MOST_OCCURRENCES: u32 = 4;

/// Something that a trial tries, such as a pair of operations, and how much trying it is worth.
#[derive(Clone)]
pub(super) struct Goal(pub String, pub f64);

#[derive(Default)]
pub(super) struct Experience {
    operations: BTreeMap<OperationKind, Habits>,
    pub coverage: Coverage,
    /// For each trait of a table, its trials, and those of them in which plain values went wrong.
    tables: HashMap<String, (u32, u32)>,
}

#[derive(Default)]
struct Habits {
    attempts: u32,
    /// How many attempts made each request, and the sum of its places in them, each from 0 to 1.
    points: BTreeMap<Point, (u32, f64)>,
}

/// A request at which an operation can be held or struck.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub point: Point,
    pub weight: f64,
    /// How late in the operation it tends to come, from 0 to 1.
    pub lateness: f64,
}

impl Experience {
    /// Returns whether the attempt's requests and outcome are of a kind not seen before.
    pub(super) fn learn(&mut self, attempt: &Traced) -> bool {
        if attempt.faults().next().is_none() {
            let habits = self.operations.entry(attempt.kind).or_default();
            habits.attempts += 1;
            for (at, point) in attempt.points().enumerate() {
                if point.resend == 0 && point.occurrence <= MOST_OCCURRENCES {
                    let (count, places) = habits.points.entry(point).or_default();
                    *count += 1;
                    *places += at as f64 / attempt.requests.len() as f64;
                }
            }
        }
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

    /// Until an operation has been seen, its commit is all that is known of it.
    pub(super) fn spots(&self, kind: OperationKind) -> Vec<Spot> {
        let Some(habits) = self.operations.get(&kind).filter(|habits| !habits.points.is_empty())
        else {
            let (class, access) = if kind.is_read_only() {
                (Class::Data, Access::Read)
            } else {
                (Class::Commit, Access::Write)
            };
            let point = Point { class, access, occurrence: 1, step: Step::Whole, resend: 0 };
            return vec![Spot { point, weight: 1.0, lateness: 1.0 }];
        };
        let spot = |(&point, &(count, places)): (&Point, &(u32, f64))| {
            let share = f64::from(count) / f64::from(habits.attempts);
            let weight = match point.access {
                _ if is_commit(point) => 10.0 * share / f64::from(point.occurrence),
                Access::Read => 0.6 * share / f64::from(point.occurrence),
                _ => 2.0 * share / f64::from(point.occurrence),
            };
            Spot { point, weight, lateness: places / f64::from(count) }
        };
        habits.points.iter().map(spot).collect()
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
