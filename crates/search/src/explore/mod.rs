//! Generates trials: a table, then episodes of operations, schedules and faults.
//!
//! Of several candidates for each part, the one with the most untried goals is taken. An episode
//! after which the client did something new gets its goals back, and may be built upon. One that
//! gave a finding has them spent many times over, so that a known bug does not soak up the budget.

mod actions;
mod coverage;
mod data;
mod dice;
mod episode;
mod experience;
mod habits;
mod outline;
mod pairs;
mod swarm;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{FaultKind, OperationKind, Outcome};
use lakequake_oracles::{Finding, Verdict};
use lakequake_record::Assessment;
use lakequake_report::scorecard::LEAST_GENERATED;
use lakequake_report::{Explored, Shard, Tally};
use lakequake_scenario::{Scenario, Span, Step, TableSpec, seeds};

use self::actions::{Maker, Model};
pub use self::coverage::Coverage;
use self::dice::Dice;
use self::episode::{Composer, Episode};
use self::experience::{Experience, Goal};
use self::outline::Outline;
use self::swarm::Swarm;
use crate::script::origins;
use crate::subject::{Subject, Target, version};
use crate::{SearchOptions, Strategy, faults};

const CANDIDATES: usize = 8;
/// A trial takes no further episode once its script has one of these numbers of steps.
const ENOUGH_STEPS: [usize; 4] = [4, 8, 10, 16];
const LONGEST_STEM: usize = 8;
const MOST_STEMS: usize = 200;

pub struct Explore {
    subject: Subject,
    operations: Vec<OperationKind>,
    may_create: bool,
    faults: Vec<FaultKind>,
    /// The faults that the user asked for by name, and that have yet to fire.
    unfired: Vec<FaultKind>,
    /// The operations that the user named, each with whether any try of it was judged.
    named: BTreeMap<OperationKind, Option<bool>>,
    dice: Dice,
    experience: Experience,
    /// The beginnings of trials that led to something new.
    stems: Vec<Draft>,
    trials: u64,
    passes: u64,
    has_failed: bool,
    /// The size of the coverage that it began with.
    inherited: (usize, usize),
}

#[derive(Clone)]
pub struct Draft {
    table: TableSpec,
    swarm: Swarm,
    setup: Vec<Step>,
    /// The table after setup.
    model: Model,
    episodes: Vec<Episode>,
}

impl Draft {
    fn script(&self) -> Vec<Step> {
        self.episodes.iter().flat_map(|episode| episode.steps.clone()).collect()
    }

    /// The episode that a step of the script is in.
    fn episode_of(&self, step: usize) -> Option<usize> {
        let mut end = 0;
        self.episodes.iter().position(|episode| {
            end += episode.steps.len();
            step < end
        })
    }
}

impl Explore {
    /// What every generated trial starts from.
    pub fn scenario() -> Scenario {
        Scenario {
            version: 1,
            name: "explore".to_owned(),
            claim: "Generated operations, schedules and faults break no promise.".to_owned(),
            ..Scenario::default()
        }
    }

    pub fn new(subject: &Subject, options: &SearchOptions, has_faults: bool, shard: Shard) -> Self {
        let seed = subject.seed + u64::from(shard.number - 1);
        let subject = Subject { seed, ..subject.clone() };
        let is_wanted =
            |kind: &_| options.operations.is_empty() || options.operations.contains(kind);
        Self {
            operations: subject.operations().into_iter().filter(is_wanted).collect(),
            may_create: is_wanted(&OperationKind::Create),
            subject,
            faults: if has_faults { faults::allowed(options) } else { Vec::new() },
            unfired: options.faults.clone(),
            named: options.operations.iter().map(|&kind| (kind, None)).collect(),
            dice: Dice::new(seed),
            experience: Experience::default(),
            stems: Vec::new(),
            trials: 0,
            passes: 0,
            has_failed: false,
            inherited: (0, 0),
        }
    }

    /// Goes on from where earlier searches stopped, with other dice even if its seed is theirs.
    pub fn after(mut self, earlier: Coverage) -> Self {
        if earlier.searches > 0 {
            self.subject.seed = seeds::derive(self.subject.seed, earlier.searches);
            self.dice = Dice::new(self.subject.seed);
        }
        self.inherited = earlier.size();
        self.experience.coverage =
            Coverage { searches: earlier.searches.saturating_add(1), ..earlier };
        self
    }

