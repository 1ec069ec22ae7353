//! A harness in mid-run, and the processes around it.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

#[derive(Debug)]
pub(crate) struct Process {
    pub id: u32,
    pub name: String,
    pub state: String,
    parent: u32,
    /// Tells it from a later process with the same id.
    started: String,
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_whitespace().collect();
        let (state, started) = (fields[0].to_owned(), fields[19].to_owned());
        Some(Self { id, name: name.to_owned(), state, parent: fields[1].parse().ok()?, started })
    }

    fn has_ended(&self) -> bool {
        Self::read(self.id).is_none_or(|now| now.started != self.started || now.state == "Z")
    }
}

fn descendants(id: u32) -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let all = entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?));
    let mut found: Vec<Process> = all.filter(|process| process.parent == id).collect();
    found.extend(found.iter().flat_map(|child| descendants(child.id)).collect::<Vec<_>>());
    found
}

#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub(crate) struct Running {
    harness: Child,
    /// The processes that it had started when it was last looked at.
    pub started: Vec<Process>,
}

impl Running {
    /// Returns once `has_arrived`, which is shown the processes that the harness has started.
    pub(crate) fn until(mut command: Command, has_arrived: impl Fn(&[Process]) -> bool) -> Self {
        let harness = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut running = Self { harness, started: Vec::new() };
        running.started = eventually("the run to get that far", || {
            assert_eq!(running.harness.try_wait().unwrap(), None, "the run has ended");
            Some(descendants(running.harness.id())).filter(|all| has_arrived(all))
        });
        running
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.harness), signal).unwrap();
    }

    pub(crate) fn end_with(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.exit_code()
    }

    /// Returns once every process has gone.
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        let status = eventually("the harness to end", || self.harness.try_wait().unwrap());
        for process in &self.started {
            eventually(&format!("{process:?} to end"), || process.has_ended().then_some(()));
        }
        status.code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.harness.kill();
        let _ = self.harness.wait();
    }
}
