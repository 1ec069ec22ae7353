//! `--baseline` and `diff`.

use serde_json::json;

use crate::rig::{Desk, each};

const LOST_REPLY: &str = "lost-commit-reply --client delta-rs";
const FIXED: &str = "--set no_resend=delta-rs";

#[test]
fn a_baseline_excuses_its_own_findings_and_no_others() {
    let desk = Desk::new();
    desk.run(&format!("run {LOST_REPLY} --out first")).exits(1);
    let again = format!("run {LOST_REPLY} --baseline first/result.json");
    desk.run(&format!("{again} --out again")).exits(0).says("in the baseline");
    let result = desk.result("again");
    assert_eq!(each(&result["findings"], "in_baseline"), [true]);
    assert_eq!(result["trials"]["fail"], 1);
    assert!(!desk.read("again/junit.xml").contains("<failure"));

    // A run that passed by its baseline is as good a baseline itself.
    desk.run("check first --baseline again").exits(0);
    desk.run("check again").exits(1);
    let worse = "run lost-reply-then-compaction --client delta-rs --baseline first --out worse";
    desk.run(worse).exits(1);
    assert!(each(&desk.result("worse")["findings"], "in_baseline").contains(&json!(false)));
}

#[test]
fn a_warning_in_the_baseline_does_not_excuse_a_failure() {
    let script = "script: [{do: append, at: commit, inject: kill_after, retry: blind}]";
    let desk =
        Desk::with_case(&format!("params: {{strict: false}}\nexactly_once: $strict\n{script}"));
    desk.run("run case.yaml --out warned").exits(0);
    desk.run("run case.yaml --set strict=true --baseline warned --out failed").exits(1);
    let id = |run| desk.result(run)["findings"][0]["id"].clone();
    assert_eq!(id("warned"), id("failed"));
    desk.run("diff warned failed").exits(1).says("1 new");
}

#[test]
fn a_baseline_makes_no_pass_of_a_run_that_proved_nothing() {
    let desk = Desk::with_case("script: [append]\nrequire: [compaction_committed]");
    desk.run("run case.yaml --out first").exits(3);
    desk.run("run case.yaml --baseline first").exits(3);
}

#[test]
fn a_baseline_is_read_as_editors_save_it_or_refused_before_the_run() {
    let desk = Desk::new();
    desk.run(&format!("run {LOST_REPLY} --out first")).exits(1);
    let text = format!("\u{feff}{}", desk.read("first/result.json").replace('\n', "\r\n"));
    desk.write("utf8.json", &text);
    desk.write("utf16.json", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    desk.run("check first --baseline utf8.json").exits(0);
    desk.run("check first --baseline utf16.json").exits(0);

    desk.write("other.json", "{}");
    desk.run("run smoke --baseline other.json --out never")
        .exits(2)
        .says("other.json is no result");
    desk.run("run smoke --baseline absent.json --out never").exits(2).says("absent.json");
    assert!(!desk.path("never").exists());
}

#[test]
fn diff_calls_fixed_only_what_ran_again() {
    let desk = Desk::with_case("script: [append]");
    desk.run(&format!("run {LOST_REPLY} --out broken")).exits(1);
    desk.run(&format!("run {LOST_REPLY} {FIXED} --out mended")).exits(0);
    desk.run("diff broken broken").exits(0).says("0 new, 0 fixed, 1 unchanged, 0 not rerun");
    desk.run("diff broken mended").exits(0).says("0 new, 1 fixed, 0 unchanged, 0 not rerun");
    desk.run("diff mended broken/result.json").exits(1).says("1 new").says("double_commit");

    for (at, other) in [
        "run case.yaml --client delta-rs".to_owned(),
        "run lost-commit-reply --client iceberg-reference".to_owned(),
        format!("run {LOST_REPLY} --skip-oracle once"),
        format!("run {LOST_REPLY} {FIXED} --budget 1ms"),
        format!("sweep {LOST_REPLY} --fault latency"),
    ]
    .iter()
    .enumerate()
    {
        desk.run(&format!("{other} --out {at}"));
        desk.run(&format!("diff broken {at}")).says("0 fixed, 0 unchanged, 1 not rerun");
    }
    desk.run("diff broken nowhere").exits(2).says("nowhere is no run");
}

#[test]
fn a_sweeps_finding_is_fixed_only_by_the_same_sweep() {
    let desk = Desk::with_case("script: [append]");
    let sweep = |client: &str, fault: &str, out: &str| {
        desk.run(&format!("sweep case.yaml --client {client} --fault {fault} --out {out}"))
    };
    sweep("iceberg-reference+refusal-after-commit", "error_after", "broken").exits(1);
    sweep("iceberg-reference", "error_after", "same").exits(0);
    sweep("iceberg-reference", "kill_after", "other").exits(0);
    desk.run("diff broken same").exits(0).says("1 fixed");
    desk.run("diff broken other").exits(0).says("0 fixed");
}

#[test]
fn diff_proves_nothing_with_a_run_that_had_no_trial() {
    let desk = Desk::with_case("script: [append]");
    desk.run("run case.yaml --out whole").exits(0);
    desk.run("run case.yaml --budget 1ms --out cut").exits(3);
    desk.run("diff whole whole").exits(0);
    desk.run("diff whole cut").exits(3).says("the later run has no conclusive trial");
    desk.run("diff cut whole").exits(3).says("the earlier run has no conclusive trial");
}
