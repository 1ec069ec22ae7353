//! Every fault at every request of a scenario's operations.
//!
//! It works in waves, so that the cases are the same whichever trial ends first: a trace with no
//! fault, then one fault at each request, then the requests that only those faults brought about.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use lakequake_history::{Access, AttemptId, FaultKind, Name, OperationKind, Point};
use lakequake_oracles::Verdict;

use super::repertoire::{Repertoire, Target};
use super::script::{in_sequence, origins, pause, resume, role, step};
use super::{Strategy, faults};
use crate::cli::SearchOptions;
use crate::report::{Assessment, Swept, Tally, Trace};
use crate::scenario::{FaultRule, Inject, PointSpec, Scenario};
use crate::trial::Plan;

const MOST_TRIES: u32 = 3;
const RIVAL: &str = "rival";
/// For pairs, one fault stands for each way in which a request can end.
const TYPICAL: [FaultKind; 6] = [
    FaultKind::KillBefore,
    FaultKind::KillAfter,
    FaultKind::ErrorBefore,
    FaultKind::ErrorAfter,
    FaultKind::DeliverLate,
    FaultKind::DeliverTwice,
];

/// A request, named so that it can be found in another trial.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    role: String,
    kind: OperationKind,
    /// How many earlier attempts of the role had such a request.
    skip: u32,
    point: Point,
}

#[derive(Default)]
struct Case {
    /// In the order in which they strike.
    strikes: Vec<(Site, Inject)>,
    /// A script in which a rival runs at some request, and that in words.
    meeting: Option<(Scenario, String)>,
    /// The point whose coverage it is part of. A pair has none.
    point: Option<usize>,
    tries: u32,
    state: State,
    /// The requests that its trial made.
    sites: Vec<(Site, AttemptId)>,
    trace: Trace,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Open,
    Covered,
    /// The request came, and the fault means nothing for it, as to cut a reply that has no body.
    Inapplicable,
}

pub(crate) struct Sweep {
    repertoire: Repertoire,
    calm: Scenario,
    faults: Vec<FaultKind>,
    operations: Vec<OperationKind>,
    depth: u8,
    cases: Vec<Case>,
    waiting: VecDeque<usize>,
    running: usize,
    wave: u8,
    points: usize,
    first_points: usize,
}

impl Sweep {
    pub(crate) fn new(plan: &Plan, options: &SearchOptions, depth: u8) -> Self {
        let (faults, require, expect, thresholds) = Default::default();
        let mut calm = Scenario { faults, require, expect, thresholds, ..(*plan.scenario).clone() };
        calm.tries = None;
        calm.script.iter_mut().for_each(|step| (step.inject, step.at) = (None, None));
        let mut cases = vec![Case::default()];
        if depth > 1 {
            let meeting = Some((in_sequence(&calm), "the steps in sequence".to_owned()));
            cases.push(Case { meeting, ..Case::default() });
        }
        Self {
            repertoire: Repertoire(plan.clone()),
            calm,
            faults: faults::allowed(options),
            operations: options.operations.clone(),
            depth,
            waiting: (0..cases.len()).collect(),
            cases,
            running: 0,
            wave: 0,
            points: 0,
            first_points: 0,
        }
    }

    /// The requests of the client under test. An actor's later rounds repeat its first.
    fn sites(&self, scenario: &Scenario, trace: &Trace) -> Vec<(Site, AttemptId)> {
        let (mut counts, mut sites) = (BTreeMap::new(), Vec::new());
        let client: &Name = &self.repertoire.0.client.label;
        for attempt in trace.under_load() {
            let role = role(scenario, &attempt.actor);
            let has_rounds = scenario.actors.get(role).is_some_and(|actor| !actor.steps.is_empty());
            let is_wanted = attempt.client == *client
                && (self.operations.is_empty() || self.operations.contains(&attempt.kind));
            for point in attempt.points() {
                let count: &mut u32 = counts.entry((role, attempt.kind, point)).or_default();
                if is_wanted && !(has_rounds && *count > 0) {
                    let site =
                        Site { role: role.to_owned(), kind: attempt.kind, skip: *count, point };
                    sites.push((site, attempt.id));
                }
                *count += 1;
            }
        }
        sites
    }

