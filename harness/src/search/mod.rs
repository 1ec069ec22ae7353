//! Trials that nobody wrote. A strategy proposes scenarios, and each distinct finding is reduced.
//!
//! ```text
//! sweep | overlap | explore ─► scenario ─► trial ─► tally
//!            ▲                               │ a new finding
//!            └──── what it did ◄─────────────┴─► reduction ─► smaller scenario ─► trial
//! ```
//!
//! Nothing here knows a client's name or release: only the operations that a driver declares.

mod edits;
mod explore;
mod faults;
mod guesses;
mod overlap;
mod reduction;
mod repertoire;
mod script;
mod sightings;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use lakequake_oracles::Verdict;

pub(crate) use explore::Explore;
pub(crate) use overlap::{Overlap, Pairs};
pub(crate) use sweep::Sweep;

use crate::budget::Budget;
use crate::report::{Assessment, Tally};
use crate::scenario::Scenario;
use crate::session::{Performed, Session};
use crate::trial::Plan;
use reduction::Reduction;
use sightings::Sightings;

/// Reducing may take this much time for each second of searching, until the budget is nearly over.
const REDUCING_SHARE: f64 = 0.15;
/// The same for a finding whose scenario is still long. One that seldom recurs could take all.
const SHORTENING_SHARE: f64 = 0.5;
/// The most of a budget that its end may keep for reducing.
const LARGEST_RESERVE: f64 = 0.4;
/// The end of a budget is kept free of new trials, whose findings could not be reduced any more.
const LONGEST_QUIET_END: Duration = Duration::from_secs(3);
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) trait Strategy {
    /// Tells the strategy which of its proposals a trial was.
    type Ticket;

    /// `None` if it has nothing to try, or nothing until the running trials have ended.
    fn propose(&mut self) -> Option<(Scenario, Self::Ticket)>;

    fn observe(&mut self, ticket: Self::Ticket, trial: &Assessment);

    /// False for a trial that it runs only to learn from, and that another shard counts.
    fn counts(&self, _ticket: &Self::Ticket) -> bool {
        true
    }

    /// Takes note of a scenario that holds no more than a known finding needs.
    fn avoid(&mut self, _reproducer: &Scenario) {}

    /// How many trials it still means to propose, if it will ever run out.
    fn left(&self) -> Option<usize>;

    /// Adds to the result what it covered, and says how that falls short of its task.
    fn conclude(self, tally: &mut Tally) -> Option<String>;
}

enum Job<T> {
    Proposed(T),
    /// The place of the reduction that it is for.
    Reducing(usize),
}

struct Search<'a, S> {
    session: &'a Session,
    budget: &'a Budget,
    strategy: S,
    jobs: usize,
    sightings: Sightings,
    trials: u64,
    searching: Duration,
    reducing: Duration,
}

/// Searches on one plan after another. Each gets an equal share of the time that is left.
pub(crate) async fn search_each<S: Strategy>(
    session: &Session,
    budget: &Budget,
    plans: &[Plan],
    strategy: impl Fn(&Plan) -> S,
) -> anyhow::Result<()> {
    for (at, plan) in plans.iter().enumerate() {
        search(session, plan, &budget.share(plans.len() - at), strategy(plan)).await?;
    }
    Ok(())
}

/// Runs a strategy's scenarios on the clients of `plan`, until it is done or the budget is over.
async fn search(
    session: &Session,
    plan: &Plan,
    budget: &Budget,
    strategy: impl Strategy,
) -> anyhow::Result<()> {
    let (sightings, trials, searching, reducing) = Default::default();
    // Trials wait for clients' back-offs and timers, so one for each core would leave cores idle.
    // Those of a search with an end are short, and so wait for most of their time.
    let is_short = strategy.left().is_some() && !plan.has_jvm();
    let usual = if is_short { session.jobs() * 3 } else { session.jobs() * 3 / 2 };
    let jobs = session.options.jobs.map_or(usual, usize::from);
    let mut search =
        Search { session, budget, strategy, jobs, sightings, trials, searching, reducing };
    let (mut running, mut next_report) = (FuturesUnordered::new(), REPORT_INTERVAL);
    loop {
        while running.len() < jobs
            && let Some((scenario, job)) = search.next_job()
        {
            let seed = scenario.seed.unwrap_or(plan.seed);
            let plan = Plan { scenario: Arc::new(scenario), seed, generated: true, ..plan.clone() };
            running.push(async move {
                let trial = session.perform(&plan, budget, None).await;
                (job, plan.scenario, trial)
            });
        }
        let Some((job, scenario, trial)) = running.next().await else { break };
        search.take(job, &scenario, trial?)?;
        session.save(true)?;
        let status = search.status(plan, running.len());
        if budget.elapsed() >= next_report {
            next_report += REPORT_INTERVAL;
            session.progress.say(&status);
        }
    }
    search.sightings.finish(session).iter().try_for_each(|history| session.discard(history))?;
    session.with_tally(|tally| match search.strategy.conclude(tally) {
        Some(shortfall) => tally.leave_unfinished(shortfall),
        None => tally.done(&plan.scenario.name, &plan.client.label),
    });
    Ok(())
}

impl<S: Strategy> Search<'_, S> {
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
        let is_quiet = is_endless && left < LONGEST_QUIET_END.min(elapsed / 10);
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
        let (session, judgement) = (self.session, &trial.assessment.judgement);
        let is_ours = !matches!(&job, Job::Proposed(ticket) if !self.strategy.counts(ticket));
        let (mut news, mut suspects) = (Vec::new(), Vec::new());
        session.with_tally(|tally| {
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
            && session.with_tally(|tally| {
                tally.sample(&trial.history, &trial.assessment, self.budget.elapsed())
            });
        self.trials += u64::from(counts);
        let (trial, after) = (Arc::new(trial), self.budget.elapsed());
        for finding in news {
            session.progress.say(&format!(
                "found {} ({}) on {} after {:.1} s",
                finding.kind,
                finding.severity,
                finding.client,
                after.as_secs_f64()
            ));
            self.sightings.reductions.push(Reduction::new(finding, scenario, trial.clone(), after));
        }
        let mut unwanted = Some(trial.history.clone()).filter(|_| !is_kept);
        // A folder has one owner, so of a trial's suspects only the first is followed up.
        if let Some(finding) =
            suspects.into_iter().next().filter(|_| matches!(job, Job::Proposed(_)))
        {
            let mut suspect = Reduction::new(finding, scenario, trial.clone(), after);
            if unwanted.take().is_some() {
                suspect.adopt_history();
            }
            self.sightings.suspect(suspect);
        }
        match job {
            _ if was_cut => {}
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
        let settled = self.sightings.advance(session);
        unwanted.iter().chain(&settled).try_for_each(|history| session.discard(history))
    }

    /// Moves the progress bar, and returns the same in words.
    fn status(&self, plan: &Plan, running: usize) -> String {
        let (elapsed, left) = (self.budget.elapsed(), self.budget.left().unwrap_or_default());
        let (done, rest) = match self.strategy.left() {
            Some(trials) => (self.trials, (trials + running) as u64),
            None => (elapsed.as_secs(), left.as_secs()),
        };
        self.session.progress.stand_at(done, done + rest);
        format!(
            "{} on {} after {} s: trials {}, findings {}",
            plan.scenario.name,
            plan.client.label,
            elapsed.as_secs(),
            self.trials,
            self.sightings.count()
        )
    }
}
