//! Whole runs, their verdicts and their results.

use serde_json::json;

use crate::rig::{Desk, Ran, each, has_minio};

#[test]
fn smoke_passes_and_writes_the_fixed_fields() {
    let desk = Desk::new();
    let ran = desk.run("run smoke --seed 7 --out run").exits(0).says("Seed 7");
    assert!(!ran.stderr.contains('\x1b'), "a pipe gets plain lines: {:?}", ran.stderr);

    let result = desk.result("run");
    assert_eq!(result["result_version"], 1);
    assert_eq!(result["verdict"], "pass");
    assert_eq!(result["seed"], 7);
    assert!(result["elapsed_s"].is_f64());
    assert_eq!(result["findings"], json!([]));

    let environment = &result["environment"];
    assert_eq!(environment["harness"], concat!("lakequake ", env!("CARGO_PKG_VERSION")));
    assert_eq!(environment["store"]["kind"], "embedded");
    assert_eq!(environment["catalog"]["kind"], "embedded");
    assert!(each(&environment["clients"], "name").contains(&json!("delta-rs")));

    // A try that was inconclusive is counted too.
    let trials = |verdict: &str| result["trials"][verdict].as_u64().unwrap();
    assert_eq!(["pass", "fail", "unsupported", "error"].map(trials), [2, 0, 0, 0]);
    assert_eq!(trials("total"), 2 + trials("inconclusive"));
    let faults = |count: &str| result["faults"][count].as_u64().unwrap();
    assert!(0 < faults("fired") && faults("fired") <= faults("planned"));

    let matrix = &result["matrix"];
    assert_eq!(each(matrix, "client"), ["delta-rs", "iceberg-rust"]);
    for (cell, format) in matrix.as_array().unwrap().iter().zip(["delta", "iceberg"]) {
        assert_eq!(cell["scenario"], "smoke");
        assert_eq!(cell["verdict"], "pass");
        assert_eq!(cell["table"]["format"], format);
        assert!(cell["reason"].is_string() && cell["table"]["version"].is_string());
        assert!(cell["table"]["features_written"].is_array());
        assert!(
            cell["measurements"]["operations"]["append"]["latency"]["count"].as_u64() > Some(0)
        );
    }
    assert_eq!(matrix[0]["stand_ins"], json!({}));
    let stood_in = matrix[1]["stand_ins"]["iceberg-reference"].as_array().unwrap();
    assert!(stood_in.contains(&json!("compact")) && !stood_in.contains(&json!("append")));
}

#[test]
fn crashes_before_commit_pass_on_minio() {
    if !has_minio() {
        return;
    }
    let desk = Desk::new();
    let sizes = "--set writers=2 --set rounds=6 --set rows=5";
    desk.run(&format!("run crash-before-commit --store minio --seed 7 {sizes} --out run")).exits(0);

    let result = desk.result("run");
    assert_eq!(result["environment"]["store"]["kind"], "minio");
    assert_eq!(each(&result["matrix"], "verdict"), ["pass", "pass"]);
    for reached in each(&result["matrix"], "situations") {
        for situation in ["killed_with_files_written", "compaction_committed", "leftovers_removed"]
        {
            assert!(reached[situation].as_u64() > Some(0), "{situation} is not in {reached}");
        }
    }
}

#[test]
fn a_missing_minio_says_how_to_get_one() {
    let desk = Desk::new();
    let mut command = desk.command("run smoke --store minio --out run");
    Ran::of(command.env("PATH", desk.path("nothing"))).exits(4).says("conda-forge");
    assert_eq!(desk.result("run")["trials"]["total"], 0);
}

#[test]
fn the_format_version_is_read_back_from_the_table() {
    let desk = Desk::with_case("script: [append, append, compact, read]");
    let versions = "--format-version iceberg=1 --format-version iceberg=2";
    desk.run(&format!("run case.yaml --client iceberg-rust {versions} --out run")).exits(0);

    let matrix = &desk.result("run")["matrix"];
    assert_eq!(each(matrix, "scenario"), ["case[iceberg=1]", "case[iceberg=2]"]);
    assert_eq!(each(&each(matrix, "table").into(), "version"), ["1", "2"]);
}

