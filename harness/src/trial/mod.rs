//! One trial: a scenario, a client and a seed, run against a fresh table and judged.
//!
//! ```text
//! phases ─► actor ─► link ─► driver process ─► gateway ◄─ director
//!                      │                          │
//!                      └────────► journal ◄───────┘
//!                                    └─► recorder ─► format's reader, archive, oracles
//! ```

mod actor;
mod clock;
mod contents;
mod derive;
mod director;
mod drills;
mod gate;
mod journal;
mod link;
mod needs;
mod order;
mod phases;
mod recorder;
mod retry;
mod rivalry;
mod rows;
mod script;
pub(crate) mod seeds;
mod source;
mod stage;
mod values;
mod view;
mod workload;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use lakequake_gateway::{Config, Gateway};
use lakequake_history::protocol::CUTOFF;
use lakequake_history::{
    Body, ClientTerms, Expectation, Name, OperationKind, Phase, TableTerms, Terms,
};
use tokio_util::sync::CancellationToken;

use crate::archive;
use crate::client::{Client, ClientSpec};
use crate::infrastructure::Infrastructure;
use crate::report::Assessor;
use crate::scenario::{Scenario, SourceSpec, TableSpec};
pub(crate) use actor::is_maintenance;
use director::Director;
use journal::Journal;
pub(crate) use order::{Order, Record};
use recorder::Recorder;
pub(crate) use stage::LONGEST_REAL_RETENTION;
use stage::{Place, Stage};
use workload::Workload;

/// Everything that decides what a trial does.
#[derive(Clone)]
pub(crate) struct Plan {
    pub scenario: Arc<Scenario>,
    /// The client under test.
    pub client: Arc<Client>,
    /// The clients that the scenario's actors name.
    pub guests: BTreeMap<ClientSpec, Arc<Client>>,
    /// Our own client of this format, for the maintenance that the others lack.
    pub stand_in: Option<Arc<Client>>,
    pub seed: u64,
    pub generated: bool,
}

/// Why a trial stops before its end.
#[derive(Debug)]
enum Halt {
    Unsupported(String),
    Abandoned(String),
    Broke(anyhow::Error),
    /// The history says why already.
    Recorded,
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Broke(error)
    }
}

impl Plan {
    /// All but the stand-in.
    fn clients(&self) -> impl Iterator<Item = &Arc<Client>> {
        self.guests.values().chain([&self.client])
    }

    fn settings(&self, client: &Client) -> BTreeMap<String, String> {
        self.scenario.settings.get(&client.greeting.name).cloned().unwrap_or_default()
    }

    pub(crate) fn has_jvm(&self) -> bool {
        self.clients().any(|client| client.spec.is_jvm())
    }

    fn deadline(&self, client: &Client) -> Duration {
        self.scenario.deadline.map_or(client.deadline(), |span| span.0)
    }

    /// Whether the client's `vacuum`, if it has one, can work from a cut-off that we give it.
    pub(crate) fn ages_tombstones(&self) -> bool {
        self.client
            .greeting
            .operations
            .get(&OperationKind::Vacuum)
            .is_none_or(|options| options.contains(CUTOFF))
    }

    fn terms(&self, epoch_us: i64) -> Terms {
        let scenario = &self.scenario;
        let terms = |client: &Arc<Client>, stand_in| {
            let (family, promises, settings) = (
                client.family(),
                client.promises_with(&self.settings(client), &scenario.properties()),
                client.greeting.settings.clone().into_iter().chain(self.settings(client)).collect(),
            );
            let cleanups = client.greeting.operations.iter().filter(|it| it.1.contains(CUTOFF));
            let takes_cutoff = cleanups.map(|(&kind, _)| kind).collect();
            let terms = ClientTerms { family, promises, stand_in, takes_cutoff, settings };
            (client.label.clone(), terms)
        };
        let named = self.clients().map(|client| terms(client, false));
        let expected = scenario.expect.iter().filter(|expect| {
            expect.client.as_ref().is_none_or(|client| client.covers(&self.client.spec))
        });
        let table = |(name, spec): (&String, &TableSpec)| {
            (
                name.as_str().into(),
                TableTerms {
                    format: self.client.format(),
                    retention_ms: spec.retention().as_millis() as i64,
                },
            )
        };
        let mut doubted_features = terms(&self.client, false).1.promises.ignores_features;
        doubted_features
            .retain(|name| scenario.all_tables().values().any(|it| it.features.contains(name)));
        Terms {
            doubted_features,
            scenario: scenario.name.clone(),
            claim: scenario.claim.clone(),
            client: self.client.label.clone(),
            seed: self.seed,
            epoch_us,
            clients: self.stand_in.iter().map(|client| terms(client, true)).chain(named).collect(),
            tables: scenario.all_tables().iter().map(table).collect(),
            thresholds: scenario
                .thresholds
                .iter()
                .flat_map(|(figure, bounds)| bounds.thresholds(figure))
                .collect(),
            report: scenario.report.clone(),
            rates: scenario.rates,
            isolation: scenario.isolation,
            exactly_once: scenario.exactly_once,
            writers_take_turns: self.writers_take_turns(),
            generated: self.generated,
            outdated: scenario
                .actors
                .iter()
                .filter(|(_, it)| it.outdated)
                .map(|(role, _)| role.clone())
                .collect(),
            require: scenario.require.clone(),
            expect: expected
                .map(|expect| Expectation {
                    kind: expect.kind.to_string(),
                    blame: expect.blame.map(|blame| blame.to_string()),
                })
                .collect(),
        }
    }
}

