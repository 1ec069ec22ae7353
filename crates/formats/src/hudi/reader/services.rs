//! What the cleaner and the archiver write before they delete.

use std::collections::BTreeMap;

use arrow::array::AsArray;
use bytes::Bytes;
use serde::Deserialize;

use super::paths::{Time, number};
use super::{commit, log};
use crate::data::parquet;
use crate::report::Failure;

pub(super) struct CleanPlan {
    /// The oldest instant whose state it keeps readable. A policy that counts files names none.
    pub(super) retains_from: Option<Time>,
    /// Absolute paths.
    pub(super) victims: Vec<String>,
}

impl CleanPlan {
    pub(super) fn decode(content: &[u8]) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Plan {
            earliest_instant_to_retain: Option<Instant>,
            file_paths_to_be_deleted_per_partition: Option<BTreeMap<String, Vec<Victim>>>,
        }
        #[derive(Deserialize)]
        struct Instant {
            timestamp: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Victim {
            file_path: Option<String>,
        }
        let plan: Plan = commit::document(content)?;
        let victims = plan.file_paths_to_be_deleted_per_partition.into_iter().flatten();
        Ok(Self {
            retains_from: plan.earliest_instant_to_retain.and_then(|it| number(&it.timestamp)),
            victims: victims.flat_map(|(_, files)| files).filter_map(|it| it.file_path).collect(),
        })
    }
}

/// The instants in a file of the archive: Parquet from table version 8 on, and log blocks before.
pub(super) fn archived(content: Bytes) -> Result<Vec<Time>, Failure> {
    let mut times = Vec::new();
    if content.is_empty() || log::is_log(&content) {
        for block in log::blocks(&content)? {
            for entry in block.avro()?.1 {
                times.extend(
                    serde_json::Value::try_from(entry)?["commitTime"].as_str().and_then(number),
                );
            }
        }
        return Ok(times);
    }
    for batch in parquet::batches(content)? {
        let batch = batch?;
        let column = batch.column_by_name("instantTime").and_then(|it| it.as_string_opt::<i32>());
        let column = column.ok_or_else(|| Failure::unparsable("it lacks `instantTime`"))?;
        times.extend(column.iter().flatten().filter_map(number));
    }
    Ok(times)
}
