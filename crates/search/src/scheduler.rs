//! Shares a budget between a strategy's proposals and the reduction of what they find.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use lakequake_oracles::Verdict;
use lakequake_report::Tally;
use lakequake_scenario::Scenario;

use crate::reduction::Reduction;
use crate::sightings::Sightings;
use crate::{Budget, Performed, Runner, Strategy, Subject};

/// Reducing may take this much time for each second of searching, until the budget is nearly over.
const REDUCING_SHARE: f64 = 0.15;
/// The same for a finding whose scenario is still long. One that seldom recurs could take all.
const SHORTENING_SHARE: f64 = 0.5;
/// The most of a budget that its end may keep for reducing.
const LARGEST_RESERVE: f64 = 0.3;
/// The end of a budget is kept free of new trials, whose findings could not be reduced any more.
const LONGEST_QUIET_END: Duration = Duration::from_secs(3);
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

enum Job<T> {
    Proposed(T),
    /// The place of the reduction that it is for.
    Reducing(usize),
}

/// How far a search goes, if its budget lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Until a certificate can rate it.
    Rating,
    End,
}

struct Search<'a, S, R> {
    runner: &'a R,
    subject: &'a Subject,
    budget: &'a Budget,
    strategy: &'a mut S,
    reach: Reach,
    jobs: usize,
    sightings: Sightings,
    trials: u64,
    searching: Duration,
    reducing: Duration,
}

/// Runs a strategy's scenarios. A later call goes on where this one stops.
pub async fn search(
    runner: &impl Runner,
    subject: &Subject,
    (budget, reach): (&Budget, Reach),
    strategy: &mut impl Strategy,
) -> anyhow::Result<()> {
    let (trials, searching, reducing) = Default::default();
    let sightings = runner.with_tally(|tally| Sightings::after(&tally.result));
    let jobs = runner.jobs(strategy.left().is_some());
    let mut search = Search {
        runner,
        subject,
        budget,
        strategy,
        reach,
        jobs,
        sightings,
        trials,
        searching,
        reducing,
    };
    let (mut running, mut next_report) = (FuturesUnordered::new(), REPORT_INTERVAL);
    loop {
        while running.len() < jobs
            && let Some((scenario, job)) = search.next_job()
        {
            let scenario = Arc::new(scenario);
            running.push(
                async move { (runner.perform(scenario.clone(), budget).await, job, scenario) },
            );
        }
        let Some((trial, job, scenario)) = running.next().await else { break };
        search.take(job, &scenario, trial?)?;
        let status = search.status(running.len())?;
        if budget.elapsed() >= next_report {
            next_report += REPORT_INTERVAL;
            runner.report(&status);
            search.strategy.coverage().map(|it| runner.remember(it)).transpose()?;
        }
    }
    let unwanted = runner.with_tally(|tally| search.sightings.finish(tally));
    unwanted.iter().try_for_each(|history| runner.discard(history))?;
    search.strategy.coverage().map(|it| runner.remember(it)).transpose()?;
    if search.strategy.can_be_rated() {
        runner.with_tally(|tally| tally.defer(&subject.scenario.name, &subject.client));
    }
    Ok(())
}

/// Adds to the result what a strategy has covered, after its last search.
pub fn conclude(strategy: impl Strategy, subject: &Subject, tally: &mut Tally) {
    match strategy.conclude(tally) {
        Some(shortfall) => tally.leave_unfinished(shortfall),
        None => tally.done(&subject.scenario.name, &subject.client),
    }
}

