//! The driver for iceberg-rust.
