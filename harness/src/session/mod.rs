//! One run: its infrastructure, its clients, its folder, and the trials that it has judged so far.

mod plans;
mod settings;
mod trials;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context;
use lakequake_history::Name;
use lakequake_oracles::{OracleName, Verdict};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::budget::Budget;
use crate::cli::RunOptions;
use crate::client::{Client, ClientSpec, Cluster};
use crate::commands::Failure;
use crate::infrastructure::{Choice, Infrastructure};
use crate::lock;
use crate::reaper::Reaper;
use crate::report::{Baseline, Environment, Part, Progress, RunFolder, Tally};
use crate::scenario::{SEED_LIMIT, to_yaml};
use crate::shard::Shard;
use crate::trial::{self, Plan};
use settings::RejectedSetting;
pub(crate) use trials::Performed;

/// How stale `result.json` may be if the harness is killed.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// A trial has a JVM for each actor, so as many trials as cores would exhaust the memory.
const CORES_FOR_JVMS: usize = 8;

type Clients = HashMap<(ClientSpec, Option<Cluster>), Arc<Client>>;

pub(crate) struct Session {
    pub options: RunOptions,
    pub seed: u64,
    pub progress: Progress,
    /// Cancelled by an interrupt.
    pub stop: CancellationToken,
    clients: tokio::sync::Mutex<Clients>,
    /// The settings that each client has taken.
    accepted: Mutex<BTreeSet<(Name, BTreeMap<String, String>)>>,
    infrastructure: tokio::sync::OnceCell<Arc<Infrastructure>>,
    reaper: Arc<Reaper>,
    folder: RunFolder,
    skipped_oracles: BTreeSet<OracleName>,
    tally: Mutex<(Tally, Instant)>,
    trials: AtomicU64,
    has_jvm: AtomicBool,
    budget: OnceLock<Budget>,
}

impl Session {
    /// Runs `work`, and then writes the result and prints the summary however that ended.
    pub(crate) async fn conduct(
        options: RunOptions,
        work: impl AsyncFnOnce(&Self) -> anyhow::Result<()>,
    ) -> Result<u8, Failure> {
        let choice = Choice::new(&options.store, &options.catalog).await.map_err(Failure::usage)?;
        let session = Self::open(options)?;
        let prepared = async {
            session.save(false)?;
            let infrastructure = Infrastructure::start(choice, &session.reaper);
            let Some(infrastructure) =
                session.stop.run_until_cancelled(infrastructure).await.transpose()?
            else {
                return Ok(());
            };
            let (store, catalog) = infrastructure.describe();
            session.with_tally(|tally| {
                (tally.result.environment.store, tally.result.environment.catalog) =
                    (store, catalog)
            });
            session.save(false)?;
            session.infrastructure.get_or_init(async || Arc::new(infrastructure)).await;
            work(&session).await
        };
        let outcome: anyhow::Result<()> = prepared.await;
        session.progress.finish();
        if let Some(infrastructure) = session.infrastructure.get()
            && let Err(error) = infrastructure.finish().await
        {
            let error = infrastructure.explain(&error);
            eprintln!("warning: {error}. The next run on this store tries again.");
        }
        if outcome.as_ref().is_err_and(|error| error.is::<RejectedSetting>()) {
            session.folder.give_up();
            return outcome.map(|()| 0).map_err(Failure::usage);
        }
        let mut result = session.with_tally(|tally| {
            if session.stop.is_cancelled() {
                tally.fall_short(Verdict::Inconclusive, "the run was interrupted".to_owned());
            } else if let Err(error) = &outcome {
                tally.fall_short(Verdict::Error, format!("{error:#}"));
            }
            tally.conclude(true)
        });
        crate::commands::publish(&session.folder, &session.folder, &mut result)
    }

