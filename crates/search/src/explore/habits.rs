//! The requests that a client is known to make, so that a pause or a fault is aimed at one that comes.

use std::collections::BTreeMap;

use lakequake_history::{Access, Class, OperationKind, Point, Step};
use lakequake_record::Traced;

use crate::faults::is_commit;

/// Beyond this, one more object of a class is more of the same.
const MOST_OCCURRENCES: u32 = 4;
/// The power of its chance by which a request's weight falls.
const CAUTION: i32 = 6;

/// What is known of a call before it runs, and decides its requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting {
    pub kind: OperationKind,
    pub variant: &'static str,
    /// It works through a handle, and so need not load the table.
    pub is_stale: bool,
    /// No earlier call can have removed the rows or the files that it works on.
    pub is_fresh: bool,
}

#[derive(Default)]
pub(super) struct Habits {
    by_kind: BTreeMap<OperationKind, Counts>,
    by_setting: BTreeMap<Setting, Counts>,
}

#[derive(Default)]
struct Counts {
    attempts: u32,
    points: BTreeMap<Point, Seen>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    attempts: u32,
    /// The sum of its places in them, each from 0 to 1.
    places: f64,
    /// In how many the store refused it, as it does a read of what is not there.
    refusals: u32,
}

/// A request at which an operation can be held or struck.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub point: Point,
    /// How much can go wrong there.
    pub worth: f64,
    /// How likely the request is to come.
    pub chance: f64,
    /// How late in the operation it tends to come, from 0 to 1.
    pub lateness: f64,
    pub always_succeeds: bool,
}

impl Spot {
    pub(super) fn weight(&self) -> f64 {
        self.worth * self.chance.powi(CAUTION)
    }
}

impl Counts {
    fn add(&mut self, attempt: &Traced) {
        self.attempts += 1;
        for (at, &(point, status)) in attempt.requests.iter().enumerate() {
            if point.resend == 0 && point.occurrence <= MOST_OCCURRENCES {
                let seen = self.points.entry(point).or_default();
                seen.attempts += 1;
                seen.places += at as f64 / attempt.requests.len() as f64;
                seen.refusals += u32::from(status.is_none_or(|it| it >= 300));
            }
        }
    }
}

impl Habits {
    pub(super) fn learn(&mut self, attempt: &Traced, setting: Option<Setting>) {
        if attempt.faults().next().is_none() {
            self.by_kind.entry(attempt.kind).or_default().add(attempt);
            let setting = setting.filter(|it| it.kind == attempt.kind);
            setting.into_iter().for_each(|it| self.by_setting.entry(it).or_default().add(attempt));
        }
    }

    pub(super) fn spots(&self, setting: Setting) -> Vec<Spot> {
        let Some(any) = self.by_kind.get(&setting.kind) else { return vec![guess(setting.kind)] };
        let alike = self.by_setting.get(&setting);
        let spot = |(&point, seen): (&Point, &Seen)| {
            // Calls in other settings count as one. A request that came just once may be chance.
            let doubt = if point.access == Access::Read { 0.3 } else { 0.05 };
            let prior = f64::from(seen.attempts) / (f64::from(any.attempts) + doubt);
            let came = alike.and_then(|it| it.points.get(&point)).map_or(0, |it| it.attempts);
            let calls = alike.map_or(0, |it| it.attempts);
            let worth = match point.access {
                _ if is_commit(point) => 10.0,
                Access::Read => 0.6,
                _ => 2.0,
            };
            Spot {
                point,
                worth: worth / f64::from(point.occurrence),
                chance: (f64::from(came) + prior) / f64::from(calls + 1),
                lateness: seen.places / f64::from(seen.attempts),
                always_succeeds: seen.refusals == 0,
            }
        };
        any.points.iter().map(spot).collect()
    }
}

/// Until an operation has been seen, its commit or its first file is all that can be expected.
fn guess(kind: OperationKind) -> Spot {
    let (class, access) = if kind.is_read_only() {
        (Class::Data, Access::Read)
    } else {
        (Class::Commit, Access::Write)
    };
    let point = Point { class, access, occurrence: 1, step: Step::Whole, resend: 0 };
    let chance = if kind.writes_rows() { 0.9 } else { 0.5 };
    Spot { point, worth: 1.0, chance, lateness: 1.0, always_succeeds: true }
}

#[cfg(test)]
mod tests {
    use lakequake_history::{AttemptId, OperationId};

    use super::*;

    fn delete(points: &[Point]) -> Traced {
        Traced {
            id: AttemptId(1),
            operation: OperationId(1),
            actor: "a".into(),
            client: "client".into(),
            kind: OperationKind::Delete,
            options: Vec::new(),
            phase: None,
            started_us: 0,
            requests: points.iter().map(|&point| (point, Some(200))).collect(),
            fired: Vec::new(),
            outcome: None,
            commits: 0,
        }
    }

    #[test]
    fn a_commit_is_aimed_at_only_in_the_settings_in_which_it_comes() {
        let [read, commit] = [OperationKind::Read, OperationKind::Delete].map(|it| guess(it).point);
        let setting = |variant| Setting {
            kind: OperationKind::Delete,
            variant,
            is_stale: false,
            is_fresh: true,
        };
        let mut habits = Habits::default();
        for _ in 0..3 {
            habits.learn(&delete(&[read, commit]), Some(setting("rows")));
            habits.learn(&delete(&[read]), Some(setting("absent")));
        }
        let heaviest = |variant| {
            let spots = habits.spots(setting(variant)).into_iter();
            spots.max_by(|one, other| one.weight().total_cmp(&other.weight())).unwrap().point
        };
        assert_eq!(["rows", "absent"].map(heaviest), [commit, read]);
    }
}
