//! The driver for delta-rs.
