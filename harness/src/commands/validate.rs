//! `lakequake validate`: loading has checked the scenarios, so all that is left is to say so.

use crate::report::printable;
use crate::scenario::Scenario;

pub(super) fn validate(scenarios: &[Scenario]) -> u8 {
    for scenario in scenarios {
        super::print(&format!(
            "valid: {}: {}\n",
            printable(&scenario.name),
            printable(&scenario.claim)
        ));
    }
    0
}
