//! The order of a stored trial's gated steps.
//!
//! The gateway does not serialize requests. So if a read was at the store together with a write,
//! the history cannot say which came first, and the record keeps both possibilities.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use lakequake_history::{Access, Body, Name, RequestId, Terms};
use lakequake_record::archive;

use super::turn::{Names, Turn};

#[derive(Default)]
pub struct RecordedOrder {
    pub terms: Terms,
    /// Each actor's are in its own order.
    steps: Vec<Timed>,
}

struct Timed {
    turn: Turn,
    t_us: u64,
    /// Its time if it fell on the other side of a write that it overlapped.
    or_us: Option<u64>,
}

impl RecordedOrder {
    pub fn read(trial: &Path) -> anyhow::Result<Self> {
        let (mut record, mut names, mut seen) = (Self::default(), Names::default(), HashSet::new());
        // When each write that took effect was sent and answered.
        let mut writes: HashMap<RequestId, (u64, u64)> = HashMap::new();
        let mut gated: Vec<(u64, u64)> = Vec::new();
        archive::read(trial, |event| {
            let (mut arrived_us, now_us) = (event.t_us, event.t_us);
            match &event.body {
                Body::Begun(terms) => record.terms = (**terms).clone(),
                Body::Request(request) => arrived_us = request.arrived_us,
                Body::Stored(stored) => {
                    writes.insert(stored.request, (now_us, stored.answered_us));
                }
                Body::Published(commit) => {
                    writes.extend(commit.request.map(|id| (id, (now_us, commit.answered_us))))
                }
                _ => {}
            }
            let Some((turn, request)) = names.step(&event.body) else { return };
            let written = request.and_then(|request| writes.get(&request)).copied();
            if seen.insert(turn.clone()) {
                let t_us = written.map_or(now_us, |(_, answered_us)| answered_us);
                record.steps.push(Timed {
                    turn,
                    t_us,
                    or_us: written.is_none().then_some(arrived_us),
                });
                gated.extend(written);
            }
        })?;
        gated.sort_unstable();
        record.steps.iter_mut().for_each(|step| step.place_among(&gated));
        Ok(record)
    }

    pub(super) fn turns(&self) -> Vec<Turn> {
        let mut latest: HashMap<&Name, u64> = HashMap::new();
        let mut timed = Vec::new();
        for step in &self.steps {
            let latest = latest.entry(&step.turn.actor).or_default();
            *latest = step.t_us.max(*latest);
            timed.push((*latest, step.turn.clone()));
        }
        timed.sort_by_key(|(t_us, _)| *t_us);
        timed.into_iter().map(|(_, turn)| turn).collect()
    }

    /// Moves a step to the other side of the write that it overlapped, if it has not been there.
    pub(super) fn reconsider(&mut self, turn: &Turn) -> bool {
        let step = self.steps.iter_mut().find(|step| step.turn == *turn);
        step.and_then(|step| step.or_us.take().map(|or_us| step.t_us = or_us)).is_some()
    }
}

impl Timed {
    /// Until now, `or_us` is when the request arrived. `writes` are in the order of their sending.
    fn place_among(&mut self, writes: &[(u64, u64)]) {
        let Some((arrived_us, point)) = self.or_us.take().zip(self.turn.point) else { return };
        let sent = &writes[..writes.partition_point(|&(sent_us, _)| sent_us < self.t_us)];
        let Some(&(_, answered_us)) = sent.last().filter(|(_, answered)| *answered > arrived_us)
        else {
            return;
        };
        match point.access {
            Access::Read if answered_us < self.t_us => self.or_us = Some(answered_us - 1),
            Access::Read => self.or_us = Some(answered_us + 1),
            // A write that was turned down lost to the other.
            _ => self.t_us = self.t_us.max(answered_us + 1),
        }
    }
}
