//! `lakequake run`: each scenario on each client.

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
        let plans = trials(session, &plans);
        session.expect(plans.iter().chain(&matrices));
        run_each(session, &plans).await?;
        let matrix = |plan: &_| Overlap::new(plan, overlap.unwrap_or_default(), session.shard());
        search_each(session, session.budget(), &matrices, matrix).await
    })
    .await
}

/// A plan for each trial that falls to this shard.
pub(super) fn trials(session: &Session, plans: &[Plan]) -> Vec<Plan> {
    let all = plans.iter().flat_map(|plan| {
        (0..plan.scenario.trials.unwrap_or(1)).map(move |number| reseeded(plan, "trial", number))
    });
    all.enumerate().filter(|(place, _)| session.shard().has(*place)).map(|(_, it)| it).collect()
}

pub(super) async fn run_each(session: &Session, plans: &[Plan]) -> anyhow::Result<()> {
    session.progress.expect(plans.len() as u64);
    let outcomes = futures::stream::iter(plans)
        .map(|plan| until_conclusive(session, plan))
        .buffer_unordered(session.jobs());
    outcomes.collect::<Vec<_>>().await.into_iter().collect::<anyhow::Result<()>>()?;
    if !plans.is_empty() && session.budget().is_over() && !session.stop.is_cancelled() {
        let reason = "the budget ended before the last trial".to_owned();
        session.with_tally(|tally| tally.leave_unfinished(reason));
    }
    Ok(())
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
