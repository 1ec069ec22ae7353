//! The rows of one snapshot, kept so that a change costs in proportion to what it touches.

use std::ops::RangeInclusive;

use lakequake_history::{Row, RowSet};

/// Chunks of this many rows are left as they are, and so stay shared with whoever read them.
const LARGE_CHUNK: usize = 4096;

/// A multiset of rows in sorted chunks whose key ranges may overlap.
#[derive(Clone, Default)]
pub(super) struct LiveRows {
    chunks: Vec<RowSet>,
}

impl LiveRows {
    pub(super) fn add(&mut self, rows: &RowSet) {
        let mut chunk = rows.clone();
        // Merging chunks of like size keeps their number logarithmic among the small ones.
        while let Some(last) = self.chunks.pop_if(|last| {
            last.len().max(chunk.len()) < LARGE_CHUNK && last.len() <= 2 * chunk.len()
        }) {
            chunk = last.plus(&chunk);
        }
        if !chunk.is_empty() {
            self.chunks.push(chunk);
        }
    }

    pub(super) fn remove(&mut self, rows: &RowSet) {
        let mut left = rows.clone();
        for chunk in &mut self.chunks {
            let Some(keys) = chunk.keys() else { continue };
            let near = left.with_keys(&keys);
            if near.iter().any(|row| chunk.binary_search(row).is_ok()) {
                let kept = chunk.minus(near);
                left = left.minus(chunk);
                *chunk = kept;
            }
        }
        self.chunks.retain(|chunk| !chunk.is_empty());
    }

    pub(super) fn with_keys<'a>(
        &'a self,
        keys: &'a RangeInclusive<i64>,
    ) -> impl Iterator<Item = &'a Row> {
        self.chunks.iter().flat_map(|chunk| chunk.with_keys(keys))
    }
}
