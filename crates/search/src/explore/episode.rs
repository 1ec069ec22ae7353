//! An episode: a few operations of up to three actors, their schedule and their faults.
//!
//! The schedule is that of probabilistic concurrency testing (Burckhardt et al., ASPLOS 2010): the
//! actor of highest priority runs, and at each of a few chosen requests it drops to the lowest. That
//! is settled before the trial, so it can be written down as a script of pauses.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use lakequake_history::{FaultKind, OperationKind, Point};
use lakequake_scenario::{Action, Inject, PointSpec, Retry, Step};

use super::actions::{Maker, Model};
use super::dice::Dice;
use super::experience::{Experience, Goal};
use super::habits::{Setting, Spot};
use super::outline::Outline;
use super::pairs;
use super::swarm::{Swarm, worth};
use crate::faults;
use crate::faults::is_commit;
use crate::script::{fingerprint, pause, resume, step};
use crate::subject::Subject;

const ACTORS: [&str; 3] = ["a", "b", "c"];
/// Its handle stays stale for the rest of the trial, so it is not one of the others.
const HOLDER: &str = "stale";
/// Nothing is aimed at a request that is less likely to come.
const LEAST_CHANCE: f64 = 0.8;
/// Requests whose usual places are closer may come in either order.
const LEAST_DISTANCE: f64 = 0.2;

