//! Gives a search its trials. Also `sweep` and `explore`, which are nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lakequake_clients::Client;
use lakequake_history::ClientSpec;
use lakequake_report::Tally;
use lakequake_scenario::Scenario;
use lakequake_search::{
    Budget, Explore, Performed, Runner, SearchOptions, Strategy, Subject, Sweep, search,
};
use lakequake_trial::Plan;

use crate::{Failure, Finished, Options, Run};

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
        search_each(run, run.budget(), &plans, sweep).await
    })
    .await
}

/// Generated trials on each client, for an equal share of the budget.
pub async fn explore(
    search: &SearchOptions,
    has_faults: bool,
    mut options: Options,
) -> Result<Finished, Failure> {
    options.budget.get_or_insert(EXPLORING_BUDGET);
    Run::execute(options, async |run| {
        let plans = run.plans(&Explore::scenario()).await?;
        run.sign("search", &(search, has_faults));
        run.sign_plans(plans.iter())?;
        run.announce(&plans);
        let explore = |subject: &_| Explore::new(subject, search, has_faults, run.shard());
        search_each(run, run.budget(), &plans, explore).await
    })
    .await
}

/// Searches on one plan after another. Each gets an equal share of the time that is left.
pub(crate) async fn search_each<S: Strategy>(
    run: &Run,
    budget: &Budget,
    plans: &[Plan],
    strategy: impl Fn(&Subject) -> S,
) -> anyhow::Result<()> {
    for (at, plan) in plans.iter().enumerate() {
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
            lookups: Some(run.options.lookups),
        };
        let share = budget.share(plans.len() - at);
        search(&OnPlan { run, plan, partners }, &subject, &share, strategy(&subject)).await?;
    }
    Ok(())
}

struct OnPlan<'a> {
    run: &'a Run,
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
        let plan = Plan { scenario, seed, guests, generated: true, ..self.plan.clone() };
        self.run.perform(&plan, budget, None).await
    }

    /// Trials wait for clients' back-offs and timers, so one for each core would leave cores idle.
    /// Short ones wait for most of their time.
    fn jobs(&self, are_short: bool) -> usize {
        let halves = if are_short && !self.plan.starts_slowly() { 6 } else { 3 };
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

    fn say(&self, line: &str) {
        self.run.progress.say(line);
    }
}
