//! The swimlanes of a finding: a lane for each actor, and one for the table's versions.
//!
//! Events stand in their order, as far apart as their labels need. By the clock, the few requests of a race would
//! lie on one pixel beside a pause or a process's start.

use std::collections::BTreeMap;

use lakequake_history::text::shortened;
use lakequake_history::{Access, AttemptId, Class, Fired, Outcome, Request};
use lakequake_oracles::Evidence;
use maud::{Markup, html};

use super::excerpt::{Attempt, Excerpt, Version, time};

const LEAST_WIDTH: usize = 1000;
const LEAST_GAP: usize = 8;
const LEFT: usize = 110;
const RIGHT: usize = 70;
const TOP: usize = 16;
const LANE: usize = 76;
/// About the width of a label's character.
const CHARACTER: usize = 7;
const MOST_LANES: usize = 8;
const MOST_ATTEMPTS: usize = 24;
const MOST_REQUESTS: usize = 60;
const MOST_MARKS: usize = 20;
/// How many other attempts are drawn ahead of those in the evidence.
const LEAD: usize = 2;

struct Scene<'a> {
    evidence: &'a Evidence,
    lanes: Vec<&'a str>,
    attempts: Vec<&'a Attempt>,
    requests: Vec<&'a Request>,
    faults: Vec<&'a (u64, Fired)>,
    versions: Vec<&'a Version>,
    /// The time of all that is drawn, in order.
    times: Vec<u64>,
    /// Where each of those times stands.
    xs: Vec<usize>,
    is_whole: bool,
}

/// Keeps the first `most` by `rank`, in their own order. Returns whether that was all.
fn thin<T, R: Ord>(items: &mut Vec<&T>, most: usize, rank: impl Fn(&T) -> R) -> bool {
    let mut places = Vec::from_iter(0..items.len());
    places.sort_by_cached_key(|&at| rank(items[at]));
    places.truncate(most);
    places.sort_unstable();
    let was_whole = items.len() <= most;
    *items = places.into_iter().map(|at| items[at]).collect();
    was_whole
}

impl<'a> Scene<'a> {
    fn new(excerpt: &'a Excerpt, evidence: &'a Evidence) -> Self {
        let named = excerpt.attempts.iter().filter(|it| evidence.attempts.contains(&it.id));
        let core: Vec<AttemptId> =
            named.flat_map(|it| [Some(it.id), it.handle]).flatten().collect();
        let end = |attempt: &Attempt| attempt.end.map_or(excerpt.end_us, |(t_us, _)| t_us);
        let in_core = || excerpt.attempts.iter().filter(|it| core.contains(&it.id));
        let first_us = in_core().map(|it| it.start_us).min().unwrap_or(evidence.t_us);
        let to_us = in_core().map(end).fold(evidence.t_us, u64::max);
        let earlier = excerpt.attempts.iter().rev().filter(|it| it.start_us < first_us);
        let from_us = earlier.take(LEAD).last().map_or(first_us, |it| it.start_us);

        let mut attempts = Vec::from_iter(&excerpt.attempts);
        attempts.retain(|it| it.start_us <= to_us && end(it) >= from_us);
        let rank = |it: &Attempt| {
            (!core.contains(&it.id), it.is_read_only, end(it).abs_diff(evidence.t_us))
        };
        let mut ranked = attempts.clone();
        ranked.sort_by_key(|it| rank(it));
        let mut lanes: Vec<&str> = Vec::new();
        for attempt in ranked {
            if lanes.len() < MOST_LANES && !lanes.contains(&&*attempt.actor) {
                lanes.push(&attempt.actor);
            }
        }
        let has_all_lanes = attempts.iter().all(|it| lanes.contains(&&*it.actor));
        attempts.retain(|it| lanes.contains(&&*it.actor));
        let mut is_whole = thin(&mut attempts, MOST_ATTEMPTS, rank) && has_all_lanes;
        lanes.retain(|lane| attempts.iter().any(|it| *it.actor == **lane));
        lanes.sort_by_key(|lane| attempts.iter().position(|it| *it.actor == **lane));

        let is_drawn = |id: Option<AttemptId>| attempts.iter().any(|it| Some(it.id) == id);
        let is_aside = |id: Option<AttemptId>| !id.is_some_and(|id| core.contains(&id));
        let mut faults = Vec::from_iter(excerpt.faults.iter().filter(|it| is_drawn(it.1.attempt)));
        is_whole &= thin(&mut faults, MOST_MARKS, |it| is_aside(it.1.attempt));
        let mut versions =
            Vec::from_iter(excerpt.versions.iter().filter(|it| is_drawn(it.attempt)));
        is_whole &= thin(&mut versions, MOST_MARKS, |it| is_aside(it.attempt));
        let mut requests =
            Vec::from_iter(excerpt.requests.iter().filter(|it| is_drawn(it.attempt)));
        requests.sort_by_key(|request| request.arrived_us);
        is_whole &= thin(&mut requests, MOST_REQUESTS, |it| {
            (
                !is_telling(it),
                it.point.access == Access::Read,
                it.arrived_us.abs_diff(evidence.t_us),
            )
        });

        let mut times = vec![evidence.t_us];
        times.extend(attempts.iter().flat_map(|it| [it.start_us, end(it)]));
        times.extend(requests.iter().map(|it| it.arrived_us));
        times.extend(faults.iter().map(|it| it.0).chain(versions.iter().map(|it| it.t_us)));
        times.sort_unstable();
        times.dedup();
        let spans = attempts.iter().map(|it| (it.start_us, end(it), width(&label(it))));
        let xs = spread(&times, spans.collect());
        Self { evidence, lanes, attempts, requests, faults, versions, times, xs, is_whole }
    }

