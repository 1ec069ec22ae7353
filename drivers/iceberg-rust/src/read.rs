//! Operations that only read.

use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::table::Table;
use lakequake_driver_kit::Failure;
use lakequake_history::{At, Filter};

use crate::failure::{Result, Stop};
use crate::filter::predicate;
use crate::rows::Output;

pub(crate) async fn scan(
    table: &Table,
    filter: &Filter,
    columns: &[String],
    at: Option<&At>,
    output: &Path,
) -> Result {
    let mut scan =
        if columns.is_empty() { table.scan().select_all() } else { table.scan().select(columns) };
    if let Some(at) = at {
        scan = scan.snapshot_id(snapshot_id(table, at)?);
    }
    if !filter.is_empty() {
        scan = scan.with_filter(predicate(filter)?);
    }
    let scan = scan.build()?;

    // Even a scan of the head has the columns of its snapshot, whatever was added or dropped since.
    let schema = match scan.snapshot() {
        Some(snapshot) => snapshot.schema(table.metadata())?,
        None => table.current_schema_ref(),
    };
    let mut shown = schema_to_arrow_schema(&schema)?;
    shown.fields = shown
        .fields
        .iter()
        .filter(|it| columns.is_empty() || columns.contains(it.name()))
        .cloned()
        .collect();
    let mut output = Output::create(output, Arc::new(shown))?;
    let mut batches = scan.to_arrow().await?;
    while let Some(batch) = batches.try_next().await? {
        output.write(&batch)?;
    }
    Ok(output.finish()?)
}

pub(crate) fn history(table: &Table) -> Vec<i64> {
    table.metadata().snapshots().map(|snapshot| snapshot.snapshot_id()).collect()
}

fn snapshot_id(table: &Table, at: &At) -> Result<i64> {
    match at {
        At::Version(id) => Ok(*id),
        At::Ref(name) => match table.metadata().snapshot_for_ref(name) {
            Some(snapshot) => Ok(snapshot.snapshot_id()),
            None => Err(Stop(Failure::Unknown(format!("the table has no ref `{name}`")))),
        },
        At::Timestamp(_) => Err(Stop::unsupported("read by time")),
    }
}
