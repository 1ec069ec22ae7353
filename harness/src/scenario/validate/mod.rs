//! Refuses a scenario that parses but cannot mean anything, before any process starts.

use super::{Scenario, nearest};
use crate::client::ClientSpec;

const MOST_WORKERS: u32 = 8;
const MOST_TRIALS: u32 = 100_000;
pub(crate) const SEED_LIMIT: u64 = 1 << 53;

/// The keys and list positions that lead to the mistake, and a sentence about it.
type Checked = Result<(), (Vec<String>, String)>;

macro_rules! ensure {
    ($holds:expr, [$($path:expr),*], $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err((vec![$($path.to_string()),*], format!($($message)+)));
        }
    };
}

mod actions;
mod confinement;
mod faults;
mod figures;
mod queries;
mod steps;
mod tables;

fn under(prefix: &[&dyn ToString], checked: Checked) -> Checked {
    checked.map_err(|(path, message)| {
        (prefix.iter().map(|step| step.to_string()).chain(path).collect(), message)
    })
}

fn known<S: AsRef<str>>(
    key: &str,
    what: &str,
    name: &str,
    valid: impl IntoIterator<Item = S> + Clone,
) -> Checked {
    let is_known = valid.clone().into_iter().any(|valid| valid.as_ref() == name);
    ensure!(is_known, [key], "unknown {what} `{name}`; {}", nearest(name, valid));
    Ok(())
}

pub(super) fn validate(scenario: &Scenario) -> Checked {
    ensure!(scenario.version == 1, ["version"], "this lakequake reads scenarios of version 1 only");
    ensure!(!scenario.name.trim().is_empty(), ["name"], "the name is empty");
    ensure!(scenario.seed < Some(SEED_LIMIT), ["seed"], "a seed is below 2^53");
    for (key, count) in [("trials", scenario.trials), ("tries", scenario.tries)] {
        ensure!(
            (1..=MOST_TRIALS).contains(&count.unwrap_or(1)),
            [key],
            "`{key}` is from 1 to {MOST_TRIALS}"
        );
    }
    ensure!(
        scenario.deadline.is_none_or(|deadline| !deadline.0.is_zero()),
        ["deadline"],
        "the deadline is zero"
    );
    if let Some(cluster) = scenario.cluster {
        ensure!(
            cluster.workers.is_none_or(|workers| (1..=MOST_WORKERS).contains(&workers)),
            ["cluster"],
            "a cluster has 1 to {MOST_WORKERS} workers"
        );
        ensure!(
            cluster.speculate_after.is_none() || cluster.workers != Some(1),
            ["cluster"],
            "a second attempt needs a second worker"
        );
    }
    let has_work = !scenario.script.is_empty()
        || scenario.actors.values().any(|actor| !actor.steps.is_empty());
    ensure!(
        has_work,
        ["actors"],
        "there is nothing to run: give a `script`, or `actors` with `do`"
    );
    let clients = scenario
        .clients
        .iter()
        .chain(scenario.actors.values().flat_map(|actor| actor.client.values()));
    ensure!(
        !clients.into_iter().any(ClientSpec::runs_users_code),
        ["clients", "actors"],
        "a scenario cannot name a command or a local package; give it with --client"
    );

    // Anyone's driver may have any name, so only a near miss of one of ours is surely a mistake.
    for (name, settings) in &scenario.settings {
        under(&[&"settings", name], confinement::settings(settings))?;
        let is_near = |ours: &str| {
            ours != name
                && strsim::osa_distance(
                    ours,
                    name.to_lowercase().split('@').next().unwrap_or_default(),
                ) <= 2
        };
        ensure!(
            !ClientSpec::names().any(is_near),
            ["settings", name],
            "unknown client `{name}`; {}",
            nearest(name, ClientSpec::names())
        );
    }

    tables::tables(scenario)?;
    scenario
        .source
        .iter()
        .try_for_each(|spec| under(&[&"source"], queries::source(scenario, spec)))?;
    figures::figures(scenario)?;
    for (section, steps) in [("setup", &scenario.setup), ("finally", &scenario.finally)] {
        for (at, step) in steps.iter().enumerate() {
            under(&[&section, &at], steps::plain_step(scenario, step))?;
        }
    }
    under(&[&"actors"], steps::actors(scenario))?;
    under(&[&"script"], steps::script(scenario))?;
    steps::backups(scenario)?;
    for (at, rule) in scenario.faults.iter().enumerate() {
        under(&[&"faults", &at], faults::fault_rule(scenario, rule))?;
    }
    let situations = lakequake_oracles::situations();
    for (at, situation) in
        scenario.require.iter().enumerate().filter(|(_, name)| !name.starts_with("wrote_"))
    {
        under(&[&"require"], known(&at.to_string(), "situation", situation, &situations))?;
    }
    Ok(())
}
