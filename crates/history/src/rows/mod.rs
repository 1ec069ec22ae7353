//! Rows that tell where they came from.
//!
//! Every table has the six [`CORE`] columns. `origin` and `ordinal` are a row's identity: the
//! operation that inserted it, and its place there. `payload` derives from the identity alone.
//! Each update appends its id to `trail`, so a lost or repeated update shows.
//!
//! A table of a user's own job has none of these. Its rows are *foreign*: every column is a cell.

mod decode;
mod set;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use twox_hash::XxHash64;

pub use self::decode::{DecodeError, Decoder};
pub use self::set::RowSet;
use crate::text::shortened;
use crate::{ColumnDefinition, ColumnType, Value};

pub const CORE: [(&str, ColumnType); 6] = [
    ("key", ColumnType::Long),
    ("part", ColumnType::String),
    ("origin", ColumnType::Int),
    ("ordinal", ColumnType::Int),
    ("payload", ColumnType::String),
    ("trail", ColumnType::String),
];

/// The `origin` of a foreign row.
const FOREIGN: i32 = i32::MAX;

pub fn core_columns() -> Vec<ColumnDefinition> {
    CORE.into_iter().map(|(name, kind)| ColumnDefinition::new(name, kind)).collect()
}

pub fn is_core(name: &str) -> bool {
    CORE.iter().any(|(core, _)| *core == name)
}

/// Whether these are the columns of a user's own table. One of ours has all core columns, or in a
/// damaged file all but one.
pub fn are_foreign<'a>(names: impl IntoIterator<Item = &'a str>) -> bool {
    names.into_iter().filter(|name| is_core(name)).count() < CORE.len() - 1
}

/// Shared text behind a thin pointer, which keeps a row at 48 bytes.
pub type Text = Arc<String>;

/// The non-null values of a row's other columns: a label and a value each, ordered by label.
pub type Cells = Arc<Vec<(Text, Value)>>;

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
    /// Its key is a hash of its cells, so that sets of such rows sort and compare quickly.
    pub fn foreign(cells: Option<Cells>) -> Self {
        let mut hasher = XxHash64::default();
        cells.hash(&mut hasher);
        Self { key: hasher.finish().cast_signed(), origin: FOREIGN, cells, ..Self::default() }
    }

    pub fn is_foreign(&self) -> bool {
        self.origin == FOREIGN
    }

    pub fn with_cells(&self, cells: Vec<(Text, Value)>) -> Self {
        let cells = sorted_cells(cells);
        if self.is_foreign() { Self::foreign(cells) } else { Self { cells, ..self.clone() } }
    }

    pub fn identity(&self) -> (i32, i32) {
        (self.origin, self.ordinal)
    }

    pub fn part(&self) -> Option<&str> {
        self.part.as_deref().map(String::as_str)
    }

    pub fn trail(&self) -> &str {
        self.trail.as_deref().map_or("", String::as_str)
    }

    /// The value of a core column, or of the cell with this label. The payload has none.
    pub fn value(&self, label: &str) -> Value {
        let number = |number: i64, null: i64| {
            if number == null { Value::Null } else { Value::Integer(number) }
        };
        let cell = || self.cells().iter().find(|it| *it.0 == *label).map(|it| it.1.clone());
        match label {
            _ if self.is_foreign() => cell().unwrap_or_default(),
            "key" => number(self.key, i64::MIN),
            "origin" => number(self.origin.into(), i32::MIN.into()),
            "ordinal" => number(self.ordinal.into(), i32::MIN.into()),
            "part" => self.part().map_or(Value::Null, Value::text),
            "trail" => Value::text(self.trail()),
            _ => cell().unwrap_or_default(),
        }
    }

    pub fn cells(&self) -> &[(Text, Value)] {
        self.cells.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Gives `part` or a cell another value.
    pub fn set(&mut self, label: &str, value: Value) {
        if label == "part" && !self.is_foreign() {
            self.part = (!value.is_null()).then(|| value.spelled(&ColumnType::String).into());
            return;
        }
        let others = self.cells().iter().filter(|(known, _)| **known != *label).cloned();
        *self = self.with_cells(others.chain([(label.to_owned().into(), value)]).collect());
    }

    /// The row as a read of only these columns gives it.
    pub fn projected(&self, has: impl Fn(&str) -> bool) -> Self {
        let cells = self.cells().iter().filter(|(label, _)| has(label));
        if self.is_foreign() {
            return self.with_cells(cells.cloned().collect());
        }
        Self {
            key: if has("key") { self.key } else { i64::MIN },
            origin: if has("origin") { self.origin } else { i32::MIN },
            ordinal: if has("ordinal") { self.ordinal } else { i32::MIN },
            part: self.part.clone().filter(|_| has("part")),
            payload: if has("payload") { self.payload } else { 0 },
            trail: self.trail.clone().filter(|_| has("trail")),
            cells: sorted_cells(cells.cloned().collect()),
        }
    }

    /// The row with its cells relabelled. A cell that gets no new label is dropped.
    pub fn relabelled(&self, relabel: impl Fn(&str) -> Option<Text>) -> Self {
        let cells =
            self.cells().iter().filter_map(|(label, it)| Some((relabel(label)?, it.clone())));
        self.with_cells(cells.collect())
    }

    /// The row after an update.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self { trail: Some(Arc::new(format!("{}{suffix}", self.trail()))), ..self.clone() }
    }
}

/// Cells in the one form that compares equal.
pub fn sorted_cells(mut cells: Vec<(Text, Value)>) -> Option<Cells> {
    cells.retain(|(_, value)| !value.is_null());
    cells.sort();
    (!cells.is_empty()).then(|| Arc::new(cells))
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_core = self.origin != i32::MIN || self.ordinal != i32::MIN;
        let mut parts = Vec::new();
        if has_core && !self.is_foreign() {
            let place = format!("key {} part {}", self.key, self.part().unwrap_or("(null)"));
            // A read of some columns may lack the key.
            parts.extend((self.key != i64::MIN).then_some(place));
            parts.push(format!("row {} of operation {}", self.ordinal, self.origin));
        } else if !has_core {
            let given = ["key", "part"].map(|name| (name, self.value(name)));
            parts.extend(
                given.iter().filter(|it| !it.1.is_null()).map(|(name, it)| format!("{name} {it}")),
            );
        }
        parts.extend(
            self.trail.iter().map(|it| format!("updated by {}", it.trim_start_matches(','))),
        );
        let cell = |(label, value): &(Text, Value)| {
            format!("{label} {}", shortened(&value.to_string(), 200))
        };
        parts.extend(self.cells().iter().map(cell));
        f.write_str(&if parts.is_empty() { "only nulls".to_owned() } else { parts.join(", ") })
    }
}
