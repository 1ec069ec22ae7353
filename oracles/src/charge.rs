//! From what an oracle saw to a finding: blame, severity, fingerprint and evidence.

use std::collections::{BTreeMap, HashSet};

use lakequake_history::{
    Access, Assumes, AttemptId, Class, FaultKind, Fired, Isolation, Name, Row, RowSet,
};
use twox_hash::XxHash3_64;

use crate::misuse::is_misuse;
use crate::model::{Attempt, Table, World};
use crate::{Blame, Evidence, Finding, Kind, SecondOpinion, Severity};

const SAMPLE: usize = 8;

/// An oracle's accusation.
pub(crate) struct Charge {
    kind: Kind,
    summary: String,
    offender: Option<AttemptId>,
    rival: Option<AttemptId>,
    cause: Option<String>,
    blame: Blame,
    warn: bool,
    extra: Vec<Row>,
    missing: Vec<Row>,
    files: Vec<String>,
}

impl Charge {
    /// A failing charge against the offender's client. The summary goes on from the offender's
    /// name, as in "writer's append (attempt 7) ...".
    pub(crate) fn new(kind: Kind, offender: Option<AttemptId>, summary: impl Into<String>) -> Self {
        Self {
            kind,
            summary: summary.into(),
            offender,
            rival: None,
            cause: None,
            blame: if offender.is_some() { Blame::Client } else { Blame::Undetermined },
            warn: false,
            extra: Vec::new(),
            missing: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Names the attempt that the offender overlooked, which is then the cause.
    pub(crate) fn rival(mut self, rival: Option<AttemptId>) -> Self {
        self.rival = rival.filter(|&rival| Some(rival) != self.offender);
        self
    }

    /// Tells charges apart that have neither a fault nor a rival as their cause.
    pub(crate) fn cause(mut self, cause: String) -> Self {
        self.cause = Some(cause);
        self
    }

    pub(crate) fn blame(mut self, blame: Blame) -> Self {
        self.blame = blame;
        self
    }

    pub(crate) fn warn_if(mut self, warn: bool) -> Self {
        self.warn = warn;
        self
    }

    pub(crate) fn rows(mut self, extra: &[Row], missing: &[Row]) -> Self {
        self.extra = extra.iter().take(SAMPLE).cloned().collect();
        self.missing = missing.iter().take(SAMPLE).cloned().collect();
        self
    }

    pub(crate) fn files<'a>(mut self, paths: impl IntoIterator<Item = &'a String>) -> Self {
        self.files = paths.into_iter().take(SAMPLE).cloned().collect();
        self
    }
}

/// The findings of one trial, one for each fingerprint.
#[derive(Default)]
pub(crate) struct Charges {
    by_id: BTreeMap<String, (Finding, Charge)>,
    /// The weakest level that any commit needed to be explained.
    pub(crate) isolation: Option<Isolation>,
    /// The attempts whose commits harmed rows.
    pub(crate) harmful: HashSet<AttemptId>,
    /// Why a check that failed proves nothing.
    pub(crate) unfounded: Option<String>,
}

impl Charges {
    pub(crate) fn file(&mut self, world: &World, table: &Table, charge: Charge) {
        let finding = draft(world, table, &charge);
        match self.by_id.get_mut(&finding.id) {
            Some((known, _)) if known.severity >= finding.severity => known.count += 1,
            Some(known) => *known = (Finding { count: known.0.count + 1, ..finding }, charge),
            None => drop(self.by_id.insert(finding.id.clone(), (finding, charge))),
        }
    }

    /// Whether a check of the scenario's own, which has failed, may have counted on an operation
    /// that the client would not do. The trial is then inconclusive.
    pub(crate) fn is_unfounded(&mut self, world: &World, check: &str) -> bool {
        let Some(undone) = world.attempts.values().find(|attempt| {
            let mut tries = world.operations[&attempt.operation_id].iter();
            tries.all(|id| world.failed_unprovoked(&world.attempts[id]))
        }) else {
            return false;
        };
        let error = undone.error.as_deref().unwrap_or_default();
        self.unfounded.get_or_insert(format!(
            "{check} proves nothing, since {undone} failed with no fault or rival: {error}"
        ));
        true
    }

