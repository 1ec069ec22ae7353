//! What a trial ran on and how a replay went, as a result gives them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A store or a catalog.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Service {
    pub kind: String,
    pub version: Option<String>,
    /// Whether it passed each probe that was made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub probes: BTreeMap<String, bool>,
    /// In a user's own bucket, how the key of each object that the run wrote begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folders: Option<String>,
}

impl Service {
    pub fn new(kind: &str, version: Option<&str>) -> Self {
        Self { kind: kind.into(), version: version.map(Into::into), ..Self::default() }
    }
}

impl std::fmt::Display for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.kind)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Replayed {
    /// The steps of the recorded order, and those that took place in that order again.
    pub recorded: usize,
    pub followed: usize,
    pub departure: Option<String>,
}
