//! The driver for delta-rs.

mod connection;
mod defects;
mod driver;
mod failure;
mod maintain;
mod merge;
mod read;
mod rows;
mod schema;
mod write;

use std::process::ExitCode;

use lakequake_driver_kit as kit;

use crate::defects::Defective;
use crate::driver::DeltaRs;

/// Serves the driver protocol on standard input and output, with a planted defect if one is named.
pub fn main(defect: Option<&str>) -> ExitCode {
    match defect {
        None => kit::serve(DeltaRs::default()),
        Some(_) => kit::serve_with(defect, |named| Defective::new(named.expect("one is named"))),
    }
}
