//! The shipped scenarios and the Python drivers are compiled in, so a change to one must rebuild the binary.

fn main() {
    println!("cargo::rerun-if-changed=../scenarios");
    println!("cargo::rerun-if-changed=../drivers/python/lakequake_drivers");
}
