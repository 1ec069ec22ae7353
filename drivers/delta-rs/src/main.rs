//! The driver as a program of its own: `lakequake-driver-delta-rs [DEFECT]`.

fn main() -> std::process::ExitCode {
    lakequake_driver_delta_rs::main(std::env::args().nth(1).as_deref())
}
