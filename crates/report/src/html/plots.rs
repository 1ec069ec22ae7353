//! Latency and the number of files over a trial's time, with its faults marked.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::Outcome;
use maud::{Markup, html};

use super::excerpt::{Excerpt, time};
use super::{Histories, section};
use crate::{Cell, RunResult};

const MOST_TRIALS: usize = 8;
const WIDTH: u64 = 480;
const LEFT: u64 = 56;
const TOP: u64 = 22;
const BOTTOM: u64 = 140;
/// Of the points of a series within this many pixels, only the highest is drawn.
const GRAIN: u64 = 3;
/// The style sheet has this many colours.
const COLOURS: usize = 8;

/// Points as a time and a value, by the name of their series.
type Series = BTreeMap<String, Vec<(u64, u64)>>;

pub(super) fn plots(result: &RunResult, histories: Histories<'_>) -> Markup {
    let mut cells = Vec::from_iter(result.matrix.iter().filter(|it| !it.histories.is_empty()));
    let attempts_each = |cell: &&Cell| {
        let attempts: u64 = cell.measurements.actors.values().map(|actor| actor.attempts).sum();
        attempts / cell.trials.total.max(1)
    };
    cells.retain(|cell| !cell.measurements.actors.is_empty());
    cells.sort_by_key(|cell| std::cmp::Reverse(attempts_each(cell)));
    html! {
        @if !cells.is_empty() {
            (section("plots", "Over time", false, html! {
                p.note {
                    "The first trial of the busiest scenarios. Red lines are faults, and times "
                    "include the gateway."
                }
                @for cell in cells.iter().take(MOST_TRIALS) {
                    @if let Ok(excerpt) = Excerpt::read(&histories.path.join(&cell.histories[0]), &[]) {
                        h3 { (cell.scenario) " on " (cell.client) }
                        div.plots { (latency(&excerpt)) (files(&excerpt)) }
                    }
                }
            }))
        }
    }
}

fn latency(excerpt: &Excerpt) -> Markup {
    let mut series = Series::new();
    for attempt in &excerpt.attempts {
        if let Some((end_us, Outcome::Ok)) = attempt.end {
            let point = (end_us, end_us.saturating_sub(attempt.start_us));
            series.entry(attempt.kind.to_string()).or_default().push(point);
        }
    }
    plot("Latency of operations that succeeded", excerpt, &series, time, |points| {
        html! { @for (x, y) in points { circle cx=(x) cy=(y) r="2.5" {} } }
    })
}

fn files(excerpt: &Excerpt) -> Markup {
    let mut series = Series::new();
    for version in &excerpt.versions {
        let point = version.live_files.map(|files| (version.t_us, files));
        series.entry(version.table.to_string()).or_default().extend(point);
    }
    plot(
        "Live data files",
        excerpt,
        &series,
        |files| files.to_string(),
        |points| {
            let steps: String = points.iter().map(|(x, y)| format!("H{x}V{y}")).collect();
            html! { path.steps d={ "M" (LEFT) " " (BOTTOM) (steps) "H" (WIDTH) } {} }
        },
    )
}

fn plot(
    title: &str,
    excerpt: &Excerpt,
    series: &Series,
    label: impl Fn(u64) -> String,
    draw: impl Fn(&BTreeMap<u64, u64>) -> Markup,
) -> Markup {
    let highest = series.values().flatten().map(|&(_, value)| value).fold(1, u64::max);
    let scaled =
        |value: u64, of: u64, pixels: u64| (value as f64 / of as f64 * pixels as f64) as u64;
    let x = |t_us| LEFT + scaled(t_us, excerpt.end_us.max(1), (WIDTH - LEFT - 4) / GRAIN) * GRAIN;
    let pixels = |points: &[(u64, u64)]| {
        let mut tops = BTreeMap::new();
        for &(t_us, value) in points {
            let top: &mut u64 = tops.entry(x(t_us)).or_insert(BOTTOM);
            *top = (*top).min(BOTTOM - scaled(value, highest, BOTTOM - TOP));
        }
        tops
    };
    let faults = excerpt.faults.iter().map(|(t_us, fired)| (x(*t_us), fired.fault.kind()));
    html! {
        figure {
            svg viewBox={ "0 0 " (WIDTH) " " (BOTTOM + 18) } role="img" aria-label=(title) {
                text.name x=(LEFT) y="12" { (title) }
                @for (y, value) in [(TOP, label(highest)), (BOTTOM, "0".to_owned())] {
                    line.rule x1=(LEFT) x2=(WIDTH) y1=(y) y2=(y) {}
                    text.tick x=(LEFT - 5) y=(y + 4) text-anchor="end" { (value) }
                }
                text.tick x=(WIDTH) y=(BOTTOM + 14) text-anchor="end" { (time(excerpt.end_us)) }
                @for (x, fault) in BTreeSet::from_iter(faults) {
                    line.strike x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) { title { (fault) } }
                }
                @for (at, points) in series.values().enumerate() {
                    g class={ "series c" (at % COLOURS) } { (draw(&pixels(points))) }
                }
            }
            figcaption.note {
                @for (at, name) in series.keys().enumerate() {
                    span class={ "c" (at % COLOURS) } { "●\u{a0}" (name) } " "
                }
            }
        }
    }
}
