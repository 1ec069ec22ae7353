//! Orphan removal that succeeds leaves no file that it promises to remove.

use lakequake_history::Body;
use lakequake_history::text::counted;

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges};
use crate::cleanup::Cleanup;
use crate::model::{Table, World};

#[derive(Default)]
pub(super) struct Orphans;

impl Oracle for Orphans {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some(cleaner) = world.attempts.get(&returned.attempt) else { return };
        let Some(cleanup) = Cleanup::of(world, table, cleaner) else { return };
        let leaked =
            table.existing().filter(|(object, stored)| cleanup.owes_orphan(object, stored));
        let leaked: Vec<&String> = leaked.map(|(_, stored)| &stored.path).collect();
        if !leaked.is_empty() {
            let summary = format!(
                "reported success, but left {} past retention that no version ever used.",
                counted(leaked.len(), "file")
            );
            charges.file(
                world,
                table,
                Charge::new(Kind::OrphanLeak, Some(cleaner.id), summary).files(leaked),
            );
        }
    }
}
