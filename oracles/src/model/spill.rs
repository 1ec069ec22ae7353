//! The rows of old snapshots, which leave memory so that it follows the live rows.

use std::ops::Range;
use std::sync::Arc;

use lakequake_history::RowSet;

use super::Diff;

/// An overwrite counts the live rows twice, and a slow reader wants the one before it too.
const COPIES_AT_HAND: usize = 4;

/// Somewhere outside memory for rows that are seldom needed.
pub trait Spill: Send + Sync {
    /// How many old rows may stay in memory, however few are live.
    fn spare_rows(&self) -> usize;

    /// Where the rows are now, or `None` if they had better stay in memory.
    fn put(&self, rows: &RowSet) -> Option<Range<u64>>;

    fn get(&self, place: Range<u64>) -> RowSet;
}

#[derive(Clone)]
enum Kept {
    AtHand(RowSet),
    Spilled(Range<u64>),
}

/// A list of changes, of which the oldest may be spilled.
#[derive(Clone, Default)]
pub(super) struct Diffs {
    spill: Option<Arc<dyn Spill>>,
    /// The added and the removed rows of each.
    all: Vec<[Kept; 2]>,
    /// How many have been offered for spilling, and the rows of the others.
    offered: usize,
    rows_at_hand: usize,
}

impl Diffs {
    pub(super) fn new(spill: Option<Arc<dyn Spill>>) -> Self {
        Self { spill, ..Self::default() }
    }

    pub(super) fn push(&mut self, diff: Diff) {
        self.rows_at_hand += diff.len();
        self.all.push([diff.added, diff.removed].map(Kept::AtHand));
    }

    pub(super) fn get(&self, at: usize) -> Diff {
        let [added, removed] = self.all[at].each_ref().map(|kept| match kept {
            Kept::AtHand(rows) => rows.clone(),
            Kept::Spilled(place) => self.spill.as_ref().expect("it took them").get(place.clone()),
        });
        Diff { added, removed }
    }

    pub(super) fn make_room(&mut self, live_rows: usize) {
        let Some(spill) = &self.spill else { return };
        while self.rows_at_hand > spill.spare_rows().max(COPIES_AT_HAND * live_rows) {
            for kept in &mut self.all[self.offered] {
                if let Kept::AtHand(rows) = kept {
                    self.rows_at_hand -= rows.len();
                    if let Some(place) = spill.put(rows) {
                        *kept = Kept::Spilled(place);
                    }
                }
            }
            self.offered += 1;
        }
    }
}
