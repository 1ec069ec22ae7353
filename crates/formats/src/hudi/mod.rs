//! Apache Hudi, after its technical specification. Table versions 6 to 9.

#[cfg(feature = "readers")]
pub(crate) mod reader;
mod rules;

pub(crate) use rules::Hudi;
