//! A trial's verdict: no false alarm, and no empty pass.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::text::counted;
use lakequake_history::{Format, Isolation, Name, OperationKind, Phase, Terms};
use serde::{Deserialize, Serialize};

use crate::charge::Charges;
use crate::model::{Attempt, Stop, Table, World};
use crate::{Coverage, Excuse, Finding, Severity, excuse};

/// Verdicts in the order in which they outrank each other.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Unsupported,
    Pass,
    Inconclusive,
    Error,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub terms: Terms,
    pub findings: Vec<Finding>,
    /// The verdict that the trial gets if none of its findings counts against it, and why.
    pub otherwise: (Verdict, String),
    pub coverage: Coverage,
    pub operations: Operations,
    /// The strongest level that explains every commit that did no damage.
    pub isolation: Option<Isolation>,
    pub tables: BTreeMap<Name, TableFacts>,
}

/// How many calls of clients were held to their promises, and why the others were not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Operations {
    pub judged: u64,
    pub excused: BTreeMap<Excuse, u64>,
}

impl std::ops::AddAssign<&Self> for Operations {
    fn add_assign(&mut self, other: &Self) {
        self.judged += other.judged;
        other
            .excused
            .iter()
            .for_each(|(&why, count)| *self.excused.entry(why).or_default() += count);
    }
}

/// What a table is, as read from the table itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableFacts {
    pub format: Format,
    /// Iceberg's format version, or Delta's reader and writer versions as in `1/2`.
    pub version: Option<String>,
    pub features_written: BTreeSet<String>,
}

impl Judgement {
    pub(crate) fn new(world: &World, mut charges: Charges, coverage: Coverage) -> Self {
        let (isolation, unfounded) = (charges.isolation, charges.unfounded.take());
        let mut expectations = world.terms.expect.iter().enumerate();
        let absent = expectations.find(|(at, _)| !charges.met.contains(at)).map(|(_, it)| it);
        let mut operations = Operations::default();
        for attempt in world.attempts.values() {
            match excuse::of(world, attempt).or(charges.passed_over.get(&attempt.id).copied()) {
                Some(why) => *operations.excused.entry(why).or_default() += 1,
                None => operations.judged += 1,
            }
        }
        let findings = charges.into_findings(world);
        // Only damage that fails the trial can be why its rows could not be followed.
        let is_explained =
            absent.is_some() || findings.iter().any(|it| it.severity == Severity::Fail);
        let shortfall = shortfall(world, &coverage)
            .or(unfounded)
            .or_else(|| world.left_undone.clone())
            .or_else(|| unjudged(world).filter(|_| !is_explained));
        // A negative control is done once the failure that stopped it is the one that it expects.
        let is_stopped_as_expected = absent.is_none()
            && world.attempts.values().next_back().is_some_and(|last| {
                let is_its = |it: &Finding| it.expected && it.evidence.attempts.contains(&last.id);
                last.has_failed() && findings.iter().any(is_its)
            });
        let otherwise = match (&world.stop, shortfall, absent) {
            (Some(Stop::Error(reason)), ..) => (Verdict::Error, reason.clone()),
            (Some(Stop::Unsupported(reason)), ..) => (Verdict::Unsupported, reason.clone()),
            _ if let Some(reason) = unsupported(world).or_else(|| ignored_feature(world)) => {
                (Verdict::Unsupported, reason)
            }
            (Some(_), ..) if is_stopped_as_expected => {
                (Verdict::Pass, "the expected failure appeared".to_owned())
            }
            (Some(Stop::Inconclusive(reason)), ..) => (Verdict::Inconclusive, reason.clone()),
            (Some(Stop::Hung(id)), ..) => hung(world, &world.attempts[id]),
            (None, Some(reason), _) => (Verdict::Inconclusive, reason),
            (None, None, Some(absent)) if operations.excused.contains_key(&Excuse::Store) => {
                let kind = &absent.kind;
                (
                    Verdict::Inconclusive,
                    format!("the store failed a call, and {kind} did not appear"),
                )
            }
            (None, None, Some(absent)) => {
                (Verdict::Fail, format!("the expected finding {} did not appear", absent.kind))
            }
            (None, None, None) => (
                Verdict::Pass,
                format!(
                    "{} and {} judged",
                    counted(coverage.commits as usize, "commit"),
                    counted(coverage.reads as usize, "read")
                ),
            ),
        };
        let tables =
            world.tables.values().map(|table| (table.name.clone(), facts(table))).collect();
        Self {
            terms: world.terms.clone(),
            findings,
            otherwise,
            coverage,
            operations,
            isolation,
            tables,
        }
    }

    fn failing(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|it| it.severity == Severity::Fail && !it.expected)
    }

    /// The client under which the trial counts. One that a search made, and that failed only
    /// through another client on the same table, counts under that one.
    pub fn client(&self) -> &Name {
        let wrong = Vec::from_iter(BTreeSet::from_iter(self.failing().map(|it| &it.client)));
        let is_tested = |client| self.terms.clients.get(client).is_some_and(|it| !it.stand_in);
        match wrong[..] {
            [only] if self.terms.generated && is_tested(only) => only,
            _ => &self.terms.client,
        }
    }

    /// The verdict and its reason.
    pub fn verdict(&self) -> (Verdict, String) {
        let kinds: BTreeSet<String> = self.failing().map(|it| it.kind.to_string()).collect();
        if kinds.is_empty() {
            self.otherwise.clone()
        } else {
            (Verdict::Fail, Vec::from_iter(kinds).join(", "))
        }
    }
}

