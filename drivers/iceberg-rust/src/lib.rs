//! The driver for iceberg-rust.

mod connection;
mod driver;
mod failure;
mod maintain;
mod read;
mod rows;
mod schema;
mod write;

use std::process::ExitCode;

use lakequake_driver_kit as kit;

use crate::driver::IcebergRust;

/// Serves the driver protocol on standard input and output. Naming a defect is an error.
pub fn main(defect: Option<&str>) -> ExitCode {
    match defect {
        None => kit::serve(IcebergRust::default()),
        Some(name) => {
            eprintln!("iceberg-rust has no defect `{name}`, nor any other");
            ExitCode::from(2)
        }
    }
}

/// The defects that can be planted: none.
pub fn defects() -> Vec<(&'static str, &'static str)> {
    Vec::new()
}
