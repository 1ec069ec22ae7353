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
        if rows.is_empty() {
            return;
        }
        let mut is_taken = vec![false; rows.len()];
        for chunk in std::mem::take(&mut self.chunks) {
            match without(&chunk, rows, &mut is_taken) {
                // In pieces, so that the next small change does not copy it all again.
                Some(kept) => self.chunks.extend(kept.chunks(LARGE_CHUNK).map(piece)),
                None => self.chunks.push(chunk),
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }

    pub(super) fn with_keys<'a>(
        &'a self,
        keys: &'a RangeInclusive<i64>,
    ) -> impl Iterator<Item = &'a Row> {
        self.chunks.iter().flat_map(|chunk| chunk.with_keys(keys))
    }
}

/// What is left of the chunk without those of the rows that are not yet taken, if it has any.
fn without<'a>(chunk: &'a RowSet, rows: &RowSet, is_taken: &mut [bool]) -> Option<Vec<&'a Row>> {
    let keys = chunk.keys()?;
    let first = rows.partition_point(|row| row.key < *keys.start());
    let (mut kept, mut rest) = (Vec::new(), &chunk[..]);
    for (row, is_taken) in rows.with_keys(&keys).iter().zip(&mut is_taken[first..]) {
        // Whole files go at once, so the next row is most often the one.
        let at = if rest.first() == Some(row) { 0 } else { rest.partition_point(|it| it < row) };
        if !*is_taken && rest.get(at) == Some(row) {
            *is_taken = true;
            kept.extend(&rest[..at]);
            rest = &rest[at + 1..];
        }
    }
    (rest.len() < chunk.len()).then(|| kept.into_iter().chain(rest).collect())
}

fn piece(rows: &[&Row]) -> RowSet {
    rows.iter().copied().cloned().collect()
}
