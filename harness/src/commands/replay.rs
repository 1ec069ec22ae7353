//! `lakequake replay`: a stored trial again, with its gated requests in their recorded order.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use lakequake_oracles::Verdict;

use super::Failure;
use crate::cli::RunOptions;
use crate::report::RunFolder;
use crate::scenario::{Parameters, load};
use crate::session::Session;
use crate::trial::{Order, Plan, Record};

/// How often a replay starts over because a read may have fallen on the other side of a write.
const MOST_REVISIONS: u32 = 10;

pub(super) async fn replay(trial: &Path, options: RunOptions) -> Result<u8, Failure> {
    let file = RunFolder::scenario_of(trial);
    let bytes = std::fs::read(&file)
        .with_context(|| format!("{} is no trial, such as RUN/trials/000001", trial.display()))
        .map_err(Failure::usage)?;
    let scenarios = load(&bytes, &mut Parameters::default())
        .map_err(|problem| Failure::usage(problem.in_file(file.display())))?;
    let scenario = &scenarios[0];
    if options.clients.len() > 1 || (options.clients.is_empty() && scenario.clients.is_empty()) {
        return Err(Failure::usage(anyhow!("name the one client to replay on with --client")));
    }
    let mut record = Record::read(trial).map_err(Failure::usage)?;
    Session::conduct(options, async |session| {
        let Some(plan) = session.plans(scenario).await?.pop() else { return Ok(()) };
        let plan = Plan { generated: record.terms.generated, ..plan };
        let mut revisions = 0..MOST_REVISIONS;
        let replayed = loop {
            let order = Arc::new(Order::of(&record));
            let trial = session.perform(&plan, session.budget(), Some(order.clone())).await?;
            let has_failed = trial.assessment.judgement.verdict().0 == Verdict::Fail;
            if has_failed || revisions.next().is_none() || !order.revise(&mut record) {
                session.count(&trial)?;
                break order.report();
            }
            session.discard(&trial.history)?;
        };
        session.with_tally(|tally| {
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
