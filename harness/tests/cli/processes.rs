//! However a run ends, it leaves a readable result and no process.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::rig::{Desk, has_minio};

/// A stopped client never notices that its input has closed, so only a kill ends it.
const FROZEN: &str =
    "setup: append\nscript: [{do: append, at: commit, inject: {fault: freeze, for: 10m}}]\n";

#[derive(Debug)]
struct Process {
    id: u32,
    name: String,
    state: String,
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
fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// A harness that is in the middle of a trial, and the processes that it has started.
struct Running(Child, Vec<Process>);

impl Running {
    fn until_frozen(desk: &Desk, options: &str) -> Self {
        let mut command = desk.command(&format!("run case.yaml --out run {options}"));
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut running = Self(child, Vec::new());
        running.1 = eventually("a frozen client", || {
            assert_eq!(running.0.try_wait().unwrap(), None, "{}", desk.result("run"));
            Some(descendants(running.0.id())).filter(|all| all.iter().any(|one| one.state == "T"))
        });
        running
    }

    /// Returns the exit code, once every process has gone.
    fn end_with(&mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        let status = eventually("the harness to end", || self.0.try_wait().unwrap());
        for process in &self.1 {
            eventually(&format!("{process:?} to end"), || process.has_ended().then_some(()));
        }
        status.code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_client_that_hangs_is_ended_at_the_deadline() {
    let desk = Desk::with_case(&format!("{FROZEN}deadline: 5s"));
    desk.run("run case.yaml --out run").exits(4).says("5s");
    assert_eq!(desk.result("run")["verdict"], "error");
}

#[test]
fn an_interrupt_leaves_a_readable_result() {
    let desk = Desk::with_case(FROZEN);
    assert_eq!(Running::until_frozen(&desk, "").end_with(Signal::INT), Some(3));

    let result = desk.result("run");
    assert_eq!(result["verdict"], "inconclusive");
    assert_eq!(result["reason"], "the run was interrupted");
    assert_eq!(result["trials"]["inconclusive"], 1);
    desk.run("check run").exits(3);
}

#[test]
fn a_killed_harness_leaves_no_client_and_no_minio() {
    let store = if has_minio() { "minio" } else { "embedded" };
    let desk = Desk::with_case(FROZEN);
    let mut running = Running::until_frozen(&desk, &format!("--store {store}"));
    assert_eq!(running.1.iter().any(|process| process.name == "minio"), store == "minio");
    assert_eq!(running.end_with(Signal::KILL), None);

    assert_eq!(desk.result("run")["verdict"], "inconclusive");
    desk.run("check run").exits(3);
}
