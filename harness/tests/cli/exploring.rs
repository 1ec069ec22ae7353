//! `explore`. How far a budget goes depends on the machine, so these wait for what they need.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::rig::{Desk, HEAD, each};

/// Explores until the result so far is enough, then interrupts. Returns the exit code.
fn explore_until(desk: &Desk, arguments: &str, is_enough: impl Fn(&Value) -> bool) -> Option<i32> {
    let mut command = desk.command(&format!("explore {arguments} --seed 1 --budget 10m --out run"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut reports = lines.filter(|line| line.starts_with("explore on"));
    assert!(reports.any(|_| is_enough(&desk.result("run"))), "{}", desk.read("run/result.json"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap().code()
}

#[test]
fn it_finds_a_race_and_reduces_it_to_a_script_that_gives_the_same_id() {
    let desk = Desk::new();
    let is_reduced =
        |finding: &&Value| finding["reproduction"]["tries"] == 10 && finding["severity"] == "fail";
    let code = explore_until(
        &desk,
        "--client iceberg-reference+compaction-ignores-delete --no-faults --operation compact --operation delete",
        |result| result["findings"].as_array().unwrap().iter().any(|finding| is_reduced(&finding)),
    );
    assert_eq!(code, Some(1));
    let result = desk.result("run");
    assert_eq!(result["matrix"][0]["measurements"]["faults"].get("error_after"), None);
    let finding = result["findings"].as_array().unwrap().iter().find(is_reduced).unwrap();
    assert_eq!(finding["operations"][0], "compact");
    assert!(finding["reproduction"]["steps"].as_u64().unwrap() <= 10);
    assert_eq!(finding["reproduction"]["reproduced"], 10);

    desk.run(&format!("run run/{} --out again", finding["reproducer"].as_str().unwrap())).exits(1);
    assert!(each(&desk.result("again")["findings"], "id").contains(&finding["id"]));
}

#[test]
fn a_call_that_always_fails_or_dies_is_reduced_and_has_one_id_across_seeds() {
    for (defect, operation) in [("delete-fails", "delete"), ("update-dies", "update")] {
        let desk = Desk::new();
        let client = format!("--client iceberg-reference+{defect}");
        let arguments = format!("{client} --no-faults --operation {operation}");
        let is_reduced = |result: &Value| result["findings"][0]["reproduction"]["tries"] == 10;
        assert_eq!(explore_until(&desk, &arguments, is_reduced), Some(1));
        let finding = &desk.result("run")["findings"][0];
        assert_eq!(finding["kind"], "unprovoked_failure");
        assert_eq!(finding["reproduction"]["reproduced"], 10);

        let script = format!("script: [append, {operation}]");
        desk.write("case.yaml", format!("{HEAD}{script}"));
        desk.run(&format!("run case.yaml {client} --seed 2 --out written")).exits(1);
        assert_eq!(desk.result("written")["findings"][0]["id"], finding["id"]);
    }
}

#[test]
fn a_correct_client_gives_no_failing_finding() {
    let desk = Desk::new();
    let total = |result: &Value| result["trials"]["total"].as_u64().unwrap();
    explore_until(&desk, "--client iceberg-reference", |result| total(result) >= 60);
    let result = desk.result("run");
    assert_eq!((&result["trials"]["fail"], &result["trials"]["error"]), (&0.into(), &0.into()));
    assert!(result["matrix"][0]["situations"]["commit_conflict"].as_u64() > Some(0));
    assert!(result["faults"]["fired"].as_u64() > Some(0));
    let kept = std::fs::read_dir(desk.path("run/trials")).unwrap().count();
    assert_eq!(kept, result["matrix"][0]["histories"].as_array().unwrap().len());
    assert!((kept as u64) < total(&result) / 2);
}

#[test]
fn a_search_of_nothing_is_no_pass() {
    let desk = Desk::new();
    desk.run("explore --client iceberg-rust --operation upsert")
        .exits(3)
        .says("none of the operations");
    desk.run("explore --client iceberg-reference --budget 1ms").exits(3);
    desk.run("explore --budget 0s").exits(2).says("the budget is zero");
    desk.run("explore --no-faults --fault deny").exits(2);
}

#[test]
fn of_two_clients_that_share_a_table_only_the_wrong_one_is_named() {
    let (desk, wrong) = (Desk::new(), "iceberg-reference+delete-takes-unknown");
    let arguments = format!(
        "--client iceberg-reference --client {wrong} --no-faults --operation append --operation delete"
    );
    let has_finding = |result: &Value| result["findings"][0]["severity"] == "fail";
    assert_eq!(explore_until(&desk, &arguments, has_finding), Some(1));
    let result = desk.result("run");
    let cells = result["matrix"].as_array().unwrap();
    let failed = cells.iter().filter(|it| it["verdict"] == "fail").map(|it| &it["client"]);
    assert_eq!(Vec::from_iter(failed), [wrong]);
    assert!(each(&result["findings"], "client").iter().all(|it| it == wrong), "{result}");
}
