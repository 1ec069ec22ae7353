//! A whole run. Each entry point prepares clients, runs trials, and returns a result.

mod abilities;
mod bisect;
mod certify;
mod corpus;
mod doctor;
mod job;
mod plans;
mod replay;
mod retrials;
mod script;
mod searches;
mod series;
mod settings;
mod state;
mod trials;
mod written;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lakequake_clients::Master;
use lakequake_history::{ClientSpec, Format};
use lakequake_oracles::OracleName;
use lakequake_report::{RunFolder, RunResult, Shard};
use lakequake_scenario::Lookups;
use tokio_util::sync::CancellationToken;

pub use crate::abilities::lacks;
pub use crate::bisect::bisect;
pub use crate::certify::{CapabilityName, Certification, certify};
pub use crate::doctor::doctor;
pub use crate::job::{Narrowing, job};
pub use crate::replay::replay;
pub use crate::searches::{explore, sweep};
pub use crate::settings::Setting;
use crate::state::Run;
pub use crate::written::run;

/// What the user chose for a run, and what it takes from the program around it.
pub struct Options {
    pub clients: Vec<ClientSpec>,
    pub settings: Vec<Setting>,
    pub store: String,
    pub catalog: String,
    pub spark_master: Option<Master>,
    pub format_versions: Vec<(Format, u32)>,
    pub features: Vec<String>,
    pub seed: Option<u64>,
    pub jobs: Option<NonZeroUsize>,
    pub budget: Option<Duration>,
    pub shard: Option<Shard>,
    pub out: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub skipped_oracles: BTreeSet<OracleName>,
    pub lookups: Lookups,
    pub progress: Arc<dyn Progress>,
    /// Cancelling it stops the trials, and leaves a result.
    pub stop: CancellationToken,
}

/// Hears how a run goes.
pub trait Progress {
    /// Something has happened that stays worth reading.
    fn say(&self, line: &str);

    fn warn(&self, line: &str);

    fn working_on(&self, what: &str);

    /// The budget begins.
    fn count_down(&self, length: Duration);

    fn stand_at(&self, done: u64, of: u64);

    /// One more step is done.
    fn advance(&self);

    fn finish(&self);
}

/// A run that has a verdict, and whose reports are still to be written.
pub struct Finished {
    pub folder: RunFolder,
    pub result: RunResult,
}

/// Why there is no verdict.
#[derive(Debug)]
pub enum Failure {
    /// Bad usage or input. Nothing ran.
    Usage(anyhow::Error),
    Broke(anyhow::Error),
}

impl Failure {
    pub fn usage(error: impl Into<anyhow::Error>) -> Self {
        Self::Usage(error.into())
    }

    pub fn broke(error: impl Into<anyhow::Error>) -> Self {
        Self::Broke(error.into())
    }
}
