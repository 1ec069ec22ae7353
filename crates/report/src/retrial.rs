//! A finding's reproducer, tried on another release or in a later run.

use lakequake_history::Name;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Retrial {
    /// The finding's.
    pub id: String,
    /// The client that it was tried on.
    pub client: Name,
    /// The finding is this run's, on another release. Otherwise it is a baseline's or a corpus's.
    pub is_cross_check: bool,
    pub outcome: Recurrence,
    /// How many trials came to a verdict.
    pub tries: u32,
    /// The id of the finding that it gave.
    pub shown_as: Option<String>,
    /// Why it is unsettled, or under which condition it is absent.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recurrence {
    Shown,
    /// It gave another finding in place of this one.
    Changed,
    /// It passed often enough to trust that.
    Absent,
    Unsettled,
}

impl Retrial {
    /// The name under which the trials of an earlier finding's reproducer are counted.
    pub fn scenario_of(id: &str) -> String {
        format!("earlier finding {id}")
    }

    /// How many passes in a row have a chance below 1% while a fault is there that showed in so
    /// many of these tries.
    pub fn passes_to_trust(shown: u32, tries: u32) -> u32 {
        const MOST: f64 = 100.0;
        let miss = 1.0 - f64::from(shown.min(tries)) / f64::from(tries + 1);
        0.01_f64.log(miss).abs().ceil().min(MOST) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::Retrial;

    #[test]
    fn a_rarer_fault_needs_more_passes() {
        let passes = [(10, 10), (3, 3), (5, 10), (1, 10), (0, 10)];
        assert_eq!(
            passes.map(|(shown, tries)| Retrial::passes_to_trust(shown, tries)),
            [2, 4, 8, 49, 100]
        );
    }
}
