//! Folds trials into a run's result: one cell for each scenario and client, and one finding for
//! each fingerprint.

use std::time::{Duration, Instant};

use lakequake_formats::feature_mark;
use lakequake_history::Fault;
use lakequake_oracles::{Finding, Severity, Verdict};

use super::measurements::add_counts;
use super::result::{Cell, Environment, RESULT_VERSION, Reported, RunResult};
use super::{Assessment, Reproduction};

/// How many trials of each verdict a search keeps for their own sake.
const SAMPLE: u64 = 3;

pub(crate) struct Tally {
    pub result: RunResult,
    started: Instant,
    /// A verdict that the run cannot do better than, as after an interrupt.
    ceiling: Option<Verdict>,
    /// The findings of the run that is being judged again.
    pub stored: Vec<Reported>,
}

impl Tally {
    pub(crate) fn new(seed: u64, environment: Environment) -> Self {
        let result = RunResult {
            result_version: RESULT_VERSION,
            verdict: Verdict::Inconclusive,
            reason: None,
            seed,
            elapsed_s: 0.0,
            peak_rss_bytes: None,
            environment,
            trials: Default::default(),
            faults: Default::default(),
            matrix: Vec::new(),
            findings: Vec::new(),
            audit: None,
            sweeps: Vec::new(),
            overlap: Vec::new(),
            replay: None,
        };
        Self { result, started: Instant::now(), ceiling: None, stored: Vec::new() }
    }

    /// Counts a trial whose history is in the folder `history`, and returns its verdict.
    pub(crate) fn add(&mut self, history: &str, assessment: &Assessment) -> (Verdict, String) {
        self.count(Some(history), assessment)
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
        let verdict = judgement.verdict(|_| false).0;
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
        let mut cells = self.result.matrix.iter_mut();
        cells.find(|cell| cell.scenario == scenario && *cell.client == *client)
    }

    fn count(&mut self, history: Option<&str>, assessment: &Assessment) -> (Verdict, String) {
        let Assessment { judgement, measurements, figures, .. } = assessment;
        let (terms, coverage, result) = (&judgement.terms, &judgement.coverage, &mut self.result);
        let (verdict, reason) = judgement.verdict(|_| false);
        result.trials.count(verdict);
        result.faults.planned += coverage.planned;
        result.faults.fired += coverage.planned - coverage.unfired.len() as u64;
        result.faults.strikes += measurements.faults.values().sum::<u64>();

        let known = result
            .matrix
            .iter()
            .position(|cell| cell.scenario == terms.scenario && cell.client == terms.client);
        let at = known.unwrap_or_else(|| {
            let changed = terms.clients.iter().filter(|(_, client)| !client.settings.is_empty());
            result.matrix.push(Cell {
                scenario: terms.scenario.clone(),
                client: terms.client.clone(),
                verdict,
                reason: reason.clone(),
                claim: terms.claim.clone(),
                settings: changed
                    .map(|(name, client)| (name.clone(), client.settings.clone()))
                    .collect(),
                writers_took_turns: terms.writers_take_turns,
                table: None,
                trials: Default::default(),
                histories: Vec::new(),
                findings: Default::default(),
                isolation: None,
                situations: Default::default(),
                stand_ins: Default::default(),
                measurements: Default::default(),
                figures: Default::default(),
                report: terms.report.clone(),
            });
            result.matrix.len() - 1
        });
        let cell = &mut result.matrix[at];
        if rank_in_cell(verdict) > rank_in_cell(cell.verdict) {
            (cell.verdict, cell.reason) = (verdict, reason.clone());
        }
        cell.trials.count(verdict);
        cell.histories.extend(history.map(str::to_owned));
        cell.findings.extend(judgement.findings.iter().map(|finding| finding.id.clone()));
        cell.isolation = cell.isolation.into_iter().chain(judgement.isolation).min();
        add_counts(&mut cell.situations, &coverage.situations);
        cell.measurements.add(measurements);
        for (name, &value) in figures {
            cell.figures
                .entry(name.clone())
                .and_modify(|known| *known = super::figures::worse(name, *known, value))
                .or_insert(value);
        }
        for (client, operations) in &measurements.stand_ins {
            cell.stand_ins.entry(client.clone()).or_default().extend(operations);
        }
        for facts in judgement.tables.values() {
            let table = cell.table.get_or_insert_with(|| facts.clone());
            table.version = table.version.take().max(facts.version.clone());
            table.features_written.extend(facts.features_written.iter().cloned());
        }
        judgement
            .findings
            .iter()
            .for_each(|finding| self.add_finding(finding, &terms.scenario, history));
        (verdict, reason)
    }

