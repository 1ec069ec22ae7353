//! Clients: from a name on the command line to driver processes that are ready for work.

mod builtin;
mod cache;
mod launcher;
mod maven;
mod output;
mod pool;
mod process;
mod promises;
mod python;
mod spark;
mod spec;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use lakequake_history::protocol::Greeting;
use lakequake_history::{Format, Name, OperationKind, Promises};

pub(crate) use builtin::run_builtin;
pub(crate) use output::read_output;
pub(crate) use process::{Process, REGION, Silence, THROWAWAY_KEY};
pub(crate) use spec::ClientSpec;

use launcher::Launcher;
use pool::Pool;

use crate::reaper::Reaper;

const CALL_DEADLINE: Duration = Duration::from_secs(60);
/// Hadoop's S3 client alone waits 200 s for a reply, and a JVM's first query loads for seconds.
const JVM_CALL_DEADLINE: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Client {
    pub spec: ClientSpec,
    /// The name under which results list it.
    pub label: Name,
    pub greeting: Greeting,
    pub promises: Promises,
    pool: Pool,
    /// It serves until the client is dropped.
    _lock_server: Option<Process>,
}

impl Client {
    /// Starts the client once, to learn what it is and what it can do.
    pub(crate) async fn prepare(spec: &ClientSpec, reaper: &Arc<Reaper>) -> anyhow::Result<Self> {
        let mut lock_server = None;
        let (spec, launcher) = match spec {
            ClientSpec::Builtin { name, defect } => {
                let arguments =
                    ["internal-driver", name].into_iter().chain(*defect).map(OsString::from);
                (
                    spec.clone(),
                    Launcher::Command(
                        std::iter::once(std::env::current_exe()?.into()).chain(arguments).collect(),
                    ),
                )
            }
            ClientSpec::Exec(command) => (
                spec.clone(),
                Launcher::Command(shlex::Shlex::new(command).map(OsString::from).collect()),
            ),
            ClientSpec::Python(python) => {
                let installed = python::install(python, reaper).await?;
                (
                    ClientSpec::Python(installed.spec),
                    Launcher::forking(installed.command, reaper).await?,
                )
            }
            ClientSpec::Spark(spark) => {
                let installed;
                (installed, lock_server) = spark::install(spark, reaper).await?;
                (ClientSpec::Spark(installed.spec), Launcher::Command(installed.command))
            }
        };
        let (pool, greeting) = Pool::open(launcher, spec.is_jvm(), reaper).await?;
        Ok(Self {
            label: spec.to_string().into(),
            spec,
            promises: Promises {
                single_writer: greeting.single_writer,
                ..promises::of(&greeting.name)
            },
            greeting,
            pool,
            _lock_server: lock_server,
        })
    }

    /// What it promises under a scenario's settings.
    pub(crate) fn promises_with(&self, settings: &BTreeMap<String, String>) -> Promises {
        let single_writer = self.promises.single_writer
            || promises::is_single_writer(&self.greeting.name, settings);
        Promises { single_writer, ..self.promises.clone() }
    }

    pub(crate) fn format(&self) -> Format {
        self.greeting.format
    }

    /// Its name without a version, which fingerprints and settings go by.
    pub(crate) fn family(&self) -> String {
        match &self.spec {
            ClientSpec::Builtin { .. } => self.spec.to_string(),
            _ => self.greeting.name.clone(),
        }
    }

    /// What the client lacks of an operation with these options, if anything.
    pub(crate) fn lacks(&self, kind: OperationKind, options: &[&str]) -> Option<String> {
        match self.greeting.operations.get(&kind) {
            None => Some(format!("`{kind}`")),
            Some(declared) => options
                .iter()
                .find(|option| !declared.contains(**option))
                .map(|option| format!("`{kind}` with `{option}`")),
        }
    }

    /// How long one call may take, unless the scenario says.
    pub(crate) fn deadline(&self) -> Duration {
        if self.spec.is_jvm() { JVM_CALL_DEADLINE } else { CALL_DEADLINE }
    }

    /// A process that has said hello, and that waits for `connect`.
    pub(crate) async fn acquire(&self) -> anyhow::Result<Process> {
        self.pool.acquire().await
    }

    /// Has a process ready to replace one that is killed, if its processes are slow to start.
    pub(crate) fn keep_spare(&self) {
        self.pool.keep_spare();
    }

    /// Takes back a process that is between operations.
    pub(crate) fn release(&self, process: Process) {
        if self.greeting.reusable {
            self.pool.release(process);
        }
    }
}