    fn add(&mut self, case: Case) {
        self.waiting.push_back(self.cases.len());
        self.cases.push(case);
    }

    fn add_point(&mut self, opener: &[(Site, Inject)], site: &Site) {
        let forms = self.faults.iter().flat_map(|&fault| faults::forms(fault, site.point));
        for inject in forms.collect::<Vec<_>>() {
            let strikes = [opener, &[(site.clone(), inject)]].concat();
            self.add(Case { strikes, point: Some(self.points), ..Case::default() });
        }
        self.points += 1;
    }

    fn typical(&self, point: Point) -> Vec<Inject> {
        let kinds = TYPICAL.into_iter().filter(|kind| self.faults.contains(kind));
        kinds.filter_map(|kind| faults::forms(kind, point).first().copied()).collect()
    }

    fn plan_first_faults(&mut self) {
        let sites: BTreeSet<Site> =
            self.cases[0].sites.iter().map(|(site, _)| site.clone()).collect();
        sites.iter().for_each(|site| self.add_point(&[], site));
        self.first_points = self.points;
    }

    /// A new request is swept after a first fault that let its request through, and after one that
    /// did not. How many resends an outage causes is a matter of timing, so it opens no point.
    fn plan_second_faults(&mut self) {
        let first: BTreeSet<Site> =
            self.cases[0].sites.iter().map(|(site, _)| site.clone()).collect();
        let (mut opened, mut pairs) = (BTreeMap::new(), Vec::new());
        for case in self.cases.iter().filter(|case| case.state == State::Covered) {
            let [(struck, inject)] = &case.strikes[..] else { continue };
            let later = case.sites.iter().map(|(site, _)| site).skip_while(|site| *site != struck);
            for site in later.skip(1) {
                if !first.contains(site)
                    && !matches!(inject.fault, FaultKind::Outage | FaultKind::Restart)
                {
                    let way = (site.clone(), inject.fault.follows_request());
                    opened.entry(way).or_insert(case.strikes.clone());
                } else if self.depth > 1 && self.typical(struck.point).contains(inject) {
                    let pair = |second| vec![(struck.clone(), *inject), (site.clone(), second)];
                    pairs.extend(self.typical(site.point).into_iter().map(pair));
                }
            }
        }
        opened.iter().for_each(|((site, _), opener)| self.add_point(opener, site));
        pairs.into_iter().for_each(|strikes| self.add(Case { strikes, ..Case::default() }));
    }

    /// Each operation that writes runs as a rival: before each request, after each that changes
    /// something, and between that and its lost reply.
    fn plan_rivals(&mut self) {
        let Case { meeting: Some((linear, _)), sites, trace, .. } = &self.cases[1] else { return };
        let (origins, mut meetings) = (origins(linear, trace), Vec::new());
        let lost = self.faults.iter().find(|&&fault| fault == FaultKind::ErrorAfter);
        let mut rivals = self.repertoire.operations();
        rivals.retain(|kind| !kind.is_read_only() && self.repertoire.allows_rivals());
        for (site, attempt) in sites {
            let Some(&at) = origins.get(attempt).filter(|&&at| linear.script[at].pause.is_none())
            else {
                continue;
            };
            let mut gaps = vec![(false, None)];
            if site.point.access != Access::Read {
                gaps.push((true, None));
                gaps.extend(lost.map(|&fault| (true, Some(faults::inject(fault)))));
            }
            for (&kind, &(is_after, inject)) in
                rivals.iter().flat_map(|kind| gaps.iter().map(move |gap| (kind, gap)))
            {
                let mut scenario = linear.clone();
                scenario.script[at].pause = Some(pause(PointSpec::exactly(site.point), is_after));
                let mut rival = step(RIVAL, self.repertoire.plain(kind, RIVAL, &Target::default()));
                (rival.optional, rival.table) = (true, linear.script[at].table.clone());
                scenario.script.splice(at + 1..at + 1, [rival, resume(&site.role, inject)]);
                meetings.push((scenario, format!("a rival's {kind} at {site}")));
            }
        }
        meetings
            .into_iter()
            .for_each(|met| self.add(Case { meeting: Some(met), ..Case::default() }));
    }
}

