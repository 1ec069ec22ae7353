//! The findings of an earlier run, which do not fail this one.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use lakequake_oracles::{Finding, Severity, Verdict};

use super::{RunFolder, RunResult};

const NOTE: &str = " (in the baseline)";

/// The weightiest severity of each id.
#[derive(Default)]
pub(crate) struct Baseline(BTreeMap<String, Severity>);

impl Baseline {
    pub(crate) fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let (_, earlier) = RunFolder::open(path).context("--baseline")?;
        Ok(Self::of(&earlier))
    }

    pub(super) fn of(earlier: &RunResult) -> Self {
        let mut baseline = Self::default();
        earlier.findings.iter().for_each(|reported| baseline.add(&reported.finding));
        baseline
    }

    pub(super) fn add(&mut self, finding: &Finding) {
        let known = self.0.entry(finding.id.clone()).or_insert(finding.severity);
        *known = finding.severity.max(*known);
    }

    /// What was a warning and now fails is new.
    pub(super) fn holds(&self, id: &str, severity: Severity) -> bool {
        self.0.get(id).is_some_and(|&known| known >= severity)
    }

    pub(super) fn apply(&self, result: &mut RunResult) {
        for reported in &mut result.findings {
            reported.in_baseline = self.holds(&reported.finding.id, reported.finding.severity);
        }
        for cell in result.matrix.iter_mut().filter(|cell| !cell.failing.is_empty()) {
            if cell.failing.iter().all(|id| self.holds(id, Severity::Fail)) {
                cell.verdict = cell.otherwise;
                cell.reason += NOTE;
            }
        }
    }

    /// Takes over the baseline that a result was given, and leaves that as if it had had none.
    pub(super) fn lift_from(&mut self, result: &mut RunResult) {
        let known = result.findings.iter().filter(|reported| reported.in_baseline);
        known.for_each(|reported| self.add(&reported.finding));
        for cell in result.matrix.iter_mut().filter(|cell| !cell.failing.is_empty()) {
            cell.verdict = Verdict::Fail;
            cell.reason = cell.reason.trim_end_matches(NOTE).to_owned();
        }
    }
}
