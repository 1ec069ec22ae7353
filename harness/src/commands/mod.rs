//! One file a command. Each returns the process's exit code.

mod audit;
mod certify;
mod check;
mod diff;
mod doctor;
mod explore;
mod merge;
mod replay;
mod run;
mod scenarios;
mod sql;
mod sweep;
mod validate;

use std::io::Write;

use clap::CommandFactory;

use crate::cli::{Cli, ScenarioArgs, UserCommand, named};
use crate::report::{RunFolder, RunResult, summary};
use crate::scenario::{Parameters, Scenario, json_schema, library};
use crate::search::{Overlap, Pairs};

pub(crate) use audit::AuditArgs;
pub(crate) use certify::CertifyArgs;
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
        UserCommand::Run { scenarios, options } => {
            let (scenarios, overlap) = load_with_overlap(scenarios)?;
            run::run(&scenarios, overlap, *options).await
        }
        UserCommand::Sweep { scenarios, depth, search, options } => {
            let (scenarios, None) = load_with_overlap(scenarios)? else {
                return Err(Failure::usage(anyhow::anyhow!("`overlap` is run, and not swept")));
            };
            sweep::sweep(&scenarios, &search, depth, *options).await
        }
        UserCommand::Explore { no_faults, search, options } => {
            explore::explore(&search, !no_faults, *options).await
        }
        UserCommand::Certify(arguments) => certify::certify(*arguments).await,
        UserCommand::Replay { options, .. } | UserCommand::Doctor { options }
            if options.shard.is_some() =>
        {
            Err(Failure::usage(anyhow::anyhow!("--shard is for run, sweep, explore and certify")))
        }
        UserCommand::Replay { trial, options } => replay::replay(&trial, *options).await,
        UserCommand::Check { run, judging } => check::check(&run, &judging),
        UserCommand::Diff { earlier, later } => diff::diff(&earlier, &later),
        UserCommand::Merge { runs, report } => merge::merge(&runs, &report),
        UserCommand::Sql(arguments) => sql::sql(&arguments).await,
        UserCommand::Doctor { options } => doctor::doctor(*options).await,
        UserCommand::Audit(arguments) => audit::audit(arguments).await,
        UserCommand::Validate { scenarios } => {
            let (mut scenarios, overlap) = load_with_overlap(scenarios)?;
            scenarios.extend(overlap.map(|_| Overlap::scenario()));
            Ok(validate::validate(&scenarios))
        }
        UserCommand::Scenarios { names, copy } => scenarios::scenarios(&names, copy.as_deref()),
        UserCommand::Schema => {
            print(&format!("{:#}\n", json_schema()));
            Ok(0)
        }
        UserCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lakequake", &mut script);
            print(&String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}

fn load(arguments: &ScenarioArgs) -> Result<Vec<Scenario>, Failure> {
    library::resolve(&arguments.names, &mut Parameters::new(arguments.set.clone()))
        .map_err(Failure::usage)
}

/// The suite `overlap` has no files: its trials follow from what each client can do.
fn load_with_overlap(
    mut arguments: ScenarioArgs,
) -> Result<(Vec<Scenario>, Option<Pairs>), Failure> {
    let is_overlap = |name: &mut String| name.eq_ignore_ascii_case(Overlap::NAME);
    let mut overlap = arguments.names.extract_if(.., is_overlap).last().map(|_| Pairs::default());
    if let Some(pairs) = &mut overlap {
        for (name, value) in arguments.set.extract_if(.., |(name, _)| name == "a" || name == "b") {
            let kind = named(&value).map_err(|hint| {
                Failure::usage(anyhow::anyhow!("--set {name}: no operation `{value}`; {hint}"))
            })?;
            *(if name == "a" { &mut pairs.a } else { &mut pairs.b }) = Some(kind);
        }
    }
    Ok((load(&arguments)?, overlap))
}

/// Writes a finished run's files and prints its summary. The trials are in `histories`.
pub(crate) fn publish(
    folder: &RunFolder,
    histories: &RunFolder,
    result: &mut RunResult,
) -> Result<u8, Failure> {
    let written = folder.write_all(result, histories);
    print(&summary(result, written.is_ok().then_some(&folder.path), &histories.path));
    written.map(|()| result.exit_code()).map_err(Failure::broke)
}

/// A reader that has closed the pipe has seen enough, and does not change the exit code.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}
