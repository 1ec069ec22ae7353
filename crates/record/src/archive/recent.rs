//! The sets of rows that an event may name again, or build on, without their being stored anew.
//!
//! Writer and reader each keep one, and must keep the same sets. So these limits are part of the
//! format: they may grow, and never shrink.

use std::collections::VecDeque;

use lakequake_history::RowSet;

const MOST_SETS: usize = 256;
const MOST_ROWS: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Recent {
    sets: VecDeque<(u64, RowSet)>,
    rows: usize,
    next_name: u64,
}

impl Recent {
    pub(super) fn get(&self, name: u64) -> Option<&RowSet> {
        let at = self.sets.binary_search_by_key(&name, |(name, _)| *name).ok()?;
        Some(&self.sets[at].1)
    }

    pub(super) fn name_of(&mut self, rows: &RowSet) -> Option<u64> {
        let (name, known) = self.sets.iter_mut().rev().find(|(_, known)| known == rows)?;
        // The newer copy is the one that the oracles keep, so holding it costs nothing.
        *known = rows.clone();
        Some(*name)
    }

    /// The set that is nearest in size, among those of at least half the size.
    pub(super) fn most_like(&self, rows: &RowSet) -> Option<(u64, &RowSet)> {
        let candidates = self.sets.iter().rev().filter(|(_, known)| known.len() >= rows.len() / 2);
        candidates
            .min_by_key(|(_, known)| known.len().abs_diff(rows.len()))
            .map(|(name, known)| (*name, known))
    }

    /// Names a new set, which takes the place of the one that it builds on.
    pub(super) fn remember(&mut self, rows: RowSet, base: Option<u64>) -> u64 {
        if let Some(at) = self.sets.iter().position(|(name, _)| Some(*name) == base) {
            self.forget(at);
        }
        self.rows += rows.len();
        self.sets.push_back((self.next_name, rows));
        self.next_name += 1;
        while self.sets.len() > MOST_SETS || (self.rows > MOST_ROWS && self.sets.len() > 1) {
            self.forget(0);
        }
        self.next_name - 1
    }

    fn forget(&mut self, at: usize) {
        self.rows -= self.sets.remove(at).map_or(0, |(_, rows)| rows.len());
    }
}