#[derive(Clone)]
pub(super) struct Episode {
    pub steps: Vec<Step>,
    pub goals: Vec<Goal>,
    pub kinds: Vec<OperationKind>,
    /// The table after it.
    pub model: Model,
    /// How likely it is that all the requests come at which it pauses or strikes.
    pub chance: f64,
    /// For each call, its actor and its action's fingerprint.
    settings: Vec<(&'static str, String, Setting)>,
}

impl Episode {
    pub(super) fn setting_of(&self, step: &Step) -> Option<Setting> {
        let (actor, action) = (step.actor_name(), fingerprint(step.action.as_ref()?));
        self.settings.iter().find(|it| it.0 == actor && it.1 == action).map(|it| it.2)
    }
}

struct Call {
    setting: Setting,
    action: Action,
    /// The requests at which its actor drops in priority, and whether that is after each.
    drops: Vec<(Spot, bool)>,
}

/// What an actor does between two drops in priority.
struct Stretch {
    steps: Vec<Step>,
    /// The calls that it works on.
    calls: Vec<(OperationKind, &'static str)>,
    /// Where the actor stands before it, unless that is at its start.
    held: Option<String>,
}

pub(super) struct Composer<'a> {
    pub dice: &'a mut Dice,
    pub subject: &'a Subject,
    pub experience: &'a Experience,
    pub swarm: &'a Swarm,
}

impl Composer<'_> {
    pub(super) fn episode(&mut self, outline: Outline, model: &Model) -> Episode {
        let mut model = model.clone();
        let mut kinds: Vec<Vec<OperationKind>> =
            (1..outline.actors).map(|at| self.kinds(outline, at, None)).collect();
        let rival = Some(kinds.concat()).filter(|all| all.len() == 1).map(|all| all[0]);
        kinds.insert(0, self.kinds(outline, 0, rival));
        let needed = |kind| 1 + u32::from(kinds.concat().contains(&kind));
        let (files, versions) = (needed(OperationKind::Compact), needed(OperationKind::Restore));
        let mut steps = Vec::new();
        while (model.small_files < files || model.versions < versions) && !outline.creates {
            steps.push(step(
                ACTORS[0],
                Maker::new(self.dice, self.subject, &mut model).plain_append(),
            ));
        }
        let mut maker = Maker::new(self.dice, self.subject, &mut model);
        let mut goals = Vec::new();
        // A variant counts as tried only where it surely meets its rival, and nothing else.
        let mut is_pure = outline.is_pairwise();
        let mut call = |actor: usize, kind: OperationKind| {
            let is_fresh = maker.is_fresh();
            let (action, variant) = match rival.filter(|_| actor == 0) {
                Some(rival) => {
                    let goal = |word: &str| pairs::variant(kind, word, rival);
                    let best =
                        maker.best_action(kind, |word| self.experience.novelty(&[goal(word)]));
                    goals.push(pairs::goal(kind, rival, outline));
                    goals.extend(is_pure.then(|| goal(best.1)));
                    is_pure &= !pairs::commits_mostly(kind);
                    best
                }
                None => maker.action(kind),
            };
            let (kind, is_stale) =
                (action.operation().unwrap_or(kind), actor == 0 && outline.is_stale);
            Call {
                setting: Setting { kind, variant, is_stale, is_fresh },
                action,
                drops: Vec::new(),
            }
        };
        let mut threads: Vec<Vec<Call>> = (0..)
            .zip(&kinds)
            .map(|(actor, kinds)| kinds.iter().map(|&kind| call(actor, kind)).collect())
            .collect();
        if self.swarm.ages
            && kinds.concat().iter().any(|kind| kind.is_cleanup())
            && (outline.is_pairwise() || self.dice.chance(0.85))
        {
            steps.push(self.swarm.age());
        }

        let is_stale = outline.is_stale;
        if !outline.is_pairwise() {
            self.choose_drops(&mut threads, is_stale);
        }
        let struck = outline.has_fault.then(|| self.choose_fault(&threads, &mut goals)).flatten();
        let name = |at: usize| if at == 0 && is_stale { HOLDER } else { ACTORS[at] };
        let stretches = threads
            .iter()
            .enumerate()
            .map(|(at, calls)| stretches(name(at), calls, struck.filter(|_| at == 0)));
        steps.extend(interleave(
            stretches.collect(),
            struck.map(|(_, inject, _)| inject.fault),
            &mut goals,
        ));
        // Later calls would only be refused while the service is down.
        let down = struck.filter(|it| matches!(it.1.fault, FaultKind::Outage | FaultKind::Restart));
        steps.extend(down.and_then(|it| it.1.lasts).map(|lasts| Step::of(Action::Wait(lasts))));
        if outline.creates {
            // The fault may have kept the table from being created.
            steps.extend(struck.map(|_| step(ACTORS[0], Action::Create)));
            let append = Maker::new(self.dice, self.subject, &mut model).plain_append();
            steps.push(step(ACTORS[0], append));
        }
        let drops = threads.iter().flatten().flat_map(|call| &call.drops).map(|(spot, _)| spot);
        let mut chances = BTreeMap::from_iter(drops.map(|spot| (spot.point, spot.chance)));
        chances.extend(struck.map(|(spot, ..)| (spot.point, spot.chance)));
        let settings = threads.into_iter().enumerate().flat_map(|(at, calls)| {
            calls.into_iter().map(move |call| (name(at), fingerprint(&call.action), call.setting))
        });
        let (chance, settings) = (chances.values().product(), settings.collect());
        Episode { steps, goals, kinds: kinds.concat(), model, chance, settings }
    }

    /// The first actor is the one under test. The others are its rivals, and may be a stand-in.
    fn kinds(
        &mut self,
        outline: Outline,
        actor: usize,
        rival: Option<OperationKind>,
    ) -> Vec<OperationKind> {
        if outline.creates {
            return vec![OperationKind::Create];
        }
        let is_rival = actor > 0;
        let is_tested = !is_rival && (outline.actors > 1 || outline.has_fault);
        let weight = |&kind: &OperationKind| match rival {
            _ if is_tested && !self.subject.is_own(kind) => 0.0,
            _ if is_rival && !kind.is_read_only() && !self.subject.allows_rivals() => 0.0,
            _ if is_rival && kind.is_read_only() => worth(kind) / 4.0,
            Some(rival) => self.experience.novelty(&[pairs::goal(kind, rival, outline)]).powi(2),
            None => worth(kind),
        };
        let count = match (is_tested, is_rival) {
            (true, _) => outline.calls,
            (_, true) => outline.rival_calls,
            _ => self.dice.one_of([1, 1, 2, 2, 3]),
        };
        let mut kinds = Vec::new();
        for _ in 0..count {
            let repeats = |kind: &_| if is_tested && kinds.contains(kind) { 0.2 } else { 1.0 };
            let kind =
                self.dice.weighted(&self.swarm.operations, |kind| weight(kind) * repeats(kind));
            kinds.extend(kind);
        }
        if is_tested {
            kinds.sort_by_key(|&kind| pairs::place(kind));
        }
        kinds
    }

