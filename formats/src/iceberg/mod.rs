//! Apache Iceberg, formats 1 to 3, after its table specification.

pub(crate) mod audit;
pub(crate) mod avro;
mod avro_header;
mod claims;
mod content;
mod deletes;
mod follower;
mod lineage;
mod manifest;
mod metadata;
mod paths;
mod rules;
mod scan;
mod schema;
mod tree;
mod updates;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use follower::Table;
pub(crate) use paths::classify;
pub use paths::newest_metadata;

pub(crate) fn retention_properties(retention: Duration) -> BTreeMap<String, String> {
    [("history.expire.max-snapshot-age-ms".to_owned(), retention.as_millis().to_string())].into()
}