    /// A trial about data has no fault, and less to offer a client that takes no predicate.
    fn data_share(&self) -> f64 {
        match self.subject.has(OperationKind::Read, "predicates") {
            _ if !self.unfired.is_empty()
                || self.named.values().any(Option::is_none)
                || self.operations.is_empty() =>
            {
                0.0
            }
            true => 0.45,
            false => 0.1,
        }
    }

    fn begin(&mut self) -> Draft {
        let swarm = Swarm::draw(&mut self.dice, &self.subject, &self.operations, &self.faults);
        let mut table = TableSpec::default();
        if self.dice.chance(0.85) {
            let shapes = (0..3).map(|_| table::shape(&mut self.dice, &self.subject));
            let novelty = |table: &TableSpec| self.experience.novelty(&table::goals(table));
            table = shapes
                .max_by(|one, other| novelty(one).total_cmp(&novelty(other)))
                .unwrap_or_default();
            self.experience.spend(&table::goals(&table), 1.0);
        }
        if swarm.operations.contains(&OperationKind::ReadChanges) {
            table.features.retain(|feature| feature != "change_feed");
            table.features.push("change_feed".to_owned());
        }
        if swarm.operations.contains(&OperationKind::Upgrade) && self.dice.chance(0.4) {
            table.format_version = version(*self.subject.rules().versions().known.start());
        }
        table.retention = swarm.ages.then_some(Span(swarm.retention));
        table::given(&self.subject, &mut table);

        let model = Model::of(table.clone());
        let mut draft = Draft { table, swarm, setup: Vec::new(), model, episodes: Vec::new() };
        if self.may_create && (self.operations.is_empty() || self.dice.chance(0.04)) {
            let actors = 1 + usize::from(self.subject.allows_rivals());
            self.extend(&mut draft, Some(actors));
        } else {
            for _ in 0..self.dice.between(1..=3) {
                let append =
                    Maker::new(&mut self.dice, &self.subject, &mut draft.model).plain_append();
                draft.setup.push(Step::of(append));
            }
        }
        draft
    }

    /// Adds an episode. With `creators`, it is one in which that many actors create the table.
    fn extend(&mut self, draft: &mut Draft, creators: Option<usize>) {
        let (swarm, dice) = (&draft.swarm, &mut self.dice);
        let outline = Outline::draw(dice, swarm, creators);
        let model = draft.episodes.last().map_or(&draft.model, |last| &last.model);
        let traits = table::traits(&draft.table);
        let mut composer =
            Composer { dice, subject: &self.subject, experience: &self.experience, swarm };
        let candidates = (0..CANDIDATES).map(|_| {
            let mut episode = composer.episode(outline, model);
            let worth = 1.0 / traits.len() as f64;
            for kind in &episode.kinds {
                episode
                    .goals
                    .extend(traits.iter().map(|name| Goal(format!("{kind} on {name}"), worth)));
            }
            let novelty = self.experience.novelty(&episode.goals) * episode.chance.powi(2);
            (novelty / (episode.steps.len() as f64 + 2.0), episode)
        });
        if let Some((_, episode)) = candidates.max_by(|(one, _), (other, _)| one.total_cmp(other)) {
            self.experience.spend(&episode.goals, 1.0);
            draft.episodes.push(episode);
        }
    }

    /// Sometimes a quiet end with every cleanup, after which nothing may be missing or left over.
    fn closing(&mut self, swarm: &Swarm) -> Vec<Step> {
        if !swarm.ages || !self.dice.chance(0.3) {
            return Vec::new();
        }
        let cleanups = swarm.operations.iter().filter(|kind| kind.is_cleanup());
        let step = |&kind| Step::of(self.subject.plain(kind, "", &Target::default()));
        std::iter::once(swarm.age()).chain(cleanups.map(step)).collect()
    }
}

impl Strategy for Explore {
    /// A trial about data has no draft.
    type Ticket = (Option<Draft>, Scenario);

    fn propose(&mut self) -> Option<(Scenario, Self::Ticket)> {
        if self.operations.is_empty() && !self.may_create {
            return None;
        }
        self.trials += 1;
        let seed = Some(seeds::derive(self.subject.seed, self.trials));
        if self.dice.chance(self.data_share()) {
            let scenario = Scenario {
                seed,
                ..data::trial(&mut self.dice, &self.subject, &self.operations, &mut self.experience)
            };
            debug_assert!(scenario.is_valid(None), "{scenario:?}");
            return Some((scenario.clone(), (None, scenario)));
        }
        let stem = self.dice.any(&self.stems).filter(|_| self.dice.chance(0.15));
        let mut draft = stem.unwrap_or_else(|| self.begin());
        let enough = self.dice.one_of(ENOUGH_STEPS);
        for _ in 0..if self.operations.is_empty() { 0 } else { enough } {
            self.extend(&mut draft, None);
            if draft.script().len() >= enough {
                break;
            }
        }
        let scenario = Scenario {
            seed,
            table: Some(draft.table.clone()),
            setup: draft.setup.clone(),
            script: draft.script(),
            finally: self.closing(&draft.swarm),
            ..(*self.subject.scenario).clone()
        };
        debug_assert!(scenario.is_valid(None), "{scenario:?}");
        Some((scenario.clone(), (Some(draft), scenario)))
    }

