//! A trial's history on disk, and the one fold that judges and measures it: as it is written, or
//! as it is read back.

pub mod archive;
mod assessor;
mod facts;
pub mod figures;
mod growth;
pub mod ipc;
pub mod measurements;
pub mod metadata;
mod meter;
mod spill;
mod trace;

use std::io::Read;
use std::path::Path;

use anyhow::Context;

pub use crate::assessor::{Assessment, Assessor};
pub use crate::facts::{Replayed, Service};
pub use crate::figures::figure_names;
pub use crate::spill::SpillFile;
pub use crate::trace::{Trace, Traced};

/// A file of the user's as text, whichever byte-order mark their editor gave it.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    std::fs::File::open(path)
        .and_then(|file| decoder.strip_bom(true).build(file).read_to_string(&mut text))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text)
}
