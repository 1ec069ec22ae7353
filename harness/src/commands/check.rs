//! `lakequake check`: judges a stored run's histories again.

use std::collections::BTreeSet;
use std::path::Path;

use lakequake_oracles::Verdict;

use super::Failure;
use crate::archive;
use crate::cli::JudgingOptions;
use crate::report::{Assessor, Environment, RunFolder, Tally};

pub(super) fn check(run: &Path, options: &JudgingOptions) -> Result<u8, Failure> {
    let (source, stored) = RunFolder::open(run).map_err(Failure::usage)?;
    if stored.audit.is_some() {
        return Err(Failure::usage(anyhow::anyhow!(
            "an audit keeps no history; audit the table again"
        )));
    }
    let skipped: BTreeSet<_> = options.skipped_oracles.iter().copied().collect();
    let mut tally = Tally::new(
        stored.seed,
        Environment { skipped_oracles: skipped.clone(), ..stored.environment },
    );
    tally.stored = stored.findings;
    let trials = source.trials().map_err(Failure::usage)?;
    for trial in &trials {
        let mut assessor = Assessor::new(&skipped);
        archive::read(&source.path.join(trial), |event| assessor.step(event))
            .map_err(Failure::usage)?;
        tally.add(trial, &assessor.finish());
    }
    // What never ran, or is no longer there, cannot be judged, and so cannot pass.
    if let Some(missing) = stored
        .matrix
        .iter()
        .flat_map(|cell| &cell.histories)
        .find(|history| !trials.contains(history))
    {
        tally.fall_short(Verdict::Inconclusive, format!("the history in {missing} is missing"));
    }
    if let Some(reason) = stored.reason {
        tally.fall_short(
            if stored.verdict == Verdict::Error { Verdict::Error } else { Verdict::Inconclusive },
            reason,
        );
    }
    let folder = RunFolder::create(options.out.as_deref()).map_err(Failure::usage)?;
    super::publish(&folder, &source, &mut tally.conclude(true))
}
