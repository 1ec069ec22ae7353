//! Reduces one finding's scenario while the finding's id stays, then counts how often it recurs.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use lakequake_oracles::{Finding, Severity};

use super::edits::{Edit, edits};
use super::guesses::guesses;
use super::script::{fingerprint, repaired, size};
use crate::report::Reproduction;
use crate::scenario::Scenario;
use crate::session::{Performed, Session};

const CONFIRMATIONS: u32 = 10;
/// A reproducer of more steps goes first, and gets a larger share of the time.
const SHORT_STEPS: usize = 10;
const MOST_CANDIDATES: usize = 150;

pub(super) struct Reduction {
    /// As the smallest trial gave it.
    finding: Finding,
    scenario: Scenario,
    trial: Arc<Performed>,
    /// Nothing else refers to that trial's folder.
    owns_history: bool,
    candidates: VecDeque<Edit>,
    /// The name of the edit whose trial is running.
    trying: Option<String>,
    /// The scenarios that were tried, and the names of the edits that lost the finding.
    tried: HashSet<String>,
    refuted: HashSet<String>,
    is_smallest_taken: bool,
    confirmations_begun: u32,
    reproduced: u32,
    tries: u32,
}

impl Reduction {
    pub(super) fn new(finding: Finding, scenario: Scenario, trial: Arc<Performed>) -> Self {
        let trace = &trial.assessment.trace;
        let mut candidates = VecDeque::from(guesses(&scenario, trace, &finding));
        candidates.extend(edits(&scenario));
        let mut reduction = Self {
            tried: HashSet::from([fingerprint(&repaired(scenario.clone(), trace))]),
            finding,
            scenario,
            trial,
            owns_history: false,
            candidates,
            trying: None,
            refuted: HashSet::new(),
            is_smallest_taken: false,
            confirmations_begun: 0,
            reproduced: 0,
            tries: 0,
        };
        reduction.skip_useless();
        reduction
    }

    pub(super) fn is_long(&self) -> bool {
        size(&self.scenario) > SHORT_STEPS && !self.candidates.is_empty()
    }

    /// Every finding gets a short reproducer before any gets its smallest. Failures go first.
    pub(super) fn place_in_line(&self) -> impl Ord + use<> {
        (!self.is_long(), self.tried.len() > 2, self.finding.severity != Severity::Fail)
    }

    /// A generous guess at how long its remaining trials will take, one after another.
    pub(super) fn time_needed(&self) -> Duration {
        let candidates = if self.candidates.is_empty() { 0 } else { size(&self.scenario) + 3 };
        (self.trial.took * candidates as u32 + self.time_to_confirm()) * 5 / 4
    }

    pub(super) fn time_to_confirm(&self) -> Duration {
        self.trial.took * (CONFIRMATIONS - self.tries)
    }

    /// Makes do with the scenario as it is, if that is short.
    pub(super) fn settle(&mut self) {
        if !self.is_long() && self.tried.len() > 2 {
            self.candidates.clear();
        }
    }

    /// Leaves a candidate that is worth a trial at the front, or none.
    fn skip_useless(&mut self) {
        while let Some(edit) = self.candidates.pop_front()
            && self.tried.len() < MOST_CANDIDATES
        {
            let scenario = repaired(edit.scenario, &self.trial.assessment.trace);
            if !self.refuted.contains(&edit.name)
                && scenario.is_valid()
                && self.tried.insert(fingerprint(&scenario))
            {
                return self.candidates.push_front(Edit { scenario, ..edit });
            }
        }
        self.candidates.clear();
    }

    pub(super) fn propose(&mut self) -> Option<Scenario> {
        if self.trying.is_some() {
            return None;
        }
        if let Some(edit) = self.candidates.pop_front() {
            self.trying = Some(edit.name);
            return Some(edit.scenario);
        }
        (self.confirmations_begun < CONFIRMATIONS).then(|| {
            self.confirmations_begun += 1;
            self.scenario.clone()
        })
    }

    /// Takes the trial of a proposal, whose folder may be ours to keep. Returns a folder that is of
    /// no further use.
    pub(super) fn observe(
        &mut self,
        scenario: &Scenario,
        trial: Arc<Performed>,
        owns_history: bool,
    ) -> Option<String> {
        let is_ours = |found: &&Finding| {
            found.id == self.finding.id && found.severity >= self.finding.severity
        };
        let found = trial.assessment.judgement.findings.iter().find(is_ours).cloned();
        let mut unwanted = owns_history.then(|| trial.history.clone());
        match (self.trying.take(), found) {
            (None, found) => {
                self.tries += 1;
                self.reproduced += u32::from(found.is_some());
                return unwanted;
            }
            (Some(name), None) => drop(self.refuted.insert(name)),
            (Some(_), Some(found)) => {
                unwanted = self.owns_history.then(|| self.trial.history.clone());
                (self.finding, self.scenario) = (found, scenario.clone());
                (self.trial, self.owns_history) = (trial, owns_history);
                self.candidates = edits(&self.scenario).into();
            }
        }
        self.skip_useless();
        unwanted
    }

    /// The scenario, once: when no edit makes it smaller.
    pub(super) fn take_smallest(&mut self) -> Option<&Scenario> {
        let is_first = self.candidates.is_empty() && !self.is_smallest_taken;
        self.is_smallest_taken |= is_first;
        is_first.then_some(&self.scenario)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.tries == CONFIRMATIONS
    }

    /// Puts the smallest trial so far in the result.
    pub(super) fn report(&mut self, session: &Session) {
        let (steps, reproduced, tries) = (size(&self.scenario), self.reproduced, self.tries);
        let reproduction = Reproduction { steps, reproduced, tries };
        let Performed { history, assessment, .. } = &*self.trial;
        session.with_tally(|tally| tally.reduce(history, assessment, &self.finding, reproduction));
        self.owns_history = false;
    }
}
