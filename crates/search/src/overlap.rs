//! The overlap matrix: for each ordered pair of operations, A is held while B runs to its end.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use lakequake_history::{Access, Class, OperationKind, Outcome};
use lakequake_oracles::Verdict;
use lakequake_record::{Assessment, Traced};
use lakequake_report::{Ending, Overlapped, Scope, Shard, Tally};
use lakequake_scenario::{Action, Append, Keys, PointSpec, Rows, Scenario, Span, Step, TableSpec};

use crate::Strategy;
use crate::script::{pause, resume, step};
use crate::subject::{Subject, Target, version};

const MOST_TRIES: u32 = 3;

/// Narrows the matrix to one row, one column or one pair.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pairs {
    pub a: Option<OperationKind>,
    pub b: Option<OperationKind>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    StaleHandle,
    Before(Class, Access),
    AfterCommit,
}

#[derive(Clone, Copy)]
pub struct Case {
    a: OperationKind,
    b: OperationKind,
    scope: Option<Scope>,
    /// Absent for the trial of A alone, which shows where it can be held.
    hold: Option<Hold>,
    tries: u32,
}

pub struct Overlap {
    subject: Subject,
    waiting: VecDeque<Case>,
    running: usize,
    judged: Vec<Overlapped>,
    missed: Vec<String>,
    /// The client has pairs to try, and other shards have some of them.
    is_shared: bool,
}

impl Overlap {
    pub const NAME: &str = "overlap";

    /// What every trial of the matrix starts from.
    pub fn scenario() -> Scenario {
        Scenario {
            version: 1,
            name: Self::NAME.to_owned(),
            claim: "Whichever two operations overlap, no row suffers.".to_owned(),
            ..Scenario::default()
        }
    }

    pub fn new(subject: &Subject, pairs: Pairs, shard: Shard) -> Self {
        let subject = subject.clone();
        let operations = subject.operations();
        let held = operations.iter().filter(|&&kind| subject.is_own(kind));
        let all = held.flat_map(|&a| operations.iter().map(move |&b| (a, b)));
        let mut waiting = VecDeque::new();
        for (a, b) in all.chain([(OperationKind::Create, OperationKind::Create)]) {
            let is_wanted =
                pairs.a.is_none_or(|only| only == a) && pairs.b.is_none_or(|only| only == b);
            if is_wanted && (subject.allows_rivals() || a.is_read_only() || b.is_read_only()) {
                let scopes = scopes(&subject, a, b).into_iter();
                waiting.extend(scopes.map(|scope| Case { a, b, scope, hold: None, tries: 0 }));
            }
        }
        let is_shared = shard != Shard::WHOLE && !waiting.is_empty();
        let ours = waiting.into_iter().enumerate().filter(|(place, _)| shard.has(*place));
        let waiting = ours.map(|(_, case)| case).collect();
        Self { subject, waiting, running: 0, judged: Vec::new(), missed: Vec::new(), is_shared }
    }

    /// Two partitions of three files each, with even keys in `p0`, and a file that a delete replaced.
    fn setup(&self, Case { a, b, .. }: Case) -> Scenario {
        use OperationKind as K;
        let (subject, has) = (&self.subject, |kind| a == kind || b == kind);
        let mut scenario = (*subject.scenario).clone();
        let table: &mut TableSpec = scenario.table.get_or_insert_default();
        table.partition_by.extend("part".parse());
        table.features.extend(has(K::ReadChanges).then(|| "change_feed".to_owned()));
        if has(K::Upgrade) {
            table.format_version = version(*subject.rules().versions().known.start());
        }
        if a == K::Create {
            scenario.finally.push(Step::of(Action::Append(Append::default())));
            return scenario;
        }
        let append = |low| {
            Action::Append(Append { keys: Some(Keys::Range(low, low + 8)), ..Append::default() })
        };
        let mut setup = vec![append(0), append(8), append(16)];
        if a.is_cleanup() || b.is_cleanup() {
            setup.push(Action::Delete(Rows { keys: Some(Keys::Range(16, 18)), ..Rows::default() }));
            setup.extend(subject.is_own(K::Checkpoint).then_some(Action::Checkpoint));
            let is_waited_out =
                (has(K::Vacuum) || has(K::RemoveOrphans)) && !subject.greeting.ages_tombstones();
            let retention = Duration::from_secs(if is_waited_out { 1 } else { 3600 });
            table.retention = Some(Span(retention));
            setup.push(Action::Age(Span(retention * 2)));
        }
        scenario.setup = setup.into_iter().map(Step::of).collect();
        scenario
    }

