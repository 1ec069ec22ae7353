//! Lists the Rust clients: each dependency of this crate that lies under `drivers/`.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=Cargo.toml");
    let manifest = fs::read_to_string("Cargo.toml")?;
    let names =
        manifest.lines().filter_map(|it| it.strip_prefix("lakequake-driver-")?.split(' ').next());
    let entry =
        |name: &str| format!("({name:?}, lakequake_driver_{}::main),", name.replace('-', "_"));
    let list = format!("&[{}]", names.map(entry).collect::<String>());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("builtin.rs"), list)?)
}
