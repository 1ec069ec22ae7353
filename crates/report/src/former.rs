//! Findings from a result whose ids cover neither the shape of the damage nor what it needs.
//!
//! Several bugs may share such an id. So it stands only for a finding that would have had it, in a
//! scenario that gave it then, and with damage like the one on record.

use std::collections::BTreeSet;

use lakequake_oracles::{Evidence, Severity};

use crate::{Reported, RunResult};

pub(crate) struct Former {
    id: String,
    pub(crate) severity: Severity,
    /// Each scenario that gave it, with its damage if the evidence is from there.
    scenarios: Vec<(String, Option<[bool; 3]>)>,
}

impl Former {
    /// `None` for a finding whose id is of today's kind.
    pub(crate) fn of(reported: &Reported, result: &RunResult) -> Option<Self> {
        let finding = Some(&reported.finding).filter(|finding| finding.symptom.is_none())?;
        let with_damage = |name: &str| {
            (name.to_owned(), (name == reported.scenario).then(|| damage(&finding.evidence)))
        };
        let scenarios = scenarios(reported, result).into_iter().map(with_damage).collect();
        Some(Self { id: finding.id.clone(), severity: finding.severity, scenarios })
    }

    pub(crate) fn is(&self, reported: &Reported, result: &RunResult) -> bool {
        let (seen_in, now) = (scenarios(reported, result), damage(&reported.finding.evidence));
        let is_alike = |then: [bool; 3]| then == now || then.iter().zip(now).any(|(a, b)| *a && b);
        reported.finding.former_ids.contains(&self.id)
            && self.scenarios.iter().any(|(name, damage)| {
                seen_in.contains(name.as_str()) && damage.is_none_or(is_alike)
            })
    }
}

fn scenarios<'a>(reported: &'a Reported, result: &'a RunResult) -> BTreeSet<&'a str> {
    let cells = result.matrix.iter().filter(|cell| cell.findings.contains(&reported.finding.id));
    cells.map(|cell| cell.scenario.as_str()).chain([reported.scenario.as_str()]).collect()
}

/// Whether the sample has rows that are extra, rows that are missing, and rows with wrong values.
fn damage(evidence: &Evidence) -> [bool; 3] {
    let [extra, missing] = [&evidence.extra_rows, &evidence.missing_rows].map(|rows| {
        let identities = rows.iter().map(|row| row.split(", ").find(|it| it.starts_with("row ")));
        BTreeSet::from_iter(identities)
    });
    [!extra.is_subset(&missing), !missing.is_subset(&extra), !extra.is_disjoint(&missing)]
}
