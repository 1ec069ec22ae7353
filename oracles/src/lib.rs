//! Pure folds over a history that say which promises were broken.
//!
//! ```text
//! event ─► model (what is true now) ─► each invariant ─► findings ─┐
//!                                   └► coverage (what was reached) ┴► verdict
//! ```
//!
//! Nothing here knows a client, a release or a scenario's text, and nothing does I/O.

mod charge;
mod coverage;
mod damage;
mod effect;
mod finding;
mod invariants;
mod model;
mod verdict;

use std::collections::BTreeSet;

use lakequake_history::{Body, Event};

pub use coverage::{Coverage, Orphans, situations};
pub use finding::{Blame, Evidence, Finding, Kind, SecondOpinion, Severity};
pub use invariants::OracleName;
pub use verdict::{Judgement, TableFacts, Verdict};

use charge::Charges;
use coverage::Tracker;
use invariants::Oracle;
use model::World;

/// Judges one trial's history, an event at a time.
pub struct Judge {
    world: World,
    oracles: Vec<Box<dyn Oracle>>,
    tracker: Tracker,
    charges: Charges,
}

impl Judge {
    /// A judge with every oracle but the skipped ones.
    pub fn new(skipped: &BTreeSet<OracleName>) -> Self {
        Self {
            world: World::default(),
            oracles: invariants::all_but(skipped),
            tracker: Tracker::default(),
            charges: Charges::default(),
        }
    }

    /// Takes the next event, with its rows loaded.
    pub fn step(&mut self, event: &Event) {
        if self.world.is_past_judging() {
            return;
        }
        self.world.apply(event);
        if self.world.is_past_judging() {
            return;
        }
        self.tracker.step(&self.world, event);
        if let Some(table) = event.table.as_ref().and_then(|name| self.world.tables.get(name)) {
            for oracle in &mut self.oracles {
                oracle.step(&self.world, table, &event.body, &mut self.charges);
            }
        }
        if let Body::Returned(returned) = &event.body {
            self.world.forget_input(returned.attempt);
        }
    }

    /// The verdict on the events so far. A history that is cut off is judged as far as it goes.
    pub fn finish(mut self) -> Judgement {
        for oracle in &mut self.oracles {
            oracle.finish(&self.world, &mut self.charges);
        }
        let coverage = self.tracker.finish(&self.world);
        Judgement::new(&self.world, self.charges, coverage)
    }
}