    fn observe(&mut self, (draft, scenario): Self::Ticket, trial: &Assessment) {
        let (trace, findings) = (&trial.trace, &trial.judgement.findings);
        let verdict = trial.judgement.verdict().0;
        self.passes += u64::from(verdict == Verdict::Pass);
        self.has_failed |=
            verdict == Verdict::Fail && *trial.judgement.client() == self.subject.client;
        let origins = origins(&scenario, trace);
        let episode_of = |attempt| draft.as_ref()?.episode_of(*origins.get(attempt)?);
        let setting_of = |attempt| {
            let episode = &draft.as_ref()?.episodes[episode_of(attempt)?];
            episode.setting_of(&scenario.script[origins[attempt]])
        };
        let mut fruitful = BTreeSet::new();
        for attempt in
            trace.attempts.iter().filter(|attempt| attempt.client == trial.judgement.terms.client)
        {
            self.experience.habits.learn(attempt, setting_of(&attempt.id));
            if self.experience.learn(attempt) {
                fruitful.extend(episode_of(&attempt.id));
            }
            if let Some(has_worked) = self.named.get_mut(&attempt.kind) {
                let is_found = findings.iter().any(|it| it.evidence.attempts.contains(&attempt.id));
                *has_worked =
                    Some(is_found || attempt.outcome == Some(Outcome::Ok)).max(*has_worked);
            }
            self.unfired.retain(|&kind| attempt.faults().all(|(_, fault)| fault.kind() != kind));
        }
        let offenders = findings.iter().flat_map(|finding| &finding.evidence.attempts);
        let guilty: BTreeSet<usize> = offenders.filter_map(episode_of).collect();
        if trial.judgement.otherwise.0 == Verdict::Unsupported {
            self.avoid(&scenario);
        }
        let Some(mut draft) = draft else {
            let traits = scenario.table.as_ref().map(table::traits).unwrap_or_default();
            let is_spoilt = findings.iter().any(Finding::needs_only_values);
            return self.experience.note_table(&traits, is_spoilt);
        };
        fruitful
            .difference(&guilty)
            .for_each(|&at| self.experience.spend(&draft.episodes[at].goals, -0.5));
        guilty.iter().for_each(|&at| self.experience.spend(&draft.episodes[at].goals, 2.0));

        draft.episodes.truncate(fruitful.first().map_or(0, |first| first + 1));
        if findings.is_empty() && (1..=LONGEST_STEM).contains(&draft.script().len()) {
            self.stems.drain(..self.stems.len().saturating_sub(MOST_STEMS));
            self.stems.push(draft);
        }
    }

    fn can_be_rated(&self) -> bool {
        self.has_failed || self.passes >= LEAST_GENERATED
    }

    fn avoid(&mut self, reproducer: &Scenario) {
        reproducer.table.iter().for_each(|table| self.experience.spend(&table::goals(table), 10.0));
    }

    fn coverage(&self) -> Option<&Coverage> {
        Some(&self.experience.coverage)
    }

    fn left(&self) -> Option<usize> {
        None
    }

    fn conclude(self, tally: &mut Tally) -> Option<String> {
        let (subject, client) = (&self.subject, &self.subject.client);
        let (goals, behaviours) = self.experience.coverage.size();
        let (new_goals, new_behaviours) = (goals - self.inherited.0, behaviours - self.inherited.1);
        let explored =
            Explored { client: client.clone(), goals, new_goals, behaviours, new_behaviours };
        tally.result.explored.push(explored);
        let shortfall = match self.unfired.first() {
            _ if self.trials == 0 => format!("{client} has none of the operations that were named"),
            _ if tally.cell(&subject.scenario.name, client).is_none() => {
                format!("no trial on {client} ended within the budget")
            }
            Some(fault) => format!("the fault {fault} never fired on {client}"),
            None => {
                let (kind, _) = self.named.iter().find(|(_, worked)| **worked == Some(false))?;
                format!("no `{kind}` of {client} succeeded")
            }
        };
        Some(shortfall)
    }
}

#[cfg(test)]
mod tests;
