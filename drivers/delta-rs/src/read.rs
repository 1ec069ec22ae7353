//! Operations that only read.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use chrono::{DateTime, Utc};
use datafusion::catalog::TableProvider;
use datafusion::prelude::{DataFrame, ident};
use deltalake_core::DeltaTable;
use deltalake_core::delta_datafusion::cdf::COMMIT_TIMESTAMP_COL;
use deltalake_core::delta_datafusion::{DeltaCdfTableProvider, create_session};
use deltalake_core::kernel::Version;
use futures::TryStreamExt;
use lakequake_driver_kit::Answer;
use lakequake_history::{At, Scan};

use crate::failure::{Result, Stop};
use crate::rows::Output;

pub(crate) fn version(number: i64) -> anyhow::Result<Version> {
    number.try_into().with_context(|| format!("{number} is not a Delta version"))
}

pub(crate) fn time(ms: i64) -> anyhow::Result<DateTime<Utc>> {
    DateTime::from_timestamp_millis(ms).with_context(|| format!("{ms} is not a time"))
}

pub(crate) async fn travel(mut table: DeltaTable, at: &At) -> Result<DeltaTable> {
    match at {
        At::Version(number) => table.load_version(version(*number)?).await?,
        At::Timestamp(ms) => table.load_with_datetime(time(*ms)?).await?,
        At::Ref(_) => return Err(Stop::unsupported("refs")),
    }
    Ok(table)
}

pub(crate) async fn scan(
    table: DeltaTable,
    predicate: Option<&str>,
    scan: &Scan,
    output: &Path,
) -> Result<Answer> {
    let mut frame = frame(&table, table.table_provider().await?)?;
    if let Some(sql) = predicate {
        let predicate = frame.parse_sql_expr(sql)?;
        frame = frame.filter(predicate)?;
    }
    if !scan.columns.is_empty() {
        frame = frame.select(scan.columns.iter().map(ident))?;
    }
    if let Some(limit) = scan.limit {
        frame = frame.limit(0, Some(limit as usize))?;
    }
    if scan.count {
        return Ok(Answer::Count(frame.count().await? as u64));
    }
    save(frame, output).await.map(|()| Answer::Done)
}

/// The library notices that the feed is off only if the range holds a change of metadata.
pub(crate) async fn changes(
    table: DeltaTable,
    (after, through): (i64, i64),
    times: Option<(i64, i64)>,
    output: &Path,
) -> Result {
    let feed = table.clone().scan_cdf();
    let feed = match times {
        Some((first, last)) => {
            feed.with_starting_timestamp(time(first)?).with_ending_timestamp(time(last)?)
        }
        None => feed
            .with_starting_version(version(after.saturating_add(1))?)
            .with_ending_version(version(through)?),
    };
    let frame = frame(&table, Arc::new(DeltaCdfTableProvider::try_new(feed)?))?;
    save(frame.drop_columns(&[COMMIT_TIMESTAMP_COL])?, output).await
}

/// The library's `history` gives commits without their versions, and counting back from the head
/// goes wrong when a commit lands meanwhile. So the numbers come from the log entries' names.
pub(crate) async fn history(table: DeltaTable) -> Result<Vec<i64>> {
    table.history(None).try_for_each(async |_| Ok(())).await?;
    let log = table.log_store();
    let files: Vec<_> = log.object_store(None).list(Some(log.log_path())).try_collect().await?;
    let names = files.iter().filter_map(|file| file.location.filename());
    Ok(names.filter_map(commit_version).collect())
}

/// The version of the log entry with this file name.
pub(crate) fn commit_version(name: &str) -> Option<i64> {
    name.strip_suffix(".json")?.parse().ok()
}

fn frame(table: &DeltaTable, provider: Arc<dyn TableProvider>) -> Result<DataFrame> {
    let session = create_session().into_inner();
    table.update_datafusion_session(&session.state())?;
    Ok(session.read_table(provider)?)
}

async fn save(frame: DataFrame, output: &Path) -> Result {
    let mut batches = frame.execute_stream().await?;
    let mut output = Output::create(output, &batches.schema())?;
    while let Some(batch) = batches.try_next().await? {
        output.write(&batch)?;
    }
    Ok(output.finish()?)
}
