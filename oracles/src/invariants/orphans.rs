//! A cleanup that succeeds leaves no file that it promises to remove.

use lakequake_history::text::counted;
use lakequake_history::{Body, Stored};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges};
use crate::cleanup::Cleanup;
use crate::model::{Object, Table, World};

#[derive(Default)]
pub(super) struct Orphans;

impl Oracle for Orphans {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some(cleaner) = world.attempts.get(&returned.attempt) else { return };
        let Some(cleanup) = Cleanup::of(world, table, cleaner) else { return };
        let left = |owes: fn(&Cleanup, &Object, &Stored) -> bool| {
            let files = table.existing().filter(|(object, stored)| owes(&cleanup, object, stored));
            Vec::from_iter(files.map(|(_, stored)| &stored.path))
        };
        let kinds = [
            (
                left(|cleanup, object, stored| cleanup.owes_orphan(object, stored)),
                "no version ever used",
                Some(Kind::OrphanLeak),
            ),
            (
                left(|cleanup, object, stored| cleanup.owes_released(object, stored)),
                "the table has let go of",
                None,
            ),
        ];
        for (leaked, which, formerly) in kinds.into_iter().filter(|it| !it.0.is_empty()) {
            let summary = format!(
                "reported success, but left {} past retention that {which}.",
                counted(leaked.len(), "file")
            );
            let charge = Charge::new(Kind::OrphanLeak, Some(cleaner.id), summary);
            charges.file(world, table, charge.files(leaked).formerly(formerly));
        }
    }
}
