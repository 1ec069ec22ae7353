//! The store refuses a write that is conditional on its object's absence, if the object exists.

use lakequake_history::{Body, Name, Stored};

use super::Oracle;
use crate::charge::{Charge, Charges};
use crate::model::{Table, World};
use crate::{Blame, Kind};

#[derive(Default)]
pub(super) struct StoreContract {
    accepted: Vec<(Name, Stored)>,
}

impl Oracle for StoreContract {
    fn step(&mut self, world: &World, table: &Table, event: &Body, _charges: &mut Charges) {
        match event {
            Body::Stored(stored)
                if stored.if_absent && table.objects[&stored.path].overwrote.is_some() =>
            {
                self.accepted.push((table.name.clone(), stored.clone()));
            }
            // A deletion that was sent while the write was in flight may have overtaken it.
            Body::Deleted { path, .. } => self.accepted.retain(|(name, stored)| {
                !(*name == table.name && stored.path == *path && world.now_us <= stored.answered_us)
            }),
            _ => {}
        }
    }

    fn finish(&mut self, world: &World, charges: &mut Charges) {
        for (table, stored) in &self.accepted {
            let summary = format!(
                "wrote {} on the condition that it not exist. It existed, and the store accepted the write.",
                stored.path
            );
            let charge = Charge::new(Kind::StoreContract, stored.attempt, summary)
                .blame(Blame::Store)
                .files([&stored.path]);
            charges.file(world, &world.tables[table], charge);
        }
    }
}
