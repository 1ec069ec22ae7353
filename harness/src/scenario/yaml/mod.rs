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

pub(super) use tree::{Node, Value};
pub(crate) use write::to_yaml;

/// What is wrong with a file, and on which line.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Problem {
    pub line: Option<u64>,
    pub message: String,
}

impl Problem {
    pub(super) fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    /// As `FILE:LINE: MESSAGE`.
    pub(crate) fn in_file(&self, file: impl fmt::Display) -> anyhow::Error {
        anyhow::anyhow!("{file}:{}: {}", self.line.unwrap_or(1).max(1), self.message)
    }
}

/// Reads a data file by the same rules as a scenario.
pub(crate) fn read_data<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    Node::parse(bytes)?.typed()
}

/// A hint at the valid name that is closest to a wrong one, to follow a sentence about it.
pub(crate) fn nearest<S: AsRef<str>>(wrong: &str, valid: impl IntoIterator<Item = S>) -> String {
    let valid: Vec<S> = valid.into_iter().collect();
    let likeness = |name: &&S| strsim::jaro_winkler(&wrong.to_lowercase(), name.as_ref());
    let Some(best) = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else {
        return "there is none here".to_owned();
    };
    let hint = format!("the nearest is `{}`", best.as_ref());
    if valid.len() == 1 || valid.len() > 30 {
        return hint;
    }
    format!("{hint} (of {})", valid.iter().map(S::as_ref).collect::<Vec<_>>().join(", "))
}

/// A number as people write it, such as `10_000`.
pub(super) fn whole_number<T: FromStr>(text: &str) -> Option<T> {
    text.trim().replace('_', "").parse().ok()
}

/// Whether two names are the same but for letter case, and hyphens for underscores.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.replace('-', "_").eq_ignore_ascii_case(&b.replace('-', "_"))
}
