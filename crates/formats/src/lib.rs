//! One folder a table format: its rules, and an independent reader of its files.
//!
//! The readers follow the formats' specifications and share no code with any client. They turn a
//! table's writes into the events that the oracles judge. A crate that needs only the rules leaves
//! out the feature `readers`, and with it Parquet and Avro.

mod delta;
mod hudi;
mod iceberg;
mod rules;

#[cfg(feature = "readers")]
pub mod audit;
#[cfg(feature = "readers")]
mod data;
#[cfg(feature = "readers")]
mod follower;
#[cfg(feature = "readers")]
mod location;
#[cfg(feature = "readers")]
mod report;

pub use crate::rules::{
    Cleanups, Commits, FEATURES, Feature, Feeds, FileRelease, Properties, Rules, Settings, Travel,
    Versions, rules,
};
#[cfg(feature = "readers")]
pub use crate::{
    follower::{Files, Follower, Sender, classify, classify_key, follower, rows_in, table_of},
    iceberg::reader::newest_metadata,
};
