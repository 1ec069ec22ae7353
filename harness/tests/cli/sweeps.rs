//! `sweep` and the overlap matrix.

use serde_json::{Value, json};

use crate::rig::{Desk, each};

const ONE_APPEND: &str = "setup: [append]\nscript: [{actor: a, do: append}]\n";

#[test]
fn a_sweep_strikes_every_request_and_those_that_a_fault_brings_about() {
    let desk = Desk::with_case(ONE_APPEND);
    desk.run("run case.yaml --out calm").exits(0);
    let history = desk.read("calm/trials/000001/history.jsonl");
    let events = history.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let requests = events.filter(|event| event["event"]["request"]["actor"] == "a").count() as u64;

    desk.run("sweep case.yaml --fault error-after --out swept").exits(0).says("points covered");
    let result = desk.result("swept");
    let count = |field: &str| result["sweeps"][0][field].as_u64().unwrap();
    assert_eq!(count("points") - count("points_after_a_fault"), requests);
    assert!(count("points_after_a_fault") > 0);
    assert_eq!(count("points_covered"), count("points"));
    assert_eq!(count("cases_covered"), count("cases"));
    // Each case is a trial, beside the one with no fault. Only a sample of them is kept.
    assert_eq!(result["trials"]["total"], count("cases") + 1);
    assert_eq!(std::fs::read_dir(desk.path("swept/trials")).unwrap().count(), 3);
}

#[test]
fn a_sweep_begins_at_the_commit() {
    let desk = Desk::with_case(ONE_APPEND);
    desk.run("sweep case.yaml --fault deny --jobs 1 --out swept").exits(0);
    let first = desk.read("swept/trials/000002/scenario.yaml");
    assert!(first.contains("class: commit"), "{first}");
}

#[test]
fn a_sweep_folds_its_failures_and_reduces_them() {
    let desk = Desk::with_case("setup: [append, append]\nscript: [read, append, read, append]\n");
    let client = "iceberg-reference+refusal-after-commit";
    desk.run(&format!(
        "sweep case.yaml --client {client} --fault error_after --operation append --out swept"
    ))
    .exits(1)
    .says("gave it again in 10 of 10 runs");
    let result = desk.result("swept");
    assert_eq!(each(&result["findings"], "kind"), ["false_failure"]);
    let finding = &result["findings"][0];
    assert!(finding["count"].as_u64().unwrap() >= 8, "two appends, four statuses");
    assert_eq!(finding["reproduction"], json!({"steps": 1, "reproduced": 10, "tries": 10}));

    desk.run("run swept/findings/1/scenario.yaml --out again").exits(1);
    assert_eq!(each(&desk.result("again")["findings"], "id"), [finding["id"].clone()]);
    desk.run("check swept --out checked").exits(1);
    let checked = &desk.result("checked")["findings"][0];
    for field in ["id", "history", "reproduction", "summary"] {
        assert_eq!(checked[field], finding[field], "{field}");
    }
}

#[test]
fn depth_two_puts_a_rival_in_the_gap() {
    let desk = Desk::with_case("setup: [append, append]\nscript: [{actor: a, do: checkpoint}]\n");
    desk.run("sweep case.yaml --out lacking").exits(3).says("lacks `checkpoint`");

    let desk = Desk::with_case(
        "setup: [append]\nscript: [{actor: a, do: {tag: {name: t}}}, {actor: a, do: append}]\n",
    );
    let sweep = "sweep case.yaml --client iceberg-reference+unconditional-commit --fault stale_read --operation append";
    desk.run(&format!("{sweep} --out one")).exits(0);
    desk.run(&format!("{sweep} --depth 2 --out two")).exits(1);
    assert!(each(&desk.result("two")["findings"], "cause").contains(&json!("rival_append")));
}

#[test]
fn a_sweep_that_covers_too_little_is_no_pass() {
    let desk = Desk::with_case(ONE_APPEND);
    desk.run("sweep case.yaml --operation compact --out none").exits(3).says("covered 0 of the 0");
    desk.run("sweep case.yaml --budget 1ms --out cut").exits(3);
    desk.run("sweep case.yaml --fault kill").exits(2).says("kill_after");
    desk.run("sweep overlap").exits(2);
}

#[test]
fn a_run_past_its_budget_is_no_pass() {
    let desk = Desk::with_case("script: [append, wait: 1h]\n");
    desk.run("run case.yaml --budget 200ms").exits(3).says("the budget ended");
}

#[test]
fn a_rival_excuses_no_failure_that_is_no_conflict() {
    let desk = Desk::new();
    let overlap = "run overlap --set a=delete --set b=append --client iceberg-reference";
    desk.run(&format!("{overlap} --out sound")).exits(0);
    let operations = &desk.result("sound")["operations"];
    assert!(operations["judged"].as_u64() > Some(0) && operations["excused"].is_object());
    for defect in ["delete-fails", "stale-delete-fails"] {
        desk.run(&format!("{overlap}+{defect}")).exits(1).says("unprovoked_failure");
    }
}

#[test]
fn a_sweep_that_its_budget_cut_has_no_passing_line() {
    let desk = Desk::with_case("script: [append, wait: 1s]");
    desk.run("sweep case.yaml --jobs 1 --budget 5s --out cut").exits(3);
    assert_eq!(desk.result("cut")["matrix"][0]["verdict"], "inconclusive");
}

#[test]
fn the_overlap_matrix_says_who_won_and_who_retried() {
    let desk = Desk::new();
    desk.run("run overlap --client iceberg-reference --set a=compact --set b=upsert --out run")
        .exits(0);
    let result = desk.result("run");
    let rows = result["overlap"].as_array().unwrap();
    let row = |scope: &str, hold: &str| {
        let row = rows.iter().find(|row| row["scope"] == scope && row["hold"] == hold).unwrap();
        [row["a_ending"].clone(), row["b_ending"].clone(), row["isolation"].clone()]
    };
    for scope in ["same_rows", "same_partition", "disjoint"] {
        assert_eq!(row(scope, "before a commit write"), ["retried", "committed", "commit_order"]);
        assert_eq!(row(scope, "with a stale handle"), ["retried", "committed", "commit_order"]);
        assert_eq!(row(scope, "after its commit"), ["committed", "committed", "commit_order"]);
    }
    assert!(desk.read("run/overlap.md").contains("| compact | upsert | same_rows |"));
}

#[test]
fn the_overlap_matrix_shows_where_rows_suffer() {
    let desk = Desk::new();
    let client = "iceberg-reference+write-skew";
    desk.run(&format!("run overlap --client {client} --set a=upsert --set b=upsert --out run"))
        .exits(1);
    let result = desk.result("run");
    let failed = result["overlap"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| !row["findings"].as_object().unwrap().is_empty());
    let scopes: Vec<_> = failed.map(|row| row["scope"].as_str().unwrap()).collect();
    assert!(
        !scopes.is_empty() && scopes.iter().all(|scope| *scope == "same_new_key"),
        "{scopes:?}"
    );
    desk.run("run overlap --set a=merge").exits(2).says("no operation `merge`");
    desk.run("run overlap --client iceberg-rust --set a=upsert").exits(3).says("no such pair");
}
