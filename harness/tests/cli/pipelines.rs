//! Stages, gates, erasure and the user's own columns, from a scenario's text to the result.

use serde_json::json;

use crate::rig::{Desk, each, has_program};

#[test]
fn a_gate_fails_warns_or_blocks_its_steps() {
    let gate = "name: few keys, sql: select key from main where key > 8";
    for (more, code, severity, commits) in [
        ("", 1, "fail", 1),
        (", level: warn, then: [append]", 0, "warn", 2),
        (", then: [append]", 0, "warn", 1),
        (", then: [append], otherwise: [append, append]", 0, "warn", 3),
    ] {
        let desk = Desk::with_case(&format!("script: [append, gate: {{{gate}{more}}}]"));
        desk.run("run case.yaml --out run").exits(code).says("its query returned 1 row; key 9");
        let result = desk.result("run");
        assert_eq!(each(&result["findings"], "severity"), [severity], "{more}");
        assert_eq!(result["matrix"][0]["situations"]["append_committed"], commits, "{more}");
    }
}

#[test]
fn a_stage_that_crashed_after_its_commit_does_its_round_again() {
    let desk = Desk::with_case(
        "params: {write: append}
source: {records: 10}
script:
  - do: &stage {derive: {from: source, batch: 5, write: $write, sql: select seq as key from input}}
  - {do: *stage, at: commit, inject: kill_after}
  - do: *stage
  - gate: {name: once, sql: select key from main group by key having count(*) > 1}
  - gate: {name: all, sql: select seq from source except select key from main}
  - gate: {name: read, sql: select count(*) from source having count(*) <> 10}",
    );
    desk.run("run case.yaml --out run").exits(1).says("`once`: its query returned 5 rows");
    assert_eq!(each(&desk.result("run")["findings"], "cause"), ["check_once"]);
    desk.run("run case.yaml --set write=upsert").exits(0);
}

#[test]
fn a_source_is_as_messy_as_it_is_told_to_be() {
    let symptoms = [
        ("duplicates", "select seq from source group by seq having count(*) > 1"),
        (
            "late",
            "select a.seq from source a, source b where a.seq < b.seq and a.delivery > b.delivery",
        ),
        ("deletes", "select seq from source where deleted"),
        ("invalid", "select seq from source where amount < 0"),
    ];
    let gates = symptoms
        .map(|(name, sql)| format!("  - gate: {{name: {name}, level: warn, sql: \"{sql}\"}}\n"));
    let load = "derive: {from: source, batch: 1000, sql: select delivery as key from input}";
    let desk = Desk::with_case(&format!(
        "seed: 1\nparams: {{share: 0}}
source: {{duplicates: $share, late: $share, deletes: $share, invalid: $share}}
script:\n  - {load}\n{}",
        gates.concat()
    ));
    desk.run("run case.yaml --out tidy").exits(0);
    assert_eq!(desk.result("tidy")["findings"], json!([]));
    desk.run("run case.yaml --set share=0.3 --out messy").exits(0);
    let causes = symptoms.map(|(name, _)| json!(format!("check_{name}")));
    let found = each(&desk.result("messy")["findings"], "cause");
    assert!(found.len() == causes.len() && causes.iter().all(|it| found.contains(it)), "{found:?}");
}

#[test]
fn the_shipped_pipeline_reconciles_on_both_formats_and_again_from_its_history() {
    let desk = Desk::new();
    let clients = "--client delta-rs --client iceberg-reference";
    desk.run(&format!("run bronze-silver-gold {clients} --seed 7 --out run")).exits(0);
    desk.run("check run --out again").exits(0);

    let matrix = &desk.result("run")["matrix"];
    assert_eq!(each(matrix, "verdict"), ["pass", "pass"]);
    assert_eq!(each(&each(matrix, "situations").into(), "gate_passed"), [3, 3]);
    assert_eq!(each(matrix, "figures"), each(&desk.result("again")["matrix"], "figures"));
}

#[test]
fn columns_of_every_type_are_judged_and_reach_sql() {
    let types = "boolean int long float double decimal string binary date timestamp timestamp_ntz \
        list struct map";
    let types: Vec<&str> = types.split(' ').collect();
    let columns: Vec<String> = types.iter().map(|kind| format!("a_{kind}: {kind}")).collect();
    // One value in eight is null.
    let wrong: Vec<String> =
        types.iter().map(|kind| format!("count(a_{kind}) not between 140 and 199")).collect();
    let desk = Desk::with_case(&format!(
        "seed: 1\ntable: {{payload_bytes: 1000, columns: {{{}}}}}
script: [append: 100, append: 100, update, compact, read,
  gate: {{name: values, sql: select count(*) from main having {}}}]
thresholds: {{main.bytes: {{at_least: 80_000}}}}",
        columns.join(", "),
        wrong.join(" or "),
    ));
    desk.run("run case.yaml --client delta-rs --client iceberg-reference --out run").exits(0);
    let result = desk.result("run");
    assert_eq!(each(&result["matrix"], "verdict"), ["pass", "pass"]);
    assert_eq!(result["findings"], json!([]));
}

#[test]
fn a_write_that_does_not_fit_the_schema_reaches_each_library_and_is_rejected() {
    let desk = Desk::new();
    desk.run("run bad-write-is-rejected --out run").exits(0);
    assert_eq!(each(&desk.result("run")["matrix"], "verdict"), ["pass", "pass"]);
}

#[test]
fn erasure_finds_the_rows_until_their_files_are_deleted() {
    let desk = Desk::with_case(
        "params: {cleanup: read}
table: {retention: 1h}
script: [append, delete: 0..3, age: 2h, $cleanup, erasure: 0..3]",
    );
    desk.run("run case.yaml").exits(1).says("3 rows").says("a version that is still retained");
    desk.run("run case.yaml --set cleanup=expire --out run").exits(0);
    assert_eq!(desk.result("run")["matrix"][0]["situations"]["rows_erased"], 1);
}

#[test]
fn a_table_with_hadoops_folder_markers_is_backed_up_and_restored() {
    if !has_program("curl") {
        return;
    }
    let desk = Desk::with_case("script: [append, backup, append, restore_backup, read]");
    let mark = r#"[[ $request =~ \"endpoint\":\"([^\"]*) ]] && endpoint=${BASH_REMATCH[1]}
        if [[ $request =~ s3://([^\"]*).*\"append\" ]]; then
            curl --silent --fail -X PUT --data '' "$endpoint/${BASH_REMATCH[1]}/folder/" >&2 || exit
        fi"#;
    desk.run(&format!("run case.yaml {} --out run", desk.relay("delta-rs", mark, ""))).exits(0);
    assert!(desk.read("run/trials/000001/history.jsonl").contains(r#""path":"folder/""#));
}
