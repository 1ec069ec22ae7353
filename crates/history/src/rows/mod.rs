//! Rows that tell where they came from.
//!
//! Every table has the six [`CORE`] columns. `origin` and `ordinal` are a row's identity: the
//! operation that inserted it, and its place there. `payload` derives from the identity alone.
//! Each update appends its id to `trail`, so a lost or repeated update shows.

mod decode;
mod digest;
mod set;

use std::fmt;
use std::sync::Arc;

pub use decode::{DecodeError, Decoder};
pub use set::RowSet;

use crate::{ColumnDefinition, ColumnType};

pub const CORE: [(&str, ColumnType); 6] = [
    ("key", ColumnType::Long),
    ("part", ColumnType::String),
    ("origin", ColumnType::Int),
    ("ordinal", ColumnType::Int),
    ("payload", ColumnType::String),
    ("trail", ColumnType::String),
];

pub fn core_columns() -> Vec<ColumnDefinition> {
    CORE.iter().map(|&(name, kind)| ColumnDefinition { name: name.into(), kind }).collect()
}

pub fn is_core(name: &str) -> bool {
    CORE.iter().any(|&(core, _)| core == name)
}

/// Shared text behind a thin pointer, which keeps a row at 48 bytes.
pub type Text = Arc<String>;

/// The non-null values of a row's other columns: a label and a digest each, ordered by label.
pub type Cells = Arc<Vec<(Text, u64)>>;

/// A row as the oracles compare it. A null number reads as its type's least value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    pub key: i64,
    pub origin: i32,
    pub ordinal: i32,
    pub part: Option<Text>,
    /// The payload's digest.
    pub payload: u64,
    /// Absent if empty.
    pub trail: Option<Text>,
    /// Absent if empty.
    pub cells: Option<Cells>,
}

impl Row {
    pub fn identity(&self) -> (i32, i32) {
        (self.origin, self.ordinal)
    }

    pub fn part(&self) -> Option<&str> {
        self.part.as_deref().map(String::as_str)
    }

    pub fn trail(&self) -> &str {
        self.trail.as_deref().map_or("", String::as_str)
    }

    /// The row after an update.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self { trail: Some(Arc::new(format!("{}{suffix}", self.trail()))), ..self.clone() }
    }

    /// The row with its cells relabelled. A cell that gets no new label is dropped.
    pub fn relabelled(&self, relabel: impl Fn(&str) -> Option<Text>) -> Self {
        let cells = self.cells.iter().flat_map(|cells| cells.iter());
        let cells = cells.filter_map(|(label, digest)| Some((relabel(label)?, *digest)));
        Self { cells: sorted_cells(cells.collect()), ..self.clone() }
    }
}

/// Cells in the one form that compares equal.
pub fn sorted_cells(mut cells: Vec<(Text, u64)>) -> Option<Cells> {
    cells.sort();
    (!cells.is_empty()).then(|| Arc::new(cells))
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "key {} part {}", self.key, self.part().unwrap_or("(null)"))?;
        write!(f, ", row {} of operation {}", self.ordinal, self.origin)?;
        if self.trail.is_some() {
            write!(f, ", updated by {}", self.trail().trim_start_matches(','))?;
        }
        for (label, digest) in self.cells.iter().flat_map(|cells| cells.iter()) {
            write!(f, ", {label}~{:04x}", digest & 0xffff)?;
        }
        Ok(())
    }
}
