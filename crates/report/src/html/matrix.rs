//! Scenarios by clients, the worst first.

use std::collections::BTreeSet;

use lakequake_history::text::{counted, shortened};
use maud::{Markup, html};

use super::{Histories, badge, section};
use crate::{Cell, RunResult, words};

pub(super) fn matrix(result: &RunResult, histories: Histories<'_>) -> Markup {
    let clients: BTreeSet<&str> = result.matrix.iter().map(|cell| &*cell.client).collect();
    let mut rows = Vec::from_iter(result.matrix.chunk_by(|a, b| a.scenario == b.scenario));
    rows.sort_by_key(|cells| std::cmp::Reverse(cells.iter().map(|cell| cell.verdict).max()));
    let table = html! {
        table.matrix {
            thead { tr { th { "Scenario" } @for client in &clients { th { (client) } } } }
            @for cells in &rows {
                tr {
                    th { (cells[0].scenario) p.note { (cells[0].claim) } }
                    @for client in &clients {
                        td {
                            @if let Some(cell) = cells.iter().find(|it| *it.client == **client) {
                                (content(cell, result, histories))
                            }
                        }
                    }
                }
            }
        }
    };
    let content = html! {
        @if rows.is_empty() { p { "None ran." } } @else { (table) }
        @if !result.left_out.is_empty() {
            details {
                summary { (result.left_out.len()) " did not run to the end" }
                ul { @for work in &result.left_out { li { (work.scenario) " on " (work.client) } } }
            }
        }
    };
    section("matrix", &counted(rows.len(), "scenario"), result.scorecard.is_none(), content)
}

fn content(cell: &Cell, result: &RunResult, histories: Histories<'_>) -> Markup {
    html! {
        (badge(cell.verdict)) " " (shortened(&cell.reason, 400))
        @for remark in words::remarks(cell) { p.note { (shortened(&remark, 200)) } }
        p.note {
            @for (number, _) in result.findings_of(cell) {
                a href={ "#finding-" (number) } { "Finding " (number) } " "
            }
            @if let Some(table) = &cell.table {
                (table.format) " " (table.version.as_deref().unwrap_or_default()) " "
            }
            @if let Some(history) = cell.histories.first() { (histories.named_link(history, "history")) }
        }
    }
}
