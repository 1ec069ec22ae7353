//! Large cuts to a scenario, aimed by a finding's evidence. The boldest comes first.

use std::collections::BTreeSet;

use lakequake_history::{Access, Class, OperationKind, Phase};
use lakequake_oracles::Finding;
use lakequake_record::{Trace, Traced};
use lakequake_scenario::{Action, ActorSpec, PointSpec, Scenario, Step};

use crate::edits::{Edit, with_plain_tables};
use crate::faults::inject_of;
use crate::script::{
    in_sequence, is_about_data, is_scripted, kind_of, origins, pause, resume, role,
};

pub(crate) fn guesses(scenario: &Scenario, trace: &Trace, finding: &Finding) -> Vec<Edit> {
    let attempts = finding.evidence.attempts.iter().filter_map(|&id| trace.attempt(id));
    let (involved, later): (Vec<&Traced>, Vec<&Traced>) =
        attempts.partition(|attempt| attempt.phase <= Some(Phase::Load));
    let mut cuts = if is_scripted(scenario) {
        cuts_of_script(scenario, trace, &involved, !later.is_empty())
    } else {
        scripts_for_actors(scenario, &involved)
    };
    cuts.splice(..0, cuts.first().map(with_plain_tables));
    let edit = |(number, scenario)| Edit { name: format!("guess {number}"), scenario };
    cuts.into_iter().enumerate().map(edit).collect()
}

fn cuts_of_script(
    scenario: &Scenario,
    trace: &Trace,
    involved: &[&Traced],
    shows_later: bool,
) -> Vec<Scenario> {
    let (script, origins) = (&scenario.script, origins(scenario, trace));
    let mut core = BTreeSet::new();
    for &at in involved.iter().filter_map(|attempt| origins.get(&attempt.id)) {
        let is_own = |other: &usize| script[*other].actor_name() == script[at].actor_name();
        let is_load = |other: &usize| kind_of(&script[*other]) == Some(OperationKind::Load);
        let resumes = (at + 1..script.len()).filter(is_own);
        core.extend(resumes.take_while(|&other| script[other].resume.is_some()));
        core.extend((0..at).filter(is_own).rfind(is_load).into_iter().chain([at]));
    }
    let first = core.first().copied().unwrap_or_default();
    let end = if shows_later { script.len() } else { core.last().map_or(0, |last| last + 1) };
    let committers: BTreeSet<usize> = trace
        .under_load()
        .filter(|attempt| attempt.commits > 0)
        .filter_map(|attempt| origins.get(&attempt.id).copied())
        .collect();
    // Other steps are kept without their faults and pauses.
    let cut = |also: &dyn Fn(usize) -> bool| {
        let kept = script[..end].iter().enumerate().filter_map(|(at, step)| {
            let calm = || Step { pause: None, inject: None, at: None, retry: None, ..step.clone() };
            let is_needed =
                matches!(step.action, Some(Action::Age(_) | Action::Mark(_) | Action::Create));
            core.contains(&at).then(|| step.clone()).or_else(|| (is_needed || also(at)).then(calm))
        });
        let mut cut = Scenario { script: kept.collect(), ..scenario.clone() };
        cut.finally.retain(|_| shows_later);
        cut
    };
    let mut only_core = cut(&|_| false);
    only_core.faults.iter_mut().for_each(|rule| rule.skip = 0);
    let mut cuts = vec![only_core];
    // Most mistakes in values need one earlier write, and such a short trial costs little.
    if is_about_data(scenario) {
        cuts.extend(committers.range(..first).rev().map(|&write| cut(&|at| at == write)));
    }
    cuts.extend([
        cut(&|at| at > first && committers.contains(&at)),
        cut(&|at| committers.contains(&at)),
        Scenario { script: script[..end].to_vec(), ..scenario.clone() },
    ]);
    cuts
}

/// Scripts in which only the involved attempts meet, with and without a round of everyone before.
fn scripts_for_actors(scenario: &Scenario, involved: &[&Traced]) -> Vec<Scenario> {
    let mut linear = Scenario { faults: Vec::new(), ..in_sequence(scenario) };
    let mut cast: Vec<(&Traced, Step)> = Vec::new();
    for attempt in involved.iter().filter(|attempt| attempt.phase == Some(Phase::Load)) {
        let role = role(scenario, &attempt.actor);
        let is_its =
            |step: &&Step| step.actor_name() == role && kind_of(step) == Some(attempt.kind);
        let Some(step) = linear.script.iter().find(is_its) else { continue };
        let name = ["first", "second"][cast.len()].to_owned();
        let (at, inject) = attempt.faults().next().unzip();
        let (at, inject) = (at.map(PointSpec::exactly), inject.map(inject_of));
        cast.push((
            attempt,
            Step { actor: Some(name.clone()), pause: None, at, inject, ..step.clone() },
        ));
        let spec: Option<ActorSpec> = linear.actors.get(role).cloned();
        linear.actors.extend(spec.map(|spec| (name, spec)));
    }
    let mut meetings: Vec<Vec<Step>> = Vec::new();
    if let [(_, one), (_, other)] = &cast[..] {
        let commit = PointSpec::any(Class::Commit, Access::Write);
        for (held, rival) in [(one, other), (other, one)] {
            for is_after in [false, true] {
                let paused = Step { pause: Some(pause(commit, is_after)), ..held.clone() };
                meetings.push(vec![paused, rival.clone(), resume(held.actor_name(), None)]);
            }
        }
    }
    cast.sort_by_key(|(attempt, _)| attempt.id);
    meetings.push(cast.into_iter().map(|(_, step)| step).collect());
    let preludes = [&[][..], &linear.script];
    let scripts =
        preludes.iter().flat_map(|prelude| meetings.iter().map(|met| [prelude, &met[..]].concat()));
    let mut guesses: Vec<_> = scripts.map(|script| Scenario { script, ..linear.clone() }).collect();
    guesses.push(in_sequence(scenario));
    guesses
}
