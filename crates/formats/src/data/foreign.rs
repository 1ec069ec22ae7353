//! The files of a user's own tables, which stay columns. A commit that rewrites a million rows to
//! change a hundred then costs a hash of each, and only the hundred are built.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::row::{RowConverter, SortField};
use lakequake_history::Row;
use lakequake_history::rows::{DecodeError, Decoder};
use twox_hash::XxHash3_64;

use super::Positions;

#[derive(Default)]
pub(super) struct Columns {
    batches: Vec<RecordBatch>,
    /// One for each row. Equal ones stand for equal rows, though not all equal rows have them.
    digests: Vec<u64>,
}

/// Some rows of a file.
pub(super) type Part = (Arc<Columns>, Positions);

impl Columns {
    /// Fails for a batch that has a column of which no values can be made.
    pub(super) fn push(&mut self, batch: RecordBatch) -> Result<(), DecodeError> {
        Decoder::default()
            .decode_stored(&batch.slice(0, batch.num_rows().min(1)), &mut Vec::new())?;
        let fields = batch.schema_ref().fields();
        let outline =
            Vec::from_iter(fields.iter().map(|it| (it.name(), it.data_type().to_string())));
        let seed = XxHash3_64::oneshot(format!("{outline:?}").as_bytes());
        let sorted = fields.iter().map(|field| SortField::new(field.data_type().clone()));
        let rows = RowConverter::new(sorted.collect())?.convert_columns(batch.columns())?;
        self.digests.extend(rows.iter().map(|row| XxHash3_64::oneshot(row.data()) ^ seed));
        self.batches.push(batch);
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.digests.len()
    }

    /// In the file's order.
    pub(super) fn rows_at(&self, positions: &Positions) -> Vec<Row> {
        let (mut positions, mut decoder) = (positions.iter().peekable(), Decoder::default());
        let (mut rows, mut first) = (Vec::new(), 0);
        for batch in &self.batches {
            let end = first + batch.num_rows() as u64;
            let within = std::iter::from_fn(|| positions.next_if(|&at| at < end));
            let places = UInt32Array::from_iter_values(within.map(|at| (at - first) as u32));
            let taken = take_record_batch(batch, &places).expect("the places are the batch's");
            decoder.decode_stored(&taken, &mut rows).expect("the types have been tried");
            first = end;
        }
        rows
    }
}

/// The rows of each side, without those that the other has too by their digests.
pub(super) fn net(sides: &[Vec<Part>; 2]) -> [Vec<Row>; 2] {
    let rows = |(file, positions): &Part| file.rows_at(positions);
    if sides.iter().any(Vec::is_empty) {
        return sides.each_ref().map(|parts| parts.iter().flat_map(rows).collect());
    }
    let [one, other] = sides.each_ref().map(|parts| {
        let mut all = Vec::from_iter(parts.iter().flat_map(digests).map(|(_, digest)| digest));
        all.sort_unstable();
        all
    });
    let unmatched = unmatched(&one, &other);
    // A row that both have, though not as often, is built each time and netted later.
    let left = |part: &Part| {
        let kept = digests(part).filter(|(_, digest)| unmatched.binary_search(digest).is_ok());
        part.0.rows_at(&kept.map(|(at, _)| at).collect())
    };
    sides.each_ref().map(|parts| parts.iter().flat_map(left).collect())
}

fn digests((file, positions): &Part) -> impl Iterator<Item = (u64, u64)> {
    positions.iter().map_while(|at| Some((at, *file.digests.get(at as usize)?)))
}

/// What one sorted list has more often than the other.
fn unmatched(one: &[u64], other: &[u64]) -> Vec<u64> {
    let (mut mine, mut theirs, mut found) = (0, 0, Vec::new());
    while mine < one.len() && theirs < other.len() {
        let (left, right) = (one[mine], other[theirs]);
        if left != right {
            found.push(left.min(right));
        }
        mine += usize::from(left <= right);
        theirs += usize::from(left >= right);
    }
    [&found, &one[mine..], &other[theirs..]].concat()
}
