//! `--shard` and `merge`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::rig::{Desk, each};

/// Runs the command whole and in shards, and returns the results of the whole and of the merge.
fn whole_and_merged(desk: &Desk, command: &str, shards: u32, exit_code: i32) -> [Value; 2] {
    desk.run(&format!("{command} --seed 7 --out whole")).exits(exit_code);
    let names = Vec::from_iter((1..=shards).rev().map(|number| format!("shard-{number}")));
    for number in 1..=shards {
        desk.run(&format!("{command} --seed 7 --shard {number}/{shards} --out shard-{number}"));
    }
    desk.run(&format!("merge {} --out merged", names.join(" "))).exits(exit_code);
    let [whole, merged] = ["whole", "merged"].map(|run| desk.result(run));
    let ids = |result: &Value| {
        BTreeSet::from_iter(each(&result["findings"], "id").iter().map(Value::to_string))
    };
    assert_eq!(ids(&whole), ids(&merged));
    for field in ["trials", "left_out", "overlap", "sweeps"] {
        assert_eq!(whole[field], merged[field], "{field}");
    }
    for field in ["scenario", "client", "verdict", "reason", "trials"] {
        assert_eq!(each(&whole["matrix"], field), each(&merged["matrix"], field), "{field}");
    }
    [whole, merged]
}

#[test]
fn the_shards_of_a_sweep_add_up_to_the_whole() {
    let desk = Desk::with_case("setup: [append]\nscript: [{do: append, retry: reconcile}]");
    let client = "--client iceberg-reference+refusal-after-commit";
    let sweep = format!("sweep case.yaml {client} --fault error_after --fault kill_before");
    let [whole, merged] = whole_and_merged(&desk, &sweep, 4, 1);
    assert!(whole["sweeps"][0]["points_after_a_fault"].as_u64().unwrap() > 0);
    let total = |run: &str| desk.result(run)["trials"]["total"].as_u64().unwrap();
    assert!((1..=4).all(|number| total(&format!("shard-{number}")) < total("whole") / 2));

    desk.run("check merged --out checked").exits(1);
    assert_eq!(each(&desk.result("checked")["findings"], "id"), each(&merged["findings"], "id"));
    desk.run("run merged/findings/1/scenario.yaml").exits(1);
    desk.run("merge shard-1 shard-2 shard-3 shard-4 --baseline whole").exits(0);
}

#[test]
fn the_shards_of_a_run_and_of_the_matrix_add_up_though_some_are_empty() {
    let desk = Desk::with_case("trials: 2\nscript: [append]");
    let run = "run case.yaml overlap --client iceberg-reference --set a=tag --set b=append";
    whole_and_merged(&desk, run, 3, 0);
    assert_eq!(desk.result("shard-3")["verdict"], "inconclusive");
}

#[test]
fn shards_that_sweep_nothing_do_not_merge_into_a_pass() {
    let desk = Desk::with_case("script: [append]");
    for number in [1, 2] {
        desk.run(&format!(
            "sweep case.yaml --operation tag --seed 1 --shard {number}/2 --out {number}"
        ));
    }
    desk.run("merge 1 2").exits(3).says("covered 0 of the 0");
}

#[test]
fn merge_names_the_shard_that_does_not_fit() {
    let desk = Desk::with_case("params: {rows: 1}\ntrials: 2\nscript: [append: $rows]");
    let run = |out: &str, options: &str| desk.run(&format!("run case.yaml {options} --out {out}"));
    run("one", "--seed 1 --shard 1/2").exits(0);
    run("two", "--seed 1 --shard 2/2").exits(0);
    desk.run("merge one --out never").exits(2).says("missing shard 2/2");
    desk.run("merge one two one --out never").exits(2).says("shard 1/2 is given twice");
    for (out, options, words) in [
        ("plain", "--seed 1", "plain is no shard"),
        ("seed", "--seed 2 --shard 2/2", "its seed is 2, not 1"),
        ("count", "--seed 1 --shard 2/3", "its number of shards is 3, not 2"),
        ("client", "--seed 1 --shard 2/2 --client delta-rs", "choice of clients"),
        ("rows", "--seed 1 --shard 2/2 --set rows=2", "digest of case on iceberg-reference"),
    ] {
        run(out, options).exits(0);
        desk.run(&format!("merge one {out} --out never")).exits(2).says(out).says(words);
    }
    assert!(!desk.path("never").exists());

    run("cut", "--seed 1 --shard 2/2 --budget 1ms").exits(3);
    desk.run("merge one cut").exits(3).says("shard 2/2: the budget ended");
    std::fs::remove_dir_all(desk.path("two/trials/000002")).unwrap();
    desk.run("merge one two").exits(2).says("two lacks its history");
}

#[test]
fn a_shard_needs_a_seed_and_a_place() {
    let desk = Desk::new();
    desk.run("run smoke --shard 1/2").exits(2).says("--seed");
    desk.run("run smoke --seed 1 --shard 0/2").exits(2).says("K from 1 to N");
    desk.run("run smoke --seed 1 --shard 3/2").exits(2).says("K from 1 to N");
    desk.run("doctor --seed 1 --shard 1/2").exits(2).says("--shard is for");
}
