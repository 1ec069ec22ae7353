//! `lakequake replay`: a stored trial again, with its gated requests in their recorded order.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, anyhow};
use lakequake_oracles::Verdict;
use lakequake_report::RunFolder;
use lakequake_scenario::{Loader, load};
use lakequake_trial::{Order, Plan, RecordedOrder};

use crate::{Failure, Finished, Options, Run};

/// How often a replay starts over because a read may have fallen on the other side of a write.
const MOST_REVISIONS: u32 = 10;

pub async fn replay(trial: &Path, options: Options) -> Result<Finished, Failure> {
    let file = RunFolder::scenario_of(trial);
    let bytes = std::fs::read(&file)
        .with_context(|| format!("{} is no trial, such as RUN/trials/000001", trial.display()))
        .map_err(Failure::usage)?;
    let scenarios = load(&bytes, &mut Loader::new([], Some(options.lookups)))
        .map_err(|problem| Failure::usage(problem.in_file(file.display())))?;
    let scenario = &scenarios[0];
    if options.clients.len() > 1 || (options.clients.is_empty() && scenario.clients.is_empty()) {
        return Err(Failure::usage(anyhow!("name the one client to replay on with --client")));
    }
    let mut record = RecordedOrder::read(trial).map_err(Failure::usage)?;
    Run::execute(options, async |run| {
        let Some(plan) = run.plans(scenario).await?.pop() else { return Ok(()) };
        let plan = Plan { generated: record.terms.generated, ..plan };
        let mut revisions = 0..MOST_REVISIONS;
        let replayed = loop {
            let order = Arc::new(Order::of(&record));
            let trial = run.perform(&plan, run.budget(), Some(order.clone())).await?;
            let has_failed = trial.assessment.judgement.verdict().0 == Verdict::Fail;
            if has_failed || revisions.next().is_none() || !order.revise(&mut record) {
                run.count(&trial)?;
                break order.report();
            }
            // The next try takes its folder, so that a replay is always the run's first trial.
            run.discard(&trial.history)?;
            run.trials.fetch_sub(1, Ordering::Relaxed);
        };
        run.with_tally(|tally| {
            if replayed.departure.is_some() {
                let reason = "the client departed from the recorded order".to_owned();
                tally.fall_short(Verdict::Inconclusive, reason);
            }
            tally.result.replay = Some(replayed);
        });
        Ok(())
    })
    .await
}
