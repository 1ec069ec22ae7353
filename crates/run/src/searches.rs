//! Gives a search its trials. Also `sweep` and `explore`, which are nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lakequake_clients::Client;
use lakequake_history::{ClientSpec, OperationKind};
use lakequake_report::{Reported, Tally, family};
use lakequake_scenario::Scenario;
use lakequake_search::{
    Budget, Coverage, Explore, Performed, Reach, Runner, SearchOptions, Strategy, Subject, Sweep,
    conclude, search,
};
use lakequake_trial::Plan;

use crate::corpus::Corpus;
use crate::{Failure, Finished, Options, Run, retrials};

const EXPLORING_BUDGET: Duration = Duration::from_secs(90);

/// Every fault at every request, for each scenario on each client.
pub async fn sweep(
    scenarios: &[Scenario],
    search: &SearchOptions,
    depth: u8,
    options: Options,
) -> Result<Finished, Failure> {
    Run::execute(options, async |run| {
        let plans = run.plans_for_each(scenarios).await?;
        run.sign("sweep", &format_args!("depth {depth}, {search:?}"));
        run.sign_plans(plans.iter())?;
        run.announce(&plans);
        let sweep = |subject: &_| Sweep::new(subject, search, depth, run.shard());
        retrials::of_baseline(run, &plans).await?;
        Searches::new(run).each(run.budget(), &plans, sweep).await
    })
    .await
}

/// Generated trials on each client, for an equal share of the budget.
pub async fn explore(
    search: &SearchOptions,
    has_faults: bool,
    corpus: Option<&Path>,
    mut options: Options,
) -> Result<Finished, Failure> {
    let corpus = corpus.map(Corpus::open).transpose().map_err(Failure::usage)?;
    options.budget.get_or_insert(EXPLORING_BUDGET);
    Run::execute(options, async |run| {
        let plans = run.plans(&Explore::scenario()).await?;
        run.sign("search", &(search, has_faults));
        run.sign_plans(plans.iter())?;
        run.announce(&plans);
        retrials::plan_upgrades(run, &plans);
        retrials::of_baseline(run, &plans).await?;
        let mut earlier = BTreeMap::new();
        if let Some(corpus) = &corpus {
            let families = BTreeSet::from_iter(plans.iter().map(|it| family(&it.client.label)));
            let mut reproducers = Vec::new();
            for family in families {
                earlier.insert(family, corpus.coverage(family, &*run.progress)?);
                reproducers.extend(corpus.reproducers(family)?);
            }
            retrials::of_earlier(run, &plans, reproducers).await?;
        }
        let explore = |subject: &Subject| {
            let earlier = earlier.get(family(&subject.client)).cloned().unwrap_or_default();
            Explore::new(subject, search, has_faults, run.shard()).after(earlier)
        };
        let searches = Searches { corpus: corpus.as_ref(), ..Searches::new(run) };
        searches.each(&retrials::before_cross_check(run), &plans, explore).await?;
        retrials::cross_check(run, run.budget()).await
    })
    .await
}

/// What a run's searches have in common.
#[derive(Clone, Copy)]
pub(crate) struct Searches<'a> {
    pub run: &'a Run,
    pub corpus: Option<&'a Corpus>,
    /// As [`Subject::only`].
    pub only: &'a [OperationKind],
}

impl<'a> Searches<'a> {
    pub(crate) fn new(run: &'a Run) -> Self {
        Self { run, corpus: None, only: &[] }
    }

    /// Searches on one plan after another. Each gets an equal share of the time that is left.
    pub(crate) async fn each<S: Strategy>(
        self,
        budget: &Budget,
        plans: &'a [Plan],
        strategy: impl Fn(&Subject) -> S,
    ) -> anyhow::Result<()> {
        let mut open = self.open(plans, strategy);
        let outcome = open.advance(budget, Reach::End).await;
        open.conclude();
        outcome
    }

