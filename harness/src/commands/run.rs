//! `lakequake run`: each scenario on each client.

use std::cell::OnceCell;
use std::iter::StepBy;
use std::ops::Range;

use futures::StreamExt;
use lakequake_oracles::Verdict;

use super::Failure;
use crate::cli::RunOptions;
use crate::scenario::Scenario;
use crate::search::{Overlap, Pairs, search_each};
use crate::session::Session;
use crate::trial::{Plan, seeds};

pub(super) async fn run(
    scenarios: &[Scenario],
    overlap: Option<Pairs>,
    options: RunOptions,
) -> Result<u8, Failure> {
    Session::conduct(options, async |session| {
        let mut plans = Vec::new();
        for scenario in scenarios {
            plans.extend(session.plans(scenario).await?);
        }
        let matrices = match overlap {
            Some(_) => session.plans(&Overlap::scenario()).await?,
            None => Vec::new(),
        };
        session.sign("choice of overlaps", &overlap);
        session.sign_plans(plans.iter().chain(&matrices))?;
        let trials = Trials::plan(session, &plans);
        session.expect(&matrices);
        trials.run(session).await?;
        let matrix = |plan: &_| Overlap::new(plan, overlap.unwrap_or_default(), session.shard());
        search_each(session, session.budget(), &matrices, matrix).await
    })
    .await
}

/// For each plan, the numbers of its trials that fall to this shard. There may be too many to list.
pub(super) struct Trials<'a>(Vec<(&'a Plan, StepBy<Range<u32>>)>);

impl<'a> Trials<'a> {
    /// Also notes them as to come.
    pub(super) fn plan(session: &Session, plans: &'a [Plan]) -> Self {
        let (mut ours, mut place) = (Vec::new(), 0);
        for plan in plans {
            let count = plan.scenario.trials.unwrap_or(1);
            let numbers = session.shard().among(place, count);
            place += u64::from(count);
            if let parts @ 1.. = numbers.len() as u32 {
                session.with_tally(|it| it.plan(&plan.scenario.name, &plan.client.label, parts));
                ours.push((plan, numbers));
            }
        }
        Self(ours)
    }

    /// No trial begins once the budget is over, or once one could not be run or recorded.
    pub(super) async fn run(self, session: &Session) -> anyhow::Result<()> {
        let count: u64 = self.0.iter().map(|(_, numbers)| numbers.len() as u64).sum();
        session.progress.expect(count);
        let first_error = OnceCell::new();
        let each = self.0.into_iter().flat_map(|(plan, numbers)| numbers.map(move |it| (plan, it)));
        let each = each.take_while(|_| !session.budget().is_over() && first_error.get().is_none());
        let run = async |(plan, number)| {
            if let Err(error) = until_conclusive(session, &reseeded(plan, "trial", number)).await {
                first_error.get_or_init(|| error);
            }
        };
        futures::stream::iter(each).for_each_concurrent(session.jobs(), &run).await;
        if count > 0 && session.budget().is_over() && !session.stop.is_cancelled() {
            let reason = "the budget ended before the last trial".to_owned();
            session.with_tally(|tally| tally.leave_unfinished(reason));
        }
        first_error.into_inner().map_or(Ok(()), Err)
    }
}

/// The first keeps the plan's own seed, so that a stored scenario runs as it did.
fn reseeded(plan: &Plan, purpose: &str, number: u32) -> Plan {
    Plan {
        seed: if number == 0 { plan.seed } else { seeds::derive(plan.seed, (purpose, number)) },
        ..plan.clone()
    }
}

async fn until_conclusive(session: &Session, plan: &Plan) -> anyhow::Result<()> {
    for number in 0..plan.scenario.tries.unwrap_or(1) {
        if session.budget().is_over()
            || session.trial(&reseeded(plan, "try", number)).await? != Verdict::Inconclusive
        {
            break;
        }
    }
    if !session.budget().is_over() {
        session.with_tally(|tally| tally.done(&plan.scenario.name, &plan.client.label));
    }
    session.progress.advance();
    Ok(())
}