    fn x(&self, t_us: u64) -> usize {
        self.xs[self.times.partition_point(|&time| time < t_us).min(self.xs.len() - 1)]
    }

    fn width(&self) -> usize {
        LEAST_WIDTH.max(self.x(u64::MAX) + RIGHT)
    }

    /// The top of an actor's lane, or with no actor, of the table's.
    fn y(&self, actor: Option<&str>) -> usize {
        let lane = self.lanes.iter().position(|lane| Some(*lane) == actor);
        TOP + LANE * lane.unwrap_or(self.lanes.len())
    }

    fn attempt(&self, attempt: &Attempt) -> Markup {
        let (x, y) = (self.x(attempt.start_us), self.y(Some(&attempt.actor)) + 26);
        let end = self.x(attempt.end.map_or(u64::MAX, |(t_us, _)| t_us));
        let is_ok = attempt.end.is_some_and(|(_, outcome)| outcome == Outcome::Ok);
        html! {
            rect.attempt.core[self.evidence.attempts.contains(&attempt.id)].failed[!is_ok]
                x=(x) y=(y) width=(end.saturating_sub(x).max(2)) height="18" rx="3" {
                title { "Attempt " (attempt.id) " from " (time(attempt.start_us)) }
            }
            text x=(x + 3) y=(y + 13) { (label(attempt)) }
        }
    }

    fn request(&self, request: &Request, labels: &mut Labels) -> Markup {
        let (x, y) = (self.x(request.arrived_us), self.y(Some(&request.actor)) + 49);
        let code = |status: Option<u16>| status.map_or("none".to_owned(), |it| it.to_string());
        let mut answer = code(request.upstream_status);
        if request.status != request.upstream_status {
            answer += &format!(", told {}", code(request.status));
        }
        html! {
            circle.request.read[request.point.access == Access::Read] cx=(x) cy=(y) r="3" {
                title { (request.method) " " (shortened(&request.path, 200)) ": " (answer) }
            }
            @if is_telling(request) {
                (labels.put(x - 4, &[y + 14, y + 24], "", &format!("{} {answer}", request.point.class)))
            }
        }
    }

    fn fault(&self, (t_us, fired): &(u64, Fired), labels: &mut Labels) -> Markup {
        let (x, y) = (self.x(*t_us), self.y(Some(&fired.actor)) + 25);
        html! {
            path.fault d={ "M" (x) " " (y) "l-5 -9h10z" } {
                title { (fired.fault.kind()) " at a " (fired.point.class) " " (fired.point.access) }
            }
            (labels.put(x + 7, &[y - 2, y - 13], "fault", &fired.fault.kind().to_string()))
        }
    }

    fn version(&self, version: &Version, labels: &mut Labels) -> Markup {
        let (x, y) = (self.x(version.t_us), self.y(None) + 16);
        let owner = self.attempts.iter().find(|it| Some(it.id) == version.attempt);
        html! {
            line.link x1=(x) x2=(x) y1=(self.y(owner.map(|it| &*it.actor)) + 44) y2=(y) {}
            path.version d={ "M" (x) " " (y - 6) "l6 6l-6 6l-6 -6z" } {
                title { (version.table) ": " (shortened(&version.path, 200)) }
            }
            (labels.put(x - 6, &[y + 19], "", &format!("v{}", version.number)))
        }
    }
}

fn label(attempt: &Attempt) -> String {
    match attempt.end {
        Some((_, Outcome::Ok)) => attempt.kind.clone(),
        Some((_, outcome)) => format!("{}: {outcome}", attempt.kind),
        None => format!("{}: unfinished", attempt.kind),
    }
}

