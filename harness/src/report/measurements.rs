//! What a trial cost: a fold over its history, like the oracles. Setup is not measured.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hdrhistogram::Histogram;
use lakequake_history::{
    Access, AttemptId, Body, Class, Event, FaultKind, Name, OperationId, OperationKind, Outcome,
    Phase,
};
use lakequake_oracles::{Coverage, Orphans};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Measurements {
    pub operations: BTreeMap<OperationKind, OperationFigures>,
    pub requests: BTreeMap<Class, BTreeMap<Access, Traffic>>,
    /// How many requests each fault struck.
    pub faults: BTreeMap<FaultKind, u64>,
    pub orphans: Orphans,
    /// From a fault that made an operation fail to that actor's next success.
    pub time_to_recover: Latency,
    /// How long a fresh process took to read the table and commit to it, at the end.
    pub final_recovery: Latency,
    /// The operations that each stand-in performed, in setup too.
    #[serde(skip)]
    pub stand_ins: BTreeMap<Name, BTreeSet<OperationKind>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OperationFigures {
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Commit requests that the store or catalog answered with a conflict.
    pub conflicts: u64,
    /// Further commit requests within one call of the client.
    pub client_retries: u64,
    /// Further calls by the application.
    pub application_retries: u64,
    /// Of the attempts that succeeded.
    pub latency: Latency,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Traffic {
    pub count: u64,
    pub bytes: u64,
}

/// A histogram of microseconds, to two significant digits.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "LatencyJson", into = "LatencyJson")]
pub(crate) struct Latency(Histogram<u64>);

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
    fn record(&mut self, us: u64, count: u64) {
        // The histogram grows as needed, and refuses only what no clock can reach.
        let _ = self.0.record_n(us, count);
    }

    fn add(&mut self, other: &Self) {
        other
            .0
            .iter_recorded()
            .for_each(|bucket| self.record(bucket.value_iterated_to(), bucket.count_at_value()));
    }

    pub(crate) fn quantile_ms(&self, quantile: f64) -> Option<f64> {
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
    pub(super) fn add(&mut self, other: &Self) {
        for (kind, figures) in &other.operations {
            let sum = self.operations.entry(*kind).or_default();
            add_counts(&mut sum.outcomes, &figures.outcomes);
            sum.conflicts += figures.conflicts;
            sum.client_retries += figures.client_retries;
            sum.application_retries += figures.application_retries;
            sum.latency.add(&figures.latency);
        }
        for (class, by_access) in &other.requests {
            by_access
                .iter()
                .for_each(|(access, traffic)| self.count_traffic(*class, *access, *traffic));
        }
        add_counts(&mut self.faults, &other.faults);
        self.orphans += &other.orphans;
        self.time_to_recover.add(&other.time_to_recover);
        self.final_recovery.add(&other.final_recovery);
    }

    fn count_traffic(&mut self, class: Class, access: Access, traffic: Traffic) {
        let sum = self.requests.entry(class).or_default().entry(access).or_default();
        sum.count += traffic.count;
        sum.bytes += traffic.bytes;
    }
}

pub(super) fn add_counts<K: Ord + Clone>(sum: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    counts.iter().for_each(|(key, count)| *sum.entry(key.clone()).or_default() += count);
}

struct Open {
    actor: Name,
    started_us: u64,
    first_fault_us: Option<u64>,
}

#[derive(Default)]
pub(super) struct Meter {
    measurements: Measurements,
    is_measuring: bool,
    stand_ins: HashSet<Name>,
    /// The measured attempts. A request can be recorded after its attempt has returned.
    kinds: HashMap<AttemptId, OperationKind>,
    open: HashMap<AttemptId, Open>,
    operations: HashSet<OperationId>,
    /// Since when each actor has been failing.
    down_since_us: HashMap<Name, u64>,
    recovery_began_us: Option<u64>,
}

impl Meter {
    pub(super) fn step(&mut self, event: &Event) {
        let sums = &mut self.measurements;
        match &event.body {
            Body::Begun(terms) => self.stand_ins.extend(
                terms
                    .clients
                    .iter()
                    .filter(|(_, client)| client.stand_in)
                    .map(|(name, _)| name.clone()),
            ),
            Body::Phase(phase) => {
                self.is_measuring = matches!(phase, Phase::Load | Phase::Finally);
                if let Some(began_us) = self.recovery_began_us.take() {
                    sums.final_recovery.record(event.t_us.saturating_sub(began_us), 1);
                }
                self.recovery_began_us = (*phase == Phase::Recovery).then_some(event.t_us);
            }
            Body::Invoked(invoked) => {
                let kind = invoked.operation.kind();
                if self.stand_ins.contains(&invoked.client) {
                    sums.stand_ins.entry(invoked.client.clone()).or_default().insert(kind);
                }
                if self.is_measuring {
                    sums.operations.entry(kind).or_default().application_retries +=
                        u64::from(!self.operations.insert(invoked.id));
                    self.kinds.insert(invoked.attempt, kind);
                    self.open.insert(
                        invoked.attempt,
                        Open {
                            actor: invoked.actor.clone(),
                            started_us: event.t_us,
                            first_fault_us: None,
                        },
                    );
                }
            }
            Body::Fired(fired) => {
                if !fired.bystander {
                    *sums.faults.entry(fired.fault.kind()).or_default() += 1;
                }
                if let Some(open) = fired.attempt.and_then(|attempt| self.open.get_mut(&attempt)) {
                    open.first_fault_us.get_or_insert(event.t_us);
                }
            }
            Body::Request(request) => {
                let Some(kind) = request.attempt.and_then(|attempt| self.kinds.get(&attempt))
                else {
                    return;
                };
                let point = request.point;
                sums.count_traffic(
                    point.class,
                    point.access,
                    Traffic { count: 1, bytes: request.sent_bytes + request.received_bytes },
                );
                if (point.class, point.access) == (Class::Commit, Access::Write) {
                    let figures = sums.operations.entry(*kind).or_default();
                    figures.conflicts +=
                        u64::from(matches!(request.upstream_status, Some(409 | 412)));
                    // Cleanups and compactions may commit several times by design.
                    figures.client_retries +=
                        u64::from(point.resend > 0 || (point.occurrence > 1 && kind.writes_rows()));
                }
            }
            Body::Returned(returned) => {
                let Some((open, kind)) =
                    self.open.remove(&returned.attempt).zip(self.kinds.get(&returned.attempt))
                else {
                    return;
                };
                let figures = sums.operations.entry(*kind).or_default();
                *figures.outcomes.entry(returned.outcome).or_default() += 1;
                if returned.outcome == Outcome::Ok {
                    figures.latency.record(event.t_us.saturating_sub(open.started_us), 1);
                    if let Some(since_us) = self.down_since_us.remove(&open.actor) {
                        sums.time_to_recover.record(event.t_us.saturating_sub(since_us), 1);
                    }
                } else if let Some(fault_us) = open.first_fault_us {
                    self.down_since_us.entry(open.actor).or_insert(fault_us);
                }
            }
            _ => {}
        }
    }

    pub(super) fn finish(self, coverage: &Coverage) -> Measurements {
        Measurements { orphans: coverage.orphans.clone(), ..self.measurements }
    }
}
