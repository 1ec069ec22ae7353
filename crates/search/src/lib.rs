//! Trials that nobody wrote. A strategy proposes scenarios, and each distinct finding is reduced.
//!
//! ```text
//! sweep | overlap | explore ─► scenario ─► trial ─► tally
//!            ▲                               │ a new finding
//!            └──── what it did ◄─────────────┴─► reduction ─► smaller scenario ─► trial
//! ```
//!
//! Nothing here knows a client's name or release: only the operations that a driver declares.

mod budget;
mod data_edits;
mod edits;
mod explore;
mod faults;
mod guesses;
mod overlap;
mod reduction;
mod scheduler;
mod script;
mod sightings;
mod subject;
mod sweep;
#[cfg(test)]
mod testing;

use std::sync::Arc;
use std::time::Duration;

use lakequake_history::{Assumes, FaultKind, OperationKind};
use lakequake_record::Assessment;
use lakequake_report::Tally;
use lakequake_scenario::Scenario;

pub use crate::budget::Budget;
pub use crate::explore::{Coverage, Explore};
pub use crate::overlap::{Overlap, Pairs};
pub use crate::scheduler::{Reach, conclude, search};
pub use crate::subject::Subject;
pub use crate::sweep::Sweep;

/// Narrows or widens a search. An empty list means the usual ones.
#[derive(Clone, Debug, Default)]
pub struct SearchOptions {
    pub assume: Option<Assumes>,
    pub faults: Vec<FaultKind>,
    pub operations: Vec<OperationKind>,
}

pub trait Strategy {
    /// Tells the strategy which of its proposals a trial was.
    type Ticket;

    /// `None` if it has nothing to try, or nothing until the running trials have ended.
    fn propose(&mut self) -> Option<(Scenario, Self::Ticket)>;

    fn observe(&mut self, ticket: Self::Ticket, trial: &Assessment);

    /// The budget has cut a trial short, so it may be proposed again.
    fn take_back(&mut self, _ticket: Self::Ticket) {}

    /// Whether it has done enough for a certificate to rate it. That part is proposed first.
    fn can_be_rated(&self) -> bool;

    /// False for a trial that it runs only to learn from, and that another shard counts.
    fn counts(&self, _ticket: &Self::Ticket) -> bool {
        true
    }

    /// Takes note of a scenario that holds no more than a known finding needs.
    fn avoid(&mut self, _reproducer: &Scenario) {}

    /// The ground that it has covered, if a later search could go on from there.
    fn coverage(&self) -> Option<&Coverage> {
        None
    }

    /// How many trials it still means to propose, if it will ever run out.
    fn left(&self) -> Option<usize>;

    /// Adds to the result what it covered, and says how that falls short of its task.
    fn conclude(self, tally: &mut Tally) -> Option<String>;
}

/// Runs a search's trials on one client, and keeps their result.
pub trait Runner {
    /// The trial is cut short when the budget is over.
    fn perform(
        &self,
        scenario: Arc<Scenario>,
        budget: &Budget,
    ) -> impl Future<Output = anyhow::Result<Performed>>;

    /// How many trials to run at once.
    fn jobs(&self, are_short: bool) -> usize;

    /// Removes a trial's folder.
    fn discard(&self, history: &str) -> anyhow::Result<()>;

    fn with_tally<T>(&self, change: impl FnOnce(&mut Tally) -> T) -> T;

    /// Follows each trial, with how far the search has come.
    fn advanced(&self, done: u64, of: u64) -> anyhow::Result<()>;

    /// Comes every few seconds, and after the last finding has been reported.
    fn remember(&self, coverage: &Coverage) -> anyhow::Result<()>;

    /// Comes every few seconds, with how far the search has come in words.
    fn report(&self, status: &str);

    /// Tells the user.
    fn say(&self, line: &str);
}

/// A trial that has been run and judged, and not yet counted.
pub struct Performed {
    /// Its folder, relative to the run's.
    pub history: String,
    pub assessment: Assessment,
    pub took: Duration,
}
