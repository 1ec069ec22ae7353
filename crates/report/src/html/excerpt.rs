//! As much of a stored history as a drawing needs.

use std::path::Path;

use lakequake_history::{
    AttemptId, Body, Event, Exit, Fired, JobEvent, Name, Outcome, Publication, Request,
};

/// Iceberg and Hudi number versions by ids that tell a reader nothing.
const LARGEST_PLAIN_VERSION: i64 = 1_000_000;

#[derive(Default)]
pub(super) struct Excerpt {
    pub attempts: Vec<Attempt>,
    /// Only those of the attempts that were asked for.
    pub requests: Vec<Request>,
    pub faults: Vec<(u64, Fired)>,
    pub versions: Vec<Version>,
    pub end_us: u64,
}

pub(super) struct Attempt {
    pub id: AttemptId,
    pub actor: Name,
    /// Its operation, or `run` for one of a job.
    pub kind: String,
    pub is_read_only: bool,
    pub handle: Option<AttemptId>,
    pub start_us: u64,
    pub end: Option<(u64, Outcome)>,
}

pub(super) struct Version {
    pub t_us: u64,
    pub table: Name,
    pub number: i64,
    pub path: String,
    pub attempt: Option<AttemptId>,
    /// Absent if the commit changed only metadata.
    pub live_files: Option<u64>,
}

impl Excerpt {
    pub(super) fn read(trial: &Path, with_requests: &[AttemptId]) -> anyhow::Result<Self> {
        let mut excerpt = Self::default();
        // These are most of a history, and parsing them takes most of the time.
        let unwanted: &[_] =
            if with_requests.is_empty() { &["request", "stored"] } else { &["stored"] };
        lakequake_record::archive::read_events(trial, unwanted, |event| {
            excerpt.step(event, with_requests);
            Ok(())
        })?;
        Ok(excerpt)
    }

    fn step(&mut self, Event { t_us, table, body }: Event, with_requests: &[AttemptId]) {
        self.end_us = self.end_us.max(t_us);
        match body {
            Body::Invoked(invoked) => self.attempts.push(Attempt {
                id: invoked.attempt,
                kind: invoked.operation.kind().to_string(),
                is_read_only: invoked.operation.kind().is_read_only(),
                actor: invoked.actor,
                handle: invoked.handle,
                start_us: t_us,
                end: None,
            }),
            Body::Returned(returned) => self.end(returned.attempt, t_us, returned.outcome),
            Body::Job(job) => match *job {
                JobEvent::Started { attempt, role } => self.attempts.push(Attempt {
                    id: attempt,
                    kind: "run".to_owned(),
                    is_read_only: false,
                    actor: role.to_string().into(),
                    handle: None,
                    start_us: t_us,
                    end: None,
                }),
                JobEvent::Exited { attempt, exit: Exit::Code(0), .. } => {
                    self.end(attempt, t_us, Outcome::Ok)
                }
                JobEvent::Exited { attempt, exit: Exit::Code(_), .. } => {
                    self.end(attempt, t_us, Outcome::Died)
                }
                JobEvent::Exited { attempt, exit: Exit::Killed, .. } => {
                    self.end(attempt, t_us, Outcome::Killed)
                }
                JobEvent::Expected { .. } | JobEvent::Named { .. } => {}
            },
            Body::Request(request)
                if request.attempt.is_some_and(|it| with_requests.contains(&it)) =>
            {
                self.requests.push(request)
            }
            Body::Fired(fired) if !fired.bystander => self.faults.push((t_us, fired)),
            Body::Published(it) => self.published(t_us, table.unwrap_or_default(), *it),
            _ => {}
        }
    }

    fn end(&mut self, id: AttemptId, t_us: u64, outcome: Outcome) {
        if let Some(attempt) = self.attempts.iter_mut().rfind(|it| it.id == id) {
            attempt.end = Some((t_us, outcome));
        }
    }

    fn published(&mut self, t_us: u64, table: Name, publication: Publication) {
        let previous = self.versions.iter().rfind(|version| version.table == table);
        let snapshot = publication.snapshots.last();
        let own =
            snapshot.map(|it| it.version).filter(|it| (0..LARGEST_PLAIN_VERSION).contains(it));
        self.versions.push(Version {
            t_us,
            number: own.unwrap_or(previous.map_or(0, |version| version.number + 1)),
            table,
            live_files: snapshot.map(|snapshot| snapshot.live_files),
            attempt: publication.attempt,
            path: publication.path,
        });
    }
}

/// A time to three digits, with its unit.
pub(super) fn time(us: u64) -> String {
    let (scale, unit) = if us < 1_000_000 { (1e3, "ms") } else { (1e6, "s") };
    format!("{} {unit}", lakequake_record::figures::rounded(us as f64 / scale))
}
