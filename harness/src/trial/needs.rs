//! What a scenario needs beyond operations, and cannot have with its client.

use std::collections::HashMap;

use lakequake_history::{Class, FaultKind, Format};

use super::Plan;
use super::stage::{LONGEST_REAL_RETENTION, Stage};
use crate::scenario::{Action, Pause, Scenario};

pub(super) fn lack(stage: &Stage) -> Option<String> {
    let (plan, client) = (&stage.plan, &stage.plan.client.label);
    let scenario = &plan.scenario;
    if scenario.require.iter().any(|situation| situation == "used_files_removed")
        && !plan.ages_tombstones()
        && stage.longest_retention() > LONGEST_REAL_RETENTION
    {
        Some(format!(
            "{client} lacks `vacuum` with `cutoff`, so it needs a retention of at most 10s here"
        ))
    } else if scenario.cluster.is_some() && !plan.has_jvm() {
        Some(format!("{client} runs on no cluster"))
    } else if scenario.injects(FaultKind::KillExecutor)
        && plan.clients().all(|client| client.cluster().is_none())
    {
        Some("lakequake kills executors only in a cluster that it has started".to_owned())
    } else if scenario.expect.is_empty() {
        impossible_race(plan)
    } else {
        None
    }
}

fn impossible_race(plan: &Plan) -> Option<String> {
    let (scenario, client) = (&plan.scenario, &plan.client);
    if let Some(alone) = plan.single_writer() {
        let reason = "is safe for one writing process, and the script races two";
        return races_writers(scenario, |_| true).then(|| format!("{} {reason}", alone.label));
    }
    let takes_lock = client.format() == Format::Hudi
        && !client.promises_with(&plan.settings(client), &[]).single_writer;
    let at_commit =
        |pause: &Pause| pause.before.iter().chain(&pause.after).any(|it| it.class == Class::Commit);
    let reason = "holds a lock at its commit, so no rival can pass a pause there";
    (takes_lock && races_writers(scenario, at_commit)).then(|| format!("{} {reason}", client.label))
}

/// Whether the script changes a table while another process is in such a pause of a change.
fn races_writers(scenario: &Scenario, counts: impl Fn(&Pause) -> bool) -> bool {
    let mut paused = HashMap::new();
    for step in &scenario.script {
        let (actor, kind) = (step.actor_name(), step.action.as_ref().and_then(Action::operation));
        if let Some(resumed) = step.resume.as_deref().filter(|_| step.pause.is_none()) {
            paused.remove(resumed);
        } else if kind.is_some_and(|kind| !kind.is_read_only()) {
            let host = scenario.actors.get(actor).and_then(|spec| spec.process.as_deref());
            let (process, table) = (host.unwrap_or(actor), step.table.as_deref());
            if paused.values().any(|&(other, held)| other != process && held == table) {
                return true;
            }
            if step.pause.as_ref().is_some_and(&counts) {
                paused.insert(actor, (process, table));
            }
        }
    }
    false
}
