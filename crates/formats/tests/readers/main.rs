//! The readers, on small tables that are built here from the specifications.

mod audit;
mod audit_delta;
mod audit_iceberg;
mod claims;
mod delta;
mod delta_checkpoints;
mod delta_features;
mod delta_table;
mod foreign;
mod hudi;
mod hudi_columns;
mod hudi_logs;
mod hudi_table;
mod iceberg;
mod iceberg_deletes;
mod iceberg_table;
mod names;
mod store;
