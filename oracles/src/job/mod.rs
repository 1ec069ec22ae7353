//! Judges a user's own job. It declares no operations, so runs without a fault say what is right.
//!
//! ```text
//! course (each table's state) ─► norm (learnt from runs without a fault)
//!                             └► harm (how a trial differs) ─► account (the finding, in words)
//! ```

mod account;
mod course;
mod harm;
mod norm;
mod state;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lakequake_history::text::counted;
use lakequake_history::{AttemptId, Body, Event, JobEvent, Name, Phase, Role, TableState};

use self::account::Account;
use self::course::Course;
use self::harm::Harm;
pub use self::norm::{Norm, Order, Passage};
use crate::charge::Charges;
use crate::model::{Stop, World};
use crate::verdict::facts;
use crate::{Coverage, Judgement, Operations, OracleName, Verdict};

/// The oracles that need no operation to judge by.
pub(crate) const ORACLES: [OracleName; 5] = [
    OracleName::Files,
    OracleName::Versions,
    OracleName::WellFormed,
    OracleName::StoreContract,
    OracleName::Checks,
];

struct Expected {
    ends: Vec<TableState>,
    on_the_way: TableState,
}

#[derive(Default)]
pub(crate) struct JobJudge {
    course: Course,
    account: Account,
    /// Empty in a run that is still to be learnt from.
    expected: BTreeMap<Name, Expected>,
    /// The first harm of each kind that a reader could see before the end.
    passing: Vec<Harm>,
    added: HashSet<(Name, Option<AttemptId>, String)>,
    /// The tables to which one run added the same file twice, as only its library can.
    committed_twice: BTreeSet<Name>,
}

impl JobJudge {
    pub(crate) fn step(&mut self, world: &World, event: &Event) {
        self.account.step(world, event);
        for name in self.course.step(world, event) {
            self.visit(world, &name);
        }
        match (&event.body, &event.table) {
            (Body::Job(job), _) => match &**job {
                JobEvent::Expected { name, ends, on_the_way } => {
                    // Hashes of rows need not be the same from one release to the next.
                    let again = |it| state::without(it, course::ignored(world, name));
                    let (ends, on_the_way) = (ends.iter().map(again).collect(), again(on_the_way));
                    self.expected.insert(name.clone(), Expected { ends, on_the_way });
                }
                JobEvent::Started { role: Role::Job, .. } => self.look_while_down(world),
                JobEvent::Started { .. } | JobEvent::Named { .. } | JobEvent::Exited { .. } => {}
            },
            (Body::Published(publication), Some(table)) if world.phase == Some(Phase::Load) => {
                for path in publication.snapshots.iter().flat_map(|it| &it.files_added) {
                    if !self.added.insert((table.clone(), publication.attempt, path.clone())) {
                        self.committed_twice.insert(world.tables[table].base_name().into());
                    }
                }
            }
            _ => {}
        }
    }

    /// The table has a new state, which any reader may see.
    fn visit(&mut self, world: &World, name: &Name) {
        if self.expected.is_empty() {
            return self.course.note_passage(world, name);
        }
        // Beside a rival, only the end has an order to be held to.
        if let Some(expected) = self.expected.get(name).filter(|it| it.ends.len() == 1) {
            let state = self.course.state(world, name);
            self.note(Harm::unseen(name, &state, &expected.on_the_way));
        }
    }

    /// The job has failed, and its tables stay as they are until it runs again.
    fn look_while_down(&mut self, world: &World) {
        if self.account.last_exit(Role::Job).is_none_or(|(exit, _)| exit.is_success()) {
            return;
        }
        let gap = |(name, expected): (&Name, &Expected)| {
            let [end] = &expected.ends[..] else { return None };
            let before = world.terms.job.as_ref()?.rows_before.get(name).copied();
            Harm::gap(name, &self.course.state(world, name), end, before.unwrap_or_default())
        };
        Vec::from_iter(self.expected.iter().map(gap)).into_iter().for_each(|it| self.note(it));
    }

    fn note(&mut self, harm: Option<Harm>) {
        let is_new = |harm: &Harm| {
            self.passing.iter().all(|it| (&it.table, it.what) != (&harm.table, harm.what))
        };
        self.passing.extend(harm.filter(is_new));
    }

    pub(crate) fn passages(&self, world: &World) -> BTreeMap<Name, Passage> {
        self.course.passages(world)
    }

    pub(crate) fn table_named(&self, name: &str) -> Option<&Name> {
        self.course.table_named(name)
    }

    /// How the tables differ from the nearest of the ends that are right.
    fn final_harm(&self, world: &World) -> Vec<Harm> {
        let states = Vec::from_iter(self.expected.keys().map(|it| self.course.state(world, it)));
        let orders = self.expected.values().map(|it| it.ends.len()).min().unwrap_or_default();
        let against = |order: usize| {
            let tables = self.expected.iter().zip(&states);
            Vec::from_iter(tables.filter_map(|((name, it), now)| {
                Harm::at_end(name, now, &it.ends[order], orders > 1)
            }))
        };
        let size = |all: &Vec<Harm>| all.iter().map(|it| it.rows.len().max(1)).sum::<usize>();
        (0..orders).map(against).min_by_key(size).unwrap_or_default()
    }

    pub(crate) fn finish(
        mut self,
        world: &World,
        charges: Charges,
        coverage: Coverage,
    ) -> Judgement {
        let mut findings = charges.into_findings(world);
        findings.iter_mut().for_each(|finding| self.account.adopt(world, finding));
        let blind = world.tables.values().find(|table| table.is_blind);
        let is_whole = world.phase == Some(Phase::Ended) && world.stop.is_none();
        if is_whole && blind.is_none() {
            self.look_while_down(world);
            let mut harms = match self.account.failure() {
                None => self.final_harm(world),
                Some((role, _)) => {
                    findings.extend(self.account.stuck(world, role));
                    Vec::new()
                }
            };
            // A wrong end was a wrong state on the way too.
            self.passing
                .retain(|it| !it.what.is_unseen() || harms.iter().all(|end| end.table != it.table));
            harms.append(&mut self.passing);
            let finding = |it: &Harm| {
                self.account.finding(world, it, self.committed_twice.contains(&it.table))
            };
            findings.extend(harms.iter().map(finding));
            let is_unharmed = |table: &&Name| harms.iter().all(|it| it.table != **table);
            let unharmed = self.committed_twice.iter().filter(is_unharmed);
            findings.extend(unharmed.map(|table| self.account.double_commit(world, table)));
        }
        let otherwise = match (&world.stop, blind, coverage.unfired.first()) {
            (Some(Stop::Error(reason)), ..) => (Verdict::Error, reason.clone()),
            (Some(Stop::Inconclusive(reason) | Stop::Unsupported(reason)), ..) => {
                (Verdict::Inconclusive, reason.clone())
            }
            _ if !is_whole => (Verdict::Inconclusive, "the history is cut off".to_owned()),
            (_, Some(table), _) => {
                (Verdict::Inconclusive, format!("the rows of {} could not be followed", table.name))
            }
            (.., Some(what)) => (Verdict::Inconclusive, format!("{what} never fired")),
            _ => (Verdict::Pass, format!("{} judged", counted(self.account.runs(), "run"))),
        };
        Judgement {
            terms: world.terms.clone(),
            findings,
            otherwise,
            coverage,
            operations: Operations { judged: self.account.runs() as u64, ..Operations::default() },
            isolation: None,
            tables: world.tables.values().map(|table| (table.name.clone(), facts(table))).collect(),
        }
    }
}
