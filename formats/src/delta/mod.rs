//! Delta Lake, after its transaction log protocol.

mod actions;
pub(crate) mod audit;
mod change_data;
mod checkpoint;
mod columns;
mod differences;
mod entry;
mod features;
mod follower;
mod live;
mod log;
mod paths;
mod schema;
mod shortcuts;
mod state;
mod statistics;
mod tombstones;
mod vector;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use follower::Table;
pub(crate) use paths::classify;

pub(crate) fn retention_properties(retention: Duration) -> BTreeMap<String, String> {
    // Older delta-rs knows only singular units, and silently takes its default for any other.
    let interval = match retention.subsec_millis() {
        0 => format!("interval {} second", retention.as_secs()),
        _ => format!("interval {} millisecond", retention.as_millis()),
    };
    ["delta.logRetentionDuration", "delta.deletedFileRetentionDuration"]
        .map(|name| (name.to_owned(), interval.clone()))
        .into()
}
