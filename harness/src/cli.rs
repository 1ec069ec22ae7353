//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use lakequake_history::{Assumes, FaultKind, Format, OperationKind};
use lakequake_oracles::OracleName;
use strum::VariantNames;

use crate::client::{ClientSpec, Master};
use crate::scenario::{SEED_LIMIT, Span, nearest};

const EXAMPLES: &str = "\
Examples:
  lakequake run smoke
  lakequake run crash-before-commit --client delta-rs --store minio --seed 7
  lakequake sweep lost-commit-reply --client deltalake@1.7.0
  lakequake explore --client pyiceberg@latest --budget 90s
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
    /// Try every fault at every request of a scenario's operations
    Sweep {
        #[command(flatten)]
        scenarios: ScenarioArgs,
        /// 2 adds a second fault, or a rival's operation in the gap
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
        depth: u8,
        #[command(flatten)]
        search: SearchOptions,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
    /// Generate workloads, schedules and faults until the budget is spent
    Explore {
        /// Inject no fault at all
        #[arg(long, conflicts_with_all = ["faults", "assume"])]
        no_faults: bool,
        #[command(flatten)]
        search: SearchOptions,
        #[command(flatten)]
        options: Box<RunOptions>,
    },
    /// Run a stored trial again, with its requests in their recorded order
    Replay {
        /// The folder of a trial, as in RUN/trials/000001
        trial: PathBuf,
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
    /// delta-rs, iceberg-rust, iceberg-reference, deltalake@V, pyiceberg@V, spark-iceberg@V,
    /// spark-delta@V, spark-hudi@V or exec:COMMAND.
    /// V is a release, `latest` or a wheel's path, and pins may follow it after commas.
    /// NAME+DEFECT switches on a planted defect.
    #[arg(long = "client", value_name = "SPEC")]
    pub clients: Vec<ClientSpec>,
    /// `embedded`, `minio` to start the one on PATH, or a bucket of yours
    ///
    /// Write s3://BUCKET/FOLDER, or http://HOST/BUCKET/FOLDER for another endpoint. The keys come
    /// from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    #[arg(long, default_value = "embedded")]
    pub store: String,
    /// `embedded`, or the URL of an Iceberg REST catalog that can write to --store URL
    ///
    /// A bearer token comes from LAKEQUAKE_CATALOG_TOKEN.
    #[arg(long, default_value = "embedded")]
    pub catalog: String,
    /// Run Spark's tasks on a cluster: `standalone` to start one, or spark://127.0.0.1:PORT
    #[arg(long, value_name = "MASTER")]
    pub spark_master: Option<Master>,
    /// Create tables in this format version, as in iceberg=2 (repeatable)
    #[arg(long = "format-version", value_name = "FORMAT=N", value_parser = format_version)]
    pub format_versions: Vec<(Format, u32)>,
    /// Give every table this feature, as in merge_on_read (repeatable)
    #[arg(long = "feature", value_name = "NAME", value_parser = feature)]
    pub features: Vec<String>,
    /// Fixes the workload and the fault plan [default: random, and printed]
    #[arg(long, value_parser = clap::value_parser!(u64).range(..SEED_LIMIT))]
    pub seed: Option<u64>,
    /// How many trials run at once [default: the number of cores, and half more in a search]
    #[arg(long)]
    pub jobs: Option<NonZeroUsize>,
    /// Stop after this time, counted from when the clients are installed [default: none; 90s for
    /// explore]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    pub budget: Option<Duration>,
    #[command(flatten)]
    pub judging: JudgingOptions,
}

#[derive(Args, Clone)]
pub(crate) struct SearchOptions {
    /// Use the faults of `ordinary` deployments, or also those of an `intermediary` or a
    /// `broken_store` [default: ordinary]
    #[arg(long, value_name = "CLASS", value_parser = named::<Assumes>)]
    pub assume: Option<Assumes>,
    /// Use this fault only (repeatable)
    #[arg(long = "fault", value_name = "NAME", value_parser = named::<FaultKind>, conflicts_with = "assume")]
    pub faults: Vec<FaultKind>,
    /// Work on this operation only (repeatable)
    #[arg(long = "operation", value_name = "NAME", value_parser = named::<OperationKind>)]
    pub operations: Vec<OperationKind>,
}

#[derive(Args, Clone)]
pub(crate) struct JudgingOptions {
    /// Where to write the result [default: a new folder under results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Turn an oracle off, to see that the self-test notices (repeatable)
    #[arg(long = "skip-oracle", value_name = "NAME", value_parser = named::<OracleName>)]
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

fn feature(text: &str) -> Result<String, String> {
    let (name, known) = (text.trim().replace('-', "_").to_lowercase(), lakequake_formats::FEATURES);
    if known.contains(&&*name) { Ok(name) } else { Err(nearest(text, known)) }
}

fn budget(text: &str) -> Result<Duration, String> {
    let Span(budget) = text.parse()?;
    if budget.is_zero() { Err("the budget is zero".to_owned()) } else { Ok(budget) }
}

/// A variant by its name, in either letter case and with `-` for `_`.
pub(crate) fn named<T: std::str::FromStr + VariantNames>(name: &str) -> Result<T, String> {
    name.trim().replace('-', "_").to_lowercase().parse().map_err(|_| nearest(name, T::VARIANTS))
}
