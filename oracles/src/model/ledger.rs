//! Every state that a table's rows have had, as a tree of differences.

use std::collections::HashMap;

use lakequake_history::{RowSet, Snapshot, SnapshotId};

use super::live::LiveRows;
use super::spill::Diffs;
use super::{Diff, digest};
use crate::selector::Selector;

/// A state of the rows. `None` is the empty table, before any snapshot.
pub(crate) type Head = Option<SnapshotId>;

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) parent: Head,
    /// The format's own number.
    pub(crate) version: i64,
    /// The index of the table version that brought it.
    pub(crate) born: usize,
    /// The index of the newest table version at the time that it was expired or cut from the log.
    pub(crate) dropped: Option<usize>,
    /// The [`digest`] of all its rows.
    pub(crate) digest: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    nodes: Vec<Node>,
    /// Each node's difference from its parent.
    diffs: Diffs,
    by_version: HashMap<i64, Vec<SnapshotId>>,
    /// The one state whose rows are at hand. Others are reached from it by differences.
    cursor: Head,
    live: LiveRows,
    /// Whether any row has had a value outside the core columns.
    pub(crate) has_cells: bool,
}

impl Ledger {
    pub(super) fn new(diffs: Diffs) -> Self {
        Self { diffs, ..Self::default() }
    }

    /// Returns false, and changes nothing, if the snapshot does not follow from those before it.
    pub(super) fn add(&mut self, snapshot: &Snapshot, born: usize) -> bool {
        if snapshot.id.0 as usize != self.nodes.len() || snapshot.parent >= Some(snapshot.id) {
            return false;
        }
        let (added, removed) = (&snapshot.added, &snapshot.removed);
        self.has_cells |= added.iter().any(|row| row.cells.is_some());
        self.by_version.entry(snapshot.version).or_default().push(snapshot.id);
        self.nodes.push(Node {
            parent: snapshot.parent,
            version: snapshot.version,
            born,
            dropped: None,
            digest: self
                .digest(snapshot.parent)
                .wrapping_add(digest(added))
                .wrapping_sub(digest(removed)),
        });
        self.diffs.push(Diff::new(added, removed));
        true
    }

    pub(super) fn drop_snapshot(&mut self, id: SnapshotId, at: usize) {
        if let Some(node) = self.nodes.get_mut(id.0 as usize) {
            node.dropped.get_or_insert(at);
        }
    }

    pub(super) fn move_to(&mut self, head: Head) {
        let diff = self.between(self.cursor, head);
        self.live.remove(&diff.removed);
        self.live.add(&diff.added);
        self.cursor = head;
        self.diffs.make_room(self.live.len());
    }

    pub(crate) fn node(&self, id: SnapshotId) -> Option<&Node> {
        self.nodes.get(id.0 as usize)
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The snapshots that have had this number of the format's. Only a broken table has several.
    pub(crate) fn numbered(&self, version: i64) -> &[SnapshotId] {
        self.by_version.get(&version).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn digest(&self, head: Head) -> u64 {
        head.and_then(|id| self.node(id)).map_or(0, |node| node.digest)
    }

    /// What the snapshot did to its parent.
    pub(crate) fn diff(&self, id: SnapshotId) -> Diff {
        self.diffs.get(id.0 as usize)
    }

    /// The snapshots to undo, and those to apply, on the way from one state to another.
    pub(crate) fn path(&self, mut from: Head, mut to: Head) -> (Vec<SnapshotId>, Vec<SnapshotId>) {
        let (mut undone, mut done) = (Vec::new(), Vec::new());
        // A parent's id is below its child's, so the greater of the two is never the common ancestor.
        while from != to {
            let (head, ids) =
                if from > to { (&mut from, &mut undone) } else { (&mut to, &mut done) };
            let node = head.and_then(|id| self.node(id));
            ids.extend(node.and(*head));
            *head = node.and_then(|node| node.parent);
        }
        (undone, done)
    }

    /// The snapshots after one version, up to another, oldest first. `None` unless each number
    /// names one snapshot, and the second descends from the first.
    pub(crate) fn descent(&self, after: i64, through: i64) -> Option<Vec<SnapshotId>> {
        let (&[from], &[to]) = (self.numbered(after), self.numbered(through)) else { return None };
        let (undone, done) = self.path(Some(from), Some(to));
        undone.is_empty().then(|| done.into_iter().rev().collect())
    }

    pub(crate) fn between(&self, from: Head, to: Head) -> Diff {
        let (undone, done) = self.path(from, to);
        let undone = undone.into_iter().map(|id| self.diff(id).reversed());
        Diff::sum(undone.chain(done.into_iter().rev().map(|id| self.diff(id))))
    }

    pub(crate) fn select(&self, head: Head, selector: &Selector) -> RowSet {
        let Some(keys) = selector.keys() else { return RowSet::default() };
        let at_cursor =
            self.live.with_keys(&keys).filter(|row| selector.selects(row)).cloned().collect();
        self.between(self.cursor, head).within(selector).applied_to(&at_cursor)
    }
}
