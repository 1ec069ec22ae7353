//! Measures a trial: a fold over its history, like the oracles. Setup is not measured.

use std::collections::{BTreeMap, HashMap, HashSet};

use lakequake_history::{
    Access, AttemptId, Body, Class, Event, Invoked, Name, OperationId, OperationKind, Outcome,
    Phase, Request, Returned,
};

use crate::growth::Growth;
use crate::measurements::{ActorFigures, Measurements, Traffic};

struct Open {
    actor: Name,
    started_us: u64,
    first_fault_us: Option<u64>,
    /// Another attempt committed while it ran.
    had_rival: bool,
    was_told_of_conflict: bool,
}

#[derive(Default)]
pub(crate) struct Meter {
    sums: Measurements,
    growth: BTreeMap<String, Growth>,
    /// The largest value of each figure that the application timed.
    timed: BTreeMap<String, f64>,
    is_measuring: bool,
    stand_ins: HashSet<Name>,
    /// The measured attempts. A request can be recorded after its attempt has returned.
    kinds: HashMap<AttemptId, OperationKind>,
    open: HashMap<AttemptId, Open>,
    attempts_at: HashMap<OperationId, u64>,
    /// Since when each actor has been trying without success, and since when a fault is the cause.
    waiting_since_us: HashMap<Name, u64>,
    down_since_us: HashMap<Name, u64>,
    recovery_began_us: Option<u64>,
}

impl Meter {
    pub(crate) fn step(&mut self, event: &Event) {
        if let Some(table) = &event.table
            && self.recovery_began_us.is_none()
        {
            let name = table.split('@').next().unwrap_or_default();
            let attempt = |id: Option<AttemptId>| {
                Some((*self.kinds.get(&id?)?, self.open.get(&id?).map(|open| open.started_us)))
            };
            match self.growth.get_mut(name) {
                Some(growth) => growth.step(event, attempt),
                None => self.growth.entry(name.to_owned()).or_default().step(event, attempt),
            }
        }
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
                    self.sums.final_recovery.record(event.t_us.saturating_sub(began_us), 1);
                }
                self.recovery_began_us = (*phase == Phase::Recovery).then_some(event.t_us);
            }
            Body::Invoked(invoked) => self.invoked(invoked, event.t_us),
            Body::Fired(fired) => {
                if !fired.bystander {
                    *self.sums.faults.entry(fired.fault.kind()).or_default() += 1;
                }
                if let Some(open) = fired.attempt.and_then(|attempt| self.open.get_mut(&attempt)) {
                    open.first_fault_us.get_or_insert(event.t_us);
                }
            }
            Body::Published(publication) => {
                let others =
                    self.open.iter_mut().filter(|(id, _)| Some(**id) != publication.attempt);
                others.for_each(|(_, open)| open.had_rival = true);
            }
            Body::Request(request) => self.requested(request),
            Body::Returned(returned) => self.returned(returned, event.t_us),
            Body::Measured { figure, value } => {
                let largest = self.timed.entry(figure.clone()).or_insert(*value);
                *largest = largest.max(*value);
            }
            _ => {}
        }
    }

    /// Processes that share a name in the scenario are counted together.
    fn actor(&mut self, name: &str) -> &mut ActorFigures {
        self.sums
            .actors
            .entry(name.rsplit_once('#').map_or(name, |(role, _)| role).to_owned())
            .or_default()
    }

    fn invoked(&mut self, invoked: &Invoked, now_us: u64) {
        let kind = invoked.operation.kind();
        if self.stand_ins.contains(&invoked.client) {
            self.sums.stand_ins.entry(invoked.client.clone()).or_default().insert(kind);
        }
        if !self.is_measuring {
            return;
        }
        let attempts =
            *self.attempts_at.entry(invoked.id).and_modify(|attempts| *attempts += 1).or_insert(1);
        self.sums.operations.entry(kind).or_default().application_retries +=
            u64::from(attempts > 1);
        let actor = self.actor(&invoked.actor);
        actor.attempts += 1;
        actor.most_attempts = actor.most_attempts.max(attempts);
        self.kinds.insert(invoked.attempt, kind);
        self.waiting_since_us.entry(invoked.actor.clone()).or_insert(now_us);
        self.open.insert(
            invoked.attempt,
            Open {
                actor: invoked.actor.clone(),
                started_us: now_us,
                first_fault_us: None,
                had_rival: false,
                was_told_of_conflict: false,
            },
        );
    }

    fn requested(&mut self, request: &Request) {
        let Some(&kind) = request.attempt.and_then(|attempt| self.kinds.get(&attempt)) else {
            return;
        };
        let point = request.point;
        self.sums.count_traffic(
            point.class,
            point.access,
            Traffic { count: 1, bytes: request.sent_bytes + request.received_bytes },
        );
        let figures = self.sums.operations.entry(kind).or_default();
        figures.requests += 1;
        match (point.class, point.access) {
            (Class::Commit, Access::Write) => {
                figures.commit_requests += 1;
                let is_conflict = matches!(request.upstream_status, Some(409 | 412));
                figures.conflicts += u64::from(is_conflict);
                if let Some(open) = request.attempt.and_then(|id| self.open.get_mut(&id)) {
                    open.was_told_of_conflict |= is_conflict;
                }
                // Cleanups and compactions may commit several times by design.
                figures.client_retries +=
                    u64::from(point.resend > 0 || (point.occurrence > 1 && kind.writes_rows()));
            }
            (Class::Data | Class::DeleteFile, Access::Read) => {
                let scanned = &mut self.actor(&request.actor).scanned;
                scanned.count += u64::from(point.resend == 0);
                scanned.bytes += request.received_bytes;
            }
            _ => {}
        }
    }

    fn returned(&mut self, returned: &Returned, now_us: u64) {
        let Some((open, kind)) =
            self.open.remove(&returned.attempt).zip(self.kinds.get(&returned.attempt))
        else {
            return;
        };
        let figures = self.sums.operations.entry(*kind).or_default();
        *figures.outcomes.entry(returned.outcome).or_default() += 1;
        figures.early_conflicts += u64::from(
            returned.outcome == Outcome::Refused && open.had_rival && !open.was_told_of_conflict,
        );
        let waited_us = now_us
            .saturating_sub(self.waiting_since_us.get(&open.actor).copied().unwrap_or(now_us));
        let is_ok = returned.outcome == Outcome::Ok;
        // A client that rides a fault out by itself has recovered by the end of the same attempt.
        if let Some(fault_us) = open.first_fault_us {
            self.down_since_us.entry(open.actor.clone()).or_insert(fault_us);
        }
        if is_ok {
            figures.latency.record(now_us.saturating_sub(open.started_us), 1);
            self.waiting_since_us.remove(&open.actor);
            if let Some(since_us) = self.down_since_us.remove(&open.actor) {
                self.sums.time_to_recover.record(now_us.saturating_sub(since_us), 1);
            }
        }
        let actor = self.actor(&open.actor);
        actor.successes += u64::from(is_ok);
        actor.longest_wait_ms = actor.longest_wait_ms.max(waited_us as f64 / 1e3);
    }

    /// The measurements, and the figures that are not among them.
    pub(crate) fn finish(mut self) -> (Measurements, BTreeMap<String, f64>) {
        self.sums.growth =
            self.growth.into_iter().map(|(table, growth)| (table, growth.finish())).collect();
        (self.sums, self.timed)
    }
}