    /// The findings in the order of their first sighting, with evidence that came in later.
    pub(crate) fn into_findings(self, world: &World) -> Vec<Finding> {
        let complete = |(mut finding, charge): (Finding, Charge)| {
            let table = &world.tables[&finding.evidence.table];
            let attempts: Vec<&Attempt> = involved(world, &charge).collect();
            let mut published: Vec<usize> = attempts
                .iter()
                .filter(|a| a.table == table.name)
                .flat_map(|a| a.published.clone())
                .collect();
            published.sort_unstable();
            finding.evidence.versions =
                published.iter().map(|&at| table.versions[at].path.clone()).collect();
            finding.evidence.requests = request_lines(&attempts);
            finding.evidence.second_opinion = second_opinion(table, &charge);
            finding
        };
        let mut findings: Vec<Finding> = self.by_id.into_values().map(complete).collect();
        findings.sort_by_key(|finding| finding.evidence.t_us);
        findings
    }
}

fn involved<'a>(world: &'a World, charge: &Charge) -> impl Iterator<Item = &'a Attempt> + use<'a> {
    [charge.offender, charge.rival].into_iter().filter_map(|id| world.attempt(id))
}

fn draft(world: &World, table: &Table, charge: &Charge) -> Finding {
    let (offender, rival) = (world.attempt(charge.offender), world.attempt(charge.rival));
    let faults = || involved(world, charge).flat_map(|attempt| world.faults_on(attempt));
    let broken = faults().find(|fired| fired.fault.kind().assumes() == Assumes::BrokenStore);
    let stale = faults().find(|fired| fired.fault.kind() == FaultKind::StaleRead);
    let stale = stale.filter(|_| charge.kind == Kind::WrongRead && charge.blame == Blame::Catalog);
    let fault = broken.or(stale).or_else(|| decisive_fault(offender.filter(|_| rival.is_none())?));
    let blame = match charge.blame {
        _ if broken.is_some() => Blame::Store,
        Blame::Client if is_misuse(world, table, offender) => Blame::Configuration,
        blame => blame,
    };

    let cause = match (fault, rival) {
        (Some(fired), _) => fault_class(fired.fault.kind()).unwrap_or("none").to_owned(),
        // Which operation was killed last is chance, and must not split one bug into several.
        (None, Some(_)) if charge.kind == Kind::NoRecovery => "crash".to_owned(),
        (None, Some(rival)) => format!("rival_{}", rival.kind()),
        (None, None) => charge.cause.clone().unwrap_or_else(|| "none".to_owned()),
    };
    let client: Name = offender.map_or(&world.terms.client, |attempt| &attempt.client).clone();
    let family = world.terms.clients.get(&client).map_or("", |terms| &terms.family);
    let operation = offender.map(|attempt| attempt.kind().to_string()).unwrap_or_default();
    let fingerprint = format!("{}|{blame}|{family}|{operation}|{cause}", charge.kind);

    let warns = charge.warn
        || match blame {
            Blame::Application => !world.terms.exactly_once,
            Blame::Configuration | Blame::Protocol => world.terms.generated,
            _ => false,
        };
    let subject = offender.map_or_else(|| format!("Table {}", table.name), Attempt::to_string);
    let texts = |rows: &[Row]| rows.iter().map(Row::to_string).collect();
    Finding {
        id: format!("{:012x}", XxHash3_64::oneshot(fingerprint.as_bytes()) >> 16),
        kind: charge.kind,
        severity: if warns { Severity::Warn } else { Severity::Fail },
        count: 1,
        client,
        blame,
        assumes: match (fault, blame) {
            (_, Blame::Store) => Assumes::BrokenStore,
            (Some(fired), _) => fired.fault.kind().assumes(),
            (None, _) => Assumes::Ordinary,
        },
        operations: involved(world, charge).map(Attempt::kind).collect(),
        faults: fault.map(|fired| fired.fault.kind()).into_iter().collect(),
        cause,
        summary: format!("{subject} {}", charge.summary),
        promise: charge.kind.promise().to_owned(),
        expected: false,
        evidence: Evidence {
            table: table.name.clone(),
            t_us: world.now_us,
            attempts: involved(world, charge).map(|attempt| attempt.id).collect(),
            files: charge.files.clone(),
            extra_rows: texts(&charge.extra),
            missing_rows: texts(&charge.missing),
            ..Evidence::default()
        },
    }
}

