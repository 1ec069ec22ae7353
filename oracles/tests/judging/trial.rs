//! A model table that writes the history a gateway and a reader would record.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

pub(crate) use lakequake_history::Format::{Delta, Hudi, Iceberg};
use lakequake_history::Logic;
pub(crate) use lakequake_history::*;
pub(crate) use lakequake_oracles::*;

pub(crate) type Op = Operation<RowSet>;
pub(crate) const HOUR: Retention = Retention { retention_ms: 3_600_000, cutoff_ms: 0 };
pub(crate) const LOST_REPLY: Fault = Fault::ErrorAfter { status: 500 };
const COMMIT: Point = Point {
    class: Class::Commit,
    access: Access::Write,
    occurrence: 1,
    step: Step::Whole,
    resend: 0,
};

#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) rows: RowSet,
    pub(crate) files: Vec<String>,
    pub(crate) expired: bool,
}

/// Attempt N writes `data/N`. Snapshot N has version number N. Events are 10 ms apart.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) terms: Terms,
    pub(crate) events: Vec<Event>,
    pub(crate) states: Vec<State>,
    pub(crate) refs: BTreeMap<String, Ref>,
    pub(crate) format: Format,
    pub(crate) protected: BTreeSet<String>,
    operations: Vec<Op>,
    commits: usize,
    waited_us: u64,
}

pub(crate) fn schema(extra: &[(&str, &str)]) -> Schema {
    let columns = [("key", "#1")].iter().chain(extra);
    let column = |&(name, id): &(&str, &str)| Column {
        name: name.into(),
        id: id.into(),
        kind: "long".into(),
        generated: None,
        parts: Default::default(),
        required: false,
    };
    Schema(columns.map(column).collect())
}

pub(crate) fn definition() -> TableDefinition {
    let columns = vec![ColumnDefinition {
        name: "key".into(),
        kind: ColumnType::Long,
        generated: None,
        required: false,
    }];
    TableDefinition { columns, ..TableDefinition::default() }
}

pub(crate) fn keys(range: RangeInclusive<i64>) -> Filter {
    Filter::default()
        .and("key", Comparison::AtLeast(Value::Integer(*range.start())))
        .and("key", Comparison::Below(Value::Integer(range.end() + 1)))
}

pub(crate) fn append(rows: RowSet) -> Op {
    Op::append(rows)
}

pub(crate) fn delete(range: RangeInclusive<i64>) -> Op {
    Op::Delete { filter: keys(range), branch: None }
}

pub(crate) fn compact() -> Op {
    Op::Compact { filter: Filter::default(), z_order: false, incremental: false }
}

/// An operation that no table of these tests can take.
pub(crate) fn invalid() -> Op {
    Op::Restore { to: At::Version(99), fast_forward: false }
}

pub(crate) fn read(at: Option<At>) -> Op {
    Op::Read { filter: Filter::default(), at, scan: Default::default() }
}

impl Trial {
    /// A table after setup: attempt 1 created it, and attempt 2 appended keys 1 to 4.
    pub(crate) fn new(format: Format) -> Self {
        let mut t = Self::blank(format);
        let create = t.begin(Op::Create(definition()));
        t.alter(create, |p| {
            p.schema = Some(schema(&[]));
            p.protocol = Some(Protocol { reader: 1, writer: 2, ..Protocol::default() });
        });
        t.ok(create);
        t.run(append(t.fresh(1..=4)));
        t.emit(Body::Phase(Phase::Load));
        t
    }

    pub(crate) fn blank(format: Format) -> Self {
        let promises = Promises { removes_orphans: [Class::Data].into(), ..Promises::default() };
        let client = ClientTerms { family: "model".into(), promises, ..ClientTerms::default() };
        let terms = Terms {
            client: "model@1".into(),
            epoch_us: 1_000_000_000_000_000,
            clients: [("model@1".into(), client)].into(),
            tables: [("t".into(), TableTerms { format, retention_ms: HOUR.retention_ms })].into(),
            ..Terms::default()
        };
        let (events, states, refs, protected, operations) = Default::default();
        let mut t = Self {
            terms,
            events,
            states,
            refs,
            format,
            protected,
            operations,
            commits: 0,
            waited_us: 0,
        };
        t.emit(Body::Phase(Phase::Setup));
        t
    }

    pub(crate) fn promises(&mut self) -> &mut Promises {
        &mut self.terms.clients.values_mut().next().unwrap().promises
    }

    pub(crate) fn now_us(&self) -> u64 {
        (self.events.len() as u64 + 1) * 10_000 + self.waited_us
    }

    pub(crate) fn now_ms(&self) -> i64 {
        (self.terms.epoch_us + self.now_us() as i64) / 1000
    }

