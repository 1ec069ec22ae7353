//! Which findings break a capability's claim.

use lakequake_history::{Assumes, OperationKind};
use lakequake_oracles::{Blame, Finding, Kind};
use serde::{Deserialize, Serialize};

/// Matches a client's own bugs that any deployment can meet. An empty list matches all.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Breach {
    kinds: Vec<Kind>,
    /// Of the offender.
    operations: Vec<OperationKind>,
    /// A finding's `cause`, or `fault` for any fault, or `rival` for any rival.
    causes: Vec<String>,
}

impl Breach {
    pub(super) fn is(&self, finding: &Finding) -> bool {
        let is_cause = |cause: &String| match cause.as_str() {
            "rival" => finding.cause.starts_with("rival_"),
            "fault" => {
                !finding.is_plain()
                    && !finding.cause.starts_with("rival_")
                    && !finding.faults.is_empty()
            }
            cause => finding.cause == cause,
        };
        let offender = finding.operations.first();
        (finding.blame, finding.assumes) == (Blame::Client, Assumes::Ordinary)
            && (self.kinds.is_empty() || self.kinds.contains(&finding.kind))
            && (self.operations.is_empty()
                || offender.is_some_and(|it| self.operations.contains(it)))
            && (self.causes.is_empty() || self.causes.iter().any(is_cause))
    }
}
