//! The Rust clients inside this binary, which runs itself again as each actor.

use std::process::ExitCode;

/// A driver's entry point, which takes the name of a planted defect.
type Main = fn(Option<&str>) -> ExitCode;

static DRIVERS: &[(&str, Main)] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

pub(crate) fn driver(name: &str) -> Option<Main> {
    DRIVERS.iter().find(|(known, _)| *known == name).map(|(_, main)| *main)
}
