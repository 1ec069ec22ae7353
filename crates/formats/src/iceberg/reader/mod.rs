//! Reads an Iceberg table from its files.

pub(crate) mod audit;
pub(crate) mod avro;
mod avro_header;
mod claims;
mod consistency;
mod content;
mod deletes;
mod follower;
mod lineage;
mod manifest;
mod metadata;
mod paths;
mod scan;
mod schema;
mod tree;
mod updates;

pub(crate) use follower::Table;
pub(crate) use paths::classify;
pub use paths::newest_metadata;
