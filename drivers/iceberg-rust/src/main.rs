//! The driver as a program of its own: `lakequake-driver-iceberg-rust`.

fn main() -> std::process::ExitCode {
    lakequake_driver_iceberg_rust::main(std::env::args().nth(1).as_deref())
}
