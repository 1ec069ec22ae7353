//! Operations that tidy a table and change no row.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use chrono::TimeDelta;
use deltalake_core::kernel::transaction::CommitProperties;
use deltalake_core::operations::optimize::OptimizeType;
use deltalake_core::operations::vacuum::{Clock, VacuumMode};
use deltalake_core::{DeltaTable, FilterLiteral, FilterOp, FilterValue, checkpoints};
use lakequake_history::{ColumnType, Comparison, Filter, Retention, Test, Value};

use crate::failure::{Result, Stop};

pub(crate) async fn compact(
    table: DeltaTable,
    filter: &Filter,
    z_order: bool,
    incremental: bool,
    commit: CommitProperties,
) -> Result {
    let filters: Vec<_> = filter.tests().map(PartitionFilter::new).collect();
    let filters: Vec<_> = filters.iter().map(PartitionFilter::borrowed).collect();
    let mut optimize = table.optimize().with_filters(&filters).with_commit_properties(commit);
    if z_order {
        optimize = optimize.with_type(OptimizeType::ZOrder(vec!["key".into(), "origin".into()]));
    }
    match incremental {
        true => {
            let optimize = optimize.with_min_commit_interval(Duration::ZERO);
            optimize.await.map_err(Stop::of_several_commits)?
        }
        false => optimize.await?,
    };
    Ok(())
}

pub(crate) async fn checkpoint(table: DeltaTable) -> Result {
    Ok(checkpoints::create_checkpoint(&table, None).await?)
}

/// Goes by the log files' modification times and the table's own `delta.logRetentionDuration`.
pub(crate) async fn expire(table: DeltaTable) -> Result {
    checkpoints::cleanup_metadata(&table, None).await?;
    Ok(())
}

pub(crate) async fn vacuum(
    table: DeltaTable,
    mode: VacuumMode,
    Retention { retention_ms, cutoff_ms }: Retention,
    commit: CommitProperties,
) -> Result {
    let period = TimeDelta::try_milliseconds(retention_ms).context("the retention is too long")?;
    table
        .vacuum()
        .with_mode(mode)
        .with_retention_period(period)
        .with_clock(Arc::new(StoppedClock { now_ms: cutoff_ms.saturating_add(retention_ms) }))
        .with_commit_properties(commit)
        .await
        .map_err(Stop::of_several_commits)?;
    Ok(())
}

#[derive(Debug)]
struct StoppedClock {
    now_ms: i64,
}

impl Clock for StoppedClock {
    fn current_timestamp_millis(&self) -> i64 {
        self.now_ms
    }
}

/// Owns the text that a [`FilterLiteral`] borrows.
struct PartitionFilter {
    column: String,
    operator: FilterOp,
    values: Vec<String>,
}

impl PartitionFilter {
    /// The filter is a basic one.
    fn new(condition: &Test) -> Self {
        let text = |value: &Value| value.spelled(&ColumnType::String);
        let mut values = Vec::from_iter(condition.comparison.literals().iter().map(text));
        // The empty text stands for the null partition.
        values.resize(values.len().max(1), String::new());
        let operator = match condition.comparison {
            Comparison::AtLeast(_) => FilterOp::Ge,
            Comparison::Below(_) => FilterOp::Lt,
            Comparison::In(_) => FilterOp::In,
            _ => FilterOp::Eq,
        };
        Self { column: condition.column.to_string(), operator, values }
    }

    fn borrowed(&self) -> FilterLiteral<'_> {
        let value = match self.operator {
            FilterOp::In => FilterValue::Set(self.values.iter().map(String::as_str).collect()),
            _ => FilterValue::Scalar(&self.values[0]),
        };
        (&self.column, self.operator, value)
    }
}
