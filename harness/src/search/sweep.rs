//! Every fault at every request of a scenario's operations.
//!
//! It works in waves, so that the cases are the same whichever trial ends first: a trace with no
//! fault, then one fault at each request, then the requests that only those faults brought about.
//!
//! Shards deal out the cases in turn. Most faults bring about the same requests, those of a retry, so
//! every shard runs a few *scouts* to learn of them. What else a fault brings about stays with the
//! shard that saw it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use lakequake_history::{Access, AttemptId, FaultKind, Name, OperationKind, Point};
use lakequake_oracles::Verdict;

use super::repertoire::{Repertoire, Target};
use super::script::{in_sequence, origins, pause, resume, role, step};
use super::{Strategy, faults};
use crate::cli::SearchOptions;
use crate::report::{Assessment, SweepOptions, Swept, SweptPoint, Tally, Trace};
use crate::scenario::{FaultRule, Inject, PointSpec, Scenario};
use crate::shard::Shard;
use crate::trial::{Plan, seeds};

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
    point: Option<String>,
    is_scout: bool,
    /// Another shard counts it.
    is_foreign: bool,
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
    options: SweepOptions,
    cases: Vec<Case>,
    waiting: VecDeque<usize>,
    running: usize,
    wave: u8,
    is_unsupported: bool,
    shard: Shard,
    /// How many times cases were dealt to a shard, and a digest of what they were.
    deals: usize,
    outline: u64,
}

impl Sweep {
    pub(crate) fn new(plan: &Plan, options: &SearchOptions, depth: u8, shard: Shard) -> Self {
        let (faults, require, expect, thresholds) = Default::default();
        let mut calm = Scenario { faults, require, expect, thresholds, ..(*plan.scenario).clone() };
        calm.tries = None;
        calm.script.iter_mut().for_each(|step| (step.inject, step.at) = (None, None));
        let is_foreign = !shard.has(0);
        let mut cases = vec![Case { is_foreign, ..Case::default() }];
        if depth > 1 {
            let meeting = Some((in_sequence(&calm), "the steps in sequence".to_owned()));
            cases.push(Case { meeting, is_foreign, ..Case::default() });
        }
        Self {
            repertoire: Repertoire(plan.clone()),
            calm,
            options: SweepOptions {
                depth,
                faults: faults::allowed(options),
                operations: options.operations.clone(),
            },
            waiting: (0..cases.len()).collect(),
            cases,
            running: 0,
            wave: 0,
            is_unsupported: false,
            shard,
            deals: 0,
            outline: 0,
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
                && (self.options.operations.is_empty()
                    || self.options.operations.contains(&attempt.kind));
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
        if case.is_scout || !case.is_foreign {
            self.waiting.push_back(self.cases.len());
            self.cases.push(case);
        }
    }

    /// Whether the shard whose turn it is to get this is another one.
    fn deal(&mut self, what: &str) -> bool {
        self.outline = seeds::derive(self.outline, what);
        self.deals += 1;
        !self.shard.has(self.deals)
    }

    /// A case for each fault that can strike the site, after those of `opener`.
    fn cases_at(&self, opener: &[(Site, Inject)], site: &Site) -> Vec<(Inject, Case)> {
        let after =
            opener.iter().map(|(site, inject)| format!(", after {} at {site}", inject.fault));
        let point = Some(format!("{site}{}", after.collect::<String>()));
        let forms = self.options.faults.iter().flat_map(|&fault| faults::forms(fault, site.point));
        let case = |inject| {
            let strikes = [opener, &[(site.clone(), inject)]].concat();
            (inject, Case { strikes, point: point.clone(), ..Case::default() })
        };
        forms.map(case).collect()
    }

    fn typical(&self, point: Point) -> Vec<Inject> {
        let kinds = TYPICAL.into_iter().filter(|kind| self.options.faults.contains(kind));
        kinds.filter_map(|kind| faults::forms(kind, point).first().copied()).collect()
    }

    /// Scouts strike one request of each attempt: its commit, if it has one.
    fn plan_first_faults(&mut self) {
        let mut sites = self.cases[0].sites.clone();
        sites.sort_by_key(|(site, _)| (faults::is_commit(site.point), site.clone()));
        let landmarks = BTreeMap::from_iter(sites.iter().map(|(site, attempt)| (attempt, site)));
        for site in BTreeSet::from_iter(sites.iter().map(|(site, _)| site)) {
            let (typical, mut dealt) = (self.typical(site.point), BTreeMap::new());
            for (inject, case) in self.cases_at(&[], site) {
                let is_scout = landmarks.values().any(|landmark| *landmark == site)
                    && (typical.is_empty() || typical.contains(&inject));
                // The faults that could open the same points stay together.
                let is_foreign = *dealt
                    .entry(inject.fault.follows_request())
                    .or_insert_with(|| self.deal(&site.to_string()));
                self.add(Case { is_scout, is_foreign, ..case });
            }
        }
    }

    /// A new request is swept after a first fault that let its request through, and after one that
    /// did not: behind a scout's if one brings it about, and else behind each request's that does.
    /// How many resends an outage causes is a matter of timing, so it opens no point.
    fn plan_second_faults(&mut self) {
        let first: BTreeSet<Site> =
            self.cases[0].sites.iter().map(|(site, _)| site.clone()).collect();
        let (mut opened, mut pairs) = (BTreeMap::new(), Vec::new());
        let mut covered = Vec::from_iter(self.cases.iter().filter(|it| it.state == State::Covered));
        covered.sort_by_key(|case| !case.is_scout);
        for case in covered {
            let [(struck, inject)] = &case.strikes[..] else { continue };
            let later = case.sites.iter().map(|(site, _)| site).skip_while(|site| *site != struck);
            for site in later.skip(1) {
                if !first.contains(site)
                    && !matches!(inject.fault, FaultKind::Outage | FaultKind::Restart)
                {
                    let way = |behind| (behind, site.clone(), inject.fault.follows_request());
                    if !opened.contains_key(&way(None)) {
                        let behind = (!case.is_scout).then(|| struck.clone());
                        opened.entry(way(behind)).or_insert(case.strikes.clone());
                    }
                } else if self.options.depth > 1
                    && !case.is_foreign
                    && self.typical(struck.point).contains(inject)
                {
                    let pair = |second| vec![(struck.clone(), *inject), (site.clone(), second)];
                    pairs.extend(self.typical(site.point).into_iter().map(pair));
                }
            }
        }
        for ((behind, site, _), opener) in opened {
            for (_, case) in self.cases_at(&opener, &site) {
                let is_foreign = behind.is_none() && self.deal(&case.to_string());
                self.add(Case { is_foreign, ..case });
            }
        }
        pairs.into_iter().for_each(|strikes| self.add(Case { strikes, ..Case::default() }));
    }

    /// Each operation that writes runs as a rival: before each request, after each that changes
    /// something, and between that and its lost reply.
    fn plan_rivals(&mut self) {
        let Case { meeting: Some((linear, _)), sites, trace, .. } = &self.cases[1] else { return };
        let (origins, mut meetings) = (origins(linear, trace), Vec::new());
        let lost = self.options.faults.iter().find(|&&fault| fault == FaultKind::ErrorAfter);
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
        meetings.sort_by(|(_, one), (_, other)| one.cmp(other));
        for met in meetings {
            let is_foreign = self.deal(&met.1);
            self.add(Case { meeting: Some(met), is_foreign, ..Case::default() });
        }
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
                _ if self.options.depth > 1 => self.plan_rivals(),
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
            self.is_unsupported = trial.judgement.otherwise.0 == Verdict::Unsupported;
        }
    }

