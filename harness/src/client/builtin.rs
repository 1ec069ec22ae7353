//! The Rust clients inside this binary, which runs itself again as each actor.

use std::process::ExitCode;

pub(super) struct Builtin {
    pub name: &'static str,
    pub defects: fn() -> Vec<(&'static str, &'static str)>,
    main: fn(Option<&str>) -> ExitCode,
}

macro_rules! builtin {
    ($name:literal, $driver:ident) => {
        Builtin { name: $name, defects: $driver::defects, main: $driver::main }
    };
}

pub(super) static BUILTINS: [Builtin; 4] = [
    builtin!("delta-rs", lakequake_driver_delta_rs),
    builtin!("iceberg-rust", lakequake_driver_iceberg_rust),
    builtin!("iceberg-reference", lakequake_driver_iceberg_reference),
    builtin!("hudi-reference", lakequake_driver_hudi_reference),
];

pub(crate) fn run_builtin(name: &str, defect: Option<&str>) -> ExitCode {
    let builtin = BUILTINS.iter().find(|builtin| builtin.name == name);
    builtin.map_or(ExitCode::from(2), |builtin| (builtin.main)(defect))
}
