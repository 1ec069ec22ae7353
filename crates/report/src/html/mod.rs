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
        // A stored result is the user's file, so its text must not choose the link's scheme.
        let base = if self.url.is_empty() { "./" } else { self.url };
        html! { a href={ (base) (history) "/" } { (history.trim_start_matches("trials/")) } }
    }
}

pub(crate) fn page(result: &RunResult, histories: Histories<'_>) -> String {
    let verdict = result.verdict.to_string();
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
                    p { (words::meaning(result)) }
                    (facts(words::totals(result)))
                    @if result.upgrades.is_empty() { (findings::index(result)) }
                }
                @if let Some(card) = &result.scorecard { (scorecard::ratings(card, histories)) }
                (matrix::matrix(result, histories))
                (findings::findings(result, histories))
                @if let Some(card) = &result.scorecard { (scorecard::statements(card)) }
                (searches::overlap(result))
                (searches::sweeps(result))
                (plots::plots(result, histories))
                section #environment {
                    h2 { "Environment" }
                    (facts(words::environment(result)))
                }
            }
        }
    };
    page.into_string()
}

fn facts(lines: Vec<(impl AsRef<str>, String)>) -> Markup {
    html! { dl { @for (label, text) in &lines { dt { (label.as_ref()) } dd { (text) } } } }
}

/// A verdict or a rating, whose word is also its class.
fn badge(word: impl ToString) -> Markup {
    let word = word.to_string();
    html! { span class={ "badge " (word) } { (word) } }
}
