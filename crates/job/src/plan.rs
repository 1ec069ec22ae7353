//! Which faults strike which of the job's requests, with the likeliest to do harm first.

use std::collections::{BTreeMap, HashSet};

use lakequake_history::{Access, Class, FaultKind as F, Point};
use lakequake_scenario::seeds::derive;

use crate::Recording;
use crate::case::{Blow, Case};

/// Of the like requests to one table, the first few and the last stand for all.
const FIRST_OF_BULK: usize = 2;
const FIRST_OF_OTHERS: usize = 8;

/// Delays are left out, since a job that has no rival only waits for them.
const AT_COMMITS: [(F, Option<u16>); 17] = [
    (F::KillAfter, None),
    (F::KillBefore, None),
    (F::ErrorAfter, None),
    (F::Deny, None),
    (F::ResetAfter, None),
    (F::DeliverLate, None),
    (F::Conflict, None),
    (F::ErrorBefore, None),
    (F::ErrorAfter, Some(503)),
    (F::ErrorAfter, Some(502)),
    (F::ErrorAfter, Some(504)),
    (F::ErrorBefore, Some(503)),
    (F::CloseAfter, None),
    (F::Throttle, None),
    (F::Hang, None),
    (F::Outage, None),
    (F::Restart, None),
];
/// A library rides most of these out, so elsewhere the seed picks one of each list.
const REJECTIONS: [F; 4] = [F::ErrorBefore, F::Throttle, F::Conflict, F::Outage];
const LOSSES: [F; 7] = [
    F::ErrorAfter,
    F::CloseAfter,
    F::ResetAfter,
    F::Hang,
    F::Restart,
    F::TruncateRead,
    F::DeliverLate,
];

/// How near a request is to what readers see.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Commit,
    /// Markers, checkpoints and deletions, by which a later run may go.
    State,
    Read,
    /// Files that mean nothing until a commit names them.
    Bulk,
}

fn tier(Point { class, access, .. }: Point) -> Tier {
    match (class, access) {
        (_, Access::Read) => Tier::Read,
        (Class::Commit, _) => Tier::Commit,
        (Class::Data | Class::DeleteFile | Class::Manifest, Access::Write) => Tier::Bulk,
        _ => Tier::State,
    }
}

/// `runs` are without a fault. If `faults` has any, only those are used.
pub fn plan(runs: &[Recording], faults: &[F], has_rival: bool, seed: u64) -> Vec<Case> {
    let mut cases = Vec::new();
    for point in points(runs) {
        let rivals = [Blow::RivalBefore, Blow::RivalAfter].into_iter().filter(|_| has_rival);
        let rivals = rivals.take(if tier(point) <= Tier::State { 2 } else { 1 });
        let blows = (0..).zip(blows(point, faults, seed)).chain((0..).zip(rivals));
        // Each tier begins a little later, so that a short budget reaches more than the commits.
        let place = |rank: u32| (rank + 2 * tier(point) as u32, tier(point), derive(seed, point));
        cases.extend(blows.map(|(rank, blow)| (place(rank), Case { blow, point })));
    }
    cases.sort_by_key(|(place, _)| *place);
    cases.into_iter().map(|(_, case)| case).collect()
}

fn blows(point: Point, named: &[F], seed: u64) -> Vec<Blow> {
    let applies = |fault: &F| fault.applies_to(point.class, point.access, point.step);
    let one_of = |all: &[F]| {
        let fitting = Vec::from_iter(all.iter().copied().filter(applies));
        fitting[derive(seed, (point, all)) as usize % fitting.len()]
    };
    let faults = match tier(point) {
        _ if !named.is_empty() => named.to_vec(),
        Tier::Commit => {
            let fitting = AT_COMMITS.into_iter().filter(|(fault, _)| applies(fault));
            return fitting.map(|(fault, status)| Blow::Fault(fault, status)).collect();
        }
        Tier::State => {
            vec![F::KillAfter, F::KillBefore, F::Deny, one_of(&LOSSES), one_of(&REJECTIONS)]
        }
        // A kill at a read leaves what a kill at the last write does.
        Tier::Read => vec![F::Deny, one_of(&[&LOSSES[..], &REJECTIONS].concat())],
        Tier::Bulk => vec![F::KillAfter, F::Deny, one_of(&[&LOSSES[..], &REJECTIONS].concat())],
    };
    faults.into_iter().filter(applies).map(|fault| Blow::Fault(fault, None)).collect()
}

/// Those that every run came to.
fn points(runs: &[Recording]) -> Vec<Point> {
    let others = Vec::from_iter(
        runs.iter()
            .skip(1)
            .map(|run| HashSet::<Point>::from_iter(run.requests().map(|(_, it)| it.point))),
    );
    let mut alike = BTreeMap::<_, Vec<Point>>::new();
    for (table, request) in runs.iter().take(1).flat_map(Recording::requests) {
        let point @ Point { class, access, step, .. } = request.point;
        if others.iter().all(|points| points.contains(&point)) {
            alike.entry((table, class, access, step)).or_default().push(point);
        }
    }
    let few = |mut points: Vec<Point>| {
        points.sort_by_key(|point| (point.resend, point.occurrence));
        let is_bulk = tier(points[0]) > Tier::State && points[0].class != Class::Other;
        let first = if is_bulk { FIRST_OF_BULK } else { FIRST_OF_OTHERS };
        points.drain(first.min(points.len() - 1)..points.len() - 1);
        points
    };
    alike.into_values().flat_map(few).collect()
}
