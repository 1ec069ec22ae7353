//! The closing summary, for someone who has never seen lakequake.

use std::path::Path;

use lakequake_history::text::{printable, shortened};

use crate::result::{Reported, RunResult};
use crate::scorecard::Scorecard;
use crate::{Cell, words};

/// A command is of no use if it is cut.
const RERUN: &str = "  Rerun:     ";

/// `folder` is absent if its files could not be written.
/// `histories` is the folder that the trials are in: another than `folder` for a run judged again.
pub fn summary(result: &RunResult, folder: Option<&Path>, histories: &Path) -> String {
    let mut lines = Vec::new();
    // A scorecard sums up hundreds of cells, which the progress has shown one by one.
    let matrix = if result.scorecard.is_none() { &result.matrix[..] } else { &[] };
    for cells in matrix.chunk_by(|a, b| a.scenario == b.scenario) {
        lines.push(format!("{}: {}", cells[0].scenario, cells[0].claim));
        cells.iter().for_each(|cell| describe_cell(cell, &mut lines));
    }
    super::searches::describe(result, &mut lines);
    for (number, reported) in (1..).zip(&result.findings) {
        lines.push(String::new());
        describe_finding(number, reported, &mut lines);
        if let Some((folder, reproducer)) =
            folder.zip(reported.reproducer.as_ref()).filter(|_| !reported.finding.expected)
        {
            let rerun = words::command("run", &folder.join(reproducer), reported, result);
            lines.push(format!("  History:   {}", histories.join(&reported.history).display()));
            lines.push(format!("{RERUN}{rerun}"));
        }
        lines.extend(reported.finding.rerun.iter().map(|rerun| format!("{RERUN}{rerun}")));
    }
    result.scorecard.iter().for_each(|scorecard| describe_scorecard(scorecard, &mut lines));

    lines.push(String::new());
    let verdict = result.verdict.to_string().to_uppercase();
    let files = [("Report", super::folder::PAGE_FILE), ("Evidence", super::folder::RESULT_FILE)];
    let files = (files.into_iter())
        .filter_map(|(label, name)| Some((label, folder?.join(name).display().to_string())));
    let verdict = ("Verdict", format!("{verdict}. {}", words::meaning(result)));
    let closing = words::totals(result).into_iter().chain(files).chain([verdict]);
    lines.extend(closing.map(|(label, text)| format!("{:<9} {text}", format!("{label}:"))));
    let indented = |line: &String| {
        format!(
            "{}{}\n",
            &line[..line.len() - line.trim_start_matches(' ').len()],
            shortened(&printable(line), if line.starts_with(RERUN) { usize::MAX } else { 600 })
        )
    };
    lines.iter().map(indented).collect()
}

fn describe_cell(cell: &Cell, lines: &mut Vec<String>) {
    lines.push(format!("  {:<12} {}: {}", cell.verdict, cell.client, cell.reason));
    lines.extend(words::remarks(cell).iter().map(|remark| format!("  {:<12} {remark}", "")));
}

fn describe_finding(number: u32, reported: &Reported, lines: &mut Vec<String>) {
    let (finding, standing) = (&reported.finding, words::standing(reported));
    lines.push(format!(
        "Finding {number} ({standing}): {} on {}, blame: {}, id {}",
        finding.kind, finding.client, finding.blame, finding.id
    ));
    let shown = if finding.expected { 1 } else { usize::MAX };
    for (label, texts) in words::evidence(reported).into_iter().take(shown) {
        let most = if label == "Requests" { 8 } else { 3 };
        for (at, text) in texts.iter().take(most).enumerate() {
            let label = if at == 0 { format!("{label}:") } else { String::new() };
            lines.push(format!("  {label:<10} {text}"));
        }
    }
}

fn describe_scorecard(scorecard: &Scorecard, lines: &mut Vec<String>) {
    let titles: Vec<String> = scorecard.columns.iter().map(|column| column.title()).collect();
    let row = |name: &str, values: &[String]| {
        let padded = values.iter().zip(&titles).map(|(value, title)| {
            format!("{value:<width$}", width = title.chars().count().max(10) + 3)
        });
        format!("{name:<25}{}", padded.collect::<String>())
    };
    lines.extend([String::new(), row("Scorecard", &titles)]);
    for capability in &scorecard.capabilities {
        let ratings: Vec<_> = capability.ratings.iter().map(|it| it.rating.to_string()).collect();
        lines.push(row(&format!("  {}", capability.title()), &ratings));
    }
    lines.push(format!("Not tested: {}", scorecard.not_tested.join(" ")));
}
