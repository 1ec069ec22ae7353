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

/// One line for each cause.
pub(super) fn index(result: &RunResult) -> Markup {
    let groups = result.groups();
    html! {
        @for (number, reported, count) in groups.iter().take(MOST_IN_INDEX).map(|it| (it[0].0, it[0].1, it.len())) {
            p {
                a class={ "badge " (class(reported)) } href={ "#finding-" (number) } {
                    (number) ". " (reported.finding.kind)
                }
                " " (reported.title)
                @if count > 1 { span.note { ", and " (count - 1) " more of this cause" } }
            }
        }
        @if groups.len() > MOST_IN_INDEX {
            p { a href="#findings" { "and " (groups.len() - MOST_IN_INDEX) " more" } }
        }
    }
}

pub(super) fn upgrades(result: &RunResult) -> Markup {
    html! {
        @for upgrade in &result.upgrades {
            @let is_open = !upgrade.unchecked.is_empty();
            @let tone = if !upgrade.regressions.is_empty() { "fail" } else if is_open { "inconclusive" } else { "pass" };
            header class={ "upgrade " (tone) } {
                h2 { (upgrade.summary) }
                @for (heading, items) in upgrade.shown_lists(result) {
                    h3 { (heading) @if items.is_empty() { ": none" } }
                    @for (number, line) in items {
                        p { a href={ "#finding-" (number) } { (number) "." } " " (line) }
                    }
                }
            }
        }
    }
}

pub(super) fn findings(result: &RunResult, histories: Histories<'_>) -> Markup {
    html! {
        @if !result.findings.is_empty() {
            section #findings {
                h2 { "Findings" }
                @for (number, reported) in (1..).zip(&result.findings) {
                    article id={ "finding-" (number) } class=(class(reported)) {
                        (heading(number, reported))
                        @if number <= MOST_TIMELINES && !reported.history.is_empty() {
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
            (number) ". " (reported.title) " "
            span class={ "badge " (class(reported)) } { (words::standing(reported)) }
        }
        p.note {
            (finding.kind) " on " (finding.client) ", blame " (finding.blame) ", in " (reported.scenario)
            ". Id " (finding.id)
            @if reported.group != number {
                ". Its cause is that of " a href={ "#finding-" (reported.group) } { "finding " (reported.group) }
            }
        }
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
            @for (label, texts) in words::evidence(reported, result) {
                dt { (label) }
                dd.data[matches!(label, "Extra" | "Missing" | "Versions" | "Files" | "Requests")] {
                    @for text in texts { div { (text) } }
                }
            }
            @for (label, name, is_there) in [("Script", "repro.py", &reported.script), ("Metadata", "tables/", &reported.tables)] {
                @if is_there.is_some() {
                    dt { (label) }
                    dd { a href={ "findings/" (number) "/" (name) } { (name) } }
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
