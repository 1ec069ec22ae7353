//! YAML, behind one module: a file becomes a tree that remembers its lines, and the tree becomes
//! typed values. `serde-saphyr` does the parsing, with byte-order marks, UTF-16, anchors, merge
//! keys, duplicate keys and budgets for aliases and depth.

mod tree;
mod typed;
mod verbatim;
mod write;

use std::fmt;
use std::str::FromStr;

use serde::de::DeserializeOwned;

pub(crate) use self::tree::{Node, Value};
pub use self::write::to_yaml;

/// What is wrong with a file, and on which line.
#[derive(Debug, Default, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub line: Option<u64>,
    pub message: String,
    /// The file's further problems.
    pub others: Vec<Problem>,
    /// The id of the node that is wrong.
    pub(crate) node: Option<u32>,
}

/// Each is one line, as `FILE:LINE: MESSAGE`.
#[derive(Debug, Default, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Mistakes(pub Vec<String>);

impl Problem {
    pub(crate) fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into(), ..Self::default() }
    }

    pub(crate) fn of(node: &Node, message: impl Into<String>) -> Self {
        Self { node: Some(node.id), ..Self::at(node.line, message) }
    }

    /// One that stands for all, in the order of their lines.
    pub(crate) fn all(mut problems: Vec<Self>) -> Option<Self> {
        problems.sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
        problems.dedup_by(|a, b| (a.line, &a.message) == (b.line, &b.message));
        let mut problems = problems.into_iter();
        problems.next().map(|first| Self { others: problems.collect(), ..first })
    }

    pub(crate) fn lines(&self, file: impl fmt::Display) -> Vec<String> {
        let line = |it: &Self| format!("{file}:{}: {}", it.line.unwrap_or(1).max(1), it.message);
        std::iter::once(self).chain(&self.others).map(line).collect()
    }

    pub fn in_file(&self, file: impl fmt::Display) -> anyhow::Error {
        Mistakes(self.lines(file)).into()
    }
}

/// Reads a data file by the same rules as a scenario.
pub fn read_data<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    Node::parse(bytes)?.typed()
}

/// A number as people write it, such as `10_000`.
pub(crate) fn whole_number<T: FromStr>(text: &str) -> Option<T> {
    text.trim().replace('_', "").parse().ok()
}

/// Whether two names are the same but for letter case, and hyphens for underscores.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.replace('-', "_").eq_ignore_ascii_case(&b.replace('-', "_"))
}
