//! The findings of an earlier run, which do not fail this one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Context;
use lakequake_oracles::{Severity, Verdict};

use crate::accepted::{self, Day, Entry, Id};
use crate::former::Former;
use crate::{Reported, RunFolder, RunResult, family};

const NOTE: &str = " (in the baseline)";

#[derive(Default)]
pub struct Baseline {
    /// The weightiest severity of each id.
    severities: BTreeMap<String, Severity>,
    former: Vec<Former>,
    notes: BTreeMap<String, String>,
    /// For the run to try again.
    pub reproducers: Vec<Reproducer>,
}

/// The scenario of an earlier finding.
#[derive(Clone)]
pub struct Reproducer {
    pub id: String,
    /// The client's name without a release.
    pub family: String,
    pub yaml: String,
}

impl Baseline {
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        if accepted::is_such_a_file(path) {
            return Ok(Self::of_entries(accepted::read(path)?, path));
        }
        let (folder, earlier) = RunFolder::open(path).context("--baseline")?;
        let mut baseline = Self::of(&earlier.findings, &earlier);
        // A written scenario is run by its name.
        for it in earlier.findings.iter().filter(|it| it.fails() && it.is_from_search()) {
            let yaml = folder.reproducer_to_retry(it, &earlier);
            baseline.note_reproducer(&it.finding.id, family(&it.finding.client), yaml);
        }
        Ok(baseline)
    }

    fn of_entries(entries: Vec<Entry>, path: &Path) -> Self {
        let (mut baseline, today) = (Self::default(), chrono::Utc::now().date_naive());
        for Entry { id: Id(id), client, reason, expires, .. } in entries {
            let yaml = lakequake_record::read_text(&accepted::reproducer(path, &id)).ok();
            baseline.note_reproducer(&id, &client.unwrap_or_default(), yaml);
            if let Some(Day(day)) = expires.filter(|day| day.0 < today) {
                baseline.notes.insert(id, format!("its entry in the baseline expired on {day}"));
            } else {
                baseline.notes.extend(reason.map(|reason| (id.clone(), reason)));
                baseline.severities.insert(id, Severity::Fail);
            }
        }
        baseline
    }

    fn note_reproducer(&mut self, id: &str, family: &str, yaml: Option<String>) {
        if let Some(yaml) = yaml.filter(|_| self.reproducers.iter().all(|it| it.id != id)) {
            self.reproducers.push(Reproducer {
                id: id.to_owned(),
                family: family.to_owned(),
                yaml,
            });
        }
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
            reported.baseline_note = self.notes.get(&reported.finding.id).cloned();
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