    fn counts(&self, at: &usize) -> bool {
        !self.cases[*at].is_foreign
    }

    fn left(&self) -> Option<usize> {
        Some(self.waiting.len())
    }

    fn conclude(self, tally: &mut Tally) -> Option<String> {
        if self.is_unsupported {
            return None;
        }
        let mut cases = Vec::from_iter(&self.cases[usize::from(self.options.depth)..]);
        cases.retain(|case| !case.is_foreign && case.state != State::Inapplicable);
        let mut each_point = BTreeMap::<String, SweptPoint>::new();
        for (name, case) in cases.iter().filter_map(|case| Some((case.point.clone()?, case))) {
            let point = each_point.entry(name).or_default();
            point.after_a_fault = case.strikes.len() > 1;
            point.cases += 1;
            point.covered += usize::from(case.state == State::Covered);
        }
        let open = cases.iter().filter(|case| case.state == State::Open);
        let mut swept = Swept {
            scenario: self.calm.name.clone(),
            client: self.repertoire.0.client.label.clone(),
            options: self.options.clone(),
            points: 0,
            points_covered: 0,
            points_after_a_fault: 0,
            cases: cases.len(),
            cases_covered: cases.len() - open.clone().count(),
            uncovered: open.take(Swept::MOST_UNCOVERED).map(ToString::to_string).collect(),
            each_point,
            outline: self.outline,
        };
        swept.count_points();
        let is_empty = swept.cases == 0 && self.shard == Shard::WHOLE;
        let falls_short = self.wave < 3 || is_empty || swept.cases_covered < swept.cases;
        let shortfall = falls_short.then(|| swept.shortfall());
        tally.result.sweeps.push(swept);
        shortfall
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} of {}'s {}", PointSpec::exactly(self.point), self.role, self.kind)?;
        if self.skip > 0 { write!(f, " number {}", self.skip + 1) } else { Ok(()) }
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
