//! Reduces one finding's scenario while its symptom stays, then counts how often it recurs. The
//! finding's id follows from the smallest trial, and so covers only what the bug needs.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use lakequake_history::Outcome;
use lakequake_oracles::{Finding, Severity};
use lakequake_record::Trace;
use lakequake_report::{Reproduction, Tally};
use lakequake_scenario::{Lookups, Scenario, Span};

use crate::Performed;
use crate::edits::{Edit, edits};
use crate::guesses::guesses;
use crate::script::{fingerprint, is_about_data, repaired, size};

const SHORTEST_DEADLINE_S: u64 = 3;
const CONFIRMATIONS: u32 = 10;
/// For a scenario about data, as long as it gives the finding every time.
const FEW_CONFIRMATIONS: u32 = 3;
/// A reproducer of more steps goes first, and gets a larger share of the time.
const SHORT_STEPS: usize = 10;
const MOST_CANDIDATES: usize = 150;

pub(crate) struct Reduction {
    /// As the first trial gave it, and as the smallest did.
    pub sighting: Finding,
    pub finding: Finding,
    found_after: Duration,
    lookups: Option<Lookups>,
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
    pub(crate) fn new(
        finding: Finding,
        scenario: &Scenario,
        trial: Arc<Performed>,
        found_after: Duration,
        lookups: Option<Lookups>,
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
            lookups,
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
    pub(crate) fn is_long(&self) -> bool {
        (size(&self.scenario) > SHORT_STEPS || !self.finding.needs.is_empty())
            && !self.candidates.is_empty()
    }

    /// Every finding gets a short reproducer before any gets its smallest. Failures go first.
    pub(crate) fn place_in_line(&self) -> impl Ord + use<> {
        (!self.is_long(), self.tried.len() > 2, self.finding.severity != Severity::Fail)
    }

    /// A generous guess at how long its remaining trials will take, one after another.
    pub(crate) fn time_needed(&self) -> Duration {
        let candidates = if self.candidates.is_empty() { 0 } else { size(&self.scenario) + 3 };
        (self.trial.took * candidates as u32 + self.time_to_confirm()) * 5 / 4
    }

    pub(crate) fn time_to_confirm(&self) -> Duration {
        self.trial.took * if self.is_closed { 0 } else { self.confirmations() - self.tries }
    }

    fn confirmations(&self) -> u32 {
        let is_sure = self.reproduced == self.tries && is_about_data(&self.scenario);
        if is_sure { FEW_CONFIRMATIONS } else { CONFIRMATIONS }
    }

    /// Makes do with the scenario as it is, if that is short.
    pub(crate) fn settle(&mut self) {
        if !self.is_long() && self.tried.len() > 2 {
            self.was_cut_short |= !self.candidates.is_empty();
            self.candidates.clear();
        }
    }

    pub(crate) fn is_shrinking(&self) -> bool {
        !self.is_closed && (!self.candidates.is_empty() || self.trying.is_some())
    }

    /// Whether no edit is left that could show the finding to need less.
    pub(crate) fn is_smallest(&self) -> bool {
        !self.is_shrinking() && !self.was_cut_short
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether a trial's finding is this one. It may turn out to need no fault and no rival.
    pub(crate) fn accepts(&self, found: &Finding) -> bool {
        let is_plainer = found.is_plain() && found.has_symptom_of(&self.finding);
        (found.id == self.finding.id || is_plainer) && found.severity >= self.finding.severity
    }

    /// Makes the first trial's folder its own to remove.
    pub(crate) fn adopt_history(&mut self) {
        self.owns_history = true;
    }

    /// Leaves a candidate that is worth a trial at the front, or none.
    fn skip_useless(&mut self) {
        while let Some(edit) = self.candidates.pop_front()
            && self.tried.len() < MOST_CANDIDATES
        {
            let scenario = repaired(edit.scenario, &self.trial.assessment.trace);
            if !self.refuted.contains(&edit.name)
                && scenario.is_valid(self.lookups)
                && self.tried.insert(fingerprint(&scenario))
            {
                return self.candidates.push_front(Edit { scenario, ..edit });
            }
        }
        self.candidates.clear();
    }

    pub(crate) fn propose(&mut self) -> Option<Scenario> {
        if self.trying.is_some() || self.is_closed {
            return None;
        }
        if let Some(edit) = self.candidates.pop_front() {
            self.trying = Some(edit.name);
            return Some(edit.scenario);
        }
        (self.confirmations_begun < self.confirmations()).then(|| {
            self.confirmations_begun += 1;
            self.scenario.clone()
        })
    }

    /// Takes the trial of a proposal, whose folder may be ours to keep. Returns a folder that is of
    /// no further use.
    pub(crate) fn observe(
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
    pub(crate) fn take_smallest(&mut self) -> Option<&Scenario> {
        let is_first = self.candidates.is_empty() && !self.is_smallest_taken;
        self.is_smallest_taken |= is_first;
        is_first.then_some(&self.scenario)
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.tries == self.confirmations()
    }

    /// Ends it where it stands, short of its smallest form.
    pub(crate) fn cut_short(&mut self) {
        self.was_cut_short |= self.is_shrinking();
    }

    /// Ends it with nothing of its own to report. Returns a folder that is of no further use.
    pub(crate) fn close(&mut self) -> Option<String> {
        self.is_closed = true;
        self.candidates.clear();
        std::mem::take(&mut self.owns_history).then(|| self.trial.history.clone())
    }

    /// Puts the smallest trial so far in the result, and closes.
    pub(crate) fn report(&mut self, tally: &mut Tally) -> Option<String> {
        let (steps, reproduced, tries) = (size(&self.scenario), self.reproduced, self.tries);
        let reproduction = (Reproduction { steps, reproduced, tries }, self.found_after);
        let Performed { history, assessment, .. } = &*self.trial;
        let is_kept =
            tally.reduce(&self.sighting, (history, assessment), &self.finding, reproduction);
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

#[cfg(test)]
mod tests {
    use lakequake_history::OperationKind;
    use lakequake_oracles::Kind;
    use lakequake_report::direct_finding;
    use lakequake_scenario::{read_data, to_yaml};

    use super::*;
    use crate::script::kind_of;
    use crate::testing::trial;

    const LONG: &str = "{version: 1, name: a, claim: b,
        table: {partition_by: [part], columns: {x: int, y: date}, features: [change_feed]},
        setup: [append: {rows: 500}, append, checkpoint],
        script: [{actor: a, do: delete, pause: commit}, {actor: b, do: compact}, {actor: b, do: history},
          {resume: a, inject: error_after}, {do: update, at: data, inject: deny}, read]}";

    /// Reduces [`LONG`] for a bug that shows in the scenarios that meet a condition.
    fn reduced(shows: impl Fn(&Scenario) -> Option<Kind>) -> Reduction {
        reduced_from(LONG, shows)
    }

    fn reduced_from(long: &str, shows: impl Fn(&Scenario) -> Option<Kind>) -> Reduction {
        let finding = |kind| direct_finding("client", kind, Severity::Fail);
        let (scenario, first) = (read_data(long.as_bytes()).unwrap(), finding(Kind::LostRows));
        let mut reduction =
            Reduction::new(first.clone(), &scenario, trial(Some(first)), Duration::ZERO, None);
        while let Some(candidate) = reduction.propose() {
            assert!(candidate.is_valid(None), "{candidate:?}");
            reduction.observe(&candidate, trial(shows(&candidate).map(finding)), false);
        }
        reduction
    }

    fn has(scenario: &Scenario, kind: OperationKind) -> bool {
        scenario.steps().any(|step| kind_of(step) == Some(kind))
    }

    #[test]
    fn only_what_the_bug_needs_stays() {
        let reduction = reduced(|it| {
            let has_column =
                it.all_tables()[0].columns.values().any(|it| it.kind.to_string() == "date");
            let is_paused = it.script.iter().any(|step| step.pause.is_some());
            (has_column && is_paused && has(it, OperationKind::Compact)).then_some(Kind::LostRows)
        });
        let smallest = "{version: 1, name: a, claim: b, table: {columns: {y: date}},
            script: [{actor: a, do: delete, pause: commit}, {actor: b, do: compact}, resume: a]}";
        let smallest: Scenario = read_data(smallest.as_bytes()).unwrap();
        assert_eq!(to_yaml(&reduction.scenario).unwrap(), to_yaml(&smallest).unwrap());
        assert!(reduction.is_smallest());
        assert_eq!((reduction.reproduced, reduction.tries), (10, 10));
    }

    #[test]
    fn only_the_columns_rows_and_conditions_that_the_bug_needs_stay() {
        let long = "{version: 1, name: a, claim: b, table: {columns: {Price: double, tags: list, n: {type: int, required: true}}},
        script: [append: {values: [{Price: 1, n: 1}, {Price: NaN, tags: [1], n: 2}, {n: 3}], batch: [chunked, large]},
            read: {where: 'n = 1 OR NOT (\"Price\" < 9 AND n > 0)', limit: 5}]}";
        let reduction = reduced_from(long, |it| {
            let text = to_yaml(it).unwrap();
            (text.contains("NaN") && text.contains("< 9")).then_some(Kind::LostRows)
        });
        let smallest = "{version: 1, name: a, claim: b, table: {columns: {plain0: double}},
        script: [append: {values: [{plain0: NaN}]}, read: {where: plain0 < 9.0}]}";
        let smallest: Scenario = read_data(smallest.as_bytes()).unwrap();
        assert_eq!(to_yaml(&reduction.scenario).unwrap(), to_yaml(&smallest).unwrap());
        assert_eq!((reduction.reproduced, reduction.tries), (3, 3));
        assert_eq!(reduced_from(long, |_| None).tries, 10);
    }

    #[test]
    fn another_finding_does_not_pass_for_this_one() {
        let kind =
            |it: &_| if has(it, OperationKind::Update) { Kind::LostRows } else { Kind::WrongRead };
        let scenario = reduced(|it| Some(kind(it))).scenario;
        assert_eq!(Vec::from_iter(scenario.steps().filter_map(kind_of)), [OperationKind::Update]);
    }

    #[test]
    fn a_finding_that_never_recurs_keeps_its_scenario_and_says_so() {
        let reduction = reduced(|_| None);
        assert_eq!((size(&reduction.scenario), reduction.reproduced, reduction.tries), (9, 0, 10));
    }
}
