//! The `lakequake` binary, used as a person would use it.

mod bad_input;
mod faults;
mod processes;
mod rig;
mod runs;
mod spellings;
mod sql;
mod stored_runs;
