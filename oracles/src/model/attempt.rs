//! One call of a client, and what came of it.

use std::fmt;

use lakequake_history::{
    Access, AttemptId, Class, Ending, Fired, Invoked, Name, Operation, OperationId, OperationKind,
    Outcome, Phase, Request, RowSet,
};

use super::{Table, push_tightly};

/// A request that takes this long at the gateway may have run into a client's own timeout.
const SLOW_REQUEST_US: u64 = 1_000_000;
const REQUESTS_KEPT: usize = 10;

pub(crate) struct Attempt {
    pub(crate) id: AttemptId,
    pub(crate) operation_id: OperationId,
    pub(crate) operation: Operation<RowSet>,
    pub(crate) actor: Name,
    pub(crate) client: Name,
    pub(crate) table: Name,
    pub(crate) phase: Option<Phase>,
    pub(crate) handle: Option<AttemptId>,
    pub(crate) started_us: u64,
    /// When its handle began to load.
    pub(crate) loaded_us: u64,
    pub(crate) returned_us: u64,
    /// The newest version that its handle must have seen.
    pub(crate) floor: usize,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) error: Option<String>,
    pub(crate) faults: Vec<Fired>,
    /// The versions that it published.
    pub(crate) published: Vec<usize>,
    /// The first of them that changed rows.
    pub(crate) changed_rows_at: Option<usize>,
    /// Its commits, deletions and faulted requests.
    pub(crate) requests: Vec<Request>,
    /// Some request was slow, refused or failed with no fault of ours, so an error proves nothing.
    pub(crate) was_starved: bool,
}

impl Attempt {
    pub(super) fn new(
        invoked: &Invoked,
        table: &Table,
        phase: Option<Phase>,
        started_us: u64,
        loaded_us: u64,
    ) -> Self {
        Self {
            id: invoked.attempt,
            operation_id: invoked.id,
            operation: invoked.operation.clone(),
            actor: invoked.actor.clone(),
            client: invoked.client.clone(),
            table: table.name.clone(),
            phase,
            handle: invoked.handle,
            started_us,
            loaded_us,
            returned_us: u64::MAX,
            floor: table
                .versions
                .iter()
                .rposition(|version| version.answered_us < loaded_us)
                .unwrap_or(0),
            outcome: None,
            error: None,
            faults: Vec::new(),
            published: Vec::new(),
            changed_rows_at: None,
            requests: Vec::new(),
            was_starved: false,
        }
    }

    pub(crate) fn kind(&self) -> OperationKind {
        self.operation.kind()
    }

    pub(super) fn note_request(&mut self, request: &Request, now_us: u64) {
        self.was_starved |= now_us.saturating_sub(request.arrived_us) >= SLOW_REQUEST_US
            || request.ending == Ending::Fenced
            || request.upstream_status.is_some_and(|status| status >= 500 || status == 429);
        let point = request.point;
        let matters = point.access == Access::Delete
            || (point.access == Access::Write
                && matches!(point.class, Class::Commit | Class::Checkpoint | Class::Pointer))
            || self.faults.iter().any(|fired| fired.request == request.id && !fired.bystander);
        if matters && self.requests.len() < REQUESTS_KEPT {
            push_tightly(&mut self.requests, request.clone());
        }
    }

    pub(super) fn note_publication(&mut self, table: &Table) {
        let at = table.versions.len() - 1;
        self.published.push(at);
        if self.changed_rows_at.is_none()
            && !table.change_at(at, self.operation.branch()).is_empty()
        {
            self.changed_rows_at = Some(at);
        }
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}'s {} (operation {})", self.actor, self.kind(), self.operation_id)
    }
}
