//! Folds one trial's history into rows.

use std::collections::{BTreeMap, HashMap};

use lakequake_history::{
    AttemptId, Body, Class, Event, Invoked, Observed, Publication, Request, RequestId, Snapshot,
};

use crate::rows::{FileRow, OperationRow, RequestRow, VersionRow, word};

#[derive(Default)]
pub(crate) struct Trial {
    pub operations: BTreeMap<AttemptId, OperationRow>,
    pub requests: Vec<RequestRow>,
    pub versions: Vec<VersionRow>,
    pub files: BTreeMap<(Option<String>, String), FileRow>,
    name: String,
    scenario: String,
    client: String,
    phase: Option<String>,
    /// The table and the time of the event at hand.
    table: Option<String>,
    now_us: u64,
    faults: HashMap<RequestId, String>,
    published: HashMap<Option<String>, u64>,
}

impl Trial {
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(crate) fn step(&mut self, event: &Event) {
        let now_us = event.t_us;
        (self.table, self.now_us) = (event.table.as_deref().map(str::to_owned), now_us);
        match &event.body {
            Body::Begun(terms) => {
                (self.scenario, self.client) = (terms.scenario.clone(), terms.client.to_string());
            }
            Body::Phase(phase) => self.phase = Some(word(phase)),
            Body::Invoked(invoked) => self.invoked(invoked),
            Body::Returned(returned) => {
                let Some(row) = self.operations.get_mut(&returned.attempt) else { return };
                (row.outcome, row.error) = (Some(word(&returned.outcome)), returned.error.clone());
                row.latency_ms = Some(milliseconds(row.started_us, now_us));
                if let Some(Observed::Rows { rows, .. }) = &returned.observed {
                    row.rows_read = Some(rows.len() as u64);
                }
            }
            // Of a pause and the fault that ends it, the later one says what became of the request.
            Body::Fired(fired) => {
                self.faults.insert(fired.request, word(&fired.fault.kind()));
            }
            Body::Request(request) => self.request(request),
            Body::Published(publication) => self.published(publication),
            Body::Stored(stored) => {
                let (client, op) = self.owner(stored.attempt);
                let row = self.file(&stored.path, stored.class);
                (row.client, row.op, row.attempt) = (client, op, stored.attempt.map(|id| id.0));
                (row.bytes, row.written_us) = (Some(stored.size), Some(now_us));
                (row.deleted_us, row.deleted_by) = (None, None);
            }
            Body::Deleted { path, attempt, .. } => self.deleted(path, *attempt),
            Body::Spoiled { path, vanished: true } => self.deleted(path, None),
            _ => {}
        }
    }

    /// The client and the operation of an attempt. What has none goes to the client under test.
    fn owner(&self, attempt: Option<AttemptId>) -> (String, Option<String>) {
        match attempt.and_then(|attempt| self.operations.get(&attempt)) {
            Some(row) => (row.client.clone(), Some(row.op.clone())),
            None => (self.client.clone(), None),
        }
    }

    fn invoked(&mut self, invoked: &Invoked) {
        let row = OperationRow {
            trial: self.name.clone(),
            scenario: self.scenario.clone(),
            client: invoked.client.to_string(),
            table_name: self.table.clone(),
            phase: self.phase.clone(),
            attempt: invoked.attempt.0,
            operation_id: invoked.id.0.into(),
            actor: invoked.actor.to_string(),
            op: invoked.operation.kind().to_string(),
            started_us: self.now_us,
            rows_given: invoked.operation.clone().rows_mut().map(|rows| rows.len() as u64),
            ..OperationRow::default()
        };
        self.operations.insert(invoked.attempt, row);
    }

    fn request(&mut self, request: &Request) {
        let (client, op) = self.owner(request.attempt);
        let mut phase = self.phase.clone();
        if let Some(row) = request.attempt.and_then(|attempt| self.operations.get_mut(&attempt)) {
            row.requests += 1;
            phase.clone_from(&row.phase);
        }
        self.requests.push(RequestRow {
            trial: self.name.clone(),
            scenario: self.scenario.clone(),
            client,
            table_name: self.table.clone(),
            phase,
            request: request.id.0,
            attempt: request.attempt.map(|id| id.0),
            actor: request.actor.to_string(),
            op,
            method: request.method.clone(),
            path: request.path.clone(),
            class: request.point.class.to_string(),
            access: request.point.access.to_string(),
            step: request.point.step.to_string(),
            occurrence: request.point.occurrence.into(),
            resend: request.point.resend.into(),
            fault: self.faults.remove(&request.id),
            upstream_status: request.upstream_status.map(u64::from),
            status: request.status.map(u64::from),
            ending: word(&request.ending),
            started_us: request.arrived_us,
            latency_ms: milliseconds(request.arrived_us, self.now_us),
            sent_bytes: request.sent_bytes,
            received_bytes: request.received_bytes,
        });
    }

    fn published(&mut self, publication: &Publication) {
        let (client, op) = self.owner(publication.attempt);
        if let Some(row) = publication.attempt.and_then(|id| self.operations.get_mut(&id)) {
            row.commits += 1;
        }
        let snapshots = &publication.snapshots;
        let rows = |count: fn(&Snapshot) -> usize| {
            snapshots.iter().map(|it| (!it.opaque).then(|| count(it) as u64)).sum()
        };
        let ordinal = self.published.entry(self.table.clone()).or_default();
        self.versions.push(VersionRow {
            trial: self.name.clone(),
            scenario: self.scenario.clone(),
            client,
            table_name: self.table.clone(),
            ordinal: *ordinal,
            version: snapshots.last().map(|snapshot| snapshot.version),
            path: publication.path.clone(),
            attempt: publication.attempt.map(|id| id.0),
            op,
            published_us: publication.answered_us,
            metadata_bytes: publication.size,
            snapshots: snapshots.len() as u64,
            rows_added: rows(|snapshot| snapshot.added.len()),
            rows_removed: rows(|snapshot| snapshot.removed.len()),
            files_added: snapshots.iter().map(|it| it.files_added.len() as u64).sum(),
            live_files: snapshots.last().map(|snapshot| snapshot.live_files),
            live_bytes: snapshots.last().map(|snapshot| snapshot.live_bytes),
        });
        *ordinal += 1;
        for release in &publication.releases {
            if let Some(row) = self.files.get_mut(&(self.table.clone(), release.path.clone())) {
                row.state = "released".to_owned();
            }
        }
        for needed in &publication.protects {
            let row = self.file(&needed.path, needed.class);
            (row.state, row.bytes) = ("needed".to_owned(), row.bytes.or(needed.size));
        }
    }

    fn file(&mut self, path: &str, class: Class) -> &mut FileRow {
        self.files.entry((self.table.clone(), path.to_owned())).or_insert_with(|| FileRow {
            trial: self.name.clone(),
            scenario: self.scenario.clone(),
            client: self.client.clone(),
            table_name: self.table.clone(),
            path: path.to_owned(),
            class: class.to_string(),
            state: "unlisted".to_owned(),
            ..FileRow::default()
        })
    }

    fn deleted(&mut self, path: &str, attempt: Option<AttemptId>) {
        let row = self.files.get_mut(&(self.table.clone(), path.to_owned()));
        if let Some(row) = row.filter(|row| row.deleted_us.is_none()) {
            (row.deleted_us, row.deleted_by) = (Some(self.now_us), attempt.map(|id| id.0));
        }
    }
}

fn milliseconds(from_us: u64, to_us: u64) -> f64 {
    to_us.saturating_sub(from_us) as f64 / 1e3
}