impl<S: Strategy, R: Runner> Search<'_, S, R> {
    fn next_job(&mut self) -> Option<(Scenario, Job<S::Ticket>)> {
        if self.budget.is_over() {
            return None;
        }
        let (left, elapsed) = (self.budget.left().unwrap_or(Duration::MAX), self.budget.elapsed());
        let is_endless = self.strategy.left().is_none();
        let [has_time, may_shorten] = [REDUCING_SHARE, SHORTENING_SHARE]
            .map(|share| self.reducing <= self.searching.mul_f64(share));
        let needed: Duration = self.sightings.reductions.iter().map(Reduction::time_needed).sum();
        let is_closing =
            left < needed / self.jobs as u32 && left < (left + elapsed).mul_f64(LARGEST_RESERVE);
        if left
            < self.sightings.reductions.iter().map(Reduction::time_to_confirm).sum::<Duration>()
                / self.jobs as u32
        {
            self.sightings.reductions.iter_mut().for_each(Reduction::settle);
        }
        let is_quiet = match self.reach {
            Reach::Rating => self.strategy.can_be_rated(),
            Reach::End => is_endless && left < LONGEST_QUIET_END.min(elapsed / 10),
        };
        self.next_reducing(|reduction| {
            has_time || is_closing || (may_shorten && reduction.is_long())
        })
        .or_else(|| {
            let (scenario, ticket) = (!is_quiet).then(|| self.strategy.propose())??;
            Some((scenario, Job::Proposed(ticket)))
        })
        .or_else(|| self.next_reducing(|_| true))
    }

    fn next_reducing(
        &mut self,
        is_due: impl Fn(&Reduction) -> bool,
    ) -> Option<(Scenario, Job<S::Ticket>)> {
        let mut due: Vec<_> = self
            .sightings
            .reductions
            .iter_mut()
            .enumerate()
            .filter(|(_, each)| is_due(each))
            .collect();
        due.sort_by_key(|(_, reduction)| reduction.place_in_line());
        due.into_iter().find_map(|(at, reduction)| Some((reduction.propose()?, Job::Reducing(at))))
    }

    fn take(
        &mut self,
        job: Job<S::Ticket>,
        scenario: &Scenario,
        trial: Performed,
    ) -> anyhow::Result<()> {
        let (runner, judgement) = (self.runner, &trial.assessment.judgement);
        let is_ours = !matches!(&job, Job::Proposed(ticket) if !self.strategy.counts(ticket));
        let (mut news, mut suspects) = (Vec::new(), Vec::new());
        runner.with_tally(|tally| {
            for finding in judgement.findings.iter().filter(|_| is_ours) {
                let reduced = match job {
                    Job::Reducing(at) => Some(&self.sightings.reductions[at]),
                    Job::Proposed(_) => None,
                };
                if !tally.is_news(finding) {
                    continue;
                }
                if let Some(reduction) =
                    reduced.filter(|it| it.accepts(finding) && !tally.knows(finding))
                {
                    tally.equate(finding, &reduction.sighting);
                } else if let Some(known) = self.sightings.nearest(finding) {
                    tally.equate(finding, known);
                    suspects.extend(self.sightings.is_suspect(finding).then(|| finding.clone()));
                } else {
                    news.push(finding.clone());
                }
            }
        });
        let was_cut = self.budget.is_over() && judgement.otherwise.0 == Verdict::Inconclusive;
        // A reduction's trials repeat what is known. One counts only if it stumbles on more.
        let counts = !news.is_empty() || (matches!(job, Job::Proposed(_)) && is_ours && !was_cut);
        let is_kept = counts
            && runner.with_tally(|tally| {
                tally.sample(&trial.history, &trial.assessment, self.budget.elapsed())
            });
        self.trials += u64::from(counts);
        let (trial, after) = (Arc::new(trial), self.budget.elapsed());
        for finding in news {
            runner.say(&format!(
                "found {} ({}) on {} after {:.1} s",
                finding.kind,
                finding.severity,
                finding.client,
                after.as_secs_f64()
            ));
            self.sightings.reductions.push(Reduction::new(
                finding,
                scenario,
                trial.clone(),
                after,
                self.subject.lookups,
            ));
        }
        let mut unwanted = Some(trial.history.clone()).filter(|_| !is_kept);
        // A folder has one owner, so of a trial's suspects only the first is followed up.
        if let Some(finding) =
            suspects.into_iter().next().filter(|_| matches!(job, Job::Proposed(_)))
        {
            let mut suspect =
                Reduction::new(finding, scenario, trial.clone(), after, self.subject.lookups);
            if unwanted.take().is_some() {
                suspect.adopt_history();
            }
            self.sightings.suspect(suspect);
        }
        match job {
            Job::Proposed(ticket) if was_cut => self.strategy.take_back(ticket),
            Job::Reducing(_) if was_cut => {}
            Job::Proposed(ticket) => {
                self.searching += trial.took;
                self.strategy.observe(ticket, &trial.assessment);
            }
            Job::Reducing(at) => {
                self.reducing += trial.took;
                let reduction = &mut self.sightings.reductions[at];
                unwanted = reduction.observe(scenario, trial, unwanted.is_some());
                if let Some(reproducer) = reduction.take_smallest() {
                    self.strategy.avoid(reproducer);
                }
            }
        }
        let settled = runner.with_tally(|tally| self.sightings.advance(tally));
        unwanted.iter().chain(&settled).try_for_each(|history| runner.discard(history))
    }

    /// Tells the runner how far it has come, and returns the same in words.
    fn status(&self, running: usize) -> anyhow::Result<String> {
        let (elapsed, left) = (self.budget.elapsed(), self.budget.left().unwrap_or_default());
        let (done, rest) = match self.strategy.left() {
            Some(trials) => (self.trials, (trials + running) as u64),
            None => (elapsed.as_secs(), left.as_secs()),
        };
        self.runner.advanced(done, done + rest)?;
        let left = self.budget.left().map(|it| format!(", {} s left", it.as_secs()));
        Ok(format!(
            "{} on {} after {} s: trials {}, findings {}{}",
            self.subject.scenario.name,
            self.subject.client,
            elapsed.as_secs(),
            self.trials,
            self.sightings.count(),
            left.unwrap_or_default()
        ))
    }
}
