//! A generated trial in brief: its attempts and their requests, for a search to learn from.

use lakequake_history::{
    Access, AttemptId, Body, Class, Event, Fault, Name, OperationId, OperationKind, Outcome, Phase,
    Point,
};

#[derive(Clone, Default)]
pub struct Trace {
    /// In the order in which they began.
    pub attempts: Vec<Traced>,
    phase: Option<Phase>,
}

#[derive(Clone)]
pub struct Traced {
    pub id: AttemptId,
    /// Shared by the retries of one operation.
    pub operation: OperationId,
    pub actor: Name,
    pub client: Name,
    pub kind: OperationKind,
    pub options: Vec<&'static str>,
    pub phase: Option<Phase>,
    pub started_us: u64,
    /// Each request, with what the store or the catalog answered.
    pub requests: Vec<(Point, Option<u16>)>,
    /// The faults and pauses that were aimed at it.
    pub fired: Vec<(Point, Fault)>,
    pub outcome: Option<Outcome>,
    pub commits: u32,
}

impl Trace {
    pub(crate) fn step(&mut self, event: &Event) {
        let mut note = |id: Option<AttemptId>, change: &dyn Fn(&mut Traced)| {
            self.attempts.iter_mut().rfind(|attempt| Some(attempt.id) == id).map(change);
        };
        match &event.body {
            Body::Request(request) => note(request.attempt, &|attempt| {
                attempt.requests.push((request.point, request.upstream_status))
            }),
            Body::Fired(fired) if !fired.bystander => {
                note(fired.attempt, &|attempt| attempt.fired.push((fired.point, fired.fault)))
            }
            Body::Published(publication) => {
                note(publication.attempt, &|attempt| attempt.commits += 1)
            }
            Body::Returned(returned) => {
                note(Some(returned.attempt), &|attempt| attempt.outcome = Some(returned.outcome))
            }
            Body::Phase(phase) => self.phase = Some(*phase),
            Body::Invoked(invoked) => self.attempts.push(Traced {
                id: invoked.attempt,
                operation: invoked.id,
                actor: invoked.actor.clone(),
                client: invoked.client.clone(),
                kind: invoked.operation.kind(),
                options: invoked.operation.options(),
                phase: self.phase,
                started_us: event.t_us,
                requests: Vec::new(),
                fired: Vec::new(),
                outcome: None,
                commits: 0,
            }),
            _ => {}
        }
    }

    pub fn has_ended(&self) -> bool {
        self.phase == Some(Phase::Ended)
    }

    /// The attempts that faults can strike.
    pub fn under_load(&self) -> impl DoubleEndedIterator<Item = &Traced> {
        self.attempts.iter().filter(|attempt| attempt.phase == Some(Phase::Load))
    }

    pub fn attempt(&self, id: AttemptId) -> Option<&Traced> {
        self.attempts.iter().find(|attempt| attempt.id == id)
    }
}

impl Traced {
    pub fn points(&self) -> impl Iterator<Item = Point> {
        self.requests.iter().map(|(point, _)| *point)
    }

    /// The faults that struck it, without a script's pauses.
    pub fn faults(&self) -> impl Iterator<Item = (Point, Fault)> {
        self.fired.iter().copied().filter(|(_, fault)| !fault.is_scripted_pause())
    }

    /// Whether a commit of its own was answered with a conflict.
    pub fn met_conflict(&self) -> bool {
        self.requests.iter().any(|(point, status)| {
            (point.class, point.access) == (Class::Commit, Access::Write)
                && matches!(status, Some(409 | 412))
        })
    }
}