fn width(label: &str) -> usize {
    CHARACTER * (label.chars().count() + 1)
}

/// A place for each time, so that each span from one time to another has its least width.
fn spread(times: &[u64], spans: Vec<(u64, u64, usize)>) -> Vec<usize> {
    fn widen(gaps: &mut [usize], width: usize) {
        let more = width.saturating_sub(gaps.iter().sum()).div_ceil(gaps.len().max(1));
        gaps.iter_mut().for_each(|gap| *gap += more);
    }
    let (mut gaps, place) =
        (vec![LEAST_GAP; times.len() - 1], |t_us| times.partition_point(|&it| it < t_us));
    for (start, end, width) in spans {
        widen(gaps.get_mut(place(start)..place(end)).unwrap_or_default(), width);
    }
    // Rounding up must not make a drawing too wide that would fit.
    let room = (LEAST_WIDTH - LEFT - RIGHT).saturating_sub(gaps.len());
    widen(&mut gaps, room);
    let later = gaps.iter().scan(LEFT, |x, gap| {
        *x += gap;
        Some(*x)
    });
    [LEFT].into_iter().chain(later).collect()
}

/// A commit, or a request that did not go as its client was told.
fn is_telling(request: &Request) -> bool {
    (request.point.class, request.point.access) == (Class::Commit, Access::Write)
        || request.status != request.upstream_status
}

/// A label that finds no room is left to its mark's tooltip.
struct Labels {
    /// Where the labels on each line end.
    ends: BTreeMap<usize, usize>,
    edge: usize,
}

impl Labels {
    fn put(&mut self, x: usize, lines: &[usize], class: &str, text: &str) -> Markup {
        let x = x.min(self.edge.saturating_sub(width(text)));
        let Some(&y) = lines.iter().find(|y| self.ends.get(y).is_none_or(|&end| end <= x)) else {
            return Markup::default();
        };
        self.ends.insert(y, x + width(text));
        html! { text class=(class) x=(x) y=(y) { (text) } }
    }
}

pub(super) fn timeline(excerpt: &Excerpt, evidence: &Evidence) -> Markup {
    let scene = Scene::new(excerpt, evidence);
    let edge = scene.width();
    let mut labels = Labels { ends: BTreeMap::new(), edge };
    let (bottom, found) = (scene.y(None) + 42, scene.x(evidence.t_us));
    let lanes = scene.lanes.iter().map(|&lane| Some(lane)).chain([None]);
    html! {
        figure {
            div.wide { svg.timeline style={ "min-width:" (edge * 4 / 5) "px" } viewBox={ "0 0 " (edge) " " (bottom + 18) } role="img" aria-label="Timeline" {
                @for lane in lanes {
                    line.rule x1="0" x2=(edge) y1=(scene.y(lane)) y2=(scene.y(lane)) {}
                    text.name x="0" y=(scene.y(lane) + if lane.is_some() { 39 } else { 20 }) {
                        (shortened(lane.unwrap_or("table"), 13))
                    }
                }
                line.rule x1="0" x2=(edge) y1=(bottom) y2=(bottom) {}
                @for &t_us in scene.times.iter().step_by(scene.times.len().div_ceil(10)) {
                    (labels.put(scene.x(t_us), &[bottom + 14], "tick", &time(t_us)))
                }
                @for version in &scene.versions { (scene.version(version, &mut labels)) }
                line.found x1=(found) x2=(found) y1=(TOP) y2=(bottom) {}
                (labels.put(found.saturating_sub(18), &[TOP - 4], "fault", "found"))
                @for attempt in &scene.attempts { (scene.attempt(attempt)) }
                @for request in &scene.requests { (scene.request(request, &mut labels)) }
                @for fault in &scene.faults { (scene.fault(fault, &mut labels)) }
            } }
            figcaption.note {
                "Events in their order, not to scale. Bars are operations, ▼ faults and ◆ versions. "
                "● writes and ○ reads are the requests of the operations that the finding names."
                @if !scene.is_whole { " Only the events nearest to it are drawn." }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bar_is_as_wide_as_its_label_however_many_events_there_are() {
        let times = Vec::from_iter(0..200);
        let xs = spread(&times, vec![(3, 4, 150), (4, 7, 90), (5, 6, 80)]);
        assert!(xs[4] - xs[3] >= 150 && xs[7] - xs[4] >= 90 && xs[6] - xs[5] >= 80, "{xs:?}");
        assert!(spread(&times[..9], vec![(0, 1, 50)])[8] <= LEAST_WIDTH - RIGHT);
    }
}