    fn likely_spots(&self, call: &Call) -> Vec<Spot> {
        let spots = self.experience.habits.spots(call.setting).into_iter();
        spots.filter(|spot| spot.chance >= LEAST_CHANCE).collect()
    }

    /// The first drop is always the first actor's, since nothing overlaps without it.
    fn choose_drops(&mut self, threads: &mut [Vec<Call>], is_stale: bool) {
        let count = if threads.len() > 1 { self.dice.one_of([1, 1, 1, 2, 3]) } else { 0 };
        for number in u32::from(is_stale)..count {
            let thread =
                if number == 0 { 0 } else { self.dice.between(0..=threads.len() as u32 - 1) };
            let Some(call) = threads[thread as usize].last_mut() else { continue };
            let mut spots = self.likely_spots(call);
            let is_apart = |spot: &Spot, known: &Spot| {
                (spot.lateness - known.lateness).abs() >= LEAST_DISTANCE
            };
            spots.retain(|spot| call.drops.iter().all(|(known, _)| is_apart(spot, known)));
            if let Some(spot) = self.dice.weighted(&spots, Spot::weight) {
                call.drops
                    .push((spot, self.dice.chance(if is_commit(spot.point) { 0.25 } else { 0.4 })));
                call.drops.sort_by(|(one, _), (other, _)| one.lateness.total_cmp(&other.lateness));
            }
        }
    }

    /// A fault for the first actor: often at a request at which it has waited for its rivals.
    fn choose_fault(&mut self, threads: &[Vec<Call>], goals: &mut Vec<Goal>) -> Option<Strike> {
        let call = threads[0].first()?;
        let kind = call.setting.kind;
        let applies = |fault: FaultKind, Spot { point, always_succeeds, .. }: Spot| {
            fault.applies_to(point.class, point.access, point.step)
                && (always_succeeds || fault != FaultKind::TruncateRead)
        };
        let has_fault = |spot: &Spot| self.swarm.faults.iter().any(|&fault| applies(fault, *spot));
        // A fault may end the call, which then never comes to a later pause.
        let is_last = |spot: &Spot| {
            call.drops
                .last()
                .is_none_or(|(drop, _)| spot.lateness >= drop.lateness + LEAST_DISTANCE)
        };
        let mut spots = self.likely_spots(call);
        spots.retain(|spot| has_fault(spot) && is_last(spot));
        let held = call.drops.last().filter(|(spot, _)| has_fault(spot));
        let held = held.filter(|_| spots.is_empty() || self.dice.chance(0.6));
        let spot =
            held.map(|(spot, _)| *spot).or_else(|| self.dice.weighted(&spots, Spot::weight))?;
        let is_applied = held.is_some_and(|(_, is_after)| *is_after);
        let fault = self.dice.weighted(&self.swarm.faults, |&fault| {
            let can_strike = applies(fault, spot) && (fault.follows_request() || !is_applied);
            if can_strike { super::swarm::fault_worth(fault) } else { 0.0 }
        })?;
        let inject = self.dice.any(&faults::forms(fault, spot.point))?;
        let Point { class, access, .. } = spot.point;
        goals.extend([
            Goal(format!("{kind} {fault} {class} {access}"), spot.worth.min(2.0)),
            Goal(
                format!("{kind} {} {}", fault.follows_request(), is_commit(spot.point)),
                worth(kind),
            ),
        ]);
        let retries = [None, None, None, Some(Retry::Reconcile), Some(Retry::Blind)];
        let retry = match kind {
            OperationKind::Append | OperationKind::Overwrite => self.dice.one_of(retries),
            OperationKind::Create
            | OperationKind::Load
            | OperationKind::Delete
            | OperationKind::Update
            | OperationKind::Upsert
            | OperationKind::Read
            | OperationKind::ReadChanges
            | OperationKind::History
            | OperationKind::Compact
            | OperationKind::Transaction
            | OperationKind::Checkpoint
            | OperationKind::RewriteManifests
            | OperationKind::Expire
            | OperationKind::Vacuum
            | OperationKind::RemoveOrphans
            | OperationKind::Restore
            | OperationKind::Tag
            | OperationKind::Branch
            | OperationKind::SetProperties
            | OperationKind::EvolveSchema
            | OperationKind::EvolvePartitioning
            | OperationKind::Upgrade => None,
        };
        Some((spot, inject, retry))
    }
}

