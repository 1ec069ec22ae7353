//! One conformance suite for both stores, and one for any REST catalog.

mod catalog;
mod catalog_embedded;
#[path = "../java-catalog/launcher.rs"]
mod java_catalog;
mod launcher;
mod rest;
mod s3;
mod store;
