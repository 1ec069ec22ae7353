//! Apache Iceberg, formats 1 to 3, after its table specification.

#[cfg(feature = "readers")]
pub(crate) mod reader;
mod rules;

pub(crate) use rules::Iceberg;
