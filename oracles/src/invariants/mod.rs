//! One invariant a file. To add one, write its file and give it a line in [`OracleName`].

mod change_feed;
mod checks;
mod constraints;
mod erasure;
mod failures;
mod files;
mod history_listing;
mod metadata;
mod once;
mod orphans;
mod outcomes;
mod reads;
mod recovery;
mod refs;
mod rows;
mod scans;
mod store_contract;
mod versions;
mod well_formed;

use std::collections::BTreeSet;

use lakequake_history::Body;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::charge::Charges;
use crate::model::{Table, World};

/// A fold over the events of a trial.
pub(crate) trait Oracle: Send {
    /// Sees one event about a table, which the model has taken in already.
    fn step(&mut self, _world: &World, _table: &Table, _event: &Body, _charges: &mut Charges) {}

    fn finish(&mut self, _world: &World, _charges: &mut Charges) {}
}

macro_rules! oracles {
    ($($name:ident => $oracle:ty,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum OracleName {
            $($name,)*
        }

        fn build(name: OracleName) -> Box<dyn Oracle> {
            match name {
                $(OracleName::$name => Box::<$oracle>::default(),)*
            }
        }
    };
}

oracles! {
    Rows => rows::Rows,
    Once => once::Once,
    Outcomes => outcomes::Outcomes,
    Reads => reads::Reads,
    Scans => scans::Scans,
    Constraints => constraints::Constraints,
    ChangeFeed => change_feed::ChangeFeed,
    HistoryListing => history_listing::HistoryListing,
    Files => files::Files,
    Versions => versions::Versions,
    Refs => refs::Refs,
    Metadata => metadata::Metadata,
    WellFormed => well_formed::WellFormed,
    Orphans => orphans::Orphans,
    Recovery => recovery::Recovery,
    StoreContract => store_contract::StoreContract,
    Checks => checks::Checks,
    Erasure => erasure::Erasure,
    Failures => failures::Failures,
}

pub(crate) fn all_but(skipped: &BTreeSet<OracleName>) -> Vec<(OracleName, Box<dyn Oracle>)> {
    OracleName::VARIANTS
        .iter()
        .filter(|name| !skipped.contains(name))
        .map(|&name| (name, build(name)))
        .collect()
}
