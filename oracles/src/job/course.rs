//! Follows each of a job's tables by its name, through drops and renames.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{Body, Event, JobEvent, Labels, MAIN, Name, Phase, RowSet, TableState};

use super::{Passage, state};
use crate::model::{Diff, Head, Table, World};
use crate::selector::Selector;

#[derive(Default)]
pub(super) struct Course {
    /// The history's table that goes by each name now.
    named: BTreeMap<Name, Name>,
    /// The same when the setup had ended, with its head.
    start: BTreeMap<Name, (Name, Head)>,
    on_the_way: BTreeMap<Name, TableState>,
}

pub(super) fn ignored<'a>(world: &'a World, name: &str) -> &'a BTreeSet<String> {
    static NONE: BTreeSet<String> = BTreeSet::new();
    world.terms.job.as_ref().and_then(|job| job.ignored.get(name)).unwrap_or(&NONE)
}

fn head(table: &Table) -> Head {
    table.versions.last()?.head(MAIN)
}

fn by_name(table: &Table, rows: &RowSet) -> RowSet {
    let relabelled =
        table.versions.last().map(|it| it.schema.relabel(rows, Labels::Ids, Labels::Names));
    relabelled.unwrap_or_default()
}

impl Course {
    /// Returns the names whose state the job has changed with the event.
    pub(super) fn step(&mut self, world: &World, event: &Event) -> Vec<Name> {
        let is_its = |(_, table): &(&Name, &Name)| Some(*table) == event.table.as_ref();
        let mut names = Vec::from_iter(self.named.iter().filter(is_its).map(|it| it.0.clone()));
        match (&event.body, &event.table) {
            (Body::Phase(Phase::Load), _) => {
                let start = |(name, it): (&Name, &Name)| {
                    Some((name.clone(), (it.clone(), head(world.tables.get(it)?))))
                };
                self.start = self.named.iter().filter_map(start).collect();
            }
            (Body::Job(job), Some(table)) if let JobEvent::Named { name } = &**job => {
                self.named.retain(|_, known| known != table);
                self.named.extend(name.clone().map(|name| (name, table.clone())));
                names.extend(name.clone());
            }
            (Body::Published(_), _) => {}
            _ => names.clear(),
        }
        if world.phase == Some(Phase::Load) { names } else { Vec::new() }
    }

    pub(super) fn table_named(&self, name: &str) -> Option<&Name> {
        self.named.get(name)
    }

    /// Without the columns that are ignored.
    pub(super) fn state(&self, world: &World, name: &Name) -> TableState {
        let now = self.named.get(name).and_then(|table| world.tables.get(table));
        let start = self.start.get(name).map(|(table, head)| (&world.tables[table], *head));
        let whole = |(table, head): (&Table, Head)| {
            by_name(table, &table.ledger.select(head, &Selector::Everything))
        };
        let (added, removed) = match (now, start) {
            (Some(now), Some((start, from))) if now.name == start.name => {
                let Diff { added, removed } = now.ledger.between(from, head(now));
                (by_name(now, &added), by_name(now, &removed))
            }
            _ => (
                now.map(|now| whole((now, head(now)))).unwrap_or_default(),
                start.map(whole).unwrap_or_default(),
            ),
        };
        let columns =
            now.and_then(|now| now.versions.last()).into_iter().flat_map(|it| &it.schema.0);
        let mut state =
            TableState { columns: columns.map(|it| it.name.clone()).collect(), added, removed };
        if !ignored(world, name).is_empty() {
            state = state::without(&state, ignored(world, name));
        }
        let Diff { added, removed } = state::change(&state);
        TableState { added, removed, ..state }
    }

    pub(super) fn note_passage(&mut self, world: &World, name: &Name) {
        let now = self.state(world, name);
        let known = self.on_the_way.entry(name.clone()).or_default();
        *known = state::union(known, &now);
    }

    pub(super) fn passages(&self, world: &World) -> BTreeMap<Name, Passage> {
        let passage = |name: &Name| Passage {
            end: self.state(world, name),
            on_the_way: self.on_the_way.get(name).cloned().unwrap_or_default(),
        };
        self.named
            .keys()
            .chain(self.start.keys())
            .map(|name| (name.clone(), passage(name)))
            .collect()
    }
}
