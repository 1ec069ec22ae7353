//! What can be done with a run's folder afterwards.

use serde_json::json;

use crate::rig::{Desk, each};

const HISTORY: &str = "run/trials/000001/history.jsonl";
const ROWS: &str = "run/trials/000001/rows.arrows";

#[test]
fn a_real_bug_is_found_judged_again_and_reproduced() {
    let desk = Desk::new();
    desk.run("run lost-reply-then-compaction --client delta-rs --out run")
        .exits(1)
        .says("duplicate_rows");
    let findings = &desk.result("run")["findings"];
    let found = findings.as_array().unwrap().iter().find(|found| found["kind"] == "duplicate_rows");
    let found = found.unwrap();
    assert_eq!(found["severity"], "fail");
    assert_eq!(found["count"], 1);
    assert_eq!(found["client"], "delta-rs");
    assert_eq!(found["blame"], "client");
    assert_eq!(found["assumes"], "ordinary");
    assert_eq!(found["operations"][0], "append");
    assert_eq!(found["faults"], json!(["error_after"]));
    assert!(found["id"].is_string() && found["summary"].is_string());

    desk.run("check run --out checked").exits(1);
    assert_eq!(&desk.result("checked")["findings"], findings);

    let reproducer = found["reproducer"].as_str().unwrap();
    desk.run(&format!("run run/{reproducer} --out again")).exits(1);
    assert_eq!(each(&desk.result("again")["findings"], "id"), each(findings, "id"));
}

/// A desk with a passing run in which a writer was killed after its commit.
fn desk_with_run() -> Desk {
    let desk = Desk::with_case(
        "script: [{do: append, at: commit, inject: kill_after, retry: reconcile}, update, read]",
    );
    desk.run("run case.yaml --out run").exits(0);
    desk
}

#[test]
fn a_history_that_is_cut_anywhere_neither_passes_nor_accuses() {
    let desk = desk_with_run();
    desk.run("check run").exits(0);

    let history = desk.read(HISTORY);
    let mut start = 0;
    for (number, line) in history.split_inclusive('\n').enumerate() {
        // A partial line is dropped, so a cut inside a line also stands for the one before it.
        let cut = start + if number % 2 == 0 { 0 } else { line.len() / 2 };
        desk.write(HISTORY, &history[..cut]);
        let out = format!("cut-{cut}");
        desk.run(&format!("check run --out {out}")).exits(3);
        assert_eq!(desk.result(&out)["findings"], json!([]), "cut before {line}");
        start += line.len();
    }
}

#[test]
fn a_damaged_run_is_refused_with_its_file() {
    // Only large sets of rows are compressed.
    let desk = Desk::with_case("script: [append: 1000]");
    desk.run("run case.yaml --out run").exits(0);
    let history = desk.read(HISTORY);
    desk.write(HISTORY, history.replacen('\n', "\nnonsense\n", 1));
    desk.run("check run").exits(2).says("history.jsonl:2");

    desk.write(HISTORY, history);
    // The eight bytes before a Zstandard frame state its size.
    let mut rows = std::fs::read(desk.path(ROWS)).unwrap();
    let frame = rows.windows(4).position(|magic| magic == [0x28, 0xb5, 0x2f, 0xfd]).unwrap();
    rows[frame - 2] = 1;
    desk.write(ROWS, rows);
    desk.run("check run").exits(2).says("rows.arrows").says("claims more bytes");

    desk.write(ROWS, "");
    desk.run("check run").exits(2).says("rows.arrows");

    desk.write("run/result.json", r#"{"result_version": 2, "verdict": {}}"#);
    desk.run("check run").exits(2).says("from a newer lakequake");
}

#[test]
fn a_stored_run_is_never_overwritten() {
    let desk = desk_with_run();
    let before = desk.result("run");
    desk.run("run case.yaml --out run").exits(2).says("holds a run already");
    desk.run("check run --out run").exits(2).says("holds a run already");
    assert_eq!(desk.result("run"), before);
}
