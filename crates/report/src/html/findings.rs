//! Each finding as a bug report: what happened, in which order, and how to see it again.

use std::path::Path;

use lakequake_oracles::Severity;
use maud::{Markup, html};

use super::excerpt::Excerpt;
use super::{Histories, timeline};
use crate::result::Reported;
use crate::{RunResult, words};

/// Each costs a pass over a history.
const MOST_TIMELINES: usize = 50;
const MOST_IN_INDEX: usize = 8;

fn class(reported: &Reported) -> &'static str {
    match reported.finding.severity {
        _ if reported.finding.expected || reported.in_baseline => "unsupported",
        Severity::Fail => "fail",
        Severity::Warn => "inconclusive",
    }
}

/// With their numbers. What fails the run comes first.
fn by_weight(result: &RunResult) -> Vec<(usize, &Reported)> {
    let mut findings = Vec::from_iter((1..).zip(&result.findings));
    findings.sort_by_key(|(_, it)| class(it));
    findings
}

pub(super) fn index(result: &RunResult) -> Markup {
    let findings = by_weight(result);
    html! {
        p {
            @for (number, reported) in findings.iter().take(MOST_IN_INDEX) {
                a class={ "badge " (class(reported)) } href={ "#finding-" (number) } {
                    (number) ". " (reported.finding.kind)
                } " "
            }
            @if findings.len() > MOST_IN_INDEX {
                a href="#findings" { "and " (findings.len() - MOST_IN_INDEX) " more" }
            }
        }
    }
}

pub(super) fn findings(result: &RunResult, histories: Histories<'_>) -> Markup {
    html! {
        @if !result.findings.is_empty() {
            section #findings {
                h2 { "Findings" }
                @for (at, (number, reported)) in by_weight(result).into_iter().enumerate() {
                    article id={ "finding-" (number) } class=(class(reported)) {
                        (heading(number, reported))
                        @if at < MOST_TIMELINES && !reported.history.is_empty() {
                            (drawing(reported, histories))
                        }
                        (evidence(number, reported, result, histories))
                    }
                }
            }
        }
    }
}

fn heading(number: usize, reported: &Reported) -> Markup {
    let finding = &reported.finding;
    html! {
        h3 {
            (number) ". " (finding.kind) " on " (finding.client) " "
            span class={ "badge " (class(reported)) } { (words::standing(reported)) }
        }
        p.note { (words::conditions(finding)) ", in " (reported.scenario) ". Id " (finding.id) }
    }
}

fn drawing(reported: &Reported, histories: Histories<'_>) -> Markup {
    let evidence = &reported.finding.evidence;
    match Excerpt::read(&histories.path.join(&reported.history), &evidence.attempts) {
        Ok(excerpt) => timeline::timeline(&excerpt, evidence),
        Err(_) => html! { p.note { "There is no timeline, since the history cannot be read." } },
    }
}

fn evidence(
    number: usize,
    reported: &Reported,
    result: &RunResult,
    histories: Histories<'_>,
) -> Markup {
    let command = |verb, path: &Path| words::command(verb, path, reported, result);
    let trial = Path::new(&reported.history);
    html! {
        dl {
            @for (label, texts) in words::evidence(reported) {
                dt { (label) }
                dd.data[matches!(label, "Extra" | "Missing" | "Versions" | "Files" | "Requests")] {
                    @for text in texts { div { (text) } }
                }
            }
            @if let Some(rerun) = &reported.finding.rerun {
                dt { "Rerun" }
                dd { pre { (rerun) } }
            }
            @if let Some(reproducer) = &reported.reproducer {
                dt { "Rerun" }
                dd { pre { (command("run", Path::new(reproducer))) } }
                dt { "Replay" }
                dd {
                    @if histories.url.is_empty() {
                        pre { (command("replay", trial)) }
                    } @else {
                        pre { (command("replay", &histories.path.join(trial))) }
                    }
                    p.note {
                        "Both from this report's folder. History " (histories.link(&reported.history))
                        ", " a href={ "findings/" (number) "/report.md" } { "report for a tracker" }
                    }
                }
            }
        }
    }
}
