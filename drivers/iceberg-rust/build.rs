//! iceberg-rust does not export its version, so the driver takes it from the lock file.

use std::error::Error;

const LOCK_FILE: &str = "../../Cargo.lock";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={LOCK_FILE}");
    let lock = std::fs::read_to_string(LOCK_FILE)?;
    for package in ["iceberg", "iceberg-catalog-rest", "iceberg-storage-opendal", "opendal"] {
        let name = format!("name = \"{package}\"");
        let version = lock.lines().skip_while(|line| *line != name).nth(1);
        let version = version.and_then(|line| line.strip_prefix("version = "));
        let version = version.ok_or_else(|| format!("the lock file lacks {package}"))?;
        let variable = package.to_uppercase().replace('-', "_");
        println!("cargo::rustc-env={variable}_VERSION={}", version.trim_matches('"'));
    }
    Ok(())
}
