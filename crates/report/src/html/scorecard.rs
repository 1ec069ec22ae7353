//! Capabilities by clients and format versions, and what they come to.

use maud::{Markup, html};

use super::{Histories, badge};
use crate::scorecard::Scorecard;

pub(super) fn ratings(card: &Scorecard, histories: Histories<'_>) -> Markup {
    let head = |first: &str| {
        html! { thead { tr { th { (first) } @for it in &card.columns { th { (it.title()) } } } } }
    };
    let windows = card.windows();
    html! {
        section #scorecard {
            h2 { "Scorecard" }
            pre { (card.command) }
            table.matrix {
                (head("Capability"))
                @for capability in &card.capabilities {
                    tr {
                        th {
                            (capability.title()) @if capability.required { " (required)" }
                            p.note { (capability.claim) }
                            @if let Some(it) = &capability.owner { p.note { "Owner: " (it) } }
                            @if let Some(it) = &capability.cadence { p.note { "Cadence: " (it) } }
                        }
                        @for rated in &capability.ratings {
                            td {
                                (badge(rated.rating)) " " (rated.reason)
                                @if !rated.histories.is_empty() {
                                    details.note {
                                        summary { "Histories" }
                                        @for it in &rated.histories { (histories.link(it)) " " }
                                    }
                                }
                            }
                        }
                    }
                }
            }
            @if !windows.is_empty() {
                table.matrix {
                    (head("Measured window"))
                    @for (meaning, values) in &windows {
                        tr { td { (meaning) } @for value in values { td { (value) } } }
                    }
                }
            }
            h3 { "Not tested" }
            (list(&card.not_tested))
        }
    }
}

pub(super) fn statements(card: &Scorecard) -> Markup {
    html! {
        @for column in &card.columns {
            section {
                h2 { (column.title()) }
                @for (title, statements) in column.sections() { h3 { (title) } (list(statements)) }
            }
        }
        section { h2 { "Assumed throughout" } (list(&card.assumed)) }
    }
}

fn list(items: &[String]) -> Markup {
    html! { ul { @for item in items { li { (item) } } } }
}