#[test]
fn a_feature_counts_only_if_the_client_wrote_it() {
    let desk = Desk::with_case("script: [append, delete: {keys: 1}]");
    let options = "--feature merge-on-read --format-version iceberg=2 --format-version iceberg=3";
    desk.run(&format!("run case.yaml {options} --out run")).exits(0);
    let tables = each(&desk.result("run")["matrix"], "table");
    for (table, feature) in tables.iter().zip(["delete_file", "deletion_vector"]) {
        assert!(table["features_written"].as_array().unwrap().contains(&feature.into()), "{table}");
    }

    let desk =
        Desk::with_case("table: {features: copy_on_write}\nscript: [append, delete: {keys: 1}]");
    let unwritten = "no trial of iceberg-reference wrote `merge_on_read`";
    desk.run("run case.yaml --feature merge_on_read --out run").exits(3).says(unwritten);
    desk.run("check run --out again").exits(3).says(unwritten);
    desk.run("run case.yaml --feature merge_on_raed").exits(2).says("nearest is `merge_on_read`");
}

#[test]
fn a_fault_that_never_fires_is_inconclusive() {
    let desk = Desk::with_case("script: [append]\nfaults: [{at: checkpoint, inject: kill_before}]");
    desk.run("run case.yaml --out run").exits(3).says("never fired");

    let result = desk.result("run");
    assert_eq!(result["verdict"], "inconclusive");
    assert_eq!([&result["faults"]["planned"], &result["faults"]["fired"]], [1, 0]);
}

#[test]
fn a_situation_that_is_not_reached_is_inconclusive() {
    let desk = Desk::with_case("script: [append]\nrequire: [commit_conflict]\ntries: 2");
    desk.run("run case.yaml --out run").exits(3).says("commit_conflict");
    assert_eq!(desk.result("run")["trials"]["inconclusive"], 2);
}

#[test]
fn a_run_in_which_all_is_unsupported_is_inconclusive() {
    let desk = Desk::with_case("script: [append, delete]");
    desk.run("run case.yaml --client iceberg-rust --out run").exits(3).says("lacks `delete`");

    let result = desk.result("run");
    assert_eq!(result["verdict"], "inconclusive");
    assert_eq!(each(&result["matrix"], "verdict"), ["unsupported"]);
    assert_eq!(result["matrix"][0]["figures"], json!({}));

    desk.run("run case.yaml --client iceberg-rust --client iceberg-reference").exits(0);
}

#[test]
fn an_expected_finding_must_appear() {
    let desk = Desk::with_case("script: [append, append, read]\nexpect: [wrong_read]");
    desk.run("run case.yaml --client iceberg-reference+partial-read").exits(0);
    desk.run("run case.yaml").exits(1).says("wrong_read did not appear");
}

#[test]
fn the_shipped_scenarios_can_be_named_together() {
    let desk = Desk::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios");
    Ran::of(desk.command("validate").arg(folder)).exits(0).says("valid: smoke");
}

#[test]
fn merge_on_read_is_unsupported_on_a_client_that_only_rewrites_files() {
    let desk = Desk::with_case("setup: [append]\nscript: [delete: {keys: 0}]");
    for (out, what) in [("own", "merge-on-read"), ("flag", "case.yaml --feature merge_on_read")] {
        desk.run(&format!("run {what} --client delta-rs --client iceberg-reference --out {out}"))
            .exits(0);
        assert_eq!(each(&desk.result(out)["matrix"], "verdict"), ["unsupported", "pass"]);
    }
}

#[test]
fn delta_reads_an_empty_partition_value_as_null() {
    let desk = Desk::with_case(
        "table: {partition_by: [part], parts: ['', x]}\n\
         script: [append, read, upsert: {keys: 0..4}, delete: {part: x}, append, compact]",
    );
    desk.run("run case.yaml --client delta-rs --client iceberg-reference").exits(0);
    desk.write("case.yaml", desk.read("case.yaml").replace("part: x", "part: none"));
    desk.run("run case.yaml --client delta-rs").exits(3).says("which Delta stores alike");
    desk.run("run case.yaml").exits(0);
}
