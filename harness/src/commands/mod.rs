//! One file a command. Each returns the process's exit code.

mod audit;
mod check;
mod doctor;
mod run;
mod sql;
mod validate;

use std::io::Write;

use crate::cli::{ScenarioArgs, UserCommand};
use crate::report::{RunFolder, RunResult, summary};
use crate::scenario::{Parameters, Scenario, library};

pub(crate) use audit::AuditArgs;
pub(crate) use sql::SqlArgs;

/// A command that ends without a verdict.
pub(crate) struct Failure {
    pub exit_code: u8,
    pub error: anyhow::Error,
}

impl Failure {
    /// Bad usage or input. Nothing ran.
    pub(crate) fn usage(error: impl Into<anyhow::Error>) -> Self {
        Self { exit_code: 2, error: error.into() }
    }

    pub(crate) fn broke(error: impl Into<anyhow::Error>) -> Self {
        Self { exit_code: 4, error: error.into() }
    }
}

pub(crate) async fn execute(command: UserCommand) -> Result<u8, Failure> {
    match command {
        UserCommand::Run { scenarios, options } => run::run(&load(&scenarios)?, *options).await,
        UserCommand::Check { run, judging } => check::check(&run, &judging),
        UserCommand::Sql(arguments) => sql::sql(&arguments).await,
        UserCommand::Doctor { options } => doctor::doctor(*options).await,
        UserCommand::Audit(arguments) => audit::audit(arguments).await,
        UserCommand::Validate { scenarios } => Ok(validate::validate(&load(&scenarios)?)),
    }
}

fn load(arguments: &ScenarioArgs) -> Result<Vec<Scenario>, Failure> {
    library::resolve(&arguments.names, &mut Parameters::new(arguments.set.clone()))
        .map_err(Failure::usage)
}

/// Writes a finished run's files and prints its summary. The trials are in `histories`.
pub(crate) fn publish(
    folder: &RunFolder,
    histories: &RunFolder,
    result: &mut RunResult,
) -> Result<u8, Failure> {
    let written = folder.write_reproducers(result, histories).and(folder.write_result(result));
    print(&summary(result, &folder.path, &histories.path));
    written.map(|()| result.exit_code()).map_err(Failure::broke)
}

/// A reader that has closed the pipe has seen enough, and does not change the exit code.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}
