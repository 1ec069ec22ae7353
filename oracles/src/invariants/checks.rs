//! The scenario's own checks hold: its quality gates, and its thresholds on measurements.

use lakequake_history::{Body, Checked, Consequence};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges};
use crate::model::{Table, World};

#[derive(Default)]
pub(super) struct Checks;

impl Oracle for Checks {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Checked(Checked { name, consequence, detail }) = event else { return };
        if *consequence == Consequence::Failed
            && charges.is_unfounded(world, &format!("the check `{name}`"))
        {
            return;
        }
        let outcome = match consequence {
            Consequence::Passed => return,
            Consequence::Blocked => " The gate held back the steps that it guards.",
            Consequence::Warned | Consequence::Failed => "",
        };
        let charge = Charge::new(
            Kind::GateFailed,
            None,
            format!("failed the check `{name}`: {detail}.{outcome}"),
        );
        charges.file(
            world,
            table,
            charge.cause(format!("check_{name}")).warn_if(*consequence != Consequence::Failed),
        );
    }
}
