//! However a run ends, it leaves a readable result and no process.

use rustix::process::Signal;

use crate::rig::{Desk, has_minio};
use crate::running::Running;

/// A stopped client never notices that its input has closed, so only a kill ends it.
const FROZEN: &str =
    "setup: append\nscript: [{do: append, at: commit, inject: {fault: freeze, for: 10m}}]\n";

fn until_frozen(desk: &Desk, options: &str) -> Running {
    let command = desk.command(&format!("run case.yaml --out run {options}"));
    Running::until(command, |started| started.iter().any(|process| process.state == "T"))
}

#[test]
fn a_client_that_hangs_is_ended_at_the_deadline() {
    let desk = Desk::with_case(&format!("{FROZEN}deadline: 5s"));
    desk.run("run case.yaml --out run").exits(4).says("5s");
    assert_eq!(desk.result("run")["verdict"], "error");
}

#[test]
fn a_trial_that_halts_gives_back_its_idle_process() {
    let desk = Desk::with_case("trials: 3\nscript: [append, checkpoint]");
    let client = desk.relay("iceberg-reference", "echo $$ >>ids", "");
    desk.run(&format!("run case.yaml {client} --jobs 1")).exits(3).says("lacks `checkpoint`");
    let ids = desk.read("ids");
    assert!(ids.lines().all(|id| Some(id) == ids.lines().next()), "{ids}");
}

#[test]
fn an_interrupt_leaves_a_readable_result() {
    let desk = Desk::with_case(FROZEN);
    assert_eq!(until_frozen(&desk, "").end_with(Signal::INT), Some(3));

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
    let mut running = until_frozen(&desk, &format!("--store {store}"));
    assert_eq!(running.started.iter().any(|process| process.name == "minio"), store == "minio");
    assert_eq!(running.end_with(Signal::KILL), None);

    assert_eq!(desk.result("run")["verdict"], "inconclusive");
    desk.run("check run").exits(3);
}
