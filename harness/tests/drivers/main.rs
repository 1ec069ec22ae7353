//! The built-in drivers, spoken to directly and with no gateway.

mod delta_rs;
mod iceberg_reference;
mod iceberg_rust;
mod probe;

use std::process::Command;

fn driver(name: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lakequake"));
    command.args(["internal-driver", name]);
    command
}
