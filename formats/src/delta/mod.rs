//! Delta Lake, after its transaction log protocol.

mod actions;
mod checkpoint;
mod features;
mod follower;
mod live;
mod log;
mod paths;
mod schema;
mod state;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use follower::Table;
pub(crate) use paths::classify;

pub(crate) fn retention_properties(retention: Duration) -> BTreeMap<String, String> {
    let interval = match retention.subsec_millis() {
        0 => format!("interval {} seconds", retention.as_secs()),
        _ => format!("interval {} milliseconds", retention.as_millis()),
    };
    ["delta.logRetentionDuration", "delta.deletedFileRetentionDuration"]
        .map(|name| (name.to_owned(), interval.clone()))
        .into()
}
