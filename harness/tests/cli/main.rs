//! The `lakequake` binary, used as a person would use it.

mod audit;
mod bad_input;
mod baselines;
mod certify;
mod deployment;
mod doctor;
mod exploring;
mod faults;
mod figures;
mod installation;
#[path = "../../../backends/tests/java-catalog/launcher.rs"]
mod java_catalog;
mod limits;
mod outside;
mod own_faults;
mod pipelines;
mod processes;
mod protocol;
mod python;
mod released;
mod replays;
mod reports;
mod rig;
mod running;
mod runs;
mod secured;
mod servers;
mod shards;
mod spark;
mod spellings;
mod sql;
mod stored_runs;
mod stores;
mod sweeps;
mod unruly_drivers;