impl Strategy for Sweep {
    type Ticket = usize;

    fn propose(&mut self) -> Option<(Scenario, usize)> {
        while self.waiting.is_empty() && self.running == 0 && self.wave < 3 {
            self.wave += 1;
            match self.wave {
                1 => self.plan_first_faults(),
                2 => self.plan_second_faults(),
                _ if self.depth > 1 => self.plan_rivals(),
                _ => {}
            }
        }
        let at = self.waiting.pop_front()?;
        self.running += 1;
        let case = &self.cases[at];
        let mut scenario = case.meeting.as_ref().map_or(&self.calm, |(met, _)| met).clone();
        // A rule does not see a request that an earlier rule takes, and the last must count them all.
        scenario.faults.extend(case.strikes.iter().rev().map(|(site, inject)| FaultRule {
            inject: *inject,
            at: PointSpec::exactly(site.point),
            actor: Some(site.role.clone()),
            operation: Some(site.kind),
            table: None,
            chance: None,
            times: None,
            skip: site.skip,
        }));
        Some((scenario, at))
    }

    fn observe(&mut self, at: usize, trial: &Assessment) {
        self.running -= 1;
        let case = &self.cases[at];
        let sites =
            self.sites(case.meeting.as_ref().map_or(&self.calm, |(met, _)| met), &trial.trace);
        let fired: usize = trial.trace.under_load().map(|attempt| attempt.faults().count()).sum();
        let came =
            case.strikes.last().is_some_and(|(last, _)| sites.iter().any(|(site, _)| site == last));
        let has_ended = trial.trace.has_ended();
        let is_met = case.meeting.is_none() || trial.judgement.coverage.unfired.is_empty();
        let case = &mut self.cases[at];
        case.tries += 1;
        if has_ended && fired >= case.strikes.len() && is_met {
            case.state = State::Covered;
        } else if has_ended && came && fired + 1 == case.strikes.len() {
            case.state = State::Inapplicable;
        } else if case.tries < MOST_TRIES && trial.judgement.otherwise.0 != Verdict::Unsupported {
            self.waiting.push_back(at);
        }
        if self.wave < 2 {
            case.sites = sites;
        }
        if self.wave == 0 {
            case.trace = trial.trace.clone();
        }
    }

    fn left(&self) -> Option<usize> {
        Some(self.waiting.len())
    }

    fn conclude(self, tally: &mut Tally) {
        let traces = usize::from(self.depth);
        let in_state = |state| self.cases[traces..].iter().filter(move |case| case.state == state);
        let points = |state| in_state(state).filter_map(|case| case.point).collect::<BTreeSet<_>>();
        let (open, covered) = (points(State::Open), points(State::Covered));
        let swept = Swept {
            scenario: self.calm.name.clone(),
            client: self.repertoire.0.client.label.clone(),
            points: open.union(&covered).count(),
            points_covered: covered.difference(&open).count(),
            points_after_a_fault: open
                .union(&covered)
                .filter(|&&at| at >= self.first_points)
                .count(),
            cases: in_state(State::Open).count() + in_state(State::Covered).count(),
            cases_covered: in_state(State::Covered).count(),
            uncovered: in_state(State::Open).take(20).map(Case::to_string).collect(),
        };
        let cell = tally.cell(&swept.scenario, &swept.client);
        if cell.is_some_and(|cell| cell.verdict == Verdict::Unsupported) {
            return;
        }
        if self.wave < 3 || swept.cases == 0 || swept.cases_covered < swept.cases {
            let reason = format!(
                "the sweep of {} on {} covered {} of the {} cases that it had found",
                swept.scenario, swept.client, swept.cases_covered, swept.cases
            );
            tally.fall_short(Verdict::Inconclusive, reason);
        }
        tally.result.sweeps.push(swept);
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} of {}'s {}", PointSpec::exactly(self.point), self.role, self.kind)
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let strikes =
            self.strikes.iter().map(|(site, inject)| format!("{} at {site}", inject.fault));
        let parts: Vec<String> =
            strikes.chain(self.meeting.iter().map(|(_, words)| words.clone())).collect();
        f.write_str(&parts.join(", then "))
    }
}
