//! Reduces one finding's scenario while its symptom stays, then counts how often it recurs. The
//! finding's id follows from the smallest trial, and so covers only what the bug needs.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use lakequake_history::Outcome;
use lakequake_oracles::{Finding, Severity};

use super::edits::{Edit, edits};
use super::guesses::guesses;
use super::script::{fingerprint, repaired, size};
use crate::report::{Reproduction, Trace};
use crate::scenario::{Scenario, Span};
use crate::session::{Performed, Session};

const SHORTEST_DEADLINE_S: u64 = 3;
const CONFIRMATIONS: u32 = 10;
/// A reproducer of more steps goes first, and gets a larger share of the time.
const SHORT_STEPS: usize = 10;
const MOST_CANDIDATES: usize = 150;

pub(super) struct Reduction {
    /// As the first trial gave it, and as the smallest did.
    pub sighting: Finding,
    pub finding: Finding,
    found_after: Duration,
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
    /// The time ran out before every edit was tried.
    was_cut_short: bool,
    /// It has nothing more to do, and nothing to report.
    is_closed: bool,
    confirmations_begun: u32,
    reproduced: u32,
    tries: u32,
}

impl Reduction {
    pub(super) fn new(
        finding: Finding,
        scenario: &Scenario,
        trial: Arc<Performed>,
        found_after: Duration,
    ) -> Self {
        let trace = &trial.assessment.trace;
        let scenario =
            Scenario { deadline: scenario.deadline.or(short_deadline(trace)), ..scenario.clone() };
        let mut candidates = VecDeque::from(guesses(&scenario, trace, &finding));
        candidates.extend(edits(&scenario));
        let mut reduction = Self {
            tried: HashSet::from([fingerprint(&repaired(scenario.clone(), trace))]),
            sighting: finding.clone(),
            finding,
            found_after,
            scenario,
            trial,
            owns_history: false,
            candidates,
            trying: None,
            refuted: HashSet::new(),
            is_smallest_taken: false,
            was_cut_short: false,
            is_closed: false,
            confirmations_begun: 0,
            reproduced: 0,
            tries: 0,
        };
        reduction.skip_useless();
        reduction
    }

    /// Whether much is still to gain: from a shorter scenario, or from an id that covers less.
    pub(super) fn is_long(&self) -> bool {
        (size(&self.scenario) > SHORT_STEPS || !self.finding.needs.is_empty())
            && !self.candidates.is_empty()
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
        self.trial.took * if self.is_closed { 0 } else { CONFIRMATIONS - self.tries }
    }

    /// Makes do with the scenario as it is, if that is short.
    pub(super) fn settle(&mut self) {
        if !self.is_long() && self.tried.len() > 2 {
            self.was_cut_short |= !self.candidates.is_empty();
            self.candidates.clear();
        }
    }

    pub(super) fn is_shrinking(&self) -> bool {
        !self.is_closed && (!self.candidates.is_empty() || self.trying.is_some())
    }

    /// Whether no edit is left that could show the finding to need less.
    pub(super) fn is_smallest(&self) -> bool {
        !self.is_shrinking() && !self.was_cut_short
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether a trial's finding is this one. It may turn out to need no fault and no rival.
    pub(super) fn accepts(&self, found: &Finding) -> bool {
        let is_plainer = found.is_plain() && found.has_symptom_of(&self.finding);
        (found.id == self.finding.id || is_plainer) && found.severity >= self.finding.severity
    }

    /// Makes the first trial's folder its own to remove.
    pub(super) fn adopt_history(&mut self) {
        self.owns_history = true;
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
        if self.trying.is_some() || self.is_closed {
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
        let accepted = trial.assessment.judgement.findings.iter().filter(|it| self.accepts(it));
        let found = accepted.min_by_key(|it| (!it.is_plain(), it.needs.len())).cloned();
        let mut unwanted = owns_history.then(|| trial.history.clone());
        match (self.trying.take(), found) {
            _ if self.is_closed => return unwanted,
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

    /// Ends it where it stands, short of its smallest form.
    pub(super) fn cut_short(&mut self) {
        self.was_cut_short |= self.is_shrinking();
    }

    /// Ends it with nothing of its own to report. Returns a folder that is of no further use.
    pub(super) fn close(&mut self) -> Option<String> {
        self.is_closed = true;
        self.candidates.clear();
        std::mem::take(&mut self.owns_history).then(|| self.trial.history.clone())
    }

    /// Puts the smallest trial so far in the result, and closes.
    pub(super) fn report(&mut self, session: &Session) -> Option<String> {
        let (steps, reproduced, tries) = (size(&self.scenario), self.reproduced, self.tries);
        let reproduction = (Reproduction { steps, reproduced, tries }, self.found_after);
        let Performed { history, assessment, .. } = &*self.trial;
        let is_kept = session.with_tally(|tally| {
            tally.reduce(&self.sighting, (history, assessment), &self.finding, reproduction)
        });
        self.owns_history &= !is_kept;
        self.close()
    }
}

/// A hang has had its whole deadline once. After that, a few times what the trial took to get
/// there tells it from slowness.
fn short_deadline(trace: &Trace) -> Option<Span> {
    let hung = trace.attempts.iter().find(|attempt| attempt.outcome == Some(Outcome::Hung))?;
    let seconds = (3 * hung.started_us).div_ceil(1_000_000).max(SHORTEST_DEADLINE_S);
    (seconds < 60).then(|| Span(Duration::from_secs(seconds)))
}
