//! The little that the workload needs to know of a running trial.

use std::collections::{BTreeMap, HashSet};

use lakequake_history::{
    AttemptId, Body, Event, FaultKind, MAIN, Name, Outcome, Ref, RequestId, Schema, SnapshotId,
};

#[derive(Default)]
pub(crate) struct View {
    tables: BTreeMap<Name, TableView>,
    /// The faults that took effect, each with its request.
    pub struck: HashSet<(RequestId, FaultKind)>,
    /// The attempts to create a table.
    creations: HashSet<AttemptId>,
    /// The tables of those that were killed.
    pub crashed_creations: HashSet<Name>,
    /// Nothing that happens from here on can be judged.
    pub is_over: bool,
}

#[derive(Clone, Default)]
pub(crate) struct TableView {
    pub schema: Schema,
    refs: BTreeMap<String, Ref>,
    snapshots: Vec<SnapshotView>,
}

#[derive(Clone, Copy)]
pub(crate) struct SnapshotView {
    /// The format's own number.
    pub version: i64,
    pub answered_us: u64,
    parent: Option<SnapshotId>,
    changed_rows: bool,
}

impl View {
    pub(crate) fn step(&mut self, event: &Event) {
        match (&event.body, &event.table) {
            (Body::Fired(fired), _) if !fired.bystander => {
                self.struck.insert((fired.request, fired.fault.kind()));
            }
            (Body::Broke { .. } | Body::Unjudgeable { .. }, _) => self.is_over = true,
            (Body::Invoked(invoked), _) if invoked.operation.definition().is_some() => {
                self.creations.insert(invoked.attempt);
            }
            (Body::Returned(returned), Some(table))
                if returned.outcome == Outcome::Killed
                    && self.creations.contains(&returned.attempt) =>
            {
                self.crashed_creations.insert(table.clone());
            }
            (Body::Published(publication), Some(table)) => {
                let table = self.tables.entry(table.clone()).or_default();
                table.refs = publication.refs.clone();
                if let Some(schema) = &publication.schema {
                    table.schema = schema.clone();
                }
                table.snapshots.extend(publication.snapshots.iter().map(|snapshot| SnapshotView {
                    version: snapshot.version,
                    answered_us: publication.answered_us,
                    parent: snapshot.parent,
                    changed_rows: !(snapshot.added.is_empty() && snapshot.removed.is_empty()),
                }));
            }
            _ => {}
        }
    }

    pub(crate) fn replace(&mut self, name: &Name, table: TableView) {
        self.tables.insert(name.clone(), table);
    }

    pub(crate) fn table(&self, name: &str) -> Option<&TableView> {
        self.tables.get(name)
    }
}

impl TableView {
    fn snapshot(&self, id: Option<SnapshotId>) -> Option<SnapshotView> {
        self.snapshots.get(id?.0 as usize).copied()
    }

    pub(crate) fn numbered(&self, version: i64) -> Option<SnapshotView> {
        self.snapshots.iter().rfind(|snapshot| snapshot.version == version).copied()
    }

    /// The version of a ref before this many changes of rows, or its oldest. No ref means `main`.
    pub(crate) fn back(&self, reference: Option<&str>, mut changes: u32) -> Option<SnapshotView> {
        let mut snapshot =
            self.snapshot(self.refs.get(reference.unwrap_or(MAIN)).map(|found| found.snapshot))?;
        while let Some(parent) = self.snapshot(snapshot.parent).filter(|_| changes > 0) {
            changes -= u32::from(snapshot.changed_rows);
            snapshot = parent;
        }
        Some(snapshot)
    }
}