pub(crate) fn facts(table: &Table) -> TableFacts {
    let version = table.versions.last().map(|version| table.rules.version_name(&version.protocol));
    TableFacts { format: table.format, version, features_written: table.features_written.clone() }
}

/// A hang is a finding if nothing explains it. Otherwise the deadline may only be too short.
fn hung(world: &World, attempt: &Attempt) -> (Verdict, String) {
    let reason = format!("{attempt} was stopped: {}", attempt.error());
    match excuse::of(world, attempt) {
        None => (Verdict::Inconclusive, reason),
        Some(_) => (Verdict::Error, format!("{reason}. If it only needs longer, raise `deadline`")),
    }
}

/// A step whose library said that it cannot, though its driver took that for an ordinary error.
fn unsupported(world: &World) -> Option<String> {
    let has_rows = || {
        world
            .attempts
            .values()
            .any(|it| it.changed_rows_at.is_some() && it.phase < Some(Phase::Finally))
    };
    let refused = world.attempts.values().find(|attempt| {
        let is_needed = match attempt.phase {
            Some(Phase::Recovery) => attempt.kind().is_read_only(),
            // A generated trial goes on without a write, but needs some rows.
            phase => !world.terms.generated || phase == Some(Phase::Setup) || !has_rows(),
        };
        is_needed
            && attempt.has_failed()
            && !world.terms.is_outdated(&attempt.actor)
            && excuse::of(world, attempt) == Some(Excuse::Unsupported)
            && !excuse::is_required(world, attempt)
    })?;
    Some(format!("{} cannot `{}` here: {}", refused.client, refused.kind(), refused.error()))
}

/// A release that has learnt to write the feature is judged like any other client.
fn ignored_feature(world: &World) -> Option<String> {
    let is_written =
        |name: &String| world.tables.values().any(|it| it.features_written.contains(name));
    let feature = world.terms.doubted_features.iter().find(|name| !is_written(name))?;
    let reason =
        format!("{} accepts the feature `{feature}`, and does not write it", world.terms.client);
    world.stop.is_none().then_some(reason)
}

/// Rows that no oracle could vouch for.
fn unjudged(world: &World) -> Option<String> {
    world.tables.values().find_map(|table| {
        if table.is_blind {
            return Some(format!("the rows of table {} could not be followed", table.name));
        }
        let (_, unowned) = table.versions.iter().enumerate().find(|(at, version)| {
            world.attempt(version.attempt).is_none()
                && version.refs.keys().any(|name| !table.change_at(*at, name).is_empty())
        })?;
        Some(format!("{} changed rows, and no operation owns it", unowned.path))
    })
}

/// Why a trial without findings would still prove nothing.
fn shortfall(world: &World, coverage: &Coverage) -> Option<String> {
    let terms = &world.terms;
    if world.phase != Some(Phase::Ended) {
        return Some("the history is cut off".to_owned());
    }
    if let Some(what) = coverage.unfired.first() {
        return Some(format!("{what} never fired"));
    }
    let attempts =
        |phase| world.attempts.values().filter(move |attempt| attempt.phase == Some(phase));
    if let Some(situation) =
        terms.require.iter().find(|situation| !coverage.situations.contains_key(*situation))
    {
        let cause = never_worked(world, attempts(Phase::Load).chain(attempts(Phase::Finally)));
        let cause = cause.map(|cause| format!("; {cause}")).unwrap_or_default();
        return Some(format!("the trial did not reach {situation}{cause}"));
    }
    let wrote = |attempt: &Attempt| attempt.kind().writes_rows() && !attempt.published.is_empty();
    if !attempts(Phase::Setup).chain(attempts(Phase::Load)).any(wrote) && terms.expect.is_empty() {
        return Some("no rows were committed".to_owned());
    }
    for attempt in attempts(Phase::Recovery).filter(|attempt| attempt.has_failed()) {
        if attempt.was_starved() {
            return Some(format!("{attempt} failed while the store was slow or failing"));
        }
        if excuse::of(world, attempt) == Some(Excuse::Invalid) && !attempt.is_refusable {
            return Some(format!("{attempt} failed at the end: {}", attempt.error()));
        }
    }
    if terms.generated || !terms.expect.is_empty() {
        return None;
    }
    let writers = || attempts(Phase::Load).filter(|attempt| attempt.kind().writes_rows());
    if terms.require.is_empty()
        && writers().next().is_some()
        && attempts(Phase::Load).all(|attempt| attempt.published.is_empty())
    {
        return Some("nothing was committed after setup".to_owned());
    }
    never_worked(world, attempts(Phase::Load).chain(attempts(Phase::Finally)))
}

/// An operation that failed every time, for no reason that the scenario gave it, was not tested.
fn never_worked<'a>(world: &World, attempts: impl Iterator<Item = &'a Attempt>) -> Option<String> {
    let mut only_failure: BTreeMap<OperationKind, Option<&Attempt>> = BTreeMap::new();
    for attempt in attempts {
        let entry = only_failure.entry(attempt.kind()).or_insert(Some(attempt));
        // A failure with no excuse at all is a finding, and so was tested.
        *entry = entry.filter(|_| {
            excuse::failed_by_itself(world, attempt) && excuse::of(world, attempt).is_some()
        });
    }
    let failure = only_failure.into_values().flatten().next()?;
    Some(format!("every {} failed with no fault or rival: {}", failure.kind(), failure.error()))
}
