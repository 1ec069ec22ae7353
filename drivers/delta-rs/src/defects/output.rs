//! Falsifies the rows that a read has written.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};

use crate::rows::{self, Output};

/// Passes each batch in a file of rows through `change`.
pub(super) fn rewrite(path: &Path, change: fn(&RecordBatch) -> Result<RecordBatch>) -> Result<()> {
    let batches = rows::open(path)?;
    let changed = path.with_added_extension("changed");
    let mut output = Output::create(&changed, &batches.schema())?;
    for batch in batches {
        output.write(&change(&batch?)?)?;
    }
    output.finish()?;
    Ok(std::fs::rename(changed, path)?)
}

pub(super) fn first_half(batch: &RecordBatch) -> Result<RecordBatch> {
    Ok(batch.slice(0, batch.num_rows() / 2))
}

pub(super) fn without_updates(batch: &RecordBatch) -> Result<RecordBatch> {
    with_column(batch, "_change_type", DataType::Utf8, |types| {
        let plain = |it: &str| {
            it.replace("update_preimage", "delete").replace("update_postimage", "insert")
        };
        Arc::new(StringArray::from_iter(types.as_string::<i32>().iter().map(|it| it.map(plain))))
    })
}

pub(super) fn one_version_later(batch: &RecordBatch) -> Result<RecordBatch> {
    with_column(batch, "_commit_version", DataType::Int64, |versions| {
        Arc::new(versions.as_primitive::<Int64Type>().unary::<_, Int64Type>(|it| it + 1))
    })
}

/// `change` gets the column as this type.
fn with_column(
    batch: &RecordBatch,
    name: &str,
    kind: DataType,
    change: fn(&ArrayRef) -> ArrayRef,
) -> Result<RecordBatch> {
    let (at, field) = batch.schema_ref().column_with_name(name).context("no such column")?;
    let mut columns = batch.columns().to_vec();
    columns[at] = cast(&change(&cast(&columns[at], &kind)?), field.data_type())?;
    Ok(RecordBatch::try_new(batch.schema(), columns)?)
}
