//! Delta Lake, after its transaction log protocol.

#[cfg(feature = "readers")]
pub(crate) mod reader;
mod rules;

pub(crate) use rules::Delta;
