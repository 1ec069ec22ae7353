//! The baseline that `accept` writes, and the reproducers that a baseline brings along.

use serde_json::json;

use crate::rig::{Desk, each};

const LOST_REPLY: &str = "run lost-commit-reply --client delta-rs";

fn without_resends(scenario: &str) -> String {
    let is_setting = |line: &&str| line.starts_with("settings:") || line.contains("max_retries");
    let lines = scenario.lines().filter(|line| !is_setting(line));
    Vec::from_iter(lines.chain(["settings: {delta-rs: {max_retries: 0}}"])).join("\n")
}

#[test]
fn a_baselines_reproducer_proves_nothing_for_the_run() {
    let desk = Desk::with_case("script: [tag: t]");
    desk.run(&format!("{LOST_REPLY} --out first")).exits(1);
    desk.write("baseline.yaml", "findings: []\n");
    desk.run("accept first").exits(0);
    desk.run("run case.yaml --client delta-rs --baseline baseline.yaml --out none")
        .exits(3)
        .says("1 still show");
    desk.run("check none --baseline baseline.yaml").exits(3);

    desk.run(&format!("{LOST_REPLY} --baseline baseline.yaml --out again")).exits(0);
    desk.run(&format!("{LOST_REPLY} --setting max_retries=0 --out mended")).exits(0);
    desk.run("diff mended again").exits(1).says("1 new");
    desk.run("diff again mended").exits(0).says("1 fixed");
}

#[test]
fn accept_keeps_a_teams_words_and_removes_only_what_is_gone() {
    let desk = Desk::new();
    desk.run(&format!("{LOST_REPLY} --out first")).exits(1);
    desk.run("accept first").exits(0).says("added").says("baseline.yaml has 1 finding");
    let written = desk.read("baseline.yaml");
    assert!(
        written.contains("One call commits twice") && written.lines().count() < 10,
        "{written}"
    );
    let edited =
        written.replace("reason:", "# Ask the platform team.\n    reason: We never resend");
    desk.write("baseline.yaml", edited.replace('\n', "\r\n"));
    desk.run("check first --baseline baseline.yaml")
        .exits(0)
        .says("in the baseline, We never resend");

    desk.run(
        "run lost-reply-then-compaction --client delta-rs --baseline baseline.yaml --out worse",
    )
    .exits(1);
    desk.run("accept worse").exits(0).says("has 2 findings");
    assert!(desk.read("baseline.yaml").starts_with(&edited.replace('\n', "\r\n")));
    desk.run("check worse --baseline baseline.yaml").exits(0);

    let mended =
        format!("{LOST_REPLY} --setting max_retries=0 --baseline baseline.yaml --out mended");
    desk.run(&mended).exits(0).says("2 earlier reproducers (2 are gone)");
    desk.run("accept mended").exits(0).says("has 2 findings");
    // As if a release had mended it.
    for file in std::fs::read_dir(desk.path("baseline.reproducers")).unwrap() {
        let path = file.unwrap().path();
        let scenario = std::fs::read_to_string(&path).unwrap();
        std::fs::write(path, without_resends(&scenario)).unwrap();
    }
    desk.run("run crash-before-commit --client delta-rs --baseline baseline.yaml --skip-oracle once --out blind").says("2 are unsettled");
    desk.run("run crash-before-commit --client delta-rs --baseline baseline.yaml --out fixed")
        .exits(0);
    desk.run("accept fixed").exits(0).says("removed").says("has 0 findings");
    assert_eq!(std::fs::read_dir(desk.path("baseline.reproducers")).unwrap().count(), 0);
    desk.run("check first --baseline baseline.yaml").exits(1);
}

#[test]
fn an_entry_holds_until_its_date_in_any_clear_spelling() {
    let desk = Desk::new();
    desk.run(&format!("{LOST_REPLY} --out first")).exits(1);
    let id = desk.result("first")["findings"][0]["id"].as_str().unwrap().to_uppercase();
    let until = |date: &str| {
        desk.write("b.YML", format!("\u{feff}Findings:\n\n- ID: {id}\n  Expires: {date}\n"));
        desk.run("check first --baseline b.YML")
    };
    for date in [
        "2999-03-31",
        "2999/3/31",
        "31.03.2999",
        "31 March 2999",
        "Mar 31, 2999",
        "2999-03-31T08:00:00Z",
        "",
    ] {
        until(date).exits(0);
    }
    until("2020-03-31").exits(1).says("expired on 2020-03-31");
    for unclear in ["03/04/2999", "30-03-31", "soon"] {
        until(unclear).exits(2).says("b.YML:4: ").says("write the year first");
    }
    desk.write("b.yaml", format!("findings: [{{id: {id}}}]\n"));
    desk.run("run failure-reported-after-commit --client delta-rs --out other").exits(1);
    desk.run("accept other --baseline b.yaml").exits(2).says("cannot update");
    assert_eq!(desk.read("b.yaml"), format!("findings: [{{id: {id}}}]\n"));
}

#[test]
fn what_a_search_found_is_new_or_fixed_only_by_a_retrial() {
    let desk = Desk::with_case("script: [append]");
    let sweep = "sweep case.yaml --client delta-rs";
    desk.run(&format!("{sweep} --fault error_after --out found")).exits(1);
    desk.run(&format!("{sweep} --fault latency --out missed")).exits(0);
    desk.run("diff missed found").exits(3).says("0 new").says("1 unchecked").says(
        "needs a cross-check: lakequake run found/findings/1/scenario.yaml --client delta-rs",
    );
    desk.run("diff found missed").exits(0).says("0 fixed").says("needs a cross-check");

    let other = "run case.yaml --client delta-rs --baseline found";
    desk.run(&format!("{other} --out still")).exits(0).says("1 still show");
    assert_eq!(each(&desk.result("still")["findings"], "in_baseline"), [json!(true)]);
    desk.run("diff found still").exits(0).says("0 fixed, 1 unchanged");
    desk.run(&format!("{other} --setting max_retries=0 --out gone")).exits(0);
    desk.run("diff found gone").exits(0).says("1 fixed");
}

#[test]
fn a_setting_that_is_unknown_or_unsafe_is_refused() {
    let desk = Desk::new();
    desk.run(&format!("{LOST_REPLY} --setting max_retry=0"))
        .exits(2)
        .says("--setting: delta-rs rejects");
    desk.run(&format!("{LOST_REPLY} --setting aws_endpoint=x")).exits(2).says("around the gateway");
    desk.run(&format!("{LOST_REPLY} --setting delta:max_retries=0")).exits(2).says("`delta-rs`");
    desk.run(&format!("{LOST_REPLY} --client iceberg-reference --setting delta-rs:max_retries=0"))
        .exits(0)
        .says("delta-rs ran with max_retries=0");
}
