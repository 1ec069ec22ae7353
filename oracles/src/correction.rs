//! What would have made an attempt right, in full. A finding has only a sample of it.

use lakequake_history::{Row, RowSet};

/// More rows than anyone would read in a bug report.
const MOST_ROWS: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum Correction {
    /// In a read's answer, by the columns' names. Or in the table after a write, by their ids.
    Rows { extra: RowSet, missing: RowSet },
    /// How many rows a read should have given.
    Number(u64),
}

impl Correction {
    pub(crate) fn of_rows(extra: &[Row], missing: &[Row]) -> Option<Self> {
        (extra.len() + missing.len() <= MOST_ROWS).then(|| Self::Rows {
            extra: RowSet::new(extra.to_vec()),
            missing: RowSet::new(missing.to_vec()),
        })
    }

    /// One commit may do several kinds of harm.
    pub(crate) fn with(self, earlier: Option<Self>) -> Self {
        match (self, earlier) {
            (Self::Rows { extra, missing }, Some(Self::Rows { extra: more, missing: fewer })) => {
                Self::Rows { extra: extra.plus(&more), missing: missing.plus(&fewer) }
            }
            (newer, _) => newer,
        }
    }
}
