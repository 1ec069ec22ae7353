//! What `lakequake bisect` adds to a result.

use lakequake_history::Name;
use serde::{Deserialize, Serialize};

use crate::words;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bisection {
    /// This and the next two are absent if there is no boundary.
    pub change: Option<Change>,
    pub before: Option<Name>,
    pub after: Option<Name>,
    /// The releases that could not be installed, or could not run the scenario.
    pub skipped: Vec<Name>,
    /// The id of the finding that was followed.
    pub finding: Option<String>,
    /// In the order in which they were installed.
    pub tried: Vec<Probed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Introduced,
    Fixed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Probed {
    pub client: Name,
    /// How many of the `tries` gave the finding.
    pub shown: u32,
    pub tries: u32,
    /// Why it was skipped.
    pub reason: Option<String>,
}

impl Bisection {
    pub(crate) fn sentence(&self) -> Option<String> {
        let (change, before, after) = (self.change?, self.before.as_ref()?, self.after.as_ref()?);
        let skipped = match &self.skipped[..] {
            [] => String::new(),
            skipped => format!(" Skipped: {}.", words::listed(skipped)),
        };
        Some(format!("The finding was {change} between {before} and {after}.{skipped}"))
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.tried.iter().map(|Probed { client, shown, tries, reason }| match reason {
            Some(reason) => ("Skipped", format!("{client}: {reason}")),
            None => ("Tried", format!("{client}: it showed in {shown} of {tries} trials")),
        })
    }
}
