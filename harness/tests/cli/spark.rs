//! Spark's clients. Each JVM costs seconds, so a test starts as few as it can.

use serde_json::{Value, json};

use crate::rig::{Desk, has_spark};

/// Two JVMs in all: the one that is killed, and its spare.
const CRASH: &str = "\
table: {partition_by: [part], retention: 1h}
exactly_once: true
setup: [append]
script:
  - {do: append, retry: reconcile, inject: kill_before, at: commit}
  - upsert: {keys: 8..12}
  - age: 2h
  - remove_orphans
require: [killed_with_files_written, append_committed, upsert_committed, leftovers_removed]
";

/// Returns the result of a run in which the client was killed, and lost nothing.
fn survives_a_crash(client: &str) -> Option<Value> {
    if !has_spark() {
        return None;
    }
    let desk = Desk::with_case(CRASH);
    desk.run(&format!("run case.yaml --client {client} --out run")).exits(0);
    let result = desk.result("run");
    assert_eq!(result["faults"]["fired"], 1);
    assert_eq!(result["findings"], json!([]));
    Some(result)
}

#[test]
fn spark_iceberg_survives_a_crash() {
    let Some(result) = survives_a_crash("spark-iceberg@1.12.0") else { return };
    let packages = &result["environment"]["clients"][0]["packages"];
    assert_eq!(packages["iceberg-spark-runtime-4.1_2.13"], "1.12.0");
    assert_eq!(result["matrix"][0]["table"]["format"], "iceberg");
}

#[test]
fn spark_delta_survives_a_crash() {
    let Some(result) = survives_a_crash("spark-delta@4.4.1") else { return };
    let packages = &result["environment"]["clients"][0]["packages"];
    assert_eq!(packages["delta-spark_4.1_2.13"], "4.4.1");
    assert_eq!(result["matrix"][0]["table"]["format"], "delta");
    assert_eq!(result["matrix"][0]["writers_took_turns"], true);
}

#[test]
fn spark_hudi_survives_a_crash() {
    let Some(result) = survives_a_crash("spark-hudi@1.2.1") else { return };
    let packages = &result["environment"]["clients"][0]["packages"];
    assert_eq!(packages["hudi-spark4.0-bundle_2.13"], "1.2.1");
    assert_eq!(result["matrix"][0]["table"]["format"], "hudi");
}

#[test]
fn a_spark_client_that_cannot_be_meant_is_bad_usage() {
    let desk = Desk::with_case("script: [append]");
    for (client, complaint) in [
        ("spark-delta", "needs a release"),
        ("spark-delta@3.2.0", "from 3.2.1 on"),
        ("spark-iceberg@1.12.0</version>", "is not a version"),
    ] {
        desk.run(&format!("run case.yaml --client '{client}'")).exits(2).says(complaint);
    }
}

#[test]
fn what_only_spark_has_is_unsupported_on_other_clients() {
    for (case, reason) in [
        ("actors: {a: {process: one, do: [append]}}", "cannot share a process"),
        ("script: [append: {stream: true}]", "lacks `append` with `stream`"),
    ] {
        Desk::with_case(case).run("run case.yaml --out run").exits(3).says(reason);
    }
}
