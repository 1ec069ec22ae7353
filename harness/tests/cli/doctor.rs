//! `lakequake doctor` is clean on the shipped drivers, and names what is wrong with others.

use std::process::Command;

use serde_json::json;

use crate::rig::{Desk, Ran, each, has_uv};

#[track_caller]
fn is_clean(desk: &Desk, clients: &[&str]) -> Ran {
    let arguments: String = clients.iter().map(|client| format!(" --client '{client}'")).collect();
    let ran = desk.run(&format!("doctor --out run{arguments}")).exits(0);
    assert_eq!(desk.result("run")["findings"], json!([]));
    clients.iter().fold(ran, |ran, client| ran.says(&format!("{client}: nothing is wrong")))
}

#[test]
fn the_rust_clients_are_clean() {
    let desk = Desk::new();
    is_clean(&desk, &["delta-rs", "iceberg-rust", "iceberg-reference"]).says("`delete`");

    // The stand-in could have compacted for iceberg-rust, and earned it a pass.
    let result = desk.result("run");
    let cells = result["matrix"].as_array().unwrap().iter();
    let compacted: Vec<_> = cells.filter(|cell| cell["scenario"] == "compact").cloned().collect();
    assert_eq!(each(&compacted.into(), "client"), ["delta-rs", "iceberg-reference"]);
}

#[test]
fn a_create_that_ignores_its_partitioning_is_not_clean() {
    let doctor = "doctor --client iceberg-reference+create-ignores-partitioning";
    Desk::new().run(doctor).exits(1).says("does not hold the partitioning that was asked for");
}

#[test]
fn the_python_clients_are_clean() {
    if has_uv() {
        is_clean(&Desk::new(), &["deltalake@1.7.0", "pyiceberg@0.12.0"]);
    }
}

#[test]
fn the_example_driver_is_clean_and_shows_a_real_fault() {
    if !has_uv() {
        return;
    }
    let (desk, example) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../drivers/example"));
    let uv = |arguments: &[&str]| {
        Ran::of(Command::new("uv").args(arguments).current_dir(desk.path(""))).exits(0)
    };
    uv(&["venv", "--python", ">=3.10", "venv"]);
    uv(&["pip", "install", "--python", "venv", "-r", &format!("{example}/requirements.txt")]);
    std::fs::copy(format!("{example}/driver.py"), desk.path("driver.py")).unwrap();
    let client = "exec:venv/bin/python driver.py";

    is_clean(&desk, &[client]).says("`upsert`");
    let passed = each(&desk.result("run")["matrix"], "scenario");
    for scenario in ["create", "load", "append", "overwrite", "read", "read-with-version"] {
        assert!(passed.contains(&json!(scenario)), "{scenario} did not run");
    }
    desk.run(&format!("run lost-commit-reply --client '{client}'")).exits(1).says("double_commit");

    let lacking = "conformance/append --format-version delta=6 --out lacking";
    desk.run(&format!("run {lacking} --client '{client}'")).exits(3);
    assert_eq!(each(&desk.result("lacking")["matrix"], "verdict"), ["unsupported"]);
}

/// Leaves the relay a client with few operations, so that few scenarios run.
fn with_few_operations(read_options: &str) -> String {
    let few = format!(r#""operations":{{"load":[],"append":[],"read":[{read_options}]}},"rest":"#);
    format!(r#"reply=${{reply/'"operations":'/'{few}'}}"#)
}

#[test]
fn each_breach_of_the_contract_is_named() {
    let desk = Desk::new();
    // Only the doctor's own tasks have this id. After one, the relay overlooks a new connection.
    let before = r#"request=${request/'"no_such_setting":"1"'/}
        request=${request/'"held":true'/'"held":false'}
        [[ $request == *'"id":4242'* ]] && is_stuck=yes
        [[ $is_stuck && $request == *'"connect"'* ]] && { echo '{"type":"ready"}'; continue; }"#;
    let after = with_few_operations(r#""versoin""#)
        + r#"; reply=${reply/'"unsupported"'/'"unknown"'}
        reply=${reply/'"name":"iceberg-reference"'/'"name":"mine@2"'}"#;
    let client = desk.relay("iceberg-reference", before, &after);
    desk.write("relay.sh", desk.read("relay.sh") + "\necho Goodbye");
    let ran = desk.run(&format!("doctor {client} --out run")).exits(4);
    let breaches = [
        "must give a name with no version",
        "must reject a setting",
        "must answer an undeclared operation",
        "must answer `held` without a `load`",
        "a read sent no request there",
        "must exit when its input ends",
        "nearest is `version`",
    ];
    assert_eq!(desk.result("run")["trials"]["total"], 0);
    let reason = desk.result("run")["reason"].to_string();
    breaches.iter().fold(ran, |ran, breach| {
        assert!(reason.contains(breach), "no {breach:?} in {reason}");
        ran.says(breach)
    });
}

#[test]
fn an_option_that_is_declared_and_overlooked_is_named() {
    let desk = Desk::new();
    let before = r#"request=$(sed -E 's/"at":\{[^}]*\}/"at":null/' <<<"$request")"#;
    let client = desk.relay("iceberg-reference", before, &with_few_operations(r#""version""#));
    desk.run(&format!("doctor {client}"))
        .exits(1)
        .says("1 thing is wrong")
        .says("read-with-version ended as fail: wrong_read")
        .says("`read` with `timestamp`");
}

#[test]
fn an_unknown_outcome_that_is_reported_as_a_refusal_is_named() {
    let desk = Desk::new();
    let after = with_few_operations("") + r#"; reply=${reply/'"unknown"'/'"refused"'}"#;
    let client = desk.relay("iceberg-rust", "", &after);
    desk.run(&format!("doctor {client}")).exits(1).says("unanswered-commit ended as fail");
}

#[test]
fn a_doctor_that_runs_out_of_budget_gives_no_opinion() {
    let ran = Desk::new().run("doctor --client iceberg-rust --budget 1ms").exits(3).says("budget");
    assert!(!ran.stdout.contains("is wrong") && !ran.stdout.contains("Wrong:"), "{}", ran.stdout);
}
