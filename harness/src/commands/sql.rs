//! `lakequake sql`: one query over a stored run.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lakequake_oracles::Verdict;
use lakequake_report::RunFolder;
use lakequake_run::Failure;
use lakequake_scenario::Sql;
use lakequake_sql::{DataFusion, Layout, render, tables};
use strum::VariantNames;

#[derive(clap::Args)]
pub(crate) struct SqlArgs {
    /// The folder of a run
    run: PathBuf,
    /// One query over operations, requests, versions, files and findings
    ///
    /// `describe TABLE` lists a table's columns.
    query: String,
    /// How to print the answer
    #[arg(long, default_value = "table", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Layout::VARIANTS).try_map(|it| it.parse::<Layout>()))]
    format: Layout,
}

pub(super) async fn sql(arguments: &SqlArgs) -> Result<Verdict, Failure> {
    let text = answer(arguments).await.map_err(Failure::usage)?;
    let mut stdout = std::io::stdout();
    // The answer is all that this command gives, so a full disk must not pass for success.
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::broke(error)),
        _ => Ok(Verdict::Pass),
    }
}

async fn answer(SqlArgs { run, query, format }: &SqlArgs) -> anyhow::Result<String> {
    // DataFusion's errors repeat their sources.
    let bad_query = |error: anyhow::Error| anyhow::anyhow!("bad query: {error}");
    let (folder, result) = RunFolder::open(run)?;
    let names = DataFusion.tables_in(query).map_err(bad_query)?;
    let tables = tables(&folder, &result, &names)?;
    let batch = DataFusion.run(tables, query).await.map_err(bad_query)?;
    render(&batch, *format).context("cannot print the answer")
}