type Strike = (Spot, Inject, Option<Retry>);

/// The first object of a class is any, which reads better in a reproducer.
fn spec(point: Point) -> PointSpec {
    let occurrence = Some(point.occurrence).filter(|&occurrence| occurrence > 1);
    PointSpec { occurrence, resend: None, ..PointSpec::exactly(point) }
}

fn stretches(actor: &str, calls: &[Call], strike: Option<Strike>) -> VecDeque<Stretch> {
    let begin = |held| Stretch { steps: Vec::new(), calls: Vec::new(), held };
    let (mut done, mut current) = (VecDeque::new(), begin(None));
    if actor == HOLDER {
        current.steps.push(step(actor, Action::Load));
        done.push_back(std::mem::replace(&mut current, begin(Some("stale".to_owned()))));
    }
    for call in calls {
        let mut next = Step { optional: true, ..step(actor, call.action.clone()) };
        let is_on_held = |point| call.drops.iter().any(|(spot, _)| spot.point == point);
        if let Some((Spot { point, .. }, inject, retry)) = strike {
            next.retry = retry;
            (next.at, next.inject) = (!is_on_held(point)).then(|| (spec(point), inject)).unzip();
        }
        for &(Spot { point, .. }, is_after) in &call.drops {
            current.steps.push(Step { pause: Some(pause(spec(point), is_after)), ..next });
            current.calls.push((call.setting.kind, call.setting.variant));
            let held = format!("{} {} {is_after}", point.class, point.access);
            done.push_back(std::mem::replace(&mut current, begin(Some(held))));
            let on_held = strike.filter(|(struck, inject, _)| {
                struck.point == point && (inject.fault.follows_request() || !is_after)
            });
            next = resume(actor, on_held.map(|(_, inject, _)| inject));
        }
        current.steps.push(next);
        current.calls.push((call.setting.kind, call.setting.variant));
    }
    done.push_back(current);
    done
}

/// Runs the actors by priority, and notes which operation was held while which other ran.
fn interleave(
    mut threads: VecDeque<VecDeque<Stretch>>,
    fault: Option<FaultKind>,
    goals: &mut Vec<Goal>,
) -> Vec<Step> {
    let (mut steps, mut previous) = (Vec::new(), None);
    while let Some(mut thread) = threads.pop_front() {
        let Some(stretch) = thread.pop_front() else { continue };
        let waiting = threads.iter().filter_map(VecDeque::front).flat_map(|next| {
            next.held.iter().flat_map(|hold| next.calls.iter().map(move |call| (hold, call)))
        });
        let share = 1.0 / (stretch.calls.len() as f64).sqrt();
        for &(kind, variant) in &stretch.calls {
            let mut note = |name: String, worth: f64| goals.push(Goal(name, worth * share));
            note(format!("{kind} {variant}"), worth(kind) / 2.0);
            note(format!("{kind} {variant} after {previous:?}"), worth(kind) / 4.0);
            for (hold, &(held, _)) in waiting.clone().collect::<BTreeSet<_>>() {
                let both = pairs::pair_worth(held, kind);
                note(format!("{held} during {kind}"), both);
                note(format!("{held} at {hold} during {kind} with {fault:?}"), both / 3.0);
            }
            previous = Some(kind);
        }
        steps.extend(stretch.steps);
        threads.push_back(thread);
    }
    steps
}
