//! A nameless temporary file for what a trial must keep and seldom needs.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use lakequake_history::RowSet;
use parking_lot::Mutex;

use crate::archive::{pack, unpack};

/// About 10 MB.
const SPARE_ROWS: usize = 200_000;
/// A smaller set takes less memory than the rest of what is kept of its commit.
const FEWEST_ROWS: usize = 32;

/// The file is made on first use, and is only ever appended to.
#[derive(Default)]
pub struct SpillFile(Mutex<Option<(File, u64)>>);

impl SpillFile {
    pub fn write(&self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let mut open = self.0.lock();
        let (file, end) = match &mut *open {
            Some(open) => open,
            unopened => unopened.insert((tempfile::tempfile()?, 0)),
        };
        file.write_all_at(bytes, *end)?;
        let start = std::mem::replace(end, *end + bytes.len() as u64);
        Ok(start..*end)
    }

    pub fn read(&self, place: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        let open = self.0.lock();
        let (file, _) = open.as_ref().ok_or(io::ErrorKind::NotFound)?;
        file.read_exact_at(&mut bytes, place.start)?;
        Ok(bytes)
    }
}

impl lakequake_oracles::Spill for SpillFile {
    fn spare_rows(&self) -> usize {
        SPARE_ROWS
    }

    fn put(&self, rows: &RowSet) -> Option<Range<u64>> {
        let bytes = (rows.len() >= FEWEST_ROWS).then(|| pack(rows))?.ok()?;
        self.write(&bytes).ok()
    }

    /// Judging on without the rows would accuse a client, so a failure here ends the trial.
    fn get(&self, place: Range<u64>) -> RowSet {
        let bytes = self.read(place).map_err(anyhow::Error::from);
        bytes.and_then(|bytes| unpack(&bytes)).expect("our own temporary file can be read")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use lakequake_history::Row;
    use lakequake_history::rows::sorted_cells;
    use lakequake_oracles::Spill as _;

    use super::*;

    #[test]
    fn rows_come_back_as_they_were_put() {
        let text = |n: i64| (n % 3 > 0).then(|| Arc::new(format!(",{}", n % 20)));
        let row = |key| Row {
            key,
            origin: 7,
            ordinal: key as i32,
            part: text(key),
            payload: u64::MAX - key as u64,
            trail: text(key / 2),
            cells: sorted_cells(
                text(key / 5)
                    .map(|label| (label, lakequake_history::Value::float(-0.0)))
                    .into_iter()
                    .collect(),
            ),
        };
        let spill = SpillFile::default();
        let sets = [40, 70_000].map(|count| (0..count).map(row).collect::<RowSet>());
        let places = sets.each_ref().map(|rows| spill.put(rows).unwrap());
        assert!(places.map(|place| spill.get(place)) == sets);
    }
}
