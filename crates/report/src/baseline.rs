//! The findings of an earlier run, which do not fail this one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Context;
use lakequake_oracles::{Severity, Verdict};

use crate::former::Former;
use crate::{Reported, RunFolder, RunResult};

const NOTE: &str = " (in the baseline)";

#[derive(Default)]
pub struct Baseline {
    /// The weightiest severity of each id.
    severities: BTreeMap<String, Severity>,
    former: Vec<Former>,
}

impl Baseline {
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let (_, earlier) = RunFolder::open(path).context("--baseline")?;
        Ok(Self::of(&earlier.findings, &earlier))
    }

    pub(crate) fn of<'a>(
        findings: impl IntoIterator<Item = &'a Reported>,
        earlier: &RunResult,
    ) -> Self {
        let mut baseline = Self::default();
        for reported in findings {
            baseline.add(reported);
            baseline.former.extend(Former::of(reported, earlier));
        }
        baseline
    }

    fn add(&mut self, Reported { finding, sighted_as, .. }: &Reported) {
        for id in sighted_as.iter().chain([&finding.id]) {
            let known = self.severities.entry(id.clone()).or_insert(finding.severity);
            *known = finding.severity.max(*known);
        }
    }

    /// The severity with which it has a finding of this result.
    pub(crate) fn severity(&self, reported: &Reported, result: &RunResult) -> Option<Severity> {
        let former = self.former.iter().filter(|former| former.is(reported, result));
        former.map(|it| it.severity).chain(self.severities.get(&reported.finding.id).copied()).max()
    }

    /// What was a warning and now fails is new.
    pub(crate) fn holds(&self, reported: &Reported, result: &RunResult) -> bool {
        self.severity(reported, result) >= Some(reported.finding.severity)
    }

    pub(crate) fn apply(&self, result: &mut RunResult) {
        let held = Vec::from_iter(result.findings.iter().map(|it| self.holds(it, result)));
        let mut excused = BTreeSet::new();
        for (reported, is_held) in result.findings.iter_mut().zip(held) {
            reported.in_baseline = is_held;
            if is_held && reported.finding.severity == Severity::Fail {
                excused.insert(reported.finding.id.clone());
            }
        }
        for cell in result.matrix.iter_mut().filter(|cell| !cell.failing.is_empty()) {
            if cell.failing.is_subset(&excused) {
                cell.verdict = cell.otherwise;
                cell.reason += NOTE;
            }
        }
    }

    /// Takes over the baseline that a result was given, and leaves that as if it had had none.
    pub(crate) fn lift_from(&mut self, result: &mut RunResult) {
        result.findings.iter().filter(|it| it.in_baseline).for_each(|it| self.add(it));
        for cell in result.matrix.iter_mut().filter(|cell| !cell.failing.is_empty()) {
            cell.verdict = Verdict::Fail;
            cell.reason = cell.reason.trim_end_matches(NOTE).to_owned();
        }
    }
}
