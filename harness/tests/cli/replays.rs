//! `replay`.

use serde_json::Value;

use crate::rig::Desk;

const RACE: &str = "\
setup: [append]
actors: {writer: {count: 3, do: [append: {rows: 2}], repeat: 4}}
";

/// Who sent each commit, and what the catalog answered, for each actor and for the table.
fn commits(desk: &Desk, run: &str) -> (Vec<Value>, Vec<(String, Value)>) {
    let history = desk.read(&format!("{run}/trials/000001/history.jsonl"));
    let events: Vec<Value> = history
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take())
        .collect();
    let requests = events.iter().map(|event| &event["request"]);
    let commits = requests
        .filter(|request| request["method"] == "POST" && request["point"]["class"] == "commit");
    let actor_of =
        |id: &Value| commits.clone().find(|request| request["id"] == *id).unwrap()["actor"].clone();
    let winners =
        events.iter().filter_map(|event| Some(actor_of(&event.get("published")?["request"])));
    let mut answers: Vec<_> = commits
        .clone()
        .map(|request| (request["actor"].to_string(), request["upstream_status"].clone()))
        .collect();
    answers.sort_by(|one, other| one.0.cmp(&other.0));
    (winners.collect(), answers)
}

#[test]
fn racing_writers_commit_in_their_recorded_order() {
    let desk = Desk::with_case(RACE);
    desk.run("run case.yaml --out first").exits(0);
    desk.run("replay first/trials/000001 --out second").exits(0).says("the client followed");
    assert_eq!(commits(&desk, "second"), commits(&desk, "first"));
    let replay = &desk.result("second")["replay"];
    assert_eq!(replay["followed"], replay["recorded"]);
    assert!(replay["recorded"].as_u64() >= Some(12 * 3));
}

#[test]
fn a_client_that_departs_from_the_record_is_no_pass() {
    let desk = Desk::with_case(
        "setup: [append]\nscript: [{do: append, at: commit, inject: error_after}]\n",
    );
    desk.run("run case.yaml --client iceberg-reference+refusal-after-commit --out first").exits(1);
    desk.run("replay first/trials/000001 --out same").exits(1).says("the client followed");
    desk.run("replay first/trials/000001 --client iceberg-reference --out fixed")
        .exits(3)
        .says("DEPARTED")
        .says("of main's append (its attempt 1) is not in the record");
    desk.run("replay first").exits(2).says("is no trial");
}
