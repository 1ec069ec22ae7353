//! Rows like those that a scenario writes by default, and the events of a Delta table that takes them.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use lakequake_history::rows::Decoder;
use lakequake_history::{
    AttemptId, Body, Format, Invoked, Observed, Operation, OperationId, Outcome, RequestId,
    Returned, RowSet, Stored,
};
use twox_hash::XxHash3_64;

pub(crate) fn batch(origin: OperationId, keys: Range<i64>) -> Result<RecordBatch> {
    let count = keys.clone().count();
    let texts = |text: fn(i64) -> String| StringArray::from_iter_values(keys.clone().map(text));
    let payload = |key: i64| format!("{:016x}", XxHash3_64::oneshot(&key.to_le_bytes()));
    let columns: [(&str, ArrayRef); 6] = [
        ("key", Arc::new(Int64Array::from_iter_values(keys.clone()))),
        ("part", Arc::new(texts(|key| format!("p{}", key % 2)))),
        ("origin", Arc::new(Int32Array::from_value(origin.0, count))),
        ("ordinal", Arc::new(Int32Array::from_iter_values(0..count as i32))),
        ("payload", Arc::new(texts(payload))),
        ("trail", Arc::new(texts(|_| String::new()))),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|(name, it)| (name, it, true)))?)
}

pub(crate) fn rows(batch: &RecordBatch) -> Result<RowSet> {
    let mut rows = Vec::new();
    Decoder::default().decode(batch, &mut rows)?;
    Ok(RowSet::new(rows))
}

pub(crate) fn append(rows: RowSet) -> Operation<RowSet> {
    Operation::append(rows)
}

pub(crate) fn invoked(attempt: AttemptId, operation: Operation<RowSet>) -> Body {
    let (id, actor, client) = (OperationId(attempt.0 as i32), "writer".into(), "delta-rs".into());
    let (handle, composed_us, is_malformed) = (None, 0, false);
    Body::Invoked(Box::new(Invoked {
        attempt,
        id,
        actor,
        client,
        handle,
        composed_us,
        operation,
        is_malformed,
        batch: Vec::new(),
        has_odd_rows: false,
    }))
}

pub(crate) fn returned(attempt: AttemptId, observed: Option<Observed>) -> Body {
    Body::Returned(Box::new(Returned { attempt, outcome: Outcome::Ok, error: None, observed }))
}

pub(crate) fn stored(attempt: AttemptId, path: &str, size: u64, answered_us: u64) -> Body {
    Body::Stored(Stored {
        path: path.to_owned(),
        class: lakequake_formats::classify(Format::Delta, path),
        size,
        digest: XxHash3_64::oneshot(path.as_bytes()),
        if_absent: false,
        attempt: Some(attempt),
        request: RequestId(attempt.0),
        answered_us,
    })
}
