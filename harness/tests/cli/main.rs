//! The `lakequake` binary, used as a person would use it.

mod audit;
mod bad_input;
mod doctor;
mod exploring;
mod faults;
mod figures;
#[path = "../../../backends/tests/java-catalog/launcher.rs"]
mod java_catalog;
mod outside;
mod pipelines;
mod processes;
mod protocol;
mod python;
mod replays;
mod rig;
mod runs;
mod spark;
mod spellings;
mod sql;
mod stored_runs;
mod sweeps;
mod unruly_drivers;
