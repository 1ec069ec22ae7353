//! Figures that only the model can give: how many rows moved, and how far back a table is safe.

use std::collections::BTreeMap;

use lakequake_formats::FileRelease;
use lakequake_history::{Body, Event, MAIN, OperationKind};

use crate::model::{Table, Use, World};

#[derive(Clone, Default)]
pub(crate) struct Windows(BTreeMap<String, f64>);

impl Windows {
    fn figure(&mut self, table: &Table, name: &str, initial: f64) -> &mut f64 {
        self.0.entry(format!("{}.{name}", table.base_name())).or_insert(initial)
    }

    pub(crate) fn step(&mut self, world: &World, event: &Event) {
        let Some(table) = event.table.as_ref().and_then(|name| world.tables.get(name)) else {
            return;
        };
        match &event.body {
            // A reader that began just before a file left main had until its deletion.
            Body::Deleted { path, .. } => {
                let object = &table.objects[path];
                let is_first = object.deleted.is_some_and(|deletion| deletion.t_us == event.t_us);
                if let (Use::Released(_), Some(released), true) =
                    (object.current_use(), object.used_since(), is_first)
                {
                    let last_at_head = superseded_at(table, released);
                    let safe_s = world
                        .elapsed_ms(table.versions[last_at_head].answered_us, event.t_us)
                        as f64
                        / 1e3;
                    let shortest = self.figure(table, "longest_safe_read_s", safe_s);
                    *shortest = shortest.min(safe_s);
                }
            }
            Body::Published(publication)
                if world
                    .attempt(publication.attempt)
                    .is_some_and(|attempt| attempt.kind() == OperationKind::Restore) =>
            {
                *self.figure(table, "rows_rolled_back", 0.0) +=
                    table.change_at(table.newest(), MAIN).removed.len() as f64;
            }
            Body::Superseded { by } => {
                let backup = world.tables.get(by).and_then(|backup| backup.versions.last());
                let head = table.versions.last().and_then(|version| version.head(MAIN));
                let lost = table
                    .ledger
                    .between(backup.and_then(|backup| backup.head(MAIN)), head)
                    .added
                    .len();
                *self.figure(table, "rows_lost", 0.0) += lost as f64;
            }
            _ => {}
        }
    }

    pub(crate) fn finish(mut self, world: &World) -> BTreeMap<String, f64> {
        for table in world.tables.values().filter(|table| table.is_current) {
            let restorable: Vec<_> = table.restorable().collect();
            *self.figure(table, "restorable_versions", 0.0) = restorable.len() as f64;
            if let Some(oldest) = restorable.first() {
                *self.figure(table, "restorable_s", 0.0) =
                    world.elapsed_ms(table.versions[oldest.born].answered_us, world.now_us) as f64
                        / 1e3;
            }
        }
        self.0
    }
}

/// The version since which the files that this one released have been out of main: the version itself,
/// unless the format releases them only when it expires the last snapshot that has them.
fn superseded_at(table: &Table, released: usize) -> usize {
    let is_by_expiry = table.rules.cleanups().release == FileRelease::ByExpiry;
    let nodes = if is_by_expiry { table.ledger.nodes() } else { &[] };
    let expired = nodes.iter().rposition(|node| node.dropped == Some(released));
    expired.and_then(|at| nodes.get(at + 1)).map_or(released, |node| node.born.min(released))
}