    fn open(options: RunOptions) -> Result<Self, Failure> {
        let report = &options.judging.report;
        let baseline = Baseline::open(report.baseline.as_deref()).map_err(Failure::usage)?;
        let folder = RunFolder::create(report.out.as_deref()).map_err(Failure::usage)?;
        let seed = options.seed.unwrap_or_else(|| rand::random_range(0..SEED_LIMIT));
        let skipped_oracles: BTreeSet<OracleName> =
            options.judging.skipped_oracles.iter().copied().collect();
        let harness = format!("lakequake {}", env!("CARGO_PKG_VERSION"));
        let environment = Environment {
            harness,
            features: options.features.clone(),
            skipped_oracles: skipped_oracles.clone(),
            ..Environment::default()
        };
        let mut tally = Tally::new(seed, environment, baseline);
        tally.result.shard =
            options.shard.map(|shard| Part { shard, work: BTreeMap::new(), shortfall: None });
        let progress = Progress::new();
        progress.say(&format!("Seed {seed}. Writing to {}", folder.path.display()));
        Ok(Self {
            options,
            seed,
            progress,
            stop: on_interrupt().map_err(Failure::broke)?,
            clients: Default::default(),
            accepted: Default::default(),
            infrastructure: Default::default(),
            reaper: Reaper::start().map_err(Failure::broke)?,
            folder,
            skipped_oracles,
            tally: Mutex::new((tally, Instant::now())),
            trials: AtomicU64::new(0),
            has_jvm: AtomicBool::new(false),
            budget: OnceLock::new(),
        })
    }

    pub(crate) fn with_tally<T>(&self, change: impl FnOnce(&mut Tally) -> T) -> T {
        change(&mut lock(&self.tally).0)
    }

    /// Writes the result so far, unless that was done a moment ago and `only_if_due` is set.
    pub(crate) fn save(&self, only_if_due: bool) -> anyhow::Result<()> {
        let (tally, saved) = &mut *lock(&self.tally);
        if only_if_due && saved.elapsed() < SAVE_INTERVAL {
            return Ok(());
        }
        *saved = Instant::now();
        self.folder.write_result(&tally.conclude(false))
    }

    pub(crate) fn infrastructure(&self) -> anyhow::Result<&Arc<Infrastructure>> {
        self.infrastructure.get().context("the store has not been started")
    }

    pub(crate) fn shard(&self) -> Shard {
        self.options.shard.unwrap_or(Shard::WHOLE)
    }

    /// Notes something that the other shards must have been asked for too.
    pub(crate) fn sign(&self, aspect: &str, value: &impl std::fmt::Debug) {
        self.with_tally(|tally| {
            let part = tally.result.shard.as_mut();
            part.map(|part| part.work.insert(aspect.to_owned(), format!("{value:?}")))
        });
    }

    /// The same for all the plans that the shards share out. Their order decides who gets which.
    pub(crate) fn sign_plans<'a>(
        &self,
        plans: impl Iterator<Item = &'a Plan>,
    ) -> anyhow::Result<()> {
        for (place, plan) in plans.enumerate().filter(|_| self.options.shard.is_some()) {
            let digest = trial::seeds::derive(place as u64, to_yaml(&*plan.scenario)?);
            let aspect = format!("digest of {} on {}", plan.scenario.name, plan.client.label);
            self.sign(&aspect, &format_args!("{digest:x}"));
        }
        Ok(())
    }

    /// Notes searches to come.
    pub(crate) fn expect<'a>(&self, plans: impl IntoIterator<Item = &'a Plan>) {
        self.with_tally(|tally| {
            plans.into_iter().for_each(|it| tally.plan(&it.scenario.name, &it.client.label, 1))
        });
    }

    pub(crate) fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let per_trial = if self.has_jvm.load(Ordering::Relaxed) { CORES_FOR_JVMS } else { 1 };
        self.options.jobs.map_or(cores.div_ceil(per_trial), usize::from)
    }

    /// It starts with its first use, which is after the clients are installed.
    pub(crate) fn budget(&self) -> &Budget {
        self.budget.get_or_init(|| Budget::start(self.options.budget, &self.stop))
    }
}

/// The first interrupt stops the trials and leaves a result. A second one ends the harness at once.
fn on_interrupt() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    let (mut interrupt, mut terminate, token) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, stop.clone());
    tokio::spawn(async move {
        for _ in 0..2 {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            token.cancel();
        }
        std::process::exit(3);
    });
    Ok(stop)
}
