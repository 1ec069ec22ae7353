//! A user's own job, run as a black box on a copy of what its setup left.
//!
//! ```text
//! case ─► trial ─► sandbox (keeper ─► the job) ─► gateway ◄─ trap
//!                                                    └─► log ─► tables (readers) ─► history
//! ```

mod case;
mod checks;
mod environment;
mod history;
mod keeper;
mod log;
mod plan;
mod sandbox;
mod tables;
mod trap;
mod trial;

pub use crate::case::Case;
pub use crate::checks::Checks;
pub use crate::history::History;
pub use crate::keeper::keep;
pub use crate::plan::plan;
pub use crate::sandbox::Sandbox;
pub use crate::trial::{Bench, Recording, Script};

/// What the user asked for. Commands come from the command line alone.
#[derive(Clone, Debug)]
pub struct Job {
    pub command: Vec<String>,
    /// This and the rival are lines for a shell.
    pub setup: Option<String>,
    pub beside: Option<String>,
    pub retries: u32,
    pub ignored_columns: Vec<String>,
    pub checks: Vec<String>,
    pub allow_network: bool,
}

impl Job {
    /// The name of its scenario and of its client in a result.
    pub const NAME: &str = "job";
    pub const USUAL_RETRIES: u32 = 2;

    /// The command line that tests it, with further options.
    pub fn command_line(&self, further: &[String]) -> String {
        let retries = (self.retries != Self::USUAL_RETRIES).then(|| self.retries.to_string());
        let options = [
            ("--setup", self.setup.as_slice()),
            ("--beside", self.beside.as_slice()),
            ("--retries", retries.as_slice()),
            ("--ignore-column", &self.ignored_columns),
            ("--check", &self.checks),
        ];
        let mut words = vec!["lakequake", "job"];
        words.extend(options.iter().flat_map(|(name, all)| all.iter().flat_map(|it| [*name, it])));
        words.extend(self.allow_network.then_some("--allow-network"));
        words.extend(further.iter().map(String::as_str).chain(["--"]));
        words.extend(self.command.iter().map(String::as_str));
        environment::without_secrets(&shlex::try_join(words).unwrap_or_default())
    }
}
