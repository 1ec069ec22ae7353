//! `report.html`: one file with no script and no outside resource. `maud` escapes all text.

mod excerpt;
mod findings;
mod matrix;
mod plots;
mod scorecard;
mod searches;
mod timeline;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{RunResult, words};

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// Where the trials' folders are.
#[derive(Clone, Copy)]
pub(crate) struct Histories<'a> {
    pub path: &'a Path,
    /// Relative to the page. Empty, or with a slash at its end.
    pub url: &'a str,
}

impl Histories<'_> {
    fn link(self, history: &str) -> Markup {
        self.named_link(history, history.trim_start_matches("trials/"))
    }

    fn named_link(self, history: &str, name: &str) -> Markup {
        // A stored result is the user's file, so its text must not choose the link's scheme.
        let base = if self.url.is_empty() { "./" } else { self.url };
        html! { a href={ (base) (history) "/" } { (name) } }
    }
}

pub(crate) fn page(result: &RunResult, histories: Histories<'_>) -> String {
    let verdict = result.verdict.to_string();
    let is_detail = |(label, _): &(&str, String)| ["Calls", "Faults"].contains(label);
    let (counts, totals): (Vec<_>, Vec<_>) = words::totals(result).into_iter().partition(is_detail);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "lakequake: " (verdict) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (findings::upgrades(result))
                header #verdict class=(verdict) {
                    p.product { "lakequake" }
                    h1 { (verdict.to_uppercase()) }
                    @if let Some(card) = &result.scorecard {
                        @for sentence in card.headlines() { p.answer { (sentence) } }
                    }
                    @if let Some(worst) = findings::worst(result).filter(|_| result.scorecard.is_none()) {
                        p.answer { (worst) }
                    }
                    p { (words::meaning(result)) }
                    (facts(totals))
                }
                @if let Some(card) = &result.scorecard { (scorecard::ratings(card, result, histories)) }
                (findings::findings(result, histories))
                (matrix::matrix(result, histories))
                @if let Some(card) = &result.scorecard { (scorecard::statements(card)) }
                (searches::overlap(result))
                (searches::sweeps(result))
                (plots::plots(result, histories))
                (section("environment", "Calls, faults and environment", false, html! {
                    (facts(counts)) (facts(words::environment(result)))
                }))
            }
        }
    };
    page.into_string()
}

/// A part of the page that can be folded away.
fn section(id: &str, title: &str, is_open: bool, content: Markup) -> Markup {
    html! { details.section id=(id) open[is_open] { summary { h2 { (title) } } (content) } }
}

fn facts(lines: Vec<(impl AsRef<str>, String)>) -> Markup {
    html! { dl { @for (label, text) in &lines { dt { (label.as_ref()) } dd { (text) } } } }
}

/// A verdict or a rating, whose word is also its class.
fn badge(word: impl ToString) -> Markup {
    let word = word.to_string();
    html! { span class={ "badge " (word) } { (word) } }
}
