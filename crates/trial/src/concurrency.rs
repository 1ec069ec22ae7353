//! How writers can meet, on a client that is safe for one process only or that commits under a lock.

use std::collections::HashMap;
use std::sync::Arc;

use lakequake_clients::Client;
use lakequake_formats::rules;
use lakequake_history::Class;
use lakequake_scenario::{Action, Pause, Scenario};

use crate::Plan;

/// The situations that only writers at work side by side can reach.
const MEETINGS: [&str; 3] = ["write_met_rival", "commits_overlapped", "commit_conflict"];

impl Plan {
    fn single_writer(&self) -> Option<&Arc<Client>> {
        self.clients().find(|client| client.greeting.single_writer)
    }

    /// Writers that take turns never meet, so actors that are meant to meet share a process.
    pub(crate) fn actors_are_threads(&self) -> bool {
        let scenario = &self.scenario;
        if self.single_writer().is_none() {
            false
        } else if scenario.script.is_empty() {
            scenario.require.iter().any(|situation| MEETINGS.contains(&situation.as_str()))
        } else {
            // A kill would end the paused thread too. At the log, a thread may hold a lock.
            let is_at_log = |pause: &Pause| classes(pause).any(|class| class != Class::Data);
            self.client.serves_threads()
                && self.guests.is_empty()
                && scenario.expect.is_empty()
                && !scenario.kills()
                && races_writers(scenario, |_| true)
                && !races_writers(scenario, is_at_log)
        }
    }

    /// A script that pauses says for itself who overlaps whom, and its actor would never yield.
    pub(crate) fn writers_take_turns(&self) -> bool {
        self.single_writer().is_some()
            && !self.actors_are_threads()
            && self.scenario.script.iter().all(|step| step.pause.is_none())
    }

    /// Why the script's writers cannot meet as it says. One that expects harm may try all the same.
    pub fn impossible_race(&self) -> Option<String> {
        let (scenario, client) = (&self.scenario, &self.client);
        if !scenario.expect.is_empty() || self.actors_are_threads() {
            return None;
        }
        if let Some(alone) = self.single_writer() {
            let reason = "is safe for one writing process, and the script races two";
            return races_writers(scenario, |_| true).then(|| format!("{} {reason}", alone.label));
        }
        let takes_lock = rules(client.format()).commits().take_lock
            && !client.promises_with(&self.settings(client), &[]).single_writer;
        let is_at_commit = |pause: &Pause| classes(pause).any(|class| class == Class::Commit);
        let reason = "holds a lock at its commit, so no rival can pass a pause there";
        (takes_lock && races_writers(scenario, is_at_commit))
            .then(|| format!("{} {reason}", client.label))
    }
}

fn classes(pause: &Pause) -> impl Iterator<Item = Class> {
    pause.before.iter().chain(&pause.after).map(|point| point.class)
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
