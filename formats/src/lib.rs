//! Independent readers and request classifiers for each table format.
//!
//! The readers follow the formats' specifications and share no code with any client. They turn a
//! table's writes into the events that the oracles judge.

pub mod audit;
mod data;
mod delta;
mod features;
mod hudi;
mod iceberg;
mod location;
mod report;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use lakequake_history::{AttemptId, Body, Class, Format, RequestId, RowSet};

pub use crate::features::{
    FEATURES, common_versions, feature_mark, feature_properties, keeps_property, tunings,
};
pub use crate::iceberg::newest_metadata;
use crate::location::Location;

/// A table's content as it was written, by path relative to the table.
pub trait Files {
    /// `None` if the object was never written or is long gone. One that was deleted lately may
    /// still be found.
    fn get(&self, path: &str) -> io::Result<Option<Bytes>>;
}

/// The request behind a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cause {
    pub attempt: Option<AttemptId>,
    pub request: Option<RequestId>,
    pub answered_us: u64,
    /// The same by the wall clock, in milliseconds since 1970.
    pub wall_ms: i64,
}

/// Follows one table. Calls come in the order in which the writes were sent to the store.
///
/// The only errors are those of [`Files`]. After an error the follower is of no further use, and
/// after [`Body::Unjudgeable`] it stays silent.
pub trait Follower: Send {
    /// Any object was written or overwritten.
    fn stored(&mut self, path: &str, cause: &Cause, files: &dyn Files) -> io::Result<Vec<Body>>;

    fn deleted(&mut self, path: &str, cause: &Cause) -> Vec<Body>;

    /// A REST catalog created, registered or changed the table on this request, and gave this reply.
    fn committed(
        &mut self,
        request: &[u8],
        reply: &[u8],
        cause: &Cause,
        files: &dyn Files,
    ) -> io::Result<Vec<Body>>;

    /// As [`rows_in`], with the names that this table gives to its columns.
    fn rows_in(&self, content: Bytes) -> Option<RowSet> {
        rows_in(content)
    }

    /// A follower that goes on from here by itself, for a backup of the table.
    fn fork(&self) -> Box<dyn Follower>;
    /// Reports the commits that still wait for a predecessor.
    fn finish(&mut self) -> Vec<Body>;
}

/// A follower for the table at `location`, such as `s3://bucket/trial/table`.
pub fn follower(format: Format, location: &str) -> Box<dyn Follower> {
    let location = Location::new(location);
    match format {
        Format::Delta => Box::new(delta::Table::new(location)),
        Format::Iceberg => Box::new(iceberg::Table::new(location)),
        Format::Hudi => Box::new(hudi::Table::new(location)),
    }
}

/// What an object is, from its path relative to the table.
pub fn classify(format: Format, path: &str) -> Class {
    match format {
        Format::Delta => delta::classify(path),
        Format::Iceberg => iceberg::classify(path),
        Format::Hudi => hudi::classify(path),
    }
}

/// The format's own table properties for a retention.
pub fn retention_properties(format: Format, retention: Duration) -> BTreeMap<String, String> {
    match format {
        Format::Delta => delta::retention_properties(retention),
        Format::Iceberg => iceberg::retention_properties(retention),
        // A Hudi table stores no retention. Each cleaner is told one.
        Format::Hudi => BTreeMap::new(),
    }
}

/// The rows that a data file holds, whatever its table says of them. `None` if it cannot be read.
pub fn rows_in(content: Bytes) -> Option<RowSet> {
    if hudi::is_log(&content) {
        return hudi::rows_in_log(&content);
    }
    data::DataFile::decode(content, |field| Ok(field.name().clone()), &[])
        .ok()
        .map(|file| file.rows())
}
