//! The driver for delta-rs.

mod connection;
mod defects;
mod driver;
mod failure;
mod maintain;
mod read;
mod rows;
mod schema;
mod write;

use std::process::ExitCode;

use lakequake_driver_kit as kit;
use strum::VariantArray;

use crate::defects::{Defect, Defective};
use crate::driver::DeltaRs;

/// Serves the driver protocol on standard input and output, with a planted defect if one is named.
pub fn main(defect: Option<&str>) -> ExitCode {
    let Some(name) = defect else { return kit::serve(DeltaRs::default()) };
    match name.parse() {
        Ok(defect) => kit::serve(Defective::new(defect)),
        Err(_) => {
            let names: Vec<_> = defects().into_iter().map(|(name, _)| name).collect();
            eprintln!("delta-rs has no defect `{name}`; it has: {}", names.join(", "));
            ExitCode::from(2)
        }
    }
}

/// The defects that can be planted: a name and one sentence each.
pub fn defects() -> Vec<(&'static str, &'static str)> {
    Defect::VARIANTS.iter().map(|defect| (defect.into(), defect.description())).collect()
}
