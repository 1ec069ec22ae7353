//! Clients: from a name on the command line to driver processes that are ready for work.

mod builtin;
mod cache;
mod cluster;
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
pub(crate) use cache::folder as cache_folder;
pub(crate) use cluster::{Cluster, Master};
pub(crate) use output::{read_changes, read_rows};
pub(crate) use process::{Process, Silence, connection, overdue};
pub(crate) use spec::ClientSpec;

use launcher::Launcher;
use pool::Pool;

use crate::reaper::{Group, Reaper};

const CALL_DEADLINE: Duration = Duration::from_secs(60);
/// Hadoop's S3 client alone waits 200 s for a reply, and a JVM's first query loads for seconds.
const JVM_CALL_DEADLINE: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Client {
    pub spec: ClientSpec,
    /// The name under which results list it.
    pub label: Name,
    pub greeting: Greeting,
    pool: Pool,
    servers: spark::Servers,
}

impl Client {
    /// Starts the client once, to learn what it is and what it can do.
    pub(crate) async fn prepare(
        spec: &ClientSpec,
        cluster: Option<&Cluster>,
        reaper: &Arc<Reaper>,
    ) -> anyhow::Result<Self> {
        let mut servers = spark::Servers::default();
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
                (installed, servers) = spark::install(spark, cluster, reaper).await?;
                (ClientSpec::Spark(installed.spec), Launcher::Command(installed.command))
            }
        };
        let (pool, greeting) = Pool::open(launcher, spec.is_jvm(), reaper).await?;
        Ok(Self { label: spec.to_string().into(), spec, greeting, pool, servers })
    }

    /// What it promises under a scenario's settings and table properties.
    pub(crate) fn promises_with(
        &self,
        settings: &BTreeMap<String, String>,
        properties: &[(String, String)],
    ) -> Promises {
        let mut promises =
            promises::of((&self.greeting.name, &self.greeting.version), settings, properties);
        promises.single_writer |= self.greeting.single_writer;
        promises
    }

    /// The processes of the cluster that was started for it.
    pub(crate) fn cluster(&self) -> Option<Arc<Group>> {
        self.servers.cluster.as_ref().map(|cluster| cluster.group.clone())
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
