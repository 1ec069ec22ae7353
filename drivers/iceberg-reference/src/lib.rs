//! lakequake's own Iceberg client: formats 1 and 2, a REST catalog, copy-on-write.
//!
//! It is the control that must pass every trial, the rival that maintains tables for clients that
//! cannot, and, with a planted defect, the proof that an oracle can fail.

mod catalog;
mod columns;
mod commit;
mod data;
mod defect;
mod deletes;
mod driver;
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

use strum::{EnumMessage, VariantArray};

use crate::defect::Defect;

/// Serves the driver protocol on standard input and output, with one of [`defects`] if it is named.
pub fn main(defect: Option<&str>) -> ExitCode {
    match defect.map(str::parse).transpose() {
        Ok(defect) => lakequake_driver_kit::serve(driver::Reference::new(defect)),
        Err(_) => {
            let names: Vec<_> = defects().into_iter().map(|(name, _)| name).collect();
            let unknown = defect.unwrap_or_default();
            eprintln!("there is no defect {unknown:?}; choose from {}", names.join(", "));
            ExitCode::from(2)
        }
    }
}

/// The defects that can be planted: a name and one sentence each.
pub fn defects() -> Vec<(&'static str, &'static str)> {
    let describe =
        |defect: &Defect| (defect.into(), defect.get_documentation().unwrap_or_default());
    Defect::VARIANTS.iter().map(describe).collect()
}
