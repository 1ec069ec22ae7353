//! The `lakequake` binary, used as a person would use it.

mod audit;
mod bad_input;
mod doctor;
mod exploring;
mod faults;
mod figures;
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
