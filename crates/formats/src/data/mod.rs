//! Data files, as every format has them: their rows, and what metadata claims about them.

mod claims;
mod file;
mod foreign;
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
    /// What enters, and what leaves.
    rows: [Vec<RowSet>; 2],
    /// The same for the files of a user's own table.
    foreign: [Vec<foreign::Part>; 2],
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
            for (side, positions) in [before - after, after - before].into_iter().enumerate() {
                self.note(side, file, || file.rows_at(&positions), || positions.clone());
            }
            return;
        }
        let same = before.iter().zip(after).take_while(|(before, after)| before == after).count();
        for (side, copies) in [after, before].into_iter().enumerate() {
            for &deleted in &copies[same..] {
                self.note(side, file, || file.rows_without(deleted), || file.positions() - deleted);
            }
        }
    }

    fn note(
        &mut self,
        side: usize,
        file: &DataFile,
        rows: impl Fn() -> RowSet,
        positions: impl Fn() -> Positions,
    ) {
        match &file.foreign {
            Some(columns) => self.foreign[side].push((columns.clone(), positions())),
            None => self.rows[side].push(rows()),
        }
    }

    /// The added and the removed rows, without those that only moved.
    pub(crate) fn net(&self) -> (RowSet, RowSet) {
        let foreign = foreign::net(&self.foreign).map(RowSet::new);
        let [added, removed] =
            [0, 1].map(|side| RowSet::sum(self.rows[side].iter().chain([&foreign[side]])));
        RowSet::net(&added, &removed)
    }
}
