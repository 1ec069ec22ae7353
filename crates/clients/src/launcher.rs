//! The two ways to get a driver process: run a command, or have a warm parent fork.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use lakequake_history::protocol::FromDriver;
use tokio::net::UnixStream;
use tokio::sync::Mutex;

use crate::Process;
use crate::reaper::Reaper;

const IMPORT_DEADLINE: Duration = Duration::from_secs(180);

pub(crate) enum Launcher {
    Command(Vec<OsString>),
    /// The parent is locked while one actor makes its two connections.
    Fork {
        parent: Box<Mutex<Process>>,
        socket: PathBuf,
    },
}

impl Launcher {
    /// Starts a parent that listens on the socket whose path is added to its command.
    pub(crate) async fn forking(
        mut command: Vec<OsString>,
        reaper: &Arc<Reaper>,
    ) -> anyhow::Result<Self> {
        let socket = tempfile::tempdir_in(reaper.scratch())?.keep().join("s");
        command.push(socket.clone().into());
        let mut parent = Process::spawn(&command, reaper)?;
        ensure!(
            parent.ask_calmly(None, IMPORT_DEADLINE).await? == FromDriver::Ready,
            "the driver did not get ready"
        );
        Ok(Self::Fork { parent: Box::new(Mutex::new(parent)), socket })
    }

    pub(crate) async fn launch(&self, reaper: &Arc<Reaper>) -> anyhow::Result<Process> {
        match self {
            Self::Command(command) => Process::spawn(command, reaper),
            Self::Fork { parent, socket } => {
                // Nothing is awaited between the two, so a trial that is cancelled cannot leave half a pair.
                let connect = || {
                    let stream = std::os::unix::net::UnixStream::connect(socket)?;
                    stream.set_nonblocking(true)?;
                    UnixStream::from_std(stream)
                };
                let turn = parent.lock().await;
                let (channel, errors) = connect()
                    .and_then(|channel| Ok((channel, connect()?)))
                    .context("the driver's parent process is gone")?;
                drop(turn);
                Process::forked(channel, errors, reaper).await
            }
        }
    }
}
