//! The closing summary, for someone who has never seen lakequake.

use std::collections::BTreeMap;
use std::path::Path;

use lakequake_oracles::{SecondOpinion, Severity, Verdict, counted};

use super::figures::rounded;
use super::measurements::add_counts;
use super::result::{Cell, Reported, RunResult};
use super::{Reproduction, printable, shortened};
use crate::client::ClientSpec;

/// `histories` is the folder that the trials are in: another than `folder` for a run judged again.
pub(crate) fn summary(result: &RunResult, folder: &Path, histories: &Path) -> String {
    let mut lines = Vec::new();
    for cells in result.matrix.chunk_by(|a, b| a.scenario == b.scenario) {
        lines.push(format!("{}: {}", cells[0].scenario, cells[0].claim));
        cells.iter().for_each(|cell| describe_cell(cell, &mut lines));
    }
    super::searches::describe(result, &mut lines);
    for (number, reported) in (1..).zip(&result.findings) {
        lines.push(String::new());
        describe_finding(number, reported, histories, &mut lines);
        lines.extend(rerun(result, reported, folder));
    }

    let (trials, faults) = (result.trials, result.faults);
    let counts = [
        (trials.pass, "passed"),
        (trials.fail, "failed"),
        (trials.inconclusive, "inconclusive"),
        (trials.unsupported, "unsupported"),
        (trials.error, "broken"),
    ];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let mut strikes = BTreeMap::new();
    result.matrix.iter().for_each(|cell| add_counts(&mut strikes, &cell.measurements.faults));
    let strikes: Vec<String> =
        strikes.iter().map(|(fault, count)| format!("{count} {fault}")).collect();
    let in_brackets = |items: &[String]| {
        if items.is_empty() { String::new() } else { format!(" ({})", items.join(", ")) }
    };
    lines.extend([
        String::new(),
        format!(
            "Trials:   {}{} in {:.1} s, with seed {}",
            trials.total,
            in_brackets(&counts),
            result.elapsed_s,
            result.seed
        ),
        format!(
            "Faults:   {} of {} planned fired, on {}{}",
            faults.fired,
            faults.planned,
            counted(faults.strikes as usize, "request"),
            in_brackets(&strikes)
        ),
        format!("Evidence: {}", folder.join("result.json").display()),
        format!("Verdict:  {}. {}", result.verdict.to_string().to_uppercase(), meaning(result)),
    ]);
    let indented = |line: &String| {
        format!(
            "{}{}\n",
            &line[..line.len() - line.trim_start_matches(' ').len()],
            shortened(&printable(line), 600)
        )
    };
    lines.iter().map(indented).collect()
}

fn meaning(result: &RunResult) -> String {
    let general = match result.verdict {
        Verdict::Pass if result.findings.iter().any(|reported| reported.finding.expected) => {
            "Every failing finding was asked for by its scenario."
        }
        Verdict::Pass => "The claims that passed above held, row by row.",
        Verdict::Fail => "A claim above did not hold.",
        Verdict::Inconclusive | Verdict::Unsupported => {
            "Too little was reached to prove the claims."
        }
        Verdict::Error => {
            "The harness, a driver or the infrastructure broke, which says nothing about the format."
        }
    };
    result
        .reason
        .as_ref()
        .map_or_else(|| general.to_owned(), |reason| format!("{general} Cause: {reason}."))
}

fn describe_cell(cell: &Cell, lines: &mut Vec<String>) {
    lines.push(format!("  {:<12} {}: {}", cell.verdict, cell.client, cell.reason));
    let shown: Vec<String> = cell
        .report
        .iter()
        .filter_map(|name| Some(format!("{name} {}", rounded(*cell.figures.get(name)?))))
        .collect();
    lines.extend(shown.chunks(4).map(|figures| format!("  {:<12} {}", "", figures.join(", "))));
    for (client, operations) in &cell.stand_ins {
        let operations: Vec<String> = operations.iter().map(ToString::to_string).collect();
        lines.push(format!(
            "  {:<12} {client}, lakequake's own client, stood in for: {}",
            "",
            operations.join(", ")
        ));
    }
    if cell.writers_took_turns {
        lines.push(format!(
            "  {:<12} one process wrote at a time, as a client's manual demands",
            ""
        ));
    }
    for (client, settings) in &cell.settings {
        let settings: Vec<String> =
            settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        lines.push(format!("  {:<12} {client} ran with {}", "", settings.join(", ")));
    }
}

fn describe_finding(number: u32, reported: &Reported, histories: &Path, lines: &mut Vec<String>) {
    let (finding, evidence) = (&reported.finding, &reported.finding.evidence);
    let weight = match finding.severity {
        _ if finding.expected => "expected",
        Severity::Fail => "FAIL",
        Severity::Warn => "warning",
    };
    let times =
        if finding.count > 1 { format!(", {} times", finding.count) } else { String::new() };
    lines.push(format!(
        "Finding {number} ({weight}{times}): {} on {}, blame: {}, id {}",
        finding.kind, finding.client, finding.blame, finding.id
    ));
    let mut item = |label: &str, text: &str| lines.push(format!("  {label:<10} {text}"));
    item("Happened:", &finding.summary);
    if finding.expected {
        return;
    }
    item("Promised:", &finding.promise);
    for (label, texts, most) in [
        ("Extra:", &evidence.extra_rows, 3),
        ("Missing:", &evidence.missing_rows, 3),
        ("Requests:", &evidence.requests, 8),
    ] {
        texts
            .iter()
            .take(most)
            .enumerate()
            .for_each(|(at, text)| item(if at == 0 { label } else { "" }, text));
    }
    match evidence.second_opinion {
        Some(SecondOpinion::SeesIt) => {
            item("Confirmed:", "a fresh process of the client sees the damage too.")
        }
        Some(SecondOpinion::DoesNotSeeIt) => item(
            "Later:",
            "the client's last read does not show it; a later operation may have covered it.",
        ),
        Some(SecondOpinion::CannotRead) => {
            item("Confirmed:", "a fresh process of the client cannot read the table.")
        }
        None => {}
    }
    if let Some(after_s) = reported.found_after_s {
        let reduced = reported.reproduction.map(|Reproduction { steps, reproduced, tries }| {
            let steps =
                format!("Its reproducer has {steps} step{}", if steps == 1 { "" } else { "s" });
            match tries {
                0 => format!("{steps}, and the budget left no time to run it again."),
                _ => format!("{steps}, and gave it again in {reproduced} of {tries} runs."),
            }
        });
        item("Found:", &format!("after {after_s:.1} s. {}", reduced.unwrap_or_default()));
    }
    item("History:", &histories.join(&reported.history).display().to_string());
}

/// The command that shows an unexpected finding again.
fn rerun(result: &RunResult, reported: &Reported, folder: &Path) -> Option<String> {
    let reproducer = reported.reproducer.as_ref().filter(|_| !reported.finding.expected)?;
    let path = folder.join(reproducer).display().to_string();
    // A scenario cannot name a command, a wheel or a pin, so the command line must.
    let cell = result.matrix.iter().find(|cell| cell.histories.contains(&reported.history));
    let client = cell.map_or(&reported.finding.client, |cell| &cell.client);
    let is_named = client.parse::<ClientSpec>().is_ok_and(|spec| !spec.runs_users_code());
    let words = [path.as_str(), "--client", client];
    let words = shlex::try_join(words.into_iter().take(if is_named { 1 } else { 3 })).ok()?;
    Some(format!("  {:<10} lakequake run {words}", "Rerun:"))
}
