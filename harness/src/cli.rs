//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use lakequake_history::Format;
use lakequake_oracles::OracleName;
use strum::VariantNames;

use crate::client::ClientSpec;
use crate::infrastructure::StoreChoice;
use crate::scenario::{SEED_LIMIT, nearest};

const EXAMPLES: &str = "\
Examples:
  lakequake run smoke
  lakequake run crash-before-commit --client delta-rs --store minio --seed 7
  lakequake check results/2026-12-25T20-00-00Z-1a2b

Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 4 error";

/// Crashes real table-format clients at exact requests, and judges every row that they publish.
#[derive(Parser)]
#[command(name = "lakequake", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    User(UserCommand),
    /// Serves the driver protocol for a built-in client.
    #[command(hide = true, name = "internal-driver")]
    Driver { name: String, defect: Option<String> },
    /// Ends the processes of a harness that died.
    #[command(hide = true, name = "internal-reaper")]
    Reaper,
}

#[derive(Subcommand)]
pub(crate) enum UserCommand {
    /// Run scenarios and judge them
    Run {
        #[command(flatten)]
        scenarios: ScenarioArgs,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
    /// Judge a stored run again, with no store and no client
    Check {
        /// The folder of a run
        run: PathBuf,
        #[command(flatten)]
        judging: JudgingOptions,
    },
    /// Query a stored run's operations, requests, versions, files and findings
    Sql(crate::commands::SqlArgs),
    /// Check that a client's driver, the store and the catalog are fit to test with
    Doctor {
        #[command(flatten)]
        options: Box<RunOptions>,
    },
    /// Check the health of an existing Delta or Iceberg table, without writing to it
    Audit(crate::commands::AuditArgs),
    /// Check scenario files without running them
    Validate {
        #[command(flatten)]
        scenarios: ScenarioArgs,
    },
}

#[derive(Args)]
pub(crate) struct ScenarioArgs {
    /// Files, folders, or names of shipped scenarios and suites
    #[arg(required = true, value_name = "SCENARIO")]
    pub names: Vec<String>,
    /// Give a scenario's parameter a value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

#[derive(Args, Clone)]
pub(crate) struct RunOptions {
    /// The client to test (repeatable) [default: delta-rs and iceberg-rust]
    ///
    /// delta-rs, iceberg-rust, iceberg-reference, deltalake@V, pyiceberg@V or exec:COMMAND.
    /// V is a release, `latest` or a wheel's path, and pins may follow it after commas.
    /// NAME+DEFECT switches on a planted defect.
    #[arg(long = "client", value_name = "SPEC")]
    pub clients: Vec<ClientSpec>,
    /// `embedded`, or `minio` to start the one on PATH
    #[arg(long, default_value = "embedded")]
    pub store: StoreChoice,
    /// Create tables in this format version, as in iceberg=2 (repeatable)
    #[arg(long = "format-version", value_name = "FORMAT=N", value_parser = format_version)]
    pub format_versions: Vec<(Format, u32)>,
    /// Fixes the workload and the fault plan [default: random, and printed]
    #[arg(long, value_parser = clap::value_parser!(u64).range(..SEED_LIMIT))]
    pub seed: Option<u64>,
    /// How many trials run at once [default: the number of cores]
    #[arg(long)]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub judging: JudgingOptions,
}

#[derive(Args, Clone)]
pub(crate) struct JudgingOptions {
    /// Where to write the result [default: a new folder under results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Turn an oracle off, to see that the self-test notices (repeatable)
    #[arg(long = "skip-oracle", value_name = "NAME", value_parser = oracle)]
    pub skipped_oracles: Vec<OracleName>,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn format_version(text: &str) -> Result<(Format, u32), String> {
    let (name, version) = text.split_once('=').ok_or("write FORMAT=N, as in iceberg=2")?;
    let format: Format = name
        .trim()
        .parse()
        .map_err(|_| format!("unknown format `{name}`; {}", nearest(name, Format::VARIANTS)))?;
    let known = lakequake_formats::versions(format);
    let version = version.trim().parse().ok().filter(|version| known.contains(version));
    Ok((
        format,
        version.ok_or_else(|| {
            format!("lakequake reads {format} versions {} to {}", known.start(), known.end())
        })?,
    ))
}

fn oracle(name: &str) -> Result<OracleName, String> {
    name.replace('-', "_").to_lowercase().parse().map_err(|_| nearest(name, OracleName::VARIANTS))
}
