//! Generates trials: a table, then episodes of operations, schedules and faults.
//!
//! Of several candidates for each part, the one with the most untried features is taken. An episode
//! after which the client did something new gets its features back, and may be built upon. One that
//! gave a finding has them spent many times over, so that a known bug does not soak up the budget.

mod actions;
mod dice;
mod duels;
mod episode;
mod lore;
mod outline;
mod swarm;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{FaultKind, OperationKind, Outcome};
use lakequake_oracles::Verdict;

use super::repertoire::{Repertoire, Target, version};
use super::script::origins;
use super::{Strategy, faults};
use crate::cli::SearchOptions;
use crate::report::{Assessment, Tally};
use crate::scenario::{Scenario, Span, Step, TableSpec};
use crate::shard::Shard;
use crate::trial::{Plan, seeds};
use actions::{Maker, Model};
use dice::Dice;
use episode::{Composer, Episode};
use lore::{Feature, Lore};
use outline::Outline;
use swarm::Swarm;

const CANDIDATES: usize = 8;
/// A trial takes no further episode once its script has one of these numbers of steps.
const ENOUGH_STEPS: [usize; 4] = [4, 8, 10, 16];
const LONGEST_STEM: usize = 8;
const MOST_STEMS: usize = 200;

pub(crate) struct Explore {
    repertoire: Repertoire,
    operations: Vec<OperationKind>,
    may_create: bool,
    faults: Vec<FaultKind>,
    /// The faults that the user asked for by name, and that have yet to fire.
    unfired: Vec<FaultKind>,
    /// The operations that the user named, each with whether any try of it was judged.
    named: BTreeMap<OperationKind, Option<bool>>,
    dice: Dice,
    lore: Lore,
    /// The beginnings of trials that led to something new.
    stems: Vec<Draft>,
    trials: u64,
}

#[derive(Clone)]
pub(crate) struct Draft {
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
    pub(crate) fn scenario() -> Scenario {
        Scenario {
            version: 1,
            name: "explore".to_owned(),
            claim: "Generated operations, schedules and faults break no promise.".to_owned(),
            ..Scenario::default()
        }
    }

    pub(crate) fn new(
        plan: &Plan,
        options: &SearchOptions,
        has_faults: bool,
        shard: Shard,
    ) -> Self {
        let seed = plan.seed + u64::from(shard.number - 1);
        let repertoire = Repertoire(Plan { seed, ..plan.clone() });
        let is_wanted =
            |kind: &_| options.operations.is_empty() || options.operations.contains(kind);
        Self {
            operations: repertoire.operations().into_iter().filter(is_wanted).collect(),
            may_create: is_wanted(&OperationKind::Create),
            repertoire,
            faults: if has_faults { faults::allowed(options) } else { Vec::new() },
            unfired: options.faults.clone(),
            named: options.operations.iter().map(|&kind| (kind, None)).collect(),
            dice: Dice::new(seed),
            lore: Lore::default(),
            stems: Vec::new(),
            trials: 0,
        }
    }

