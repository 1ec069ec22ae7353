//! Data files, as every format has them: their rows, and what metadata claims about them.

mod claims;
mod file;
pub(crate) mod parquet;
mod summary;
mod transform;
mod value;
pub(crate) mod vector;

use lakequake_history::RowSet;

pub(crate) use claims::{Bound, Checked, Claim, Claims};
pub(crate) use file::{DataFile, Label, PartitionValue};
pub(crate) use summary::{Address, Extent};
pub(crate) use value::{Domain, Value, unscaled};
pub(crate) use vector::Positions;

/// The rows that enter and leave a table with its files.
#[derive(Default)]
pub(crate) struct Difference {
    added: Vec<RowSet>,
    removed: Vec<RowSet>,
    /// Some file could not be read.
    pub(crate) opaque: bool,
}

impl Difference {
    /// Notes what becomes of one file. Each side has the deleted positions of each copy of the file
    /// that the table lists, which is one unless something went wrong.
    pub(crate) fn change(
        &mut self,
        file: Option<&DataFile>,
        before: &[&Positions],
        after: &[&Positions],
    ) {
        let Some(file) = file else {
            self.opaque |= before != after;
            return;
        };
        if let (&[before], &[after]) = (before, after) {
            self.added.push(file.rows_at(&(before - after)));
            self.removed.push(file.rows_at(&(after - before)));
            return;
        }
        let same = before.iter().zip(after).take_while(|(before, after)| before == after).count();
        self.added.extend(after[same..].iter().map(|deleted| file.rows_without(deleted)));
        self.removed.extend(before[same..].iter().map(|deleted| file.rows_without(deleted)));
    }

    /// The added and the removed rows, without those that only moved.
    pub(crate) fn net(&self) -> (RowSet, RowSet) {
        RowSet::net(&RowSet::sum(&self.added), &RowSet::sum(&self.removed))
    }
}
