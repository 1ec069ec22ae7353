//! A trial up to its finding, as a list of calls that one process could make.

use std::collections::BTreeSet;
use std::path::Path;

use lakequake_history::{
    Body, Class, Event, Invoked, Labels, Outcome, PartitionField, Returned, RowSet, Schema, Terms,
};
use lakequake_oracles::{Correction, Finding, Judge};
use lakequake_record::archive;

/// Beyond these, nobody would read the script.
const MOST_CALLS: usize = 60;
const MOST_ROWS: usize = 2000;

#[derive(Default)]
pub(super) struct Story {
    pub terms: Terms,
    /// The last is the offender's call.
    pub episodes: Vec<Episode>,
    pub schema: Schema,
    pub partition_by: Vec<PartitionField>,
    /// For the offender's call, with its rows' cells by name.
    pub correction: Option<Correction>,
    pub data_files: BTreeSet<String>,
    is_told: bool,
    is_unfit: bool,
}

pub(super) struct Episode {
    /// When it took effect, if it changed the table.
    pub wall_ms: Option<i64>,
    pub what: What,
}

pub(super) enum What {
    Call(Box<Call>),
    Aged { by_ms: u64 },
}

pub(super) struct Call {
    pub invoked: Invoked,
    pub returned: Option<Returned>,
    /// The last that it made.
    pub version: Option<i64>,
    /// The rows of its branch before it and after it, with their cells by name.
    pub rows: [RowSet; 2],
}

impl Story {
    /// `None` if it takes a fault, a held request or a second client, or is too long.
    pub(super) fn read(history: &Path, finding: &Finding) -> Option<Self> {
        let (mut story, mut judge) = (Self::default(), Judge::new(&BTreeSet::new()));
        let read = archive::read(history, |event| {
            if !(story.is_told || story.is_unfit) {
                judge.step(event);
                story.step(event, &judge, finding);
            }
        });
        (read.is_ok() && story.is_told && !story.is_unfit).then_some(story)
    }

    pub(super) fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.episodes
            .iter()
            .filter_map(|it| if let What::Call(call) = &it.what { Some(&**call) } else { None })
    }

    fn episode(
        &mut self,
        is_it: impl Fn(&Invoked) -> bool,
    ) -> Option<(&mut Option<i64>, &mut Call)> {
        self.episodes.iter_mut().find_map(|Episode { wall_ms, what }| match what {
            What::Call(call) if is_it(&call.invoked) => Some((wall_ms, &mut **call)),
            What::Call(_) | What::Aged { .. } => None,
        })
    }

    fn step(&mut self, event: &Event, judge: &Judge, finding: &Finding) -> Option<()> {
        let table = &finding.evidence.table;
        let wall_ms = |t_us: u64| self.terms.epoch_us.saturating_add_unsigned(t_us) / 1000;
        let rows = |invoked: &Invoked| {
            let (rows, schema) = judge.rows(table, invoked.operation.branch()).unwrap_or_default();
            schema.relabel(&rows, Labels::Ids, Labels::Names)
        };
        match &event.body {
            Body::Begun(terms) => self.terms = (**terms).clone(),
            Body::Fired(_) | Body::Offline | Body::Forked { .. } => self.is_unfit = true,
            &Body::Aged { by_ms } => self
                .episodes
                .push(Episode { wall_ms: Some(wall_ms(event.t_us)), what: What::Aged { by_ms } }),
            _ if event.table.as_ref() != Some(table) => {}
            Body::Invoked(invoked) => {
                let (rows, is_reading) = (rows(invoked), invoked.operation.kind().is_read_only());
                let is_raced = finding.cause.starts_with("rival")
                    && self.calls().any(|it| it.returned.is_none());
                self.is_unfit |= is_raced
                    || (invoked.client != finding.client && !is_reading)
                    || self.episodes.len() >= MOST_CALLS
                    || rows.len() + invoked.operation.rows().map_or(0, |it| it.len()) > MOST_ROWS;
                let call = Call {
                    invoked: (**invoked).clone(),
                    returned: None,
                    version: None,
                    rows: [rows.clone(), rows],
                };
                self.episodes.push(Episode { wall_ms: None, what: What::Call(Box::new(call)) });
            }
            Body::Published(publication) => {
                let answered_ms = wall_ms(publication.answered_us);
                self.partition_by.extend(publication.partition_by.iter().flatten().cloned());
                let (wall_ms, call) = self.episode(|it| Some(it.attempt) == publication.attempt)?;
                *wall_ms = Some(answered_ms);
                call.version = publication.snapshots.last().map(|it| it.version).or(call.version);
            }
            Body::Stored(stored) if stored.class == Class::Data => {
                _ = self.data_files.insert(stored.path.clone())
            }
            Body::Deleted { path, .. } => _ = self.data_files.remove(path),
            Body::Returned(returned) => {
                let (_, call) = self.episode(|it| it.attempt == returned.attempt)?;
                (call.rows[1], call.returned) = (rows(&call.invoked), Some((**returned).clone()));
                let is_reading = call.invoked.operation.kind().is_read_only();
                self.is_unfit |=
                    matches!(returned.outcome, Outcome::Died | Outcome::Hung | Outcome::Killed);
                if finding.evidence.attempts.first() == Some(&returned.attempt) {
                    self.conclude(judge, finding, is_reading);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn conclude(&mut self, judge: &Judge, finding: &Finding, is_reading: bool) {
        let offender = finding.evidence.attempts[0];
        while self.calls().next_back().is_some_and(|call| call.invoked.attempt != offender) {
            self.episodes.pop();
        }
        self.schema =
            judge.rows(&finding.evidence.table, lakequake_history::MAIN).unwrap_or_default().1;
        let named = |rows| self.schema.relabel(rows, Labels::Ids, Labels::Names);
        self.correction = match judge.correction(offender) {
            Some(Correction::Rows { extra, missing }) if !is_reading => {
                Some(Correction::Rows { extra: named(extra), missing: named(missing) })
            }
            other => other.cloned(),
        };
        self.is_told = true;
    }
}
