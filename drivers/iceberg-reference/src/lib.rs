//! lakequake's own Iceberg client: formats 1 and 2, a REST catalog, copy-on-write.
//!
//! It is the control that must pass every trial, the rival that maintains tables for clients that
//! cannot, and, with a planted defect, the proof that an oracle can fail.

mod admit;
mod catalog;
mod columns;
mod commit;
mod data;
mod defect;
mod deletes;
mod driver;
mod evaluate;
mod lineage;
mod manifests;
mod operations;
mod partition;
mod predicate;
mod session;
mod snapshot;
mod store;
mod summary;
mod table;

use std::process::ExitCode;

/// Serves the driver protocol on standard input and output, with a planted defect if one is named.
pub fn main(defect: Option<&str>) -> ExitCode {
    lakequake_driver_kit::serve_with(defect, driver::Reference::new)
}
