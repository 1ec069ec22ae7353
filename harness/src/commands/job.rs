//! `lakequake job`.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::Args;
use lakequake_history::FaultKind;
use lakequake_job::{Case, Job};
use lakequake_oracles::Verdict;
use lakequake_report::Shard;
use lakequake_run::{Failure, Narrowing};
use lakequake_scenario::SEED_LIMIT;

use super::{finish, wired};
use crate::cli::{JudgingOptions, RunOptions, budget, named};

#[derive(Args)]
pub(crate) struct JobArgs {
    /// A shell line that makes the job's tables and input. It runs once
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// A shell line to run as a rival, at each point where the job can be held
    #[arg(long, value_name = "CMD")]
    beside: Option<String>,
    /// How often a job that failed runs again
    #[arg(long, value_name = "N", default_value_t = Job::USUAL_RETRIES, value_parser = clap::value_parser!(u32).range(..=100))]
    retries: u32,
    /// Leave this column out of every comparison (repeatable)
    #[arg(long = "ignore-column", value_name = "NAME")]
    ignored_columns: Vec<String>,
    /// A query that must return no row at the end (repeatable)
    #[arg(long = "check", value_name = "SQL")]
    checks: Vec<String>,
    /// Let the job reach your network, and so perhaps production
    #[arg(long)]
    allow_network: bool,
    /// Stop after this time, counted from the end of the setup [default: none]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    budget: Option<Duration>,
    /// Use this fault only (repeatable)
    #[arg(long = "fault", value_name = "NAME", value_parser = named::<FaultKind>)]
    faults: Vec<FaultKind>,
    /// Run this one trial, as a finding's rerun names it
    #[arg(long, value_name = "TRIAL", conflicts_with = "faults")]
    only: Option<Case>,
    /// `embedded`, `minio` to start the one on PATH, or a bucket of yours, as for `run`
    #[arg(long, default_value = "embedded")]
    store: String,
    /// Fixes the faults and their order [default: random, and printed]
    #[arg(long, value_parser = clap::value_parser!(u64).range(..SEED_LIMIT))]
    seed: Option<u64>,
    /// How many trials run at once [default: the number of cores]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// Run only the Kth of N shares of the trials, for `merge` to join
    #[arg(long, value_name = "K/N", requires = "seed")]
    shard: Option<Shard>,
    #[command(flatten)]
    judging: JudgingOptions,
    /// The job
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub(super) async fn job(arguments: JobArgs) -> Result<Verdict, Failure> {
    let JobArgs { setup, beside, retries, ignored_columns, checks, allow_network, command, .. } =
        arguments;
    let JobArgs { budget, faults, only, store, seed, jobs, shard, judging, .. } = arguments;
    let job = Job { command, setup, beside, retries, ignored_columns, checks, allow_network };
    let (clients, settings, spark_master, format_versions, features) = Default::default();
    // Each trial gets a copy of the catalog, which only the embedded one can give.
    let catalog = "embedded".to_owned();
    let options = RunOptions {
        clients,
        settings,
        store,
        catalog,
        spark_master,
        format_versions,
        features,
        seed,
        jobs,
        budget,
        shard,
        judging,
    };
    finish(lakequake_run::job(&job, &Narrowing { faults, only }, wired(options)?).await?)
}
