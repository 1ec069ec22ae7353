//! Puts a trial's history together: the setup's tables, what is expected of them, and the recording.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use lakequake_history::{
    Body, Event, JobEvent, JobTerms, MAIN, Name, Phase, Publication, RowSet, SnapshotId, Terms,
};
use lakequake_oracles::{Judge, OracleName};
use lakequake_record::{Assessment, Assessor, archive, metadata};

use crate::tables::Metadata;
use crate::{Bench, Job, Recording};

const CLAIM: &str = "Whatever fails, the job's tables end as they do without a fault.";

#[derive(Clone)]
pub struct History {
    events: Vec<Event>,
    /// Where the recording begins.
    first: usize,
    metadata: Vec<Metadata>,
}

impl History {
    /// `job` lacks the rows before. With nothing `expected`, it is a history to learn from.
    pub fn new(
        bench: &Bench,
        recording: &Recording,
        (job, seed): (JobTerms, u64),
        expected: &[JobEvent],
    ) -> Self {
        let setup = bench.setup.iter().flat_map(|setup| &setup.events);
        // Why the tables cannot be followed has no table.
        let is_kept = |it: &&Event| match it.body {
            Body::Request(_) | Body::Fired(_) => false,
            Body::Broke { .. } => true,
            _ => it.table.is_some(),
        };
        let setup = Vec::from_iter(setup.filter(is_kept).map(|it| Event { t_us: 0, ..it.clone() }));
        let terms = Terms {
            scenario: Job::NAME.to_owned(),
            claim: CLAIM.to_owned(),
            client: Job::NAME.into(),
            seed,
            epoch_us: recording.epoch_us,
            tables: recording.tables.clone(),
            generated: true,
            job: Some(JobTerms { rows_before: rows_by_name(&setup), ..job }),
            ..Terms::default()
        };
        let general = |body| Event { t_us: 0, table: None, body };
        let mut events =
            Vec::from([Body::Begun(Box::new(terms)), Body::Phase(Phase::Setup)].map(general));
        events.extend(setup);
        events.extend(expected.iter().map(|it| general(Body::Job(Box::new(it.clone())))));
        events.push(general(Body::Phase(Phase::Load)));
        let first = events.len();
        events.extend(recording.events.iter().cloned());
        Self { events, first, metadata: recording.metadata.clone() }
    }

    /// A trial is judged by how it changes the setup's tables, so it costs the same however many
    /// rows they have. Only a table that it takes back past the setup's end keeps them.
    pub fn without_setup_rows(mut self) -> Self {
        let (setup, trial) = self.events.split_at_mut(self.first);
        let mut ahead = BTreeMap::<Name, HashSet<Option<SnapshotId>>>::new();
        for (table, publication) in setup.iter().filter_map(publication) {
            ahead.insert(table.clone(), [head(publication)].into());
        }
        for event in &*trial {
            let Some((table, known)) =
                event.table.as_ref().and_then(|it| Some((it, ahead.get_mut(it)?)))
            else {
                continue;
            };
            let stays_ahead = match &event.body {
                Body::Published(publication) => {
                    for snapshot in &publication.snapshots {
                        known.extend(known.contains(&snapshot.parent).then_some(Some(snapshot.id)));
                    }
                    known.contains(&head(publication))
                }
                body => !matches!(body, Body::Job(_)),
            };
            if !stays_ahead {
                ahead.remove(table);
            }
        }
        for event in
            setup.iter_mut().filter(|it| it.table.as_ref().is_some_and(|it| ahead.contains_key(it)))
        {
            event.body.row_sets_mut().into_iter().for_each(|rows| *rows = RowSet::default());
        }
        self
    }

    /// Adds events just before its end.
    pub fn insert(&mut self, events: impl Iterator<Item = (Option<Name>, Body)>) {
        let (at, t_us) = (self.events.len() - 1, self.events[self.events.len() - 1].t_us);
        self.events.splice(at..at, events.map(|(table, body)| Event { t_us, table, body }));
    }

    pub fn judge(&self) -> Judge {
        let mut judge = Judge::new(&BTreeSet::new());
        self.events.iter().for_each(|event| judge.step(event));
        judge
    }

    pub fn assess(&self, skipped: &BTreeSet<OracleName>) -> Assessment {
        let mut assessor = Assessor::new(skipped);
        self.events.iter().for_each(|event| assessor.step(event));
        assessor.finish()
    }

    /// With a finding, the tables' metadata is kept too.
    pub fn write(mut self, folder: &Path, has_finding: bool) -> anyhow::Result<()> {
        let mut writer = archive::Writer::create(folder)?;
        for Metadata { table, files, catalog_reply } in self.metadata.iter().filter(|_| has_finding)
        {
            let files = files.iter().filter_map(|(path, blob)| Some((&**path, blob.read().ok()?)));
            metadata::keep(folder, table, files, catalog_reply.as_deref());
        }
        self.events.iter_mut().try_for_each(|event| writer.append(event))?;
        writer.flush()
    }
}

fn publication(event: &Event) -> Option<(&Name, &Publication)> {
    let Body::Published(publication) = &event.body else { return None };
    Some((event.table.as_ref()?, publication))
}

fn head(publication: &Publication) -> Option<SnapshotId> {
    publication.refs.get(MAIN).map(|main| main.snapshot)
}

/// How many rows each table has on its main branch after the events.
fn rows_by_name(events: &[Event]) -> BTreeMap<Name, u64> {
    let (mut at_snapshot, mut at_head, mut names) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for event in events {
        if let (Body::Job(job), Some(table)) = (&event.body, &event.table)
            && let JobEvent::Named { name } = &**job
        {
            names.insert(table, name);
        }
        let Some((table, publication)) = publication(event) else { continue };
        for it in &publication.snapshots {
            let before = at_snapshot.get(&(table, it.parent)).copied().unwrap_or(0);
            at_snapshot.insert(
                (table, Some(it.id)),
                (before + it.added.len()).saturating_sub(it.removed.len()),
            );
        }
        at_head.insert(table, at_snapshot.get(&(table, head(publication))).copied().unwrap_or(0));
    }
    let named = |(table, rows)| Some((Option::clone(names.get(table)?)?, rows as u64));
    at_head.into_iter().filter_map(named).collect()
}
