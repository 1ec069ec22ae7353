//! `lakequake check`: judges a stored run's histories again.

use std::collections::BTreeSet;
use std::path::Path;

use lakequake_oracles::Verdict;

use super::Failure;
use crate::archive::{self, EVENTS_FILE};
use crate::cli::JudgingOptions;
use crate::report::{Assessor, Baseline, Environment, RunFolder, RunResult, Tally};

pub(super) fn check(run: &Path, options: &JudgingOptions) -> Result<u8, Failure> {
    let baseline = Baseline::open(options.report.baseline.as_deref()).map_err(Failure::usage)?;
    let only = run.canonicalize().ok().filter(|trial| trial.join(EVENTS_FILE).exists());
    let run = only.as_ref().and_then(|trial| trial.ancestors().nth(2)).unwrap_or(run);
    let (source, stored) = RunFolder::open(run).map_err(Failure::usage)?;
    if stored.audit.is_some() {
        return Err(Failure::usage(anyhow::anyhow!(
            "an audit keeps no history; audit the table again"
        )));
    }
    let skipped: BTreeSet<_> = options.skipped_oracles.iter().copied().collect();
    let environment =
        Environment { skipped_oracles: skipped.clone(), ..stored.environment.clone() };
    let mut tally = Tally::new(stored.seed, environment, baseline);
    tally.stored.clone_from(&stored.findings);
    let mut trials = source.trials().map_err(Failure::usage)?;
    match &only {
        Some(only) => {
            trials.retain(|trial| only.ends_with(trial));
            tally.result.environment.features.clear();
        }
        None => inherit(&mut tally, stored, &trials),
    }
    for trial in &trials {
        let mut assessor = Assessor::new(&skipped);
        archive::read(&source.path.join(trial), |event| assessor.step(event))
            .map_err(Failure::usage)?;
        tally.add(trial, &assessor.finish());
    }
    let folder = RunFolder::create(options.report.out.as_deref()).map_err(Failure::usage)?;
    super::publish(&folder, &source, &mut tally.conclude(true))
}

/// What never ran, or is no longer there, cannot be judged, and so cannot pass.
fn inherit(tally: &mut Tally, stored: RunResult, trials: &[String]) {
    if let Some(missing) = stored.histories().find(|history| !trials.contains(history)) {
        tally.fall_short(Verdict::Inconclusive, format!("the history in {missing} is missing"));
    }
    if let Some(reason) = stored.reason {
        tally.fall_short(
            if stored.verdict == Verdict::Error { Verdict::Error } else { Verdict::Inconclusive },
            reason,
        );
    }
    (tally.result.left_out, tally.result.scorecard) = (stored.left_out, stored.scorecard);
}
