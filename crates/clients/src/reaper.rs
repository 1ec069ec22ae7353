//! No process outlives the run, even if the harness is killed.
//!
//! A small process of its own is told of each process group that the harness starts. When its
//! input closes, which the kernel does however the harness ends, it kills the groups that are left,
//! and removes the scratch folder and what a killed run has left in the user's bucket.

use std::collections::HashSet;
use std::io::{BufRead, Write};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, getpgid, kill_process_group};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
enum Order {
    Watch(u32),
    Forget(u32),
    RemoveAtEnd(PathBuf),
    RemoveIfKilled(Option<serde_json::Value>),
}

pub struct Reaper {
    process: Mutex<Child>,
    scratch: tempfile::TempDir,
}

impl Reaper {
    pub fn start() -> anyhow::Result<Arc<Self>> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("internal-reaper").process_group(0);
        let process =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let scratch = tempfile::Builder::new()
            .prefix("lakequake-")
            .tempdir()
            .context("cannot make a scratch folder")?;
        let reaper =
            Self { process: Mutex::new(process.context("cannot start the reaper")?), scratch };
        reaper.tell(&Order::RemoveAtEnd(reaper.scratch().to_owned()));
        Ok(Arc::new(reaper))
    }

    /// A folder that goes away with the run.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Takes charge of the process group that this process leads.
    pub fn adopt(self: &Arc<Self>, leader: u32) -> Group {
        self.tell(&Order::Watch(leader));
        Group { leader, reaper: self.clone(), is_killed: AtomicBool::new(false) }
    }

    /// Leaves a note of what is to be removed, which [`reap`] returns if the run is killed.
    pub fn remove_if_killed(&self, leftovers: &impl Serialize) -> serde_json::Result<()> {
        self.tell(&Order::RemoveIfKilled(Some(serde_json::to_value(leftovers)?)));
        Ok(())
    }

    fn tell(&self, order: &Order) {
        let line = serde_json::to_string(order).unwrap_or_default() + "\n";
        if let Some(Err(error)) =
            self.process.lock().stdin.as_mut().map(|input| input.write_all(line.as_bytes()))
        {
            tracing::warn!(%error, "the reaper is gone");
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        self.tell(&Order::RemoveIfKilled(None));
        // Waiting closes its input first.
        let _ = self.process.lock().wait();
    }
}

/// A process group that is killed when this is dropped.
pub struct Group {
    leader: u32,
    reaper: Arc<Reaper>,
    is_killed: AtomicBool,
}

impl Group {
    pub fn signal(&self, signal: Signal) {
        self.is_killed.fetch_or(signal == Signal::KILL, Ordering::SeqCst);
        signal_group(self.leader, signal);
    }

    pub fn is_killed(&self) -> bool {
        self.is_killed.load(Ordering::SeqCst)
    }

    /// The process of this group that has a TCP socket at the address.
    pub fn member_at(&self, address: SocketAddr) -> Option<Pid> {
        let pid = |id: u32| Pid::from_raw(id.try_into().ok()?);
        let sockets = listeners::get_all().ok()?.into_iter();
        sockets
            .filter(|found| found.socket == address && found.protocol == listeners::Protocol::TCP)
            .filter_map(|found| pid(found.process.pid))
            .find(|&member| {
                getpgid(Some(member)).is_ok_and(|group| Some(group) == pid(self.leader))
            })
    }

    /// A path that is its leader's alone, and that the leader can work out from its `TMPDIR`.
    pub fn address(&self) -> PathBuf {
        self.reaper.scratch().join(format!("driver-{}", self.leader))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        self.reaper.tell(&Order::Forget(self.leader));
    }
}

fn signal_group(leader: u32, signal: Signal) {
    // Group 1 would mean every process. A group that is gone already needs no signal.
    if let Some(group) =
        i32::try_from(leader).ok().filter(|&leader| leader > 1).and_then(Pid::from_raw)
    {
        let _ = kill_process_group(group, signal);
    }
}

/// The reaper's own work, which ends with the harness. Returns a killed run's note of leftovers.
pub fn reap<T: DeserializeOwned>() -> Option<T> {
    let (mut groups, mut scratch, mut leftovers) = (HashSet::new(), None, None);
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        match serde_json::from_str(&line) {
            Ok(Order::Watch(leader)) => drop(groups.insert(leader)),
            Ok(Order::Forget(leader)) => drop(groups.remove(&leader)),
            Ok(Order::RemoveAtEnd(folder)) => scratch = Some(folder),
            Ok(Order::RemoveIfKilled(what)) => leftovers = what,
            Err(_) => {}
        }
    }
    groups.into_iter().for_each(|leader| signal_group(leader, Signal::KILL));
    // A process that is dying may still finish a write into the folder.
    for _ in 0..20 {
        match &scratch {
            Some(folder) if std::fs::remove_dir_all(folder).is_err() && folder.exists() => {
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
            _ => break,
        }
    }
    serde_json::from_value(leftovers?).ok()
}
