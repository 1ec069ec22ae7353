//! `lakequake merge`: one run's folder from those of its shards.

use std::path::PathBuf;

use anyhow::anyhow;
use lakequake_oracles::Verdict;
use lakequake_report::{Baseline, RunFolder};
use lakequake_run::Failure;

use crate::cli::ReportOptions;

pub(super) fn merge(runs: &[PathBuf], options: &ReportOptions) -> Result<Verdict, Failure> {
    let baseline = Baseline::open(options.baseline.as_deref()).map_err(Failure::usage)?;
    let (mut results, mut trials) = (Vec::new(), Vec::new());
    for run in runs {
        let (folder, result) = RunFolder::open(run).map_err(Failure::usage)?;
        // An upload leaves out a folder that is empty.
        let has_trials = result.trials.total > 0;
        let kept = if has_trials { folder.trials().map_err(Failure::usage)? } else { Vec::new() };
        if let Some(missing) = result.histories().find(|history| !kept.contains(history)) {
            return Err(Failure::usage(anyhow!("{} lacks its history {missing}", run.display())));
        }
        results.push((run.display().to_string(), result));
        trials.push((folder, kept));
    }
    let mut result = lakequake_report::merge(results, baseline).map_err(Failure::usage)?;
    let folder = RunFolder::create(options.out.as_deref()).map_err(Failure::usage)?;
    for (source, kept) in &trials {
        kept.iter().try_for_each(|it| folder.copy_trial(source, it)).map_err(Failure::broke)?;
    }
    super::publish(&folder, &folder, &mut result)
}