/// Where a trial runs, and where it leaves its history.
pub(crate) struct Venue<'a> {
    pub infrastructure: &'a Arc<Infrastructure>,
    pub scratch: &'a Path,
    pub folder: &'a Path,
    /// Cuts the trial short. Its history is judged as far as it goes.
    pub stop: &'a CancellationToken,
    /// The run was interrupted, and `stop` is cancelled with it.
    pub interrupt: &'a CancellationToken,
    /// The order to replay.
    pub order: Option<Arc<Order>>,
}

/// Runs the trial, and returns the assessor once that has seen every event.
pub(crate) async fn run(
    plan: Plan,
    venue: Venue<'_>,
    assessor: Assessor,
) -> anyhow::Result<Assessor> {
    let infrastructure = venue.infrastructure;
    let scratch = tempfile::tempdir_in(venue.scratch).context("cannot make a scratch folder")?;
    let archive = archive::Writer::create(venue.folder)
        .with_context(|| format!("cannot write to {}", venue.folder.display()))?;
    let source = source::deliveries(
        plan.scenario
            .source
            .as_ref()
            .unwrap_or(&SourceSpec { records: Some(0), ..SourceSpec::default() }),
        plan.seed,
    )?;
    let (journal, entries) = Journal::new(venue.order);
    let terms = plan.terms(journal.epoch_us);
    let folder = infrastructure.fresh_folder()?;
    let place = Place {
        bucket: infrastructure.access.bucket.clone(),
        prefix: folder.prefix.clone(),
        namespace: folder.namespace(),
        formats: terms.tables.iter().map(|(name, table)| (name.clone(), table.format)).collect(),
    };
    let follower = |(name, &format): (&Name, _)| {
        (name.clone(), lakequake_formats::follower(format, &place.address(name).location))
    };
    let followers = place.formats.iter().map(follower).collect();
    let recorder = Recorder::new(archive, assessor, followers, journal.epoch_us);
    let recording = tokio::task::spawn_blocking(move || recorder.run(entries));
    journal.write(None, Body::Begun(Box::new(terms)));

    let director = Director::new(journal.clone());
    let gateway = Gateway::new(Config {
        upstreams: infrastructure.upstreams.clone(),
        prefix: place.prefix.clone(),
        namespace: place.namespace.clone(),
        spool: scratch.path().to_owned(),
        classifier: Arc::new(place.clone()),
        director: director.clone(),
        journal: journal.clone(),
    });
    let workload = |(name, spec): (String, _)| {
        Workload::new(name.into(), plan.client.format(), spec, journal.clone())
    };
    let tables = plan.scenario.all_tables().into_iter().map(workload).collect();
    let (operations, attempts, writers_turn, pipeline, values, drills) = Default::default();
    let stage = Arc::new(Stage {
        plan,
        place,
        journal,
        director,
        gateway,
        infrastructure: infrastructure.clone(),
        tables,
        source,
        pipeline,
        values,
        drills,
        scratch: scratch.path().to_owned(),
        operations,
        attempts,
        writers_turn,
        hosts: Default::default(),
        steps_performed: Default::default(),
    });

    let perform = async {
        if let Some(namespace) = stage.place.namespace_in_use() {
            infrastructure
                .catalog
                .create_namespace(namespace)
                .await
                .context("cannot create the trial's namespace")?;
        }
        phases::perform(&stage).await
    };
    // A search drops the trials that its budget cuts, and would so lose every hang.
    let end = async {
        venue.stop.cancelled().await;
        if stage.plan.generated {
            venue.interrupt.run_until_cancelled(stage.director.no_call_is_silent()).await;
        }
    };
    let outcome = tokio::select! {
        biased;
        () = end => None,
        outcome = perform => Some(outcome),
    };
    let last =
        match outcome.unwrap_or_else(|| Err(Halt::Abandoned("the run was stopped".to_owned()))) {
            Ok(()) => Some(Body::Phase(Phase::Ended)),
            Err(Halt::Unsupported(reason)) => Some(Body::Unsupported { reason }),
            Err(Halt::Abandoned(reason)) => Some(Body::Abandoned { reason }),
            Err(Halt::Broke(error)) => Some(Body::Broke { reason: infrastructure.explain(&error) }),
            Err(Halt::Recorded) => None,
        };
    if let Some(body) = last {
        stage.journal.write(None, body);
    }
    stage.journal.end();
    stage.director.stand_down();
    stage.hosts.lock().await.clear();
    stage.gateway.drain().await;
    let assessor = recording.await.context("the recorder failed")?;
    // The run tries again at its end, and then says what is left.
    if let Err(error) =
        infrastructure.clean_up(&folder, stage.place.namespace_in_use().is_some()).await
    {
        tracing::warn!("cannot clean up {}: {}", folder.prefix, infrastructure.explain(&error));
    }
    Ok(assessor)
}
