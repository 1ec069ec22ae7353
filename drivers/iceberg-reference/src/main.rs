//! The driver alone: `lakequake-driver-iceberg-reference [DEFECT]`.

fn main() -> std::process::ExitCode {
    lakequake_driver_iceberg_reference::main(std::env::args().nth(1).as_deref())
}
