//! Folds trials into a run's result: one cell for each scenario and client, and one finding for
//! each fingerprint.

use std::time::{Duration, Instant};

use lakequake_history::{Fault, Name};
use lakequake_oracles::{Finding, Severity, Verdict};

use super::result::{Environment, Reported, RunResult, Work};
use super::{Assessment, Baseline, Cell, Reproduction};

/// How many trials of each verdict a search keeps for their own sake.
const SAMPLE: u64 = 3;

pub(crate) struct Tally {
    pub result: RunResult,
    pub(super) baseline: Baseline,
    started: Instant,
    /// A verdict that the run cannot do better than, as after an interrupt.
    ceiling: Option<Verdict>,
    /// The findings of the run that is being judged again.
    pub stored: Vec<Reported>,
}

impl Tally {
    pub(crate) fn new(seed: u64, environment: Environment, baseline: Baseline) -> Self {
        let result = RunResult::new(seed, environment);
        Self { result, baseline, started: Instant::now(), ceiling: None, stored: Vec::new() }
    }

    /// Counts a trial whose history is in the folder `history`.
    pub(crate) fn add(&mut self, history: &str, assessment: &Assessment) {
        self.count(Some(history), assessment);
    }

    /// Counts a search's trial. Returns whether its history is to be kept: as one of the first of
    /// its verdict, or for a finding that is new or weighs more than before.
    pub(crate) fn sample(
        &mut self,
        history: &str,
        assessment: &Assessment,
        after: Duration,
    ) -> bool {
        let (judgement, known) = (&assessment.judgement, self.result.findings.len());
        let verdict = judgement.verdict().0;
        let alike = self
            .cell(&judgement.terms.scenario, &judgement.terms.client)
            .map_or(0, |cell| *cell.trials.of(verdict));
        let is_kept = alike < SAMPLE || judgement.findings.iter().any(|seen| self.is_news(seen));
        self.count(Some(history).filter(|_| is_kept), assessment);
        for new in &mut self.result.findings[known..] {
            new.found_after_s = Some(after.as_millis() as f64 / 1e3);
        }
        is_kept
    }

    pub(crate) fn is_news(&self, finding: &Finding) -> bool {
        let mut known = self.result.findings.iter();
        !known.any(|known| known.is(finding) && known.finding.severity >= finding.severity)
    }

    /// Lets a smaller trial, whose history is kept, speak for one of its findings.
    pub(crate) fn reduce(
        &mut self,
        history: &str,
        smaller: &Assessment,
        finding: &Finding,
        reproduction: Reproduction,
    ) {
        let terms = &smaller.judgement.terms;
        if let Some(cell) = self.cell(&terms.scenario, &terms.client)
            && !cell.histories.iter().any(|known| known == history)
        {
            cell.histories.push(history.to_owned());
        }
        let mut findings = self.result.findings.iter_mut();
        let Some(known) = findings.find(|known| known.is(finding)) else { return };
        if known.finding.severity > finding.severity {
            return;
        }
        let mut finding = Finding { count: known.finding.count, ..finding.clone() };
        for attempt in smaller.trace.under_load() {
            if !finding.operations.contains(&attempt.kind) {
                finding.operations.push(attempt.kind);
            }
            for fault in attempt.faults().map(|(_, fault)| Fault::kind(fault)) {
                if !finding.faults.contains(&fault) {
                    finding.faults.push(fault);
                }
            }
        }
        (known.finding, known.scenario) = (finding, terms.scenario.clone());
        (known.history, known.reproduction) = (history.to_owned(), Some(reproduction));
    }

    pub(crate) fn cell(&mut self, scenario: &str, client: &str) -> Option<&mut Cell> {
        self.result.matrix.iter_mut().find(|cell| cell.is(scenario, client))
    }

    fn count(&mut self, history: Option<&str>, assessment: &Assessment) {
        let judgement = &assessment.judgement;
        let (coverage, faults) = (&judgement.coverage, &mut self.result.faults);
        faults.planned += coverage.planned;
        faults.fired += coverage.planned - coverage.unfired.len() as u64;
        faults.strikes += assessment.measurements.faults.values().sum::<u64>();
        self.add_cell(Cell::of_trial(history, assessment));
        for finding in &judgement.findings {
            let (scenario, history) = (&judgement.terms.scenario, history.unwrap_or_default());
            let mut new = Reported::new(finding.clone(), scenario, history);
            let is_same = |stored: &&Reported| stored.is(finding) && stored.history == history;
            if let Some(stored) = self.stored.iter().find(is_same)
                && stored.reproduction.is_some()
            {
                (new.found_after_s, new.reproduction) = (stored.found_after_s, stored.reproduction);
                new.finding.operations.clone_from(&stored.finding.operations);
                new.finding.faults.clone_from(&stored.finding.faults);
            }
            self.add_finding(new);
        }
    }

