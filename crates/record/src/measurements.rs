//! What a trial cost, as `result.json` gives it.

use std::collections::{BTreeMap, BTreeSet};

use hdrhistogram::Histogram;
use lakequake_history::{Access, Class, FaultKind, Name, OperationKind, Outcome};
use lakequake_oracles::Orphans;
use serde::{Deserialize, Serialize};

use crate::growth::Window;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Measurements {
    pub operations: BTreeMap<OperationKind, OperationFigures>,
    /// By the actors' names in the scenario.
    pub actors: BTreeMap<String, ActorFigures>,
    /// How cost went as each table grew, in the cell's first trial.
    pub growth: BTreeMap<String, Vec<Window>>,
    pub requests: BTreeMap<Class, BTreeMap<Access, Traffic>>,
    /// How many requests each fault struck.
    pub faults: BTreeMap<FaultKind, u64>,
    pub orphans: Orphans,
    /// From a fault to the next success of the actor that it hit.
    pub time_to_recover: Latency,
    /// How long a fresh process took to read the table and commit to it, at the end.
    pub final_recovery: Latency,
    /// The operations that each stand-in performed, in setup too.
    #[serde(skip)]
    pub stand_ins: BTreeMap<Name, BTreeSet<OperationKind>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OperationFigures {
    pub outcomes: BTreeMap<Outcome, u64>,
    pub requests: u64,
    pub commit_requests: u64,
    /// Commit requests that the store or catalog answered with a conflict.
    pub conflicts: u64,
    /// Attempts that found a rival's commit in the log, and gave up before they sent their own.
    pub early_conflicts: u64,
    /// Further commit requests within one call of the client.
    pub client_retries: u64,
    /// Further calls by the application.
    pub application_retries: u64,
    /// Of the attempts that succeeded.
    pub latency: Latency,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ActorFigures {
    pub attempts: u64,
    pub successes: u64,
    /// The most attempts that one operation took.
    pub most_attempts: u64,
    /// The longest that one process went from the start of an attempt to its next success.
    pub longest_wait_ms: f64,
    /// The data files that its attempts read from, and the bytes that they got.
    pub scanned: Traffic,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub count: u64,
    pub bytes: u64,
}

/// A histogram of microseconds, to two significant digits.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "LatencyJson", into = "LatencyJson")]
pub struct Latency(Histogram<u64>);

#[derive(Serialize, Deserialize)]
struct LatencyJson {
    count: u64,
    p50_ms: Option<f64>,
    p90_ms: Option<f64>,
    p99_ms: Option<f64>,
    max_ms: Option<f64>,
    /// The upper end of each bucket that is not empty, with its count.
    histogram_us: Vec<(u64, u64)>,
}

impl Default for Latency {
    fn default() -> Self {
        Self(Histogram::new(2).expect("two digits are a valid precision"))
    }
}

impl Latency {
    pub(crate) fn record(&mut self, us: u64, count: u64) {
        // The histogram grows as needed, and refuses only what no clock can reach.
        let _ = self.0.record_n(us, count);
    }

    fn add(&mut self, other: &Self) {
        other
            .0
            .iter_recorded()
            .for_each(|bucket| self.record(bucket.value_iterated_to(), bucket.count_at_value()));
    }

    pub fn quantile_ms(&self, quantile: f64) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.value_at_quantile(quantile) as f64 / 1e3)
    }
}

impl From<Latency> for LatencyJson {
    fn from(latency: Latency) -> Self {
        let [p50_ms, p90_ms, p99_ms, max_ms] =
            [0.5, 0.9, 0.99, 1.0].map(|quantile| latency.quantile_ms(quantile));
        let histogram_us = latency
            .0
            .iter_recorded()
            .map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
            .collect();
        Self { count: latency.0.len(), p50_ms, p90_ms, p99_ms, max_ms, histogram_us }
    }
}

impl From<LatencyJson> for Latency {
    fn from(json: LatencyJson) -> Self {
        let mut latency = Self::default();
        json.histogram_us.into_iter().for_each(|(us, count)| latency.record(us, count));
        latency
    }
}

impl Measurements {
    pub fn add(&mut self, other: &Self) {
        for (kind, figures) in &other.operations {
            let sum = self.operations.entry(*kind).or_default();
            add_counts(&mut sum.outcomes, &figures.outcomes);
            sum.requests += figures.requests;
            sum.commit_requests += figures.commit_requests;
            sum.conflicts += figures.conflicts;
            sum.early_conflicts += figures.early_conflicts;
            sum.client_retries += figures.client_retries;
            sum.application_retries += figures.application_retries;
            sum.latency.add(&figures.latency);
        }
        for (class, by_access) in &other.requests {
            by_access
                .iter()
                .for_each(|(access, traffic)| self.count_traffic(*class, *access, *traffic));
        }
        for (name, figures) in &other.actors {
            let sum = self.actors.entry(name.clone()).or_default();
            sum.attempts += figures.attempts;
            sum.successes += figures.successes;
            sum.most_attempts = sum.most_attempts.max(figures.most_attempts);
            sum.longest_wait_ms = sum.longest_wait_ms.max(figures.longest_wait_ms);
            sum.scanned.count += figures.scanned.count;
            sum.scanned.bytes += figures.scanned.bytes;
        }
        if self.growth.is_empty() {
            self.growth = other.growth.clone();
        }
        add_counts(&mut self.faults, &other.faults);
        self.orphans += &other.orphans;
        self.time_to_recover.add(&other.time_to_recover);
        self.final_recovery.add(&other.final_recovery);
    }

    pub(crate) fn count_traffic(&mut self, class: Class, access: Access, traffic: Traffic) {
        let sum = self.requests.entry(class).or_default().entry(access).or_default();
        sum.count += traffic.count;
        sum.bytes += traffic.bytes;
    }
}

pub fn add_counts<K: Ord + Clone>(sum: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    counts.iter().for_each(|(key, count)| *sum.entry(key.clone()).or_default() += count);
}

/// `getrusage` would also count what the parent held before it started this program.
pub fn peak_rss_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
