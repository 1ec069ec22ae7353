//! A queue of change records that come late, twice and out of order, as real ones do.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch};
use lakequake_scenario::seeds::{derive, fraction};
use lakequake_scenario::{SOURCE_COLUMNS, SourceSpec};

/// How many records may overtake one that is late.
const LONGEST_DELAY: u64 = 30;

/// Every delivery, in order. A record's `seq` rises with its place in the true order, so an
/// entity's truth is its record of the highest `seq`.
pub(crate) fn deliveries(spec: &SourceSpec, seed: u64) -> anyhow::Result<RecordBatch> {
    let is = |share: Option<f64>, what: &str, seq: u64| {
        fraction(seed, (what, seq)) < share.unwrap_or(0.0)
    };
    let mut arrivals = Vec::new();
    for seq in 0..u64::from(spec.records.unwrap_or(100)) {
        let delayed = |why: &str| seq + 2 + derive(seed, ("delay", why, seq)) % LONGEST_DELAY;
        arrivals.push((if is(spec.late, "late", seq) { delayed("late") } else { seq }, seq));
        arrivals.extend(is(spec.duplicates, "twice", seq).then(|| (delayed("twice"), seq)));
    }
    arrivals.sort_unstable();

    let column = |value: &dyn Fn(u64) -> i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(arrivals.iter().map(|&(_, seq)| value(seq))))
    };
    let amount = |seq| {
        (1 + derive(seed, ("amount", seq)) % 1000) as i64
            * if is(spec.invalid, "invalid", seq) { -1 } else { 1 }
    };
    let deleted: BooleanArray =
        arrivals.iter().map(|&(_, seq)| Some(is(spec.deletes, "deletes", seq))).collect();
    let entities = u64::from(spec.entities.unwrap_or(20));
    let columns: [ArrayRef; SOURCE_COLUMNS.len()] = [
        Arc::new(Int64Array::from_iter_values(0..arrivals.len() as i64)),
        column(&|seq| seq as i64),
        column(&|seq| (derive(seed, ("entity", seq)) % entities) as i64),
        column(&amount),
        Arc::new(deleted),
    ];
    Ok(RecordBatch::try_from_iter(SOURCE_COLUMNS.map(|(name, _)| name).into_iter().zip(columns))?)
}
