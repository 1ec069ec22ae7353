//! lakequake's own Hudi client: one writer, merge-on-read, table version 6, no partitions.
//!
//! It exists so that `selftest` can show, with no JVM, that a Hudi table's faults are caught. It
//! writes only completed instants, and leaves the files of a failed write where they are.

mod driver;
mod log;
mod table;

use std::process::ExitCode;

use strum::EnumString;

#[derive(Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "kebab-case")]
enum Defect {
    /// Compaction passes over delete blocks.
    CompactionSkipsDeletes,
    /// A read includes the files of instants that never completed.
    ReadsFailedWrite,
}

/// Serves the driver protocol on standard input and output, with a planted defect if one is named.
pub fn main(defect: Option<&str>) -> ExitCode {
    lakequake_driver_kit::serve_with(defect, |defect| driver::Reference {
        defect,
        connection: None,
    })
}
