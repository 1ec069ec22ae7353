//! Data files, as every format has them: their rows, and what metadata claims about them.

mod claims;
mod file;
pub(crate) mod parquet;

use lakequake_history::RowSet;

pub(crate) use claims::{Bounds, Claims};
pub(crate) use file::{DataFile, PartitionValue};

/// The rows that enter and leave a table with its files.
#[derive(Default)]
pub(crate) struct Difference {
    added: Vec<RowSet>,
    removed: Vec<RowSet>,
    /// Some file could not be read.
    pub(crate) opaque: bool,
}

impl Difference {
    pub(crate) fn add(&mut self, file: Option<&DataFile>) {
        self.opaque |= file.is_none();
        self.added.extend(file.map(DataFile::rows));
    }

    pub(crate) fn remove(&mut self, file: Option<&DataFile>) {
        self.opaque |= file.is_none();
        self.removed.extend(file.map(DataFile::rows));
    }

    /// The added and the removed rows, without those that only moved.
    pub(crate) fn net(&self) -> (RowSet, RowSet) {
        RowSet::net(&RowSet::sum(&self.added), &RowSet::sum(&self.removed))
    }
}
