//! A table's files follow the format's specification, and its checkpoints equal the full replay.

use lakequake_history::{Body, FlawKind};

use super::Oracle;
use crate::charge::{Charge, Charges, Scope};
use crate::model::{Table, World};
use crate::{Kind, gist};

#[derive(Default)]
pub(super) struct WellFormed;

impl Oracle for WellFormed {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Flawed(flaw) = event else { return };
        // What follows from a file that the store spoiled is reported as that.
        if table.objects.get(&flaw.path).is_some_and(|object| object.spoiled) {
            return;
        }
        let kind = match flaw.kind {
            FlawKind::Unparsable => Kind::UnreadableVersion,
            FlawKind::Gap => Kind::LostVersion,
            FlawKind::Checkpoint | FlawKind::Omission => Kind::BadCheckpoint,
            FlawKind::Metadata => Kind::BadMetadata,
        };
        let summary = format!("left a flaw in {}: {}", flaw.path, flaw.detail);
        let charge = Charge::new(kind, flaw.attempt, summary)
            .shape(&gist::of_sentence(&flaw.detail))
            .scope(Scope::Shape)
            .formerly((flaw.kind != FlawKind::Omission).then_some(kind));
        charges.file(world, table, charge.files([&flaw.path]));
    }
}
