//! The driver for iceberg-rust.

mod connection;
mod driver;
mod failure;
mod filter;
mod maintain;
mod read;
mod rows;
mod schema;
mod write;

use std::process::ExitCode;

use lakequake_driver_kit as kit;

use crate::driver::IcebergRust;

/// Serves the driver protocol on standard input and output. It has no planted defect.
pub fn main(defect: Option<&str>) -> ExitCode {
    assert_eq!(defect, None, "the manifest lists a defect that the driver lacks");
    kit::serve(IcebergRust::default())
}