    pub(super) fn add_cell(&mut self, new: Cell) {
        self.result.trials.add(new.trials);
        match self.cell(&new.scenario, &new.client) {
            Some(known) => known.add(new),
            None => self.result.matrix.push(new),
        }
    }

    pub(crate) fn add_finding(&mut self, mut new: Reported) {
        let findings = &mut self.result.findings;
        let Some(known) = findings.iter_mut().find(|known| known.is(&new.finding)) else {
            return findings.push(new);
        };
        // The sighting that weighs most speaks for all, and of equals, the earliest trial's.
        let weight = |seen: &Reported| {
            (
                seen.finding.severity == Severity::Fail,
                !seen.finding.expected,
                seen.reproduction.is_some(),
                std::cmp::Reverse(seen.history.clone()),
            )
        };
        if !new.history.is_empty() && weight(&new) > weight(known) {
            new.found_after_s = known.found_after_s.or(new.found_after_s);
            std::mem::swap(known, &mut new);
        }
        known.finding.count += new.finding.count;
    }

    /// Notes work to come. It counts as left out until it is `done`, even if the run is killed.
    pub(crate) fn plan(&mut self, scenario: &str, client: &Name, parts: u32) {
        match self.result.left_out.iter_mut().rfind(|work| work.is(scenario, client)) {
            Some(known) => known.parts += parts,
            None => self.result.left_out.push(Work {
                scenario: scenario.to_owned(),
                client: client.clone(),
                parts,
            }),
        }
    }

    pub(crate) fn done(&mut self, scenario: &str, client: &str) {
        self.result.left_out.retain_mut(|work| {
            work.parts -= u32::from(work.is(scenario, client));
            work.parts > 0
        });
    }

    /// Notes that some work was not finished. A scorecard rates that as unknown, and may still pass.
    pub(crate) fn leave_unfinished(&mut self, reason: String) {
        if self.result.scorecard.is_none() {
            self.fall_short(Verdict::Inconclusive, reason);
        }
    }

    /// Notes that the run as a whole fell short.
    pub(crate) fn fall_short(&mut self, verdict: Verdict, reason: String) {
        if Some(verdict) > self.ceiling {
            (self.ceiling, self.result.reason) = (Some(verdict), Some(reason));
        }
    }

    /// The result so far. Until the run has finished, it cannot be a pass.
    pub(crate) fn conclude(&self, has_finished: bool) -> RunResult {
        let mut result = self.result.clone();
        result.elapsed_s = self.started.elapsed().as_millis() as f64 / 1e3;
        result.peak_rss_bytes = super::measurements::peak_rss_bytes();
        result.matrix.sort_by(|a, b| (&a.scenario, &a.client).cmp(&(&b.scenario, &b.client)));
        for cell in &mut result.matrix {
            cell.histories.sort();
            let (total, failed) = (cell.trials.total, cell.trials.fail);
            if cell.generated && total > 1 && matches!(cell.verdict, Verdict::Pass | Verdict::Fail)
            {
                cell.reason = format!("{failed} of {total} trials failed");
            }
        }
        self.baseline.apply(&mut result);
        result.scorecard = result.scorecard.take().map(|scorecard| scorecard.rated(&result));

        let ceiling = self.ceiling.max((!has_finished).then_some(Verdict::Inconclusive));
        if let Some(part) = &mut result.shard {
            part.shortfall = ceiling;
        }
        let counts = |verdict: &_| result.scorecard.is_none() || *verdict != Verdict::Inconclusive;
        let worst = result.matrix.iter().map(|cell| cell.verdict).filter(counts).max();
        let shortfall = if has_finished {
            shortfall(&result, worst)
        } else {
            Some("the run did not finish".to_owned())
        };
        let at_best = shortfall.as_ref().map_or(Verdict::Pass, |_| Verdict::Inconclusive);
        result.verdict = worst.max(ceiling).map_or(at_best, |verdict| verdict.max(at_best));
        result.reason = result
            .reason
            .or(shortfall.filter(|_| !has_finished || result.verdict != Verdict::Fail));
        result
    }
}

/// Why a finished run proves too little, though none of its cells says so.
fn shortfall(result: &RunResult, worst: Option<Verdict>) -> Option<String> {
    let nothing = match worst {
        None if result.shard.is_some() => "this shard proved nothing",
        None if result.scorecard.is_some() => "no trial proved anything",
        None => "no scenario is for the format of any client",
        Some(Verdict::Unsupported) => "every scenario is unsupported",
        // Another shard may have what this one lacks.
        Some(_) if result.shard.is_some() => return None,
        Some(_) => {
            let unwritten = result.environment.clients.iter().find_map(|it| {
                let cells = result.matrix.iter().filter(|cell| cell.client == it.client);
                let mark = result.environment.unwritten_feature(cells)?;
                Some(format!("no trial of {} wrote `{mark}`", it.client))
            });
            return unwritten.or_else(|| result.scorecard.as_ref()?.unmet_requirement());
        }
    };
    Some(nothing.to_owned())
}
