//! Changes of rows, and digests that follow them.

use lakequake_history::{Row, RowSet};
use twox_hash::XxHash3_64;

use crate::selector::Selector;

/// A sum of changes is netted whenever it has grown by this many rows.
const UNNETTED_ROWS: usize = 100_000;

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

    /// The changes one after another, in memory that follows the result and not the way there.
    pub(crate) fn sum(steps: impl Iterator<Item = Self>) -> Self {
        let net = |mut parts: Vec<Self>| match parts.len() {
            1 => parts.remove(0),
            _ => Self::new(
                &RowSet::sum(parts.iter().map(|part| &part.added)),
                &RowSet::sum(parts.iter().map(|part| &part.removed)),
            ),
        };
        let (mut parts, mut room) = (Vec::new(), UNNETTED_ROWS);
        for step in steps {
            room = room.saturating_sub(step.len());
            parts.push(step);
            if room == 0 {
                parts = vec![net(parts)];
                room = parts[0].len().max(UNNETTED_ROWS);
            }
        }
        net(parts)
    }

    /// The rows that this change leaves in excess of the right one, and those that it lacks.
    pub(crate) fn beyond(&self, right: &Self) -> Self {
        Self::new(&self.added.plus(&right.removed), &self.removed.plus(&right.added))
    }

    pub(super) fn reversed(self) -> Self {
        Self { added: self.removed, removed: self.added }
    }

    pub(crate) fn len(&self) -> usize {
        self.added.len() + self.removed.len()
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
