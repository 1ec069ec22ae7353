//! The overlap matrix, and what sweeps covered.

use maud::{Markup, html};

use super::section;
use crate::RunResult;
use crate::searches::{Grid, LEGEND, matrices};

pub(super) fn overlap(result: &RunResult) -> Markup {
    html! {
        @if !result.overlap.is_empty() {
            (section("overlap", "When two operations overlap", result.scorecard.is_none(), html! {
                p.note {
                    "The row's operation is held while the column's runs. The worst outcome of each "
                    "pair: " (LEGEND) ". " a href="overlap.md" { "overlap.md" } " has every hold."
                }
                @for trials in matrices(&result.overlap) {
                    h3 { (trials[0].scenario) " on " (trials[0].client) }
                    div.wide { (grid(&Grid::of(trials))) }
                }
            }))
        }
    }
}

fn grid(grid: &Grid) -> Markup {
    let class = |mark| match mark {
        'X' => "fail",
        'w' | 'e' => "inconclusive",
        ' ' => "",
        _ => "pass",
    };
    html! {
        table.grid {
            thead { tr { th {} @for b in &grid.kinds { th { span { (b) } } } } }
            @for &a in &grid.kinds {
                tr {
                    th { (a) }
                    @for &b in &grid.kinds {
                        td class=(class(grid.mark(a, b))) title={ (a) " held, " (b) " runs" } {
                            (grid.mark(a, b))
                        }
                    }
                }
            }
        }
    }
}

pub(super) fn sweeps(result: &RunResult) -> Markup {
    html! {
        @if !result.sweeps.is_empty() {
            (section("sweeps", "Sweep coverage", result.scorecard.is_none(), html! {
                @for swept in &result.sweeps {
                    h3 { (swept.scenario) " on " (swept.client) }
                    p {
                        meter value=(swept.cases_covered) max=(swept.cases.max(1)) {} " "
                        (swept.coverage())
                    }
                    details {
                        summary { "Each request, and the faults that fired at it" }
                        table {
                            @for (name, point) in &swept.each_point {
                                tr {
                                    td { (name) }
                                    td.count.inconclusive[point.covered < point.cases] {
                                        (point.covered) " of " (point.cases)
                                    }
                                }
                            }
                        }
                    }
                }
            }))
        }
    }
}
