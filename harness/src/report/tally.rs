//! Folds trials into a run's result: one cell for each scenario and client, and one finding for
//! each fingerprint.

use std::time::Instant;

use lakequake_oracles::{Finding, Severity, Verdict};

use super::Assessment;
use super::measurements::add_counts;
use super::result::{Cell, Environment, RESULT_VERSION, Reported, RunResult};

pub(crate) struct Tally {
    pub result: RunResult,
    started: Instant,
    /// A verdict that the run cannot do better than, as after an interrupt.
    ceiling: Option<Verdict>,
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
        };
        Self { result, started: Instant::now(), ceiling: None }
    }

    /// Counts a trial whose history is in the folder `history`, and returns its verdict.
    pub(crate) fn add(&mut self, history: &str, assessment: &Assessment) -> (Verdict, String) {
        let Assessment { judgement, measurements, figures } = assessment;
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
        cell.histories.push(history.to_owned());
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

    fn add_finding(&mut self, finding: &Finding, scenario: &str, history: &str) {
        let mut new = Reported {
            finding: finding.clone(),
            scenario: scenario.to_owned(),
            history: history.to_owned(),
            reproducer: None,
        };
        let findings = &mut self.result.findings;
        let Some(known) = findings
            .iter_mut()
            .find(|known| known.finding.id == finding.id && known.finding.client == finding.client)
        else {
            return findings.push(new);
        };
        // The sighting that weighs most speaks for all, and of equals, the earliest trial's.
        let weight = |seen: &Reported| {
            (
                seen.finding.severity == Severity::Fail,
                !seen.finding.expected,
                std::cmp::Reverse(seen.history.clone()),
            )
        };
        if weight(&new) > weight(known) {
            std::mem::swap(known, &mut new);
        }
        known.finding.count += new.finding.count;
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
