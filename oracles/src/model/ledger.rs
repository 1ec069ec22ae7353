//! Every state that a table's rows have had, as a tree of differences.

use std::collections::HashMap;

use lakequake_history::{Row, RowSet, Snapshot, SnapshotId};
use twox_hash::XxHash3_64;

use super::live::LiveRows;
use crate::effect::Selector;

/// A state of the rows. `None` is the empty table, before any snapshot.
pub(crate) type Head = Option<SnapshotId>;

/// A change of rows. No row is in both sets.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Diff {
    pub(crate) added: RowSet,
    pub(crate) removed: RowSet,
}

impl Diff {
    pub(crate) fn new(added: &RowSet, removed: &RowSet) -> Self {
        let (added, removed) = RowSet::net(added, removed);
        Self { added, removed }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.added.iter().chain(self.removed.iter())
    }

    pub(crate) fn within(&self, selector: &Selector) -> Self {
        let part = |rows: &RowSet| rows.filtered(|row| selector.selects(row));
        Self { added: part(&self.added), removed: part(&self.removed) }
    }

    pub(crate) fn applied_to(&self, rows: &RowSet) -> RowSet {
        rows.minus(&self.removed).plus(&self.added)
    }
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) parent: Head,
    /// The format's own number.
    pub(crate) version: i64,
    /// The index of the table version that brought it.
    pub(crate) born: usize,
    /// The index of the newest table version at the time that it was expired or cut from the log.
    pub(crate) dropped: Option<usize>,
    pub(crate) diff: Diff,
    /// The [`digest`] of all its rows.
    pub(crate) digest: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    nodes: Vec<Node>,
    by_version: HashMap<i64, Vec<SnapshotId>>,
    /// The one state whose rows are at hand. Others are reached from it by differences.
    cursor: Head,
    live: LiveRows,
    /// Whether any row has had a value outside the core columns.
    pub(crate) has_cells: bool,
}

impl Ledger {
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
            diff: Diff { added: added.clone(), removed: removed.clone() },
        });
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

    /// The snapshots to undo, and those to apply, on the way from one state to another.
    pub(crate) fn path(&self, mut from: Head, mut to: Head) -> (Vec<&Node>, Vec<&Node>) {
        let (mut undone, mut done) = (Vec::new(), Vec::new());
        // A parent's id is below its child's, so the greater of the two is never the common ancestor.
        while from != to {
            let (head, nodes) =
                if from > to { (&mut from, &mut undone) } else { (&mut to, &mut done) };
            let node = head.and_then(|id| self.node(id));
            *head = node.and_then(|node| node.parent);
            nodes.extend(node);
        }
        (undone, done)
    }

    pub(crate) fn between(&self, from: Head, to: Head) -> Diff {
        let (undone, done) = self.path(from, to);
        let added = done
            .iter()
            .map(|node| &node.diff.added)
            .chain(undone.iter().map(|node| &node.diff.removed));
        let removed = done
            .iter()
            .map(|node| &node.diff.removed)
            .chain(undone.iter().map(|node| &node.diff.added));
        Diff::new(&RowSet::sum(added), &RowSet::sum(removed))
    }

    pub(crate) fn select(&self, head: Head, selector: &Selector) -> RowSet {
        let Some(keys) = selector.keys() else { return RowSet::default() };
        let at_cursor =
            self.live.with_keys(&keys).filter(|row| selector.selects(row)).cloned().collect();
        self.between(self.cursor, head).within(selector).applied_to(&at_cursor)
    }
}

/// A hash of a multiset of rows that adds up: the digest of a sum is the sum of the digests. It
/// covers the core columns only.
pub(crate) fn digest(rows: &[Row]) -> u64 {
    let hash = |row: &Row| {
        let mut numbers = [0; 24];
        numbers[..8].copy_from_slice(&row.key.to_le_bytes());
        numbers[8..12].copy_from_slice(&row.origin.to_le_bytes());
        numbers[12..16].copy_from_slice(&row.ordinal.to_le_bytes());
        numbers[16..].copy_from_slice(&row.payload.to_le_bytes());
        let text = |seed, text: &Option<lakequake_history::rows::Text>| match text {
            Some(text) => XxHash3_64::oneshot_with_seed(seed, text.as_bytes()),
            None => seed.rotate_left(1),
        };
        text(text(XxHash3_64::oneshot(&numbers), &row.part), &row.trail)
    };
    rows.iter().map(hash).fold(0, u64::wrapping_add)
}
