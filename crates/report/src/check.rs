//! Judges a stored run's histories again.

use std::collections::BTreeSet;
use std::path::Path;

use lakequake_oracles::{OracleName, Verdict};
use lakequake_record::archive::EVENTS_FILE;
use lakequake_record::{Assessor, archive};

use crate::{Baseline, Environment, RunFolder, RunResult, Tally};

/// `run` is the folder of a run, or of one of its trials. Returns the former, and the new result.
pub fn check(
    run: &Path,
    skipped: &BTreeSet<OracleName>,
    baseline: Baseline,
) -> anyhow::Result<(RunFolder, RunResult)> {
    let only = run.canonicalize().ok().filter(|trial| trial.join(EVENTS_FILE).exists());
    let run = only.as_ref().and_then(|trial| trial.ancestors().nth(2)).unwrap_or(run);
    let (source, stored) = RunFolder::open(run)?;
    anyhow::ensure!(stored.audit.is_none(), "an audit keeps no history; audit the table again");
    let environment =
        Environment { skipped_oracles: skipped.clone(), ..stored.environment.clone() };
    let mut tally = Tally::new(stored.seed, environment, baseline);
    tally.stored.clone_from(&stored.findings);
    let mut trials = source.trials()?;
    match &only {
        Some(only) => {
            trials.retain(|trial| only.ends_with(trial));
            tally.result.environment.features.clear();
        }
        None => inherit(&mut tally, stored, &trials),
    }
    for trial in &trials {
        let mut assessor = Assessor::new(skipped);
        archive::read(&source.path.join(trial), |event| assessor.step(event))?;
        tally.add(trial, &assessor.finish());
    }
    Ok((source, tally.conclude(true)))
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
    (tally.result.job, tally.result.bisect) = (stored.job, stored.bisect);
    (tally.result.upgrades, tally.result.retrials) = (stored.upgrades, stored.retrials);
}
