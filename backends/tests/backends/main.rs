//! One conformance suite for both stores, and one for any REST catalog.

mod catalog;
mod catalog_embedded;
mod launcher;
mod rest;
mod s3;
mod store;