    fn script(&self, case: Case) -> Vec<Step> {
        let target = |old: [i64; 2], new, part: &str| Target {
            old: old.into(),
            new: Some(new),
            part: Some(part.to_owned()),
        };
        let mut own = target([0, 2], 100, "p0");
        own.old.retain(|_| case.scope != Some(Scope::SameNewKey));
        let rivals = match case.scope {
            None | Some(Scope::SameRows | Scope::SameNewKey) => own.clone(),
            Some(Scope::SamePartition) => target([8, 10], 102, "p0"),
            Some(Scope::Disjoint) => target([9, 11], 103, "p1"),
        };
        let a = step("a", self.subject.plain(case.a, "a", &own));
        let b = step("b", self.subject.plain(case.b, "b", &rivals));
        let paused = |at, is_after| Step { pause: Some(pause(at, is_after)), ..a.clone() };
        match case.hold {
            None => vec![a],
            Some(Hold::StaleHandle) => vec![step("a", Action::Load), b, a],
            Some(Hold::Before(class, access)) => {
                vec![paused(PointSpec::any(class, access), false), b, resume("a", None)]
            }
            Some(Hold::AfterCommit) => {
                vec![
                    paused(PointSpec::any(Class::Commit, Access::Write), true),
                    b,
                    resume("a", None),
                ]
            }
        }
    }

    fn plan_holds(&mut self, case: Case, alone: &Traced) {
        let points = alone
            .points()
            .filter(|point| PointSpec::any(point.class, point.access).matches(*point));
        let mut holds: BTreeSet<Hold> =
            points.map(|point| Hold::Before(point.class, point.access)).collect();
        holds.extend((alone.commits > 0).then_some(Hold::AfterCommit));
        holds.extend((case.a != OperationKind::Create).then_some(Hold::StaleHandle));
        self.waiting.extend(holds.into_iter().map(|hold| Case {
            hold: Some(hold),
            tries: 0,
            ..case
        }));
    }
}

fn scopes(subject: &Subject, a: OperationKind, b: OperationKind) -> Vec<Option<Scope>> {
    if !(subject.can_aim(a) && subject.can_aim(b)) {
        return vec![None];
    }
    let mut scopes = vec![Scope::SameRows, Scope::SamePartition, Scope::Disjoint];
    if [a, b] == [OperationKind::Upsert; 2] {
        scopes.push(Scope::SameNewKey);
    }
    scopes.into_iter().map(Some).collect()
}

fn ending(attempt: &Traced) -> Ending {
    match attempt.outcome {
        Some(Outcome::Ok) if attempt.met_conflict() => Ending::Retried,
        Some(Outcome::Ok) if attempt.commits > 0 => Ending::Committed,
        Some(Outcome::Ok) => Ending::Succeeded,
        Some(Outcome::Refused) => Ending::Refused,
        _ => Ending::Failed,
    }
}

impl Strategy for Overlap {
    type Ticket = Case;

    fn propose(&mut self) -> Option<(Scenario, Case)> {
        let case = self.waiting.pop_front()?;
        self.running += 1;
        Some((Scenario { script: self.script(case), ..self.setup(case) }, case))
    }

    fn observe(&mut self, case: Case, trial: &Assessment) {
        self.running -= 1;
        let (trace, judgement) = (&trial.trace, &trial.judgement);
        let of = |actor: &str, kind| {
            trace.under_load().find(|each| *each.actor == *actor && each.kind == kind)
        };
        let is_whole = trace.has_ended() && judgement.coverage.unfired.is_empty();
        match (case.hold, of("a", case.a).filter(|_| is_whole), of("b", case.b)) {
            (None, Some(alone), _) => self.plan_holds(case, alone),
            (Some(hold), Some(a), Some(b)) => self.judged.push(Overlapped {
                scenario: judgement.terms.scenario.clone(),
                client: judgement.terms.client.clone(),
                a: case.a,
                b: case.b,
                scope: case.scope,
                hold: hold.to_string(),
                a_ending: ending(a),
                b_ending: ending(b),
                isolation: judgement.isolation,
                verdict: judgement.verdict().0,
                findings: judgement
                    .findings
                    .iter()
                    .map(|each| (each.id.clone(), each.kind.to_string()))
                    .collect(),
            }),
            _ if judgement.otherwise.0 == Verdict::Unsupported => {}
            _ if case.tries + 1 < MOST_TRIES => {
                self.waiting.push_back(Case { tries: case.tries + 1, ..case })
            }
            _ => self
                .missed
                .push(format!("{} against {}: {}", case.a, case.b, judgement.otherwise.1)),
        }
    }

    fn left(&self) -> Option<usize> {
        Some(self.waiting.len())
    }

    fn conclude(mut self, tally: &mut Tally) -> Option<String> {
        let (client, unrun) = (&self.subject.client, self.waiting.len() + self.running);
        let shortfall = match self.missed.first() {
            _ if unrun > 0 => {
                Some(format!("the budget ended with {unrun} overlaps on {client} still to run"))
            }
            Some(first) => Some(format!(
                "{} overlaps on {client} were not reached, such as {first}",
                self.missed.len()
            )),
            None if self.judged.is_empty() && !self.is_shared => {
                Some(format!("{client} has no such pair of operations"))
            }
            None => None,
        };
        self.judged.sort_by_cached_key(Overlapped::place);
        tally.result.overlap.append(&mut self.judged);
        shortfall
    }
}

impl std::fmt::Display for Hold {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::StaleHandle => f.write_str("with a stale handle"),
            Self::Before(class, access) => write!(f, "before a {class} {access}"),
            Self::AfterCommit => f.write_str("after its commit"),
        }
    }
}
