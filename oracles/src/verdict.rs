//! A trial's verdict: no false alarm, and no empty pass.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{
    Expectation, Format, Isolation, Name, OperationKind, Outcome, Phase, Terms,
};
use serde::{Deserialize, Serialize};

use crate::charge::{Charges, counted};
use crate::model::{Attempt, Stop, Table, World};
use crate::{Coverage, Finding, Severity};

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
    /// The strongest level that explains every commit that did no damage.
    pub isolation: Option<Isolation>,
    pub tables: BTreeMap<Name, TableFacts>,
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
        let mut findings = charges.into_findings(world);
        let matches = |expected: &Expectation, finding: &Finding| {
            expected.kind == finding.kind.to_string()
                && expected.blame.as_ref().is_none_or(|blame| *blame == finding.blame.to_string())
        };
        for finding in &mut findings {
            finding.expected = world.terms.expect.iter().any(|expected| matches(expected, finding));
        }
        let absent = world
            .terms
            .expect
            .iter()
            .find(|expected| !findings.iter().any(|finding| matches(expected, finding)));
        let is_clean = findings.is_empty() && absent.is_none();
        let shortfall = shortfall(world, &coverage)
            .or(unfounded)
            .or_else(|| unjudged(world).filter(|_| is_clean));
        let otherwise = match (&world.stop, shortfall, absent) {
            (Some(Stop::Error(reason)), ..) => (Verdict::Error, reason.clone()),
            (Some(Stop::Unsupported(reason)), ..) => (Verdict::Unsupported, reason.clone()),
            (Some(Stop::Inconclusive(reason)), ..) => (Verdict::Inconclusive, reason.clone()),
            (None, Some(reason), _) => (Verdict::Inconclusive, reason),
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
        Self { terms: world.terms.clone(), findings, otherwise, coverage, isolation, tables }
    }

    /// The verdict and its reason.
    pub fn verdict(&self) -> (Verdict, String) {
        let failing =
            self.findings.iter().filter(|it| it.severity == Severity::Fail && !it.expected);
        let kinds: BTreeSet<String> = failing.map(|finding| finding.kind.to_string()).collect();
        if kinds.is_empty() {
            self.otherwise.clone()
        } else {
            (Verdict::Fail, Vec::from_iter(kinds).join(", "))
        }
    }
}

fn facts(table: &Table) -> TableFacts {
    let version = table.versions.last().map(|version| match table.format {
        Format::Delta => format!("{}/{}", version.protocol.reader, version.protocol.writer),
        _ => version.protocol.writer.to_string(),
    });
    TableFacts { format: table.format, version, features_written: table.features_written.clone() }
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
    if let Some(starved) = attempts(Phase::Recovery)
        .find(|attempt| attempt.was_starved && attempt.outcome != Some(Outcome::Ok))
    {
        return Some(format!("{starved} failed while the store was slow or failing"));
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
        *entry = entry.filter(|_| world.failed_unprovoked(attempt));
    }
    let failure = only_failure.into_values().flatten().next()?;
    Some(format!(
        "every {} failed with no fault or rival: {}",
        failure.kind(),
        failure.error.as_deref().unwrap_or_default()
    ))
}
