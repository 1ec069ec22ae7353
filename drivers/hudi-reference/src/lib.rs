//! lakequake's own Hudi client: one writer, merge-on-read, table version 6, no partitions.
//!
//! It exists so that `selftest` can show, with no JVM, that a Hudi table's faults are caught. It
//! writes only completed instants, and leaves the files of a failed write where they are.

mod driver;
mod log;
mod table;

use std::process::ExitCode;

use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// A variant's comment is shown to users, as one line.
#[derive(Clone, Copy, PartialEq, Eq, EnumMessage, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
enum Defect {
    /// Compaction passes over delete blocks.
    CompactionSkipsDeletes,
    /// A read includes the files of instants that never completed.
    ReadsFailedWrite,
}

/// Serves the driver protocol on standard input and output, with one of [`defects`] if it is named.
pub fn main(defect: Option<&str>) -> ExitCode {
    match defect.map(str::parse).transpose() {
        Ok(defect) => lakequake_driver_kit::serve(driver::Reference { defect, connection: None }),
        Err(_) => {
            eprintln!("there is no defect {:?}", defect.unwrap_or_default());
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
