//! Checks who takes which steps, and in what order.

use std::collections::{BTreeMap, BTreeSet};

use super::actions::step_action;
use super::faults::strike;
use super::{Checked, known, under};
use crate::{Action, Lookups, Pause, Scenario, Step};

const MOST_ACTORS: u32 = 256;

pub(super) fn actors(scenario: &Scenario, lookups: Option<Lookups>) -> Checked {
    let mut total: u32 = 0;
    for (name, actor) in &scenario.actors {
        total = total.saturating_add(actor.count.unwrap_or(1));
        ensure!(
            actor.count != Some(0) && total <= MOST_ACTORS,
            [name, "count"],
            "a scenario has from 1 to {MOST_ACTORS} actors"
        );
        ensure!(actor.repeat != Some(0), [name, "repeat"], "`repeat` is at least 1");
        let is_scripted = scenario.script.iter().any(|step| step.actor_name() == name);
        let has_rounds = actor.count.is_some() || actor.repeat.is_some() || actor.every.is_some();
        ensure!(
            actor.steps.is_empty() == is_scripted,
            [name],
            "an actor either has `do` or takes steps of the script"
        );
        ensure!(
            !(is_scripted && has_rounds),
            [name],
            "an actor of the script has no `count`, `repeat` or `every`"
        );
        for (at, step) in actor.steps.iter().enumerate() {
            ensure!(
                step.actor.is_none(),
                [name, "do", at, "actor"],
                "a step under an actor belongs to that actor"
            );
            under(&[name, &"do", &at], plain_step(scenario, lookups, step))?;
        }
    }
    let ends = !scenario.script.is_empty()
        || scenario.actors.values().any(|actor| actor.repeat.is_some() || actor.every.is_none());
    ensure!(ends, [], "every actor has `every`, so none would end the trial; give one a `repeat`");
    Ok(())
}

/// A step outside the script.
pub(super) fn plain_step(scenario: &Scenario, lookups: Option<Lookups>, step: &Step) -> Checked {
    let is_plain =
        step.resume.is_none() && step.pause.is_none() && step.inject.is_none() && step.at.is_none();
    ensure!(
        is_plain,
        [],
        "`pause`, `resume`, `at` and `inject` belong in the script; other faults go under `faults`"
    );
    let Some(action) = &step.action else {
        return Err((Vec::new(), "the key `do` is missing".to_owned()));
    };
    step_action(scenario, lookups, step, action)
}

pub(super) fn script(scenario: &Scenario, lookups: Option<Lookups>) -> Checked {
    let mut paused: BTreeMap<&str, Pause> = BTreeMap::new();
    let names: BTreeSet<&str> = scenario.script.iter().map(Step::actor_name).collect();
    ensure!(
        names.len() <= MOST_ACTORS as usize,
        [],
        "a scenario has from 1 to {MOST_ACTORS} actors"
    );
    for (at, step) in scenario.script.iter().enumerate() {
        let name = step.actor_name();
        let mut struck = step.at;
        match (&step.action, &step.resume) {
            (Some(action), None) => {
                let is_clients = action.needs_client();
                ensure!(
                    !is_clients || !paused.contains_key(name),
                    [at],
                    "`{name}` is paused here; resume it first"
                );
                ensure!(
                    is_clients || (step.pause.is_none() && step.inject.is_none()),
                    [at],
                    "`{}` makes no requests",
                    action.name()
                );
                under(&[&at], step_action(scenario, lookups, step, action))?;
            }
            (None, Some(_)) => {
                under(&[&at], known("resume", "paused actor", name, paused.keys()))?;
                ensure!(step.actor.is_none(), [at, "actor"], "`resume` names the actor already");
                let given = [
                    ("retry", step.retry.is_some()),
                    ("optional", step.optional),
                    ("table", step.table.is_some()),
                ];
                for (key, is_given) in given {
                    ensure!(
                        !is_given,
                        [at, key],
                        "`{key}` belongs on the step that pauses, and not on its `resume`"
                    );
                }
                let pause = paused.remove(name).unwrap_or_default();
                if let (Some(inject), None) = (step.inject, step.at) {
                    ensure!(
                        pause.after.is_none() || inject.fault.follows_request(),
                        [at, "inject"],
                        "`{}` cannot strike a request that is applied already",
                        inject.fault
                    );
                    struck = pause.before.or(pause.after);
                }
            }
            _ => {
                return Err((
                    vec![at.to_string()],
                    "a step has either `do` or `resume`".to_owned(),
                ));
            }
        }
        match (step.inject, struck) {
            (Some(inject), Some(point)) => under(&[&at], strike(inject, point))?,
            (None, None) => {}
            _ => return Err((vec![at.to_string()], "`inject` and `at` go together".to_owned())),
        }
        if let Some(pause) = step.pause {
            ensure!(
                pause.before.is_some() != pause.after.is_some(),
                [at, "pause"],
                "a pause is either `before` or `after` a request"
            );
            paused.insert(name, pause);
        }
    }
    Ok(())
}

/// Each `restore_backup` uses up a `backup` of its table.
pub(super) fn backups(scenario: &Scenario) -> Checked {
    let (tables, mut kept) = (scenario.all_tables(), BTreeSet::new());
    let sections =
        [("setup", &scenario.setup), ("script", &scenario.script), ("finally", &scenario.finally)];
    for (section, steps) in sections {
        for (at, step) in steps.iter().enumerate() {
            let table = step.table.as_ref().or(tables.keys().next());
            match step.action {
                Some(Action::Backup) => drop(kept.insert(table)),
                Some(Action::RestoreBackup) => {
                    ensure!(
                        kept.remove(&table),
                        [section, at],
                        "`restore_backup` needs a `backup` of its own before it"
                    );
                }
                _ => {}
            }
        }
    }
    Ok(())
}