    pub(crate) fn emit(&mut self, body: Body) {
        self.events.push(Event { t_us: self.now_us(), table: Some("t".into()), body });
    }

    /// The last event, to be changed.
    pub(crate) fn last(&mut self) -> &mut Body {
        &mut self.events.last_mut().unwrap().body
    }

    /// Makes the next event come this long after the time.
    pub(crate) fn wait(&mut self, since_us: u64, ms: u64) {
        self.waited_us += since_us + ms * 1000 - self.now_us();
    }

    pub(crate) fn retain_ms(&mut self, retention_ms: i64) {
        self.terms.tables.get_mut("t").unwrap().retention_ms = retention_ms;
    }

    pub(crate) fn age(&mut self) {
        self.emit(Body::Aged { by_ms: 7_200_000 });
    }

    /// Rows for the next operation to insert.
    pub(crate) fn fresh(&self, keys: RangeInclusive<i64>) -> RowSet {
        let origin = self.operations.len() as i32 + 1;
        let part = |key: i64| Some(Arc::new(format!("p{}", key % 2)));
        keys.zip(0..)
            .map(|(key, ordinal)| Row { key, origin, ordinal, part: part(key), ..Row::default() })
            .collect()
    }

    pub(crate) fn update(&self, range: RangeInclusive<i64>) -> Op {
        let suffix = format!(",{}", self.operations.len() + 1);
        Op::Update { filter: keys(range), suffix, branch: None, set: Vec::new() }
    }

    pub(crate) fn state(&self, branch: &str) -> State {
        self.refs
            .get(branch)
            .map(|r| self.states[r.snapshot.0 as usize].clone())
            .unwrap_or_default()
    }

    pub(crate) fn rows(&self) -> RowSet {
        self.state(MAIN).rows
    }

    pub(crate) fn version(&self) -> i64 {
        self.refs[MAIN].snapshot.0.into()
    }

    pub(crate) fn operation(&self, a: AttemptId) -> &Op {
        &self.operations[a.0 as usize - 1]
    }

    pub(crate) fn begin(&mut self, operation: Op) -> AttemptId {
        self.begin_with(operation, |_| {})
    }

    pub(crate) fn begin_with(
        &mut self,
        operation: Op,
        edit: impl FnOnce(&mut Invoked),
    ) -> AttemptId {
        self.operations.push(operation.clone());
        let attempt = AttemptId(self.operations.len() as u64);
        let (id, client) = (OperationId(attempt.0 as i32), self.terms.client.clone());
        let (actor, composed_us, is_malformed) = ("a".into(), self.now_us(), false);
        let mut invoked = Invoked {
            attempt,
            id,
            actor,
            client,
            handle: None,
            composed_us,
            operation,
            is_malformed,
            batch: Vec::new(),
            has_odd_rows: false,
        };
        edit(&mut invoked);
        self.emit(Body::Invoked(Box::new(invoked)));
        attempt
    }

    pub(crate) fn retry(&mut self, a: AttemptId) -> AttemptId {
        self.begin_with(self.operation(a).clone(), |i| i.id = OperationId(a.0 as i32))
    }

    pub(crate) fn end(&mut self, attempt: AttemptId, outcome: Outcome) {
        let error = (outcome != Outcome::Ok).then(|| "boom".to_owned());
        self.emit(Body::Returned(Box::new(Returned { attempt, outcome, error, observed: None })));
    }

    pub(crate) fn end_with(&mut self, attempt: AttemptId, outcome: Outcome, error: &str) {
        self.end(attempt, outcome);
        let Body::Returned(returned) = self.last() else { unreachable!() };
        returned.error = Some(error.into());
    }

    /// An error after a fault.
    pub(crate) fn lose(&mut self, a: AttemptId) {
        self.fire(a, LOST_REPLY);
        self.end(a, Outcome::Unknown);
    }

    pub(crate) fn ok(&mut self, a: AttemptId) {
        self.end(a, Outcome::Ok);
    }

    pub(crate) fn observe(&mut self, attempt: AttemptId, observed: Observed) {
        let (outcome, observed) = (Outcome::Ok, Some(observed));
        self.emit(Body::Returned(Box::new(Returned { attempt, outcome, error: None, observed })));
    }

    pub(crate) fn saw(&mut self, a: AttemptId, rows: RowSet) {
        self.observe(a, Observed::Rows { rows, columns: vec!["key".into()] });
    }

    pub(crate) fn fire(&mut self, a: AttemptId, fault: Fault) {
        let (actor, attempt, request) = ("a".into(), Some(a), RequestId(a.0));
        self.emit(Body::Fired(Fired {
            fault,
            actor,
            attempt,
            request,
            point: COMMIT,
            bystander: false,
        }));
    }

