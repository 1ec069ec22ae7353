//! Multisets of rows.

use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Row;

/// From this size on, a set is sorted in place. A merge would take half as much memory again.
const LARGE_SET: usize = 2_000_000;

/// A multiset of rows, sorted by key and cheap to clone.
///
/// In JSON it is only a name: the number under which the history's Arrow file holds its rows, or
/// null if there are none. Whoever loads a history puts the rows back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RowSet {
    pub name: Option<u64>,
    #[serde(skip)]
    rows: Option<Arc<Vec<Row>>>,
}

impl RowSet {
    pub fn new(mut rows: Vec<Row>) -> Self {
        // The stable sort merges runs, and rows mostly come as a few sorted runs.
        if rows.len() < LARGE_SET {
            rows.sort()
        } else {
            rows.sort_unstable()
        }
        Self::sorted(rows)
    }

    fn sorted(mut rows: Vec<Row>) -> Self {
        rows.shrink_to_fit();
        Self { name: None, rows: (!rows.is_empty()).then(|| Arc::new(rows)) }
    }

    /// The rows of all the sets together.
    pub fn sum<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let sets: Vec<&Self> = sets.into_iter().filter(|set| !set.is_empty()).collect();
        if let [only] = sets[..] {
            return only.clone();
        }
        let mut rows = Vec::with_capacity(sets.iter().map(|set| set.len()).sum());
        sets.iter().for_each(|set| rows.extend_from_slice(set));
        Self::new(rows)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::sum([self, other])
    }

    /// Takes away one copy for each copy in `other`.
    pub fn minus(&self, other: &[Row]) -> Self {
        // Nothing is copied until a shared row is found.
        let (mut kept, mut copied) = (Vec::new(), 0);
        let (mut mine, mut theirs) = (0, 0);
        while let Some((row, other)) = self.get(mine).zip(other.get(theirs)) {
            let order = row.cmp(other);
            if order.is_eq() {
                kept.extend_from_slice(&self[copied..mine]);
                copied = mine + 1;
            }
            mine += usize::from(order.is_le());
            theirs += usize::from(order.is_ge());
        }
        if copied == 0 {
            return self.clone();
        }
        kept.extend_from_slice(&self[copied..]);
        Self::sorted(kept)
    }

    /// Both sets without the rows that they share.
    pub fn net(added: &Self, removed: &Self) -> (Self, Self) {
        (added.minus(removed), removed.minus(added))
    }

    pub fn filtered(&self, keep: impl Fn(&Row) -> bool) -> Self {
        Self::sorted(self.iter().filter(|row| keep(row)).cloned().collect())
    }

    /// The rows whose keys are in the range.
    pub fn with_keys(&self, keys: &RangeInclusive<i64>) -> &[Row] {
        let rest = &self[self.partition_point(|row| row.key < *keys.start())..];
        &rest[..rest.partition_point(|row| row.key <= *keys.end())]
    }

    /// The least and the greatest key.
    pub fn keys(&self) -> Option<RangeInclusive<i64>> {
        Some(self.first()?.key..=self.last()?.key)
    }
}

impl Deref for RowSet {
    type Target = [Row];

    fn deref(&self) -> &[Row] {
        self.rows.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl PartialEq for RowSet {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows
    }
}

impl FromIterator<Row> for RowSet {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        Self::new(rows.into_iter().collect())
    }
}