    fn begin(&mut self) -> Draft {
        let swarm = Swarm::draw(&mut self.dice, &self.repertoire, &self.operations, &self.faults);
        let mut table = TableSpec::default();
        if self.dice.chance(0.85) {
            let shapes = (0..3).map(|_| table::shape(&mut self.dice, &self.repertoire));
            let novelty = |table: &TableSpec| self.lore.novelty(&table::features(table));
            table = shapes
                .max_by(|one, other| novelty(one).total_cmp(&novelty(other)))
                .unwrap_or_default();
            self.lore.spend(&table::features(&table), 1.0);
        }
        if swarm.operations.contains(&OperationKind::ReadChanges) {
            table.features = vec!["change_feed".to_owned()];
        }
        if swarm.operations.contains(&OperationKind::Upgrade) && self.dice.chance(0.4) {
            table.format_version = version(*self.repertoire.format().versions().start());
        }
        table.retention = swarm.ages.then_some(Span(swarm.retention));
        if let Some(given) = &self.repertoire.0.scenario.table {
            if given.format_version.values().next().is_some() {
                table.format_version = given.format_version.clone();
            }
            table.features.extend(given.features.iter().cloned());
        }

        let model = Model::of(table.clone());
        let mut draft = Draft { table, swarm, setup: Vec::new(), model, episodes: Vec::new() };
        if self.may_create && (self.operations.is_empty() || self.dice.chance(0.04)) {
            let actors = 1 + usize::from(self.repertoire.allows_rivals());
            self.extend(&mut draft, Some(actors));
        } else {
            for _ in 0..self.dice.between(1..=3) {
                let append =
                    Maker::new(&mut self.dice, &self.repertoire, &mut draft.model).plain_append();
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
        let mut composer = Composer { dice, repertoire: &self.repertoire, lore: &self.lore, swarm };
        let candidates = (0..CANDIDATES).map(|_| {
            let mut episode = composer.episode(outline, model);
            let worth = 1.0 / traits.len() as f64;
            for kind in &episode.kinds {
                episode
                    .features
                    .extend(traits.iter().map(|name| Feature(format!("{kind} on {name}"), worth)));
            }
            (self.lore.novelty(&episode.features) / (episode.steps.len() as f64 + 2.0), episode)
        });
        if let Some((_, episode)) = candidates.max_by(|(one, _), (other, _)| one.total_cmp(other)) {
            self.lore.spend(&episode.features, 1.0);
            draft.episodes.push(episode);
        }
    }

    /// Sometimes a quiet end with every cleanup, after which nothing may be missing or left over.
    fn closing(&mut self, swarm: &Swarm) -> Vec<Step> {
        if !swarm.ages || !self.dice.chance(0.3) {
            return Vec::new();
        }
        let cleanups = swarm.operations.iter().filter(|kind| kind.is_cleanup());
        let step = |&kind| Step::of(self.repertoire.plain(kind, "", &Target::default()));
        std::iter::once(swarm.age()).chain(cleanups.map(step)).collect()
    }
}

impl Strategy for Explore {
    type Ticket = (Draft, Scenario);

    fn propose(&mut self) -> Option<(Scenario, Self::Ticket)> {
        if self.operations.is_empty() && !self.may_create {
            return None;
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
        self.trials += 1;
        let plan = &self.repertoire.0;
        let (seed, base) = (seeds::derive(plan.seed, self.trials), (*plan.scenario).clone());
        let scenario = Scenario {
            seed: Some(seed),
            table: Some(draft.table.clone()),
            setup: draft.setup.clone(),
            script: draft.script(),
            finally: self.closing(&draft.swarm),
            ..base
        };
        debug_assert!(scenario.is_valid(), "{scenario:?}");
        Some((scenario.clone(), (draft, scenario)))
    }

    fn observe(&mut self, (mut draft, scenario): Self::Ticket, trial: &Assessment) {
        let (trace, findings) = (&trial.trace, &trial.judgement.findings);
        let origins = origins(&scenario, trace);
        let episode_of = |attempt| draft.episode_of(*origins.get(attempt)?);
        let mut fruitful = BTreeSet::new();
        for attempt in
            trace.attempts.iter().filter(|attempt| attempt.client == trial.judgement.terms.client)
        {
            if self.lore.learn(attempt) {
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
        fruitful
            .difference(&guilty)
            .for_each(|&at| self.lore.spend(&draft.episodes[at].features, -0.5));
        guilty.iter().for_each(|&at| self.lore.spend(&draft.episodes[at].features, 2.0));

        if trial.judgement.otherwise.0 == Verdict::Unsupported {
            self.avoid(&scenario);
        }

        draft.episodes.truncate(fruitful.first().map_or(0, |first| first + 1));
        if findings.is_empty() && (1..=LONGEST_STEM).contains(&draft.script().len()) {
            self.stems.drain(..self.stems.len().saturating_sub(MOST_STEMS));
            self.stems.push(draft);
        }
    }

    fn avoid(&mut self, reproducer: &Scenario) {
        reproducer.table.iter().for_each(|table| self.lore.spend(&table::features(table), 10.0));
    }

    fn left(&self) -> Option<usize> {
        None
    }

    fn conclude(self, tally: &mut Tally) -> Option<String> {
        let (plan, client) = (&self.repertoire.0, &self.repertoire.0.client.label);
        let shortfall = match self.unfired.first() {
            _ if self.trials == 0 => format!("{client} has none of the operations that were named"),
            _ if tally.cell(&plan.scenario.name, client).is_none() => {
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