    pub(crate) fn open<S: Strategy>(
        self,
        plans: &'a [Plan],
        strategy: impl Fn(&Subject) -> S,
    ) -> Open<'a, S> {
        let Self { run, corpus, only } = self;
        let open = |plan: &'a Plan| {
            // A scenario cannot name a command or a local package, and so its reproducer could not.
            let others = plans.iter().map(|other| &other.client).filter(|it| {
                it.format() == plan.client.format()
                    && it.label != plan.client.label
                    && !it.spec.runs_users_code()
            });
            let partners = BTreeMap::from_iter(others.map(|it| (it.spec.clone(), it.clone())));
            let subject = Subject {
                partners: partners.keys().cloned().collect(),
                scenario: plan.scenario.clone(),
                seed: plan.seed,
                client: plan.client.label.clone(),
                greeting: plan.client.greeting.clone(),
                stand_in: plan.stand_in.as_ref().map(|client| client.greeting.clone()),
                only: only.to_vec(),
                lookups: Some(run.options.lookups),
            };
            (OnPlan { run, corpus, plan, partners }, strategy(&subject), subject)
        };
        Open(plans.iter().map(open).collect())
    }
}

/// A search for each plan, which can stop and go on.
pub(crate) struct Open<'a, S>(Vec<(OnPlan<'a>, S, Subject)>);

impl<S: Strategy> Open<'_, S> {
    /// Takes one after another. Each gets an equal share of the time that is left.
    pub(crate) async fn advance(&mut self, budget: &Budget, reach: Reach) -> anyhow::Result<()> {
        let count = self.0.len();
        for (at, (runner, strategy, subject)) in self.0.iter_mut().enumerate() {
            search(runner, subject, (&budget.share(count - at), reach), strategy).await?;
        }
        Ok(())
    }

    pub(crate) fn conclude(self) {
        for (runner, strategy, subject) in self.0 {
            runner.with_tally(|tally| conclude(strategy, &subject, tally));
        }
    }
}

struct OnPlan<'a> {
    run: &'a Run,
    corpus: Option<&'a Corpus>,
    plan: &'a Plan,
    partners: BTreeMap<ClientSpec, Arc<Client>>,
}

impl Runner for OnPlan<'_> {
    async fn perform(&self, scenario: Arc<Scenario>, budget: &Budget) -> anyhow::Result<Performed> {
        let seed = scenario.seed.unwrap_or(self.plan.seed);
        let named = scenario.guests(self.plan.client.format());
        let partners =
            named.filter_map(|spec| Some((spec.clone(), self.partners.get(spec)?.clone())));
        let guests = self.plan.guests.clone().into_iter().chain(partners).collect();
        let scenario = Arc::new(self.run.with_settings(&scenario, &self.plan.client));
        let plan = Plan { scenario, seed, guests, generated: true, ..self.plan.clone() };
        self.run.perform(&plan, budget, None).await
    }

    /// Trials wait for clients' back-offs and timers, so one for each core would leave cores idle.
    /// Short ones wait for most of their time.
    fn jobs(&self, are_short: bool) -> usize {
        let halves = match (self.plan.starts_slowly(), are_short) {
            (true, _) => 4,
            (false, false) => 5,
            (false, true) => 8,
        };
        self.run.options.jobs.map_or(self.run.jobs() * halves / 2, usize::from)
    }

    fn discard(&self, history: &str) -> anyhow::Result<()> {
        self.run.discard(history)
    }

    fn with_tally<T>(&self, change: impl FnOnce(&mut Tally) -> T) -> T {
        self.run.with_tally(change)
    }

    fn advanced(&self, done: u64, of: u64) -> anyhow::Result<()> {
        self.run.progress.stand_at(done, of);
        self.run.save(true)
    }

    fn remember(&self, coverage: &Coverage) -> anyhow::Result<()> {
        let Some(corpus) = self.corpus else { return Ok(()) };
        let own = family(&self.plan.client.label);
        let is_kept = |it: &&Reported| {
            it.fails() && it.reproduction.is_some() && family(&it.finding.client) == own
        };
        let reduced = self
            .with_tally(|it| Vec::from_iter(it.result.findings.iter().filter(is_kept).cloned()));
        // Ground that counts as covered is seldom visited again, so its findings are kept first.
        for reported in reduced {
            let yaml = self.run.folder.reproducer(&reported);
            yaml.iter()
                .try_for_each(|yaml| corpus.keep_reproducer(own, &reported.finding.id, yaml))?;
        }
        corpus.keep_coverage(own, coverage)
    }

    /// A certificate tells of its progress as a whole.
    fn report(&self, status: &str) {
        if self.with_tally(|tally| tally.result.scorecard.is_none()) {
            self.say(status);
        }
    }

    fn say(&self, line: &str) {
        self.run.progress.say(line);
    }
}
