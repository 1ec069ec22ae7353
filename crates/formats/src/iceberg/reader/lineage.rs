//! Row lineage: in format 3 each live row has an id of its own, which a compaction keeps.

use std::collections::HashMap;

use arrow::array::{Array, AsArray};
use arrow::datatypes::Int64Type;
use lakequake_history::Row;
use roaring::RoaringTreemap;

use super::metadata::Snapshot;
use super::scan::Visible;
use crate::data::{DataFile, Positions};

/// The row ids of one snapshot.
#[derive(Clone, Default)]
pub(super) struct Lineage {
    live: RoaringTreemap,
    /// Some ancestor had rows with no ids. A compaction that read those had no ids to keep.
    was_upgraded: bool,
    /// Some ancestor could not be read in full, or was reported, so `live` is no guide.
    is_lost: bool,
}

/// The ids that leave and enter with one snapshot.
pub(super) struct Moves<'a> {
    snapshot: &'a Snapshot,
    /// What leaves and what enters. The rows are kept only for a compaction.
    sides: [Vec<(u64, Option<Row>)>; 2],
    without_id: Option<String>,
}

impl<'a> Moves<'a> {
    pub(super) fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, sides: Default::default(), without_id: None }
    }

    pub(super) fn note(&mut self, file: &DataFile, before: &[Visible], after: &[Visible]) {
        if self.snapshot.first_row_id.is_none() {
            return;
        }
        if let ([old], [new]) = (before, after)
            && old.live.first_row_id == new.live.first_row_id
        {
            self.push(false, file, old, &new.deleted - &old.deleted);
            return self.push(true, file, new, &old.deleted - &new.deleted);
        }
        for (enters, copies) in [(false, before), (true, after)] {
            copies
                .iter()
                .for_each(|it| self.push(enters, file, it, file.positions() - &it.deleted));
        }
    }

    fn push(&mut self, enters: bool, file: &DataFile, copy: &Visible, positions: Positions) {
        let written = file.aside.as_ref().and_then(|ids| ids.as_primitive_opt::<Int64Type>());
        let is_compaction = self.snapshot.operation() == Some("replace");
        for (at, row) in positions.iter().map_while(|at| Some((at as usize, file.row(at)?))) {
            let inherited = || copy.live.first_row_id?.checked_add(at as i64);
            let id = written.filter(|ids| ids.is_valid(at)).map(|ids| ids.value(at));
            match id.or_else(inherited).map(i64::cast_unsigned) {
                Some(id) => {
                    self.sides[usize::from(enters)].push((id, is_compaction.then(|| row.clone())));
                }
                None if enters => _ = self.without_id.get_or_insert(copy.live.entry.path.clone()),
                None => {}
            }
        }
    }

    /// The snapshot's lineage, and the first rule that it breaks.
    pub(super) fn conclude(self, parent: &Lineage, is_opaque: bool) -> (Lineage, Option<String>) {
        if self.snapshot.first_row_id.is_none() {
            return (Lineage { was_upgraded: true, ..Lineage::default() }, None);
        }
        let lost = Lineage { is_lost: true, ..Lineage::default() };
        if parent.is_lost || is_opaque {
            return (lost, None);
        }
        let mut lineage = parent.clone();
        match self.apply(&mut lineage) {
            Ok(()) => (lineage, None),
            Err(breach) => {
                (lost, Some(format!("Snapshot {} {breach}.", self.snapshot.snapshot_id)))
            }
        }
    }

    fn apply(&self, lineage: &mut Lineage) -> Result<(), String> {
        if let Some(path) = &self.without_id {
            return Err(format!("gives the rows of {path} no row ids"));
        }
        let [leaving, entering] = &self.sides;
        let mut earlier: HashMap<&Row, Vec<u64>> = HashMap::new();
        for (id, row) in leaving {
            lineage.live.remove(*id);
            row.iter().for_each(|row| earlier.entry(row).or_default().push(*id));
        }
        let assigned = self.snapshot.first_row_id.zip(self.snapshot.added_rows);
        let end = assigned.map_or(i64::MAX, |(first, count)| first.saturating_add(count));
        for (id, row) in entering {
            if id.cast_signed() >= end {
                return Err(format!("uses the row id {id}, but reserves only those below {end}"));
            }
            if !lineage.live.insert(*id) {
                return Err(format!("has two rows with the row id {id}"));
            }
            if let Some((row, ids)) = row.as_ref().and_then(|row| earlier.get_key_value(row))
                && !(ids.contains(id) || lineage.was_upgraded)
            {
                return Err(format!(
                    "only moves the row ({row}), but its id goes from {} to {id}",
                    ids[0]
                ));
            }
        }
        lineage.live.optimize();
        Ok(())
    }
}