/// The fault that best explains what an attempt did: the first on a commit, else the first at all.
fn decisive_fault(attempt: &Attempt) -> Option<&Fired> {
    let faults = || attempt.faults.iter().filter(|fired| fault_class(fired.fault.kind()).is_some());
    let on_commit =
        |fired: &&Fired| (fired.point.class, fired.point.access) == (Class::Commit, Access::Write);
    let applied = |fired: &&Fired| fired.fault.kind().follows_request();
    let on_commit = || faults().filter(on_commit);
    on_commit().find(applied).or_else(|| on_commit().next()).or_else(|| faults().next())
}

/// Faults that look alike to a client share a class. One that only costs time has none.
fn fault_class(fault: FaultKind) -> Option<&'static str> {
    use FaultKind as F;
    Some(match fault {
        F::Freeze | F::PauseBefore | F::PauseAfter | F::Latency => return None,
        F::KillBefore | F::KillAfter => "crash",
        F::KillExecutor => "executor_crash",
        F::ErrorBefore | F::Throttle | F::Deny | F::Outage => "rejected_request",
        F::ErrorAfter | F::CloseAfter | F::ResetAfter | F::Hang | F::Restart | F::TruncateRead => {
            "lost_reply"
        }
        F::DeliverLate => "late_request",
        F::DeliverTwice => "resent_request",
        F::StaleRead => "stale_read",
        F::IgnoreCondition | F::StaleListing | F::Damage | F::Vanish => "broken_store",
    })
}

fn request_lines(attempts: &[&Attempt]) -> Vec<String> {
    let mut lines = Vec::new();
    for attempt in attempts {
        for request in &attempt.requests {
            let status =
                |status: Option<u16>| status.map_or("nothing".to_owned(), |s| s.to_string());
            let mut line = format!(
                "{:.3}s {} {} {}: upstream answered {}",
                request.arrived_us as f64 / 1e6,
                request.actor,
                request.method,
                request.path,
                status(request.upstream_status),
            );
            if request.status != request.upstream_status {
                line += &format!(", the client got {}", status(request.status));
            }
            for fired in attempt.faults.iter().filter(|f| f.request == request.id && !f.bystander) {
                line += &format!(" [{}]", fired.fault.kind());
            }
            lines.push((request.arrived_us, line));
        }
    }
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

fn second_opinion(table: &Table, charge: &Charge) -> Option<SecondOpinion> {
    let about_rows =
        charge.kind != Kind::WrongRead && !(charge.extra.is_empty() && charge.missing.is_empty());
    let read: &RowSet = match table.final_read.as_ref()? {
        Some(rows) if about_rows => rows,
        None if about_rows || charge.kind == Kind::MissingFile => {
            return Some(SecondOpinion::CannotRead);
        }
        _ => return None,
    };
    let copies = |row: &Row| {
        let same = |other: &&Row| other.identity() == row.identity();
        let same = read.with_keys(&(row.key..=row.key)).iter().filter(same);
        same.filter(|other| charge.kind == Kind::DuplicateRows || other.trail == row.trail).count()
    };
    let rightful = usize::from(charge.kind == Kind::DuplicateRows);
    let sees = charge.extra.iter().any(|row| copies(row) > rightful)
        || charge.missing.iter().any(|row| copies(row) == 0);
    Some(if sees { SecondOpinion::SeesIt } else { SecondOpinion::DoesNotSeeIt })
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