    fn add_finding(&mut self, finding: &Finding, scenario: &str, history: Option<&str>) {
        let mut new = Reported {
            finding: finding.clone(),
            scenario: scenario.to_owned(),
            history: history.unwrap_or_default().to_owned(),
            reproducer: None,
            found_after_s: None,
            reproduction: None,
        };
        let is_same = |stored: &&Reported| stored.is(finding) && stored.history == new.history;
        if let Some(stored) = self.stored.iter().find(is_same)
            && stored.reproduction.is_some()
        {
            (new.found_after_s, new.reproduction) = (stored.found_after_s, stored.reproduction);
            new.finding.operations.clone_from(&stored.finding.operations);
            new.finding.faults.clone_from(&stored.finding.faults);
        }
        let findings = &mut self.result.findings;
        let Some(known) = findings.iter_mut().find(|known| known.is(finding)) else {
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
        if history.is_some() && weight(&new) > weight(known) {
            new.found_after_s = known.found_after_s.or(new.found_after_s);
            std::mem::swap(known, &mut new);
        }
        known.finding.count += new.finding.count;
    }

    /// A run with a feature says nothing about it for a client that never wrote it.
    pub(crate) fn require_features(&mut self, features: &[String]) {
        let cells = || self.result.matrix.iter();
        let tables = || cells().filter_map(|cell| Some((&cell.client, cell.table.as_ref()?)));
        let unwritten = tables().find_map(|(client, table)| {
            let mut marks = features.iter().filter_map(|it| feature_mark(table.format, it));
            let is_written = |mark: &str| {
                tables().any(|(other, it)| other == client && it.features_written.contains(mark))
            };
            Some(format!("no trial of {client} wrote `{}`", marks.find(|it| !is_written(it))?))
        });
        unwritten.into_iter().for_each(|reason| self.fall_short(Verdict::Inconclusive, reason));
    }

    /// Notes that the run as a whole fell short.
    pub(crate) fn fall_short(&mut self, verdict: Verdict, reason: String) {
        if Some(verdict) > self.ceiling {
            (self.ceiling, self.result.reason) = (Some(verdict), Some(reason));
        }
    }

    /// The result so far. Until the run has finished, it cannot be a pass.
    pub(crate) fn conclude(&mut self, has_finished: bool) -> RunResult {
        self.result.elapsed_s = (self.started.elapsed().as_secs_f64() * 1e3).round() / 1e3;
        self.result.peak_rss_bytes = super::measurements::peak_rss_bytes();
        let mut result = self.result.clone();
        result.matrix.iter_mut().for_each(|cell| cell.histories.sort());
        result.matrix.sort_by(|a, b| (&a.scenario, &a.client).cmp(&(&b.scenario, &b.client)));
        let worst = result.matrix.iter().map(|cell| cell.verdict).max();
        let shortfall = match worst {
            _ if !has_finished => Some("the run did not finish"),
            None => Some("no scenario is for the format of any client"),
            Some(Verdict::Unsupported) => Some("every scenario is unsupported"),
            Some(_) => None,
        };
        result.reason = result.reason.or(shortfall.map(str::to_owned));
        result.verdict = worst
            .max(self.ceiling)
            .max(shortfall.map(|_| Verdict::Inconclusive))
            .unwrap_or(Verdict::Inconclusive);
        result
    }
}

/// Among the trials of one cell, a pass makes up for a try that fell short.
fn rank_in_cell(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Unsupported => 0,
        Verdict::Inconclusive => 1,
        Verdict::Pass => 2,
        Verdict::Error => 3,
        Verdict::Fail => 4,
    }
}
