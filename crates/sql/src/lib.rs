//! Users' SQL, on DataFusion: for a scenario's pipeline, and over a stored run.

mod query;
mod render;
mod rows;
mod trial;

use anyhow::ensure;
use arrow::array::RecordBatch;
use lakequake_history::text::nearest;
use lakequake_record::archive;
use lakequake_report::{RunFolder, RunResult};

pub use crate::query::DataFusion;
pub use crate::render::{Layout, render};
use crate::rows::{FindingRow, Table};
use crate::trial::Trial;

const FINDINGS: &str = "findings";
const TABLES: [&str; 5] = ["operations", "requests", "versions", "files", FINDINGS];

/// The tables of these names, and no others: a query about findings alone reads no history.
pub fn tables(
    folder: &RunFolder,
    result: &RunResult,
    names: &[String],
) -> anyhow::Result<Vec<(String, RecordBatch)>> {
    for name in names {
        ensure!(TABLES.contains(&&**name), "unknown table `{name}`; {}", nearest(name, TABLES));
    }
    let wanted = |name: &str| names.iter().any(|wanted| wanted == name);
    let [mut operations, mut requests, mut versions, mut files, mut findings] = [
        Table::of::<rows::OperationRow>()?,
        Table::of::<rows::RequestRow>()?,
        Table::of::<rows::VersionRow>()?,
        Table::of::<rows::FileRow>()?,
        Table::of::<FindingRow>()?,
    ];
    if names.iter().any(|name| name != FINDINGS) {
        let trials = folder.trials()?;
        for history in result.matrix.iter().flat_map(|cell| &cell.histories) {
            ensure!(trials.contains(history), "the history in {history} is missing");
        }
        for name in trials {
            let mut trial = Trial::new(&name);
            archive::read(&folder.path.join(&name), |event| trial.step(event))?;
            operations.extend(trial.operations.values().filter(|_| wanted("operations")))?;
            requests.extend(trial.requests.iter().filter(|_| wanted("requests")))?;
            versions.extend(trial.versions.iter().filter(|_| wanted("versions")))?;
            files.extend(trial.files.values().filter(|_| wanted("files")))?;
        }
    }
    findings.extend(result.findings.iter().map(|reported| {
        let finding = &reported.finding;
        FindingRow {
            trial: Some(reported.history.clone()).filter(|history| !history.is_empty()),
            scenario: reported.scenario.clone(),
            client: finding.client.to_string(),
            table_name: finding.evidence.table.to_string(),
            id: finding.id.clone(),
            kind: finding.kind.to_string(),
            severity: finding.severity.to_string(),
            count: finding.count,
            blame: finding.blame.to_string(),
            assumes: rows::word(&finding.assumes),
            expected: finding.expected,
            attempt: finding.evidence.attempts.first().map(|attempt| attempt.0),
            operations: finding.operations.iter().map(ToString::to_string).collect(),
            faults: finding.faults.iter().map(rows::word).collect(),
            cause: finding.cause.clone(),
            summary: finding.summary.clone(),
            reproducer: reported.reproducer.clone(),
        }
    }))?;
    let tables = TABLES.into_iter().zip([operations, requests, versions, files, findings]);
    tables.map(|(name, table)| Ok((name.to_owned(), table.finish()?))).collect()
}
