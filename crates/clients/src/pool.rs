//! A client's processes: those that trials have left in good health, and a spare for a kill.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use lakequake_history::protocol::{self, FromDriver, Greeting, ToDriver};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::launcher::Launcher;
use crate::reaper::Reaper;
use crate::{Costs, Process};

type Started = anyhow::Result<(Process, Greeting)>;

pub(crate) struct Pool {
    starter: Arc<Starter>,
    idle: Mutex<Vec<Process>>,
    spare: Mutex<Option<AbortOnDropHandle<Started>>>,
}

struct Starter {
    launcher: Launcher,
    reaper: Arc<Reaper>,
    costs: Costs,
    /// If each start takes a core for seconds, more at once only delay all.
    cores: Option<Semaphore>,
}

impl Pool {
    /// Starts the first process.
    pub(crate) async fn open(
        launcher: Launcher,
        costs: Costs,
        reaper: &Arc<Reaper>,
    ) -> anyhow::Result<(Self, Greeting)> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let cores = costs.starts_slowly.then(|| Semaphore::new(cores));
        let starter = Arc::new(Starter { launcher, reaper: reaper.clone(), costs, cores });
        let (process, greeting) = starter.start().await?;
        Ok((Self { starter, idle: Mutex::new(vec![process]), spare: Mutex::default() }, greeting))
    }

    pub(crate) fn costs(&self) -> Costs {
        self.starter.costs
    }

    pub(crate) async fn acquire(&self) -> anyhow::Result<Process> {
        if let Some(process) = self.idle.lock().pop() {
            return Ok(process);
        }
        let spare = self.spare.lock().take();
        let started = match spare {
            Some(spare) => spare.await?,
            None => self.starter.start().await,
        };
        Ok(started?.0)
    }

    pub(crate) fn release(&self, process: Process) {
        let mut idle = self.idle.lock();
        if idle.len() < self.costs().most_idle_processes {
            idle.push(process);
        }
    }

    /// Starts a process in the background, if that is slow and none is at hand.
    pub(crate) fn keep_spare(&self) {
        if self.starter.cores.is_some() && self.idle.lock().is_empty() {
            let starter = self.starter.clone();
            let start =
                || AbortOnDropHandle::new(tokio::spawn(async move { starter.start().await }));
            self.spare.lock().get_or_insert_with(start);
        }
    }
}

impl Starter {
    async fn start(&self) -> Started {
        let _core = match &self.cores {
            Some(cores) => Some(cores.acquire().await?),
            None => None,
        };
        let deadline = Duration::from_secs(self.costs.hello_deadline_s);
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