    pub(crate) fn request(&mut self, a: AttemptId, upstream: u16, status: u16) {
        self.emit(Body::Request(Request {
            id: RequestId(a.0),
            actor: "a".into(),
            attempt: Some(a),
            method: "PUT".into(),
            path: "log".into(),
            point: COMMIT,
            arrived_us: self.now_us(),
            upstream_status: Some(upstream),
            status: Some(status),
            ending: Ending::Replied,
            sent_bytes: 0,
            received_bytes: 0,
        }));
    }

    pub(crate) fn request_with(&mut self, a: AttemptId, edit: impl FnOnce(&mut Request)) {
        self.request(a, 200, 200);
        let Body::Request(request) = self.last() else { unreachable!() };
        edit(request);
    }

    pub(crate) fn fire_with(&mut self, a: AttemptId, fault: Fault, edit: impl FnOnce(&mut Fired)) {
        self.fire(a, fault);
        let Body::Fired(fired) = self.last() else { unreachable!() };
        edit(fired);
    }

    /// The real store throttles a request of the attempt.
    pub(crate) fn throttle(&mut self, a: AttemptId) {
        self.fire_with(a, Fault::Throttle, |fired| fired.bystander = true);
        self.request(a, 503, 503);
    }

    pub(crate) fn flaw(&mut self, kind: FlawKind) {
        self.emit(Body::Flawed(Flaw {
            kind,
            path: "x".into(),
            detail: String::new(),
            attempt: None,
        }));
    }

    pub(crate) fn store(&mut self, a: AttemptId, path: &str, if_absent: bool) {
        let class = match path {
            "lease" => Class::Lock,
            "manifest" => Class::Manifest,
            _ if path.starts_with("log") => Class::Commit,
            _ => Class::Data,
        };
        let (attempt, request, answered_us) = (Some(a), RequestId(0), self.now_us());
        let path = path.into();
        self.emit(Body::Stored(Stored {
            path,
            class,
            size: 100,
            digest: a.0,
            if_absent,
            attempt,
            request,
            answered_us,
        }));
    }

    pub(crate) fn remove(&mut self, a: AttemptId, path: &str) {
        self.emit(Body::Deleted { path: path.into(), attempt: Some(a), request: RequestId(0) });
    }

    /// What the attempt's operation makes of these rows, worked out apart from the oracles.
    pub(crate) fn effect(&self, a: AttemptId, on: &RowSet) -> RowSet {
        match self.operation(a) {
            Op::Append { rows, .. } => on.plus(rows),
            Op::Delete { filter, .. } => on.filtered(|r| !filter.selects(r, Logic::SQL)),
            Op::Overwrite { rows, dynamic: true, .. } => {
                on.filtered(|r| rows.iter().all(|n| n.part != r.part)).plus(rows)
            }
            Op::Overwrite { rows, filter, .. } => {
                on.filtered(|r| !filter.selects(r, Logic::SQL)).plus(rows)
            }
            Op::Upsert { rows, .. } => {
                on.filtered(|r| rows.iter().all(|n| n.key != r.key)).plus(rows)
            }
            Op::Update { filter, suffix, .. } => {
                on.iter()
                    .map(|r| {
                        if filter.selects(r, Logic::SQL) {
                            r.with_suffix(suffix)
                        } else {
                            r.clone()
                        }
                    })
                    .collect()
            }
            Op::Restore { to: At::Version(v), .. } => self.states[*v as usize].rows.clone(),
            _ => on.clone(),
        }
    }

    /// Publishes a state of the attempt's branch, or only metadata.
    pub(crate) fn publish(
        &mut self,
        a: AttemptId,
        state: Option<State>,
        edit: impl FnOnce(&mut Publication),
    ) {
        let mut p = Publication {
            path: format!("log/{}", self.commits),
            attempt: Some(a),
            ..Publication::default()
        };
        self.commits += 1;
        if let Some(new) = state {
            let branch = self.operation(a).branch().to_owned();
            let (old, id) = (self.state(&branch), SnapshotId(self.states.len() as u32));
            p.snapshots.push(Snapshot {
                id,
                parent: self.refs.get(&branch).map(|r| r.snapshot),
                version: id.0.into(),
                added: new.rows.minus(&old.rows),
                removed: old.rows.minus(&new.rows),
                files_added: new.files.iter().filter(|f| !old.files.contains(f)).cloned().collect(),
                live_files: new.files.len() as u64,
                live_bytes: 0,
                opaque: false,
            });
            self.states.push(new);
            self.refs.insert(branch, Ref { kind: RefKind::Branch, snapshot: id });
        }
        (p.refs, p.answered_us) = (self.refs.clone(), self.now_us());
        edit(&mut p);
        self.refs = p.refs.clone();
        p.expired.iter().for_each(|id| self.states[id.0 as usize].expired = true);
        let needed: BTreeSet<String> = match self.format {
            Delta | Hudi => self.state(MAIN).files.into_iter().collect(),
            Iceberg => {
                self.states.iter().filter(|s| !s.expired).flat_map(|s| s.files.clone()).collect()
            }
        };
        let tombstone_ms = (self.format == Delta).then(|| self.now_ms());
        let file =
            |path: &String| FileRef { path: path.clone(), class: Class::Data, size: Some(100) };
        p.protects.extend(needed.difference(&self.protected).map(file));
        p.releases.extend(
            self.protected
                .difference(&needed)
                .map(|path| Release { path: path.clone(), tombstone_ms }),
        );
        self.protected = needed;
        self.emit(Body::Published(Box::new(p)));
    }

