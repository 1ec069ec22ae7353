//! Hands each command to the crate that does its work, and prints what comes back.

mod audit;
mod certify;
mod job;
mod merge;
mod scenarios;
mod sql;

use std::io::Write;
use std::sync::Arc;

use clap::CommandFactory;
use lakequake_clients::Manifest;
use lakequake_history::text::printable;
use lakequake_oracles::Verdict;
use lakequake_report::{Baseline, Diff, RunFolder, RunResult, summary};
use lakequake_run::{Failure, Finished, Options};
use lakequake_scenario::{Loader, Lookups, Scenario, json_schema, library};
use lakequake_search::{Overlap, Pairs, SearchOptions};

pub(crate) use self::audit::AuditArgs;
pub(crate) use self::certify::CertifyArgs;
pub(crate) use self::job::JobArgs;
pub(crate) use self::sql::SqlArgs;
use crate::cli::{
    Cli, JudgingOptions, ReportOptions, RunOptions, ScenarioArgs, SearchArgs, UserCommand, named,
};
use crate::progress::Terminal;

const LOOKUPS: Lookups = Lookups {
    check_client: |spec| Manifest::of(spec).map(drop),
    client_names: Manifest::names,
    figure_names: lakequake_record::figure_names,
    sql: &lakequake_sql::DataFusion,
};

/// A command that judges nothing passes if it has done its work.
pub(crate) async fn execute(command: UserCommand) -> Result<Verdict, Failure> {
    match command {
        UserCommand::Run { scenarios, options } => {
            let (scenarios, overlap) = load_with_overlap(scenarios)?;
            finish(lakequake_run::run(&scenarios, overlap, wired(*options)?).await?)
        }
        UserCommand::Sweep { scenarios, depth, search, options } => {
            let (scenarios, None) = load_with_overlap(scenarios)? else {
                return Err(Failure::usage(anyhow::anyhow!("`overlap` is run, and not swept")));
            };
            finish(lakequake_run::sweep(&scenarios, &search.into(), depth, wired(*options)?).await?)
        }
        UserCommand::Explore { no_faults, corpus, search, options } => {
            let options = wired(*options)?;
            finish(
                lakequake_run::explore(&search.into(), !no_faults, corpus.as_deref(), options)
                    .await?,
            )
        }
        UserCommand::Bisect { scenarios, from, to, options } => {
            let (scenarios, None) = load_with_overlap(scenarios)? else {
                return Err(Failure::usage(anyhow::anyhow!(
                    "bisect the reproducer of an overlap's finding"
                )));
            };
            finish(lakequake_run::bisect(&scenarios, [from, to], wired(*options)?).await?)
        }
        UserCommand::Accept { run, baseline } => {
            answer(&lakequake_report::accept(&run, &baseline).map_err(Failure::usage)?)
        }
        UserCommand::Job(arguments) => job::job(*arguments).await,
        UserCommand::Certify(arguments) => certify::certify(*arguments).await,
        UserCommand::Replay { options, .. } | UserCommand::Doctor { options }
            if options.shard.is_some() =>
        {
            Err(Failure::usage(anyhow::anyhow!("--shard is for run, sweep, explore and certify")))
        }
        UserCommand::Replay { trial, options } => {
            finish(lakequake_run::replay(&trial, wired(*options)?).await?)
        }
        UserCommand::Doctor { options } => {
            let (finished, diagnoses) = lakequake_run::doctor(wired(*options)?).await?;
            finish(finished).inspect(|_| print(&diagnoses))
        }
        UserCommand::Check { run, judging: JudgingOptions { report, skipped_oracles } } => {
            let baseline = Baseline::open(report.baseline.as_deref()).map_err(Failure::usage)?;
            let checked =
                lakequake_report::check(&run, &skipped_oracles.into_iter().collect(), baseline);
            let (source, mut result) = checked.map_err(Failure::usage)?;
            let folder = RunFolder::create(report.out.as_deref()).map_err(Failure::usage)?;
            publish(&folder, &source, &mut result)
        }
        UserCommand::Diff { earlier, later } => {
            let open = |run| RunFolder::open(run).map_err(Failure::usage);
            let (earlier, later) = (open(&earlier)?, open(&later)?);
            let diff = Diff::new([&earlier, &later]);
            print(&diff.to_string());
            Ok(diff.verdict())
        }
        UserCommand::Merge { runs, report } => merge::merge(&runs, &report),
        UserCommand::Sql(arguments) => sql::sql(&arguments).await,
        UserCommand::Audit(arguments) => audit::audit(arguments).await,
        UserCommand::Validate { scenarios, clients } => {
            let (mut scenarios, overlap) = load_with_overlap(scenarios)?;
            scenarios.extend(overlap.map(|_| Overlap::scenario()));
            let lacks = lakequake_run::lacks(&scenarios, &clients).await?;
            for (scenario, lacks) in scenarios.iter().zip(&lacks) {
                print(&format!(
                    "valid: {}: {}\n",
                    printable(&scenario.name),
                    printable(&scenario.claim)
                ));
                lacks
                    .iter()
                    .for_each(|lack| print(&format!("  unsupported by {}\n", printable(lack))));
            }
            Ok(if lacks.iter().all(Vec::is_empty) { Verdict::Pass } else { Verdict::Unsupported })
        }
        UserCommand::Scenarios { names, copy } => {
            answer(&scenarios::scenarios(&names, copy.as_deref())?)
        }
        UserCommand::Schema => answer(&format!("{:#}\n", json_schema())),
        UserCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lakequake", &mut script);
            answer(&String::from_utf8_lossy(&script))
        }
    }
}

fn wired(typed: RunOptions) -> Result<Options, Failure> {
    let RunOptions {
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
    } = typed;
    let ReportOptions { out, baseline } = judging.report;
    Ok(Options {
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
        out,
        baseline,
        skipped_oracles: judging.skipped_oracles.into_iter().collect(),
        lookups: LOOKUPS,
        progress: Arc::new(Terminal::new()),
        stop: crate::on_interrupt().map_err(Failure::broke)?,
    })
}

impl From<SearchArgs> for SearchOptions {
    fn from(SearchArgs { assume, faults, operations }: SearchArgs) -> Self {
        Self { assume, faults, operations }
    }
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
    let loaded = library::resolve(&arguments.names, &mut Loader::new(arguments.set, Some(LOOKUPS)));
    Ok((loaded.map_err(Failure::usage)?, overlap))
}

fn finish(Finished { folder, mut result }: Finished) -> Result<Verdict, Failure> {
    publish(&folder, &folder, &mut result)
}

/// Writes a finished run's files and prints its summary. The trials are in `histories`.
fn publish(
    folder: &RunFolder,
    histories: &RunFolder,
    result: &mut RunResult,
) -> Result<Verdict, Failure> {
    let written = folder.write_all(result, histories);
    print(&summary(result, written.is_ok().then_some(&folder.path)));
    written.map(|()| result.verdict).map_err(Failure::broke)
}

fn answer(text: &str) -> Result<Verdict, Failure> {
    print(text);
    Ok(Verdict::Pass)
}

/// A reader that has closed the pipe has seen enough, and does not change the exit code.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}
