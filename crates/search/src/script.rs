//! Builds scripts, and keeps them well-formed while steps are taken out.

use std::collections::{HashMap, HashSet};

use lakequake_history::{AttemptId, Name, OperationKind, Outcome};
use lakequake_record::{Trace, Traced};
use lakequake_scenario::{Action, ActorSpec, Inject, Pause, PointSpec, Read, Scenario, Step};

pub(crate) fn step(actor: &str, action: Action) -> Step {
    Step { actor: Some(actor.to_owned()), ..Step::of(action) }
}

pub(crate) fn resume(actor: &str, inject: Option<Inject>) -> Step {
    Step { resume: Some(actor.to_owned()), inject, ..Step::default() }
}

pub(crate) fn pause(at: PointSpec, is_after: bool) -> Pause {
    Pause { before: Some(at).filter(|_| !is_after), after: Some(at).filter(|_| is_after) }
}

/// Whether the script has all its steps, so that no actors run side by side.
pub(crate) fn is_scripted(scenario: &Scenario) -> bool {
    scenario.actors.values().all(|actor| actor.steps.is_empty())
}

/// Whether it writes literal rows, and nothing in it depends on timing.
pub(crate) fn is_about_data(scenario: &Scenario) -> bool {
    let has_values = |step: &Step| {
        step.action.as_ref().and_then(Action::given).is_some_and(|it| !it.values.is_empty())
    };
    scenario.faults.is_empty()
        && is_scripted(scenario)
        && scenario.steps().all(|step| step.pause.is_none() && step.inject.is_none())
        && scenario.steps().any(has_values)
}

pub(crate) fn kind_of(step: &Step) -> Option<OperationKind> {
    step.action.as_ref()?.operation()
}

/// A scenario's steps, with each of an actor's counted once for each time that it is taken.
pub(crate) fn size(scenario: &Scenario) -> usize {
    let times = |actor: &ActorSpec| (actor.count.unwrap_or(1) * actor.repeat.unwrap_or(1)) as usize;
    let of_actors: usize =
        scenario.actors.values().map(|each| each.steps.len() * times(each)).sum();
    scenario.setup.len() + scenario.script.len() + scenario.finally.len() + of_actors
}

/// A text that is the same for equal parts of scenarios.
pub(crate) fn fingerprint(part: &impl std::fmt::Debug) -> String {
    format!("{part:?}")
}

/// The name in the scenario of an actor of the history, such as `writer` for `writer#2`.
pub(crate) fn role<'a>(scenario: &Scenario, actor: &'a str) -> &'a str {
    let shared = actor.rsplit_once('#').map(|(role, _)| role);
    shared.filter(|role| scenario.actors.contains_key(*role)).unwrap_or(actor)
}

/// The same work one step after another: a round of each actor, then the script.
pub(crate) fn in_sequence(scenario: &Scenario) -> Scenario {
    let mut linear = scenario.clone();
    let rounds = linear.actors.iter_mut().flat_map(|(name, actor)| {
        (actor.count, actor.repeat, actor.every) = (None, None, None);
        let steps = std::mem::take(&mut actor.steps).into_iter();
        steps.map(|step| Step { actor: Some(name.clone()), ..step })
    });
    linear.script = rounds.chain(scenario.script.iter().cloned()).collect();
    linear
}

/// For each attempt, the place in the script of the step that made it.
pub(crate) fn origins(scenario: &Scenario, trace: &Trace) -> HashMap<AttemptId, usize> {
    let mut origins = HashMap::new();
    let mut latest: HashMap<&Name, (usize, &Traced)> = HashMap::new();
    for attempt in trace.under_load() {
        let previous = latest.get(&attempt.actor).copied();
        // An application that reconciles reads the table between two attempts of one step.
        let is_same_step = |&(at, earlier): &(usize, &Traced)| {
            let looks = attempt.kind == OperationKind::Read
                && earlier.outcome != Some(Outcome::Ok)
                && scenario.script[at].retry.is_some();
            earlier.operation == attempt.operation || looks
        };
        let next = || {
            (previous.map_or(0, |(at, _)| at + 1)..scenario.script.len()).find(|&at| {
                let step = &scenario.script[at];
                *step.actor_name() == *attempt.actor && kind_of(step) == Some(attempt.kind)
            })
        };
        if let Some(at) = previous.filter(is_same_step).map(|(at, _)| at).or_else(next) {
            origins.insert(attempt.id, at);
            if kind_of(&scenario.script[at]) == Some(attempt.kind) {
                latest.insert(&attempt.actor, (at, attempt));
            }
        }
    }
    origins
}

/// Drops what refers to steps that are gone, and adds the resumes that are missing. `trace` is that
/// of the scenario that it was made from.
pub(crate) fn repaired(mut scenario: Scenario, trace: &Trace) -> Scenario {
    let is_supported = |kind| {
        let mut attempts = trace.attempts.iter().filter(|each| Some(each.kind) == kind).peekable();
        attempts.peek().is_some() && attempts.all(|each| each.outcome != Some(Outcome::Unsupported))
    };
    let mut paused = HashSet::new();
    for mut step in std::mem::take(&mut scenario.script) {
        let name = step.actor_name().to_owned();
        let is_clients = step.action.as_ref().is_none_or(Action::needs_client);
        match (is_clients && paused.remove(&name), &step.resume) {
            (false, Some(_)) => continue,
            (true, None) => scenario.script.push(resume(&name, None)),
            _ => {}
        }
        paused.extend(step.pause.map(|_| name));
        step.optional &= !is_supported(kind_of(&step));
        scenario.script.push(step);
    }
    let scripted: HashSet<&str> = scenario.script.iter().map(Step::actor_name).collect();
    scenario.actors.retain(|name, actor| !actor.steps.is_empty() || scripted.contains(&**name));
    scenario.faults.retain(|rule| {
        let is_known =
            |name: &String| scripted.contains(&**name) || scenario.actors.contains_key(name);
        rule.actor.as_ref().is_none_or(is_known)
    });
    // Setup alone may give the finding, and a scenario needs something to run.
    if scenario.script.is_empty() && scenario.actors.is_empty() {
        scenario.script.push(Step::of(Action::Read(Read::default())));
    }
    scenario
}
