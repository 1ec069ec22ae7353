//! A history listing names each retained version once, and no other.

use std::collections::BTreeSet;

use lakequake_history::{Body, Observed};

use super::Oracle;
use crate::charge::{Charge, Charges};
use crate::model::{Table, World};
use crate::{Excuse, Kind};

#[derive(Default)]
pub(super) struct HistoryListing;

impl Oracle for HistoryListing {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Returned(returned) = event else { return };
        let Some(Observed::Versions(listed)) = &returned.observed else { return };
        let Some(attempt) = world.attempts.get(&returned.attempt) else { return };
        if !table.knows_rows_since(0) || table.is_broken {
            return charges.pass_over(attempt.id, Excuse::Damage);
        }
        let distinct: BTreeSet<i64> = listed.iter().copied().collect();
        let invented: Vec<i64> = distinct
            .iter()
            .copied()
            .filter(|&version| table.ledger.numbered(version).is_empty())
            .collect();
        // What was dropped may linger in a listing: a Delta log entry outlives its checkpoint.
        let retained = table
            .ledger
            .nodes()
            .iter()
            .filter(|node| node.born <= world.oldest_seen(attempt) && node.dropped.is_none());
        let omitted: Vec<i64> = retained
            .map(|node| node.version)
            .filter(|version| !distinct.contains(version))
            .collect();
        let fault = if let Some(version) = invented.first() {
            format!("listed version {version}, which the table never had.")
        } else if let Some(version) = omitted.first() {
            format!("left out {} of the retained versions, such as {version}.", omitted.len())
        } else if distinct.len() < listed.len() {
            "listed a version twice.".to_owned()
        } else {
            return;
        };
        charges.file(world, table, Charge::new(Kind::WrongRead, Some(attempt.id), fault));
    }
}
