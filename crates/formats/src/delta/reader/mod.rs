//! Reads a Delta table from its files.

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

pub(crate) use follower::Table;
pub(crate) use paths::classify;
