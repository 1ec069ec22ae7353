//! Trials of one plan, repeated until a finding shows or its absence can be trusted.

use lakequake_oracles::{Finding, Severity, Verdict};
use lakequake_report::Reproduction;
use lakequake_search::{Budget, Performed};
use lakequake_trial::Plan;

use crate::Run;
use crate::written::reseeded;

/// So many trials may be inconclusive, beyond one for each that is not.
const MOST_MISSES: u32 = 3;
/// A finding that shows in each of the first trials counts as certain.
const FIRST_TRIES: u32 = 3;
pub(crate) const FURTHER_TRIES: u32 = 10;

pub(crate) struct Series {
    pub plan: Plan,
    begun: u32,
    /// Each trial that came to a verdict: its failing findings, and whether it ran to its end.
    trials: Vec<(Vec<Finding>, bool)>,
    /// Why it cannot go on.
    pub obstacle: Option<String>,
    /// Without this, a trial is counted and kept only if it has a finding that is new to the run.
    pub counts_all: bool,
}

impl Series {
    pub(crate) fn new(plan: Plan) -> Self {
        Self { plan, begun: 0, trials: Vec::new(), obstacle: None, counts_all: false }
    }

    pub(crate) fn tries(&self) -> u32 {
        self.trials.len() as u32
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.trials.iter().flat_map(|(findings, _)| findings)
    }

    pub(crate) fn shown(&self, is_it: impl Fn(&Finding) -> bool) -> u32 {
        self.trials.iter().filter(|(findings, _)| findings.iter().any(&is_it)).count() as u32
    }

    /// Why its trials do not prove a finding absent, though none of them has it.
    pub(crate) fn doubt(&self, passes: u32) -> Option<String> {
        let whole = self.trials.iter().filter(|(_, is_whole)| *is_whole).count() as u32;
        let stopped = || "another fault stopped its trials".to_owned();
        (whole < passes).then(|| self.obstacle.clone().unwrap_or_else(stopped))
    }

    /// Goes on until it has so many trials, or one with such a finding.
    pub(crate) async fn extend(
        &mut self,
        (run, budget): (&Run, &Budget),
        tries: u32,
        is_enough: impl Fn(&Finding) -> bool,
    ) -> anyhow::Result<()> {
        while self.tries() < tries && self.obstacle.is_none() && self.shown(&is_enough) == 0 {
            if budget.is_over() {
                self.obstacle = Some("the budget ended".to_owned());
                break;
            }
            // A reproducer's seed chooses the rows that show its finding.
            let number = if self.plan.scenario.seed.is_some() { 0 } else { self.begun };
            let trial = run.perform(&reseeded(&self.plan, "trial", number), budget, None).await?;
            self.begun += 1;
            self.note(&trial);
            self.keep(run, budget, &trial)?;
        }
        Ok(())
    }

    /// Goes on until it knows how often a finding shows.
    pub(crate) async fn measure(
        &mut self,
        within: (&Run, &Budget),
        is_it: impl Fn(&Finding) -> bool,
    ) -> anyhow::Result<()> {
        self.extend(within, FIRST_TRIES, |_| false).await?;
        if self.shown(is_it) < self.tries() {
            let tries = self.plan.scenario.trials.unwrap_or_default().clamp(FURTHER_TRIES, 100);
            self.extend(within, tries, |_| false).await?;
        }
        Ok(())
    }

    fn note(&mut self, trial: &Performed) {
        let judgement = &trial.assessment.judgement;
        let failing =
            judgement.findings.iter().filter(|it| it.severity == Severity::Fail && !it.expected);
        match judgement.verdict() {
            (Verdict::Pass | Verdict::Fail, _) => {
                self.trials
                    .push((failing.cloned().collect(), judgement.otherwise.0 == Verdict::Pass));
            }
            (Verdict::Inconclusive, _) if self.begun <= MOST_MISSES + 2 * self.tries() => {}
            (_, reason) => self.obstacle = Some(reason),
        }
    }

    fn keep(&self, run: &Run, budget: &Budget, trial: &Performed) -> anyhow::Result<()> {
        let Performed { history, assessment, .. } = trial;
        let is_kept = run.with_tally(|tally| {
            let failing =
                assessment.judgement.findings.iter().filter(|it| it.severity == Severity::Fail);
            let news = Vec::from_iter(failing.filter(|it| tally.is_news(it)));
            let is_kept = self.counts_all || !news.is_empty();
            if is_kept {
                tally.add(history, assessment);
            }
            // It is as small as a search has made it, and no search need reduce it again.
            let steps = self.plan.scenario.steps().count();
            let reproduction = Reproduction { steps, reproduced: 1, tries: self.tries() };
            for finding in news.into_iter().filter(|_| self.plan.generated) {
                tally.reduce(
                    finding,
                    (history, assessment),
                    finding,
                    (reproduction, budget.elapsed()),
                );
            }
            is_kept
        });
        if is_kept { run.save(true) } else { run.discard(history) }
    }
}