    /// A commit that touches no file.
    pub(crate) fn alter(&mut self, a: AttemptId, edit: impl FnOnce(&mut Publication)) {
        self.publish(a, (self.format == Delta).then(|| self.state(MAIN)), edit);
    }

    /// Commits these rows in a new file. Any operation but an append drops the older files.
    pub(crate) fn commit_rows(&mut self, a: AttemptId, rows: RowSet) {
        let (operation, path) = (self.operation(a).clone(), format!("data/{a}"));
        let mut files = self.state(operation.branch()).files;
        files.retain(|file| operation.kind() == OperationKind::Append && *file != path);
        if let Op::Restore { to: At::Version(v), .. } = operation {
            files = self.states[v as usize].files.clone();
        } else {
            self.store(a, &path, false);
            files.push(path);
        }
        self.publish(a, Some(State { rows, files, expired: false }), |_| {});
    }

    pub(crate) fn commit(&mut self, a: AttemptId) {
        self.commit_rows(a, self.effect(a, &self.state(self.operation(a).branch()).rows));
    }

    /// A whole operation, done right.
    pub(crate) fn run(&mut self, operation: Op) -> AttemptId {
        let a = self.begin(operation);
        self.commit(a);
        self.ok(a);
        a
    }

    /// A whole operation that commits only metadata.
    pub(crate) fn run_alter(&mut self, operation: Op, edit: impl FnOnce(&mut Publication)) {
        let a = self.begin(operation);
        self.alter(a, edit);
        self.ok(a);
    }

    /// A whole operation that ends with no commit.
    pub(crate) fn run_idle(&mut self, operation: Op, outcome: Outcome) {
        let a = self.begin(operation);
        self.end(a, outcome);
    }

    pub(crate) fn judge_so_far(&self, skipped: &[OracleName]) -> Judgement {
        self.fed(skipped).finish()
    }

    /// A judge that has seen the events so far.
    pub(crate) fn fed(&self, skipped: &[OracleName]) -> Judge {
        self.feed(Judge::new(&skipped.iter().copied().collect()))
    }

    pub(crate) fn feed(&self, mut judge: Judge) -> Judge {
        judge.step(&Event {
            t_us: 0,
            table: None,
            body: Body::Begun(Box::new(self.terms.clone())),
        });
        self.events.iter().for_each(|event| judge.step(event));
        judge
    }

    pub(crate) fn judge(&self) -> Judgement {
        self.judge_ended(&[])
    }

    pub(crate) fn judge_ended(&self, skipped: &[OracleName]) -> Judgement {
        let mut whole = self.clone();
        whole.emit(Body::Phase(Phase::Ended));
        whole.judge_so_far(skipped)
    }

    pub(crate) fn reached(&self, situation: &str) -> u64 {
        self.judge().coverage.situations.get(situation).copied().unwrap_or(0)
    }

    /// The findings of one kind, when others are beside the point.
    pub(crate) fn found(&self, kind: Kind) -> Vec<Finding> {
        self.judge().findings.into_iter().filter(|finding| finding.kind == kind).collect()
    }

    /// Asserts every finding's kind, blame, severity and cause, and its count if above one.
    #[track_caller]
    pub(crate) fn check(&self, expected: &[&str]) -> Vec<Finding> {
        let mut findings = self.judge().findings;
        findings.sort_by_key(|finding| finding.kind);
        let line = |f: &Finding| {
            let count = if f.count > 1 { format!(" x{}", f.count) } else { String::new() };
            format!("{} {} {} {}{count}", f.kind, f.blame, f.severity, f.cause)
        };
        let summaries: Vec<_> = findings.iter().map(|finding| &finding.summary).collect();
        assert_eq!(findings.iter().map(line).collect::<Vec<_>>(), expected, "{summaries:#?}");
        findings
    }
}
