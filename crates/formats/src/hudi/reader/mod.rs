//! Reads a Hudi table from its files.

mod commit;
mod config;
mod follower;
mod groups;
mod live;
mod log;
mod numbering;
mod paths;
mod records;
mod restore;
mod schema;
mod services;
mod values;

use bytes::Bytes;
use lakequake_history::RowSet;

pub(crate) use follower::Table;
pub(crate) use log::is_log;
pub(crate) use paths::classify;

/// Every row that a log file holds, whether or not its instant completed.
pub(crate) fn rows_in_log(content: &Bytes) -> Option<RowSet> {
    let edits = log::edits(content, |_| true).ok()?;
    Some(edits.into_iter().filter_map(|(_, row)| row).collect())
}
