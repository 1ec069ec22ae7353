//! The driver's binary, run against the embedded store and catalog.

mod commits;
mod operations;
mod rig;
