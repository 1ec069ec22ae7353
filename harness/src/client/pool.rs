//! A client's processes: those that trials have left in good health, and a spare for a kill.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{bail, ensure};
use lakequake_history::protocol::{self, FromDriver, Greeting, ToDriver};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::Process;
use super::launcher::Launcher;
use crate::lock;
use crate::reaper::Reaper;

const GREETING_DEADLINE: Duration = Duration::from_secs(30);
const JVM_GREETING_DEADLINE: Duration = Duration::from_secs(10 * 60);
const MOST_IDLE_PROCESSES: usize = 8;
const MOST_IDLE_JVMS: usize = 12;

type Started = anyhow::Result<(Process, Greeting)>;

pub(super) struct Pool {
    starter: Arc<Starter>,
    idle: Mutex<Vec<Process>>,
    spare: Mutex<Option<AbortOnDropHandle<Started>>>,
}

struct Starter {
    launcher: Launcher,
    reaper: Arc<Reaper>,
    /// For a client in a JVM. Each start takes a core for seconds, and more at once only delay all.
    cores: Option<Semaphore>,
}

impl Pool {
    /// Starts the first process.
    pub(super) async fn open(
        launcher: Launcher,
        is_jvm: bool,
        reaper: &Arc<Reaper>,
    ) -> anyhow::Result<(Self, Greeting)> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let cores = is_jvm.then(|| Semaphore::new(cores));
        let starter = Arc::new(Starter { launcher, reaper: reaper.clone(), cores });
        let (process, greeting) = starter.start().await?;
        Ok((Self { starter, idle: Mutex::new(vec![process]), spare: Mutex::default() }, greeting))
    }

    pub(super) async fn acquire(&self) -> anyhow::Result<Process> {
        if let Some(process) = lock(&self.idle).pop() {
            return Ok(process);
        }
        let spare = lock(&self.spare).take();
        let started = match spare {
            Some(spare) => spare.await?,
            None => self.starter.start().await,
        };
        Ok(started?.0)
    }

    pub(super) fn release(&self, process: Process) {
        let most = if self.starter.cores.is_some() { MOST_IDLE_JVMS } else { MOST_IDLE_PROCESSES };
        let mut idle = lock(&self.idle);
        if idle.len() < most {
            idle.push(process);
        }
    }

    /// Starts a JVM in the background, unless one is at hand already.
    pub(super) fn keep_spare(&self) {
        if self.starter.cores.is_some() && lock(&self.idle).is_empty() {
            let starter = self.starter.clone();
            let start =
                || AbortOnDropHandle::new(tokio::spawn(async move { starter.start().await }));
            lock(&self.spare).get_or_insert_with(start);
        }
    }
}

impl Starter {
    async fn start(&self) -> Started {
        let (_core, deadline) = match &self.cores {
            Some(cores) => (Some(cores.acquire().await?), JVM_GREETING_DEADLINE),
            None => (None, GREETING_DEADLINE),
        };
        let mut process = self.launcher.launch(&self.reaper).await?;
        let hello = ToDriver::Hello { protocol: protocol::VERSION };
        let FromDriver::Hello(greeting) = process.ask_calmly(Some(&hello), deadline).await? else {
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
}
