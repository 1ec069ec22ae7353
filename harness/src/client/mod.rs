//! Clients: from a name on the command line to driver processes that are ready for work.

mod builtin;
mod launcher;
mod output;
mod process;
mod promises;
mod python;
mod spec;

use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{bail, ensure};
use lakequake_history::protocol::{self, FromDriver, Greeting, ToDriver};
use lakequake_history::{Format, Name, OperationKind, Promises};

pub(crate) use builtin::run_builtin;
pub(crate) use output::read_output;
pub(crate) use process::{Process, REGION, Silence, THROWAWAY_KEY};
pub(crate) use spec::ClientSpec;

use launcher::Launcher;

use crate::lock;
use crate::reaper::Reaper;

const GREETING_DEADLINE: Duration = Duration::from_secs(30);
const MOST_IDLE_PROCESSES: usize = 8;

pub(crate) struct Client {
    pub spec: ClientSpec,
    /// The name under which results list it.
    pub label: Name,
    pub greeting: Greeting,
    pub promises: Promises,
    launcher: Launcher,
    reaper: Arc<Reaper>,
    /// Processes that earlier trials left in good health.
    idle: Mutex<Vec<Process>>,
}

impl Client {
    /// Starts the client once, to learn what it is and what it can do.
    pub(crate) async fn prepare(spec: &ClientSpec, reaper: &Arc<Reaper>) -> anyhow::Result<Self> {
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
        };
        let (process, greeting) = greet(&launcher, reaper).await?;
        Ok(Self {
            label: spec.to_string().into(),
            spec,
            promises: Promises {
                single_writer: greeting.single_writer,
                ..promises::of(&greeting.name)?
            },
            greeting,
            launcher,
            reaper: reaper.clone(),
            idle: Mutex::new(vec![process]),
        })
    }

    pub(crate) fn format(&self) -> Format {
        self.greeting.format
    }

    /// Its name without a version, which fingerprints and settings go by.
    pub(crate) fn family(&self) -> String {
        match &self.spec {
            ClientSpec::Builtin { .. } => self.spec.to_string(),
            ClientSpec::Python(_) | ClientSpec::Exec(_) => self.greeting.name.clone(),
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

    /// A process that has said hello, and that waits for `connect`.
    pub(crate) async fn acquire(&self) -> anyhow::Result<Process> {
        let idle = lock(&self.idle).pop();
        match idle {
            Some(process) => Ok(process),
            None => Ok(greet(&self.launcher, &self.reaper).await?.0),
        }
    }

    /// Takes back a process that is between operations.
    pub(crate) fn release(&self, process: Process) {
        let mut idle = lock(&self.idle);
        if self.greeting.reusable && idle.len() < MOST_IDLE_PROCESSES {
            idle.push(process);
        }
    }
}

async fn greet(launcher: &Launcher, reaper: &Arc<Reaper>) -> anyhow::Result<(Process, Greeting)> {
    let mut process = launcher.launch(reaper).await?;
    let hello = ToDriver::Hello { protocol: protocol::VERSION };
    let FromDriver::Hello(greeting) = process.ask_calmly(Some(&hello), GREETING_DEADLINE).await?
    else {
        bail!("the driver did not answer `hello` with `hello`");
    };
    ensure!(
        greeting.protocol == protocol::VERSION,
        "the driver speaks protocol {}, and this lakequake speaks {}",
        greeting.protocol,
        protocol::VERSION
    );
    Ok((process, greeting))
}
