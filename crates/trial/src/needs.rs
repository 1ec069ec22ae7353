//! What a scenario needs beyond operations, and cannot have with its client.

use lakequake_history::FaultKind;
use lakequake_scenario::LONGEST_REAL_RETENTION;

use crate::state::Trial;

pub(crate) fn lack(trial: &Trial) -> Option<String> {
    let (plan, client) = (&trial.plan, &trial.plan.client.label);
    let scenario = &plan.scenario;
    if scenario.require.iter().any(|situation| situation == "used_files_removed")
        && !plan.client.greeting.ages_tombstones()
        && trial.longest_retention() > LONGEST_REAL_RETENTION
    {
        Some(format!(
            "{client} lacks `vacuum` with `cutoff`, so it needs a retention of at most 10s here"
        ))
    } else if scenario.cluster.is_some() && !plan.clients().any(|client| client.can_use_cluster()) {
        Some(format!("{client} runs on no cluster"))
    } else if scenario.injects(FaultKind::KillExecutor)
        && plan.clients().all(|client| client.cluster().is_none())
    {
        Some("lakequake kills executors only in a cluster that it has started".to_owned())
    } else {
        plan.impossible_race()
    }
}
