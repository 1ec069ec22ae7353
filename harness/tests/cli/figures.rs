//! Figures, the thresholds on them, and their price.

use serde_json::Value;

use crate::rig::{Desk, each};

/// Runs a case, and returns its one cell.
#[track_caller]
fn cell(body: &str, code: i32) -> Value {
    let desk = Desk::with_case(body);
    desk.run("run case.yaml --out run").exits(code);
    desk.result("run")["matrix"][0].take()
}

#[test]
fn a_threshold_fails_the_trial_only_beyond_its_bound() {
    for (bounds, code) in [
        ("{at_most: 2, at_least: 2, below: 3}", 0),
        ("{at_most: append.successes}", 0),
        ("{at_most: 1}", 1),
        ("{at_least: 2.5}", 1),
        ("{below: append.successes}", 1),
    ] {
        let body = format!("script: [append, append]\nthresholds: {{main.files: {bounds}}}");
        let desk = Desk::with_case(&body);
        let ran = desk.run("run case.yaml --out run").exits(code);
        if code == 1 {
            ran.says("failed the check `main.files`: it is 2, and must be");
            assert_eq!(each(&desk.result("run")["findings"], "kind"), ["gate_failed"]);
        }
        desk.run("check run").exits(code);
    }
}

#[test]
fn a_threshold_on_what_was_never_measured_is_inconclusive() {
    let cell = cell("script: [append]\nthresholds: {recovery_ms: {at_most: 1000}}", 3);
    assert_eq!(cell["reason"], "the trial gave no value for recovery_ms");
}

#[test]
fn a_threshold_binds_only_a_trial_that_reached_what_it_requires() {
    let case = |situation| {
        let bounded = "script: [append, append]\nthresholds: {main.files: {at_most: 1}}";
        format!("{bounded}\nrequire: [{situation}]")
    };
    let missed = cell(&case("compaction_committed"), 3);
    assert_eq!(missed["reason"], "the trial did not reach compaction_committed");
    assert_eq!(cell(&case("append_committed"), 1)["reason"], "gate_failed");
}

#[test]
fn cost_follows_from_the_users_rates_alone() {
    let work = "setup: [append]\nscript: [append, read]";
    assert_eq!(cell(work, 0)["figures"].get("cost"), None);

    let rates = "{per_1000_writes: 1000, per_1000_reads: 10_000, per_gib_written: 1073741824}";
    let cell = cell(&format!("{work}\nrates: {rates}"), 0);
    let total = |access: &str, what: &str| -> f64 {
        let classes = cell["measurements"]["requests"].as_object().unwrap().values();
        classes.filter_map(|class| class[access][what].as_f64()).sum()
    };
    // A data file, a manifest, a manifest list and the commit.
    assert_eq!(total("write", "count"), 4.0);
    let expected = 4.0 + 10.0 * total("read", "count") + total("write", "bytes");
    assert!((cell["figures"]["cost"].as_f64().unwrap() - expected).abs() < 1e-6, "{cell}");
}

#[test]
fn growth_follows_the_table_in_a_bounded_number_of_windows() {
    let cell = cell("actors: {writer: {do: [append: 1], repeat: 20}}\nfinally: [compact]", 0);
    let windows = &cell["measurements"]["growth"]["main"];
    // The first commit creates the table, and the last compacts it.
    assert_eq!(each(windows, "commits"), [2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22]);
    assert_eq!(each(windows, "files"), [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 1]);
    let figures = &cell["figures"];
    assert_eq!([&figures["main.files"], &figures["main.peak_files"]], [1.0, 20.0]);
    assert!(figures["main.file_growth"].as_f64() > Some(2.0), "{figures}");
}

#[test]
fn the_figures_of_a_crash_name_the_fault_and_the_waste() {
    let step = "{actor: w, do: append, at: commit, inject: kill_before, retry: reconcile}";
    let cell = cell(&format!("script: [{step}]"), 0);
    let figures = &cell["figures"];
    for (name, value) in [
        ("faults.kill_before", 1.0),
        ("append.failures", 1.0),
        ("append.retries", 1.0),
        ("w.most_attempts", 2.0),
        ("orphans_left", 3.0),
    ] {
        assert_eq!(figures[name], value, "{name}");
    }
    assert!(figures["wasted_bytes"].as_f64() > Some(0.0) && figures["recovery_ms"].is_f64());
}

#[test]
fn a_conflict_counts_once_whether_the_store_or_the_client_finds_it() {
    for (held_at, conflicts, early_conflicts) in [("commit", 1, 0), ("data", 0, 1)] {
        let desk = Desk::with_case(&format!(
            "setup: [append]
script: [{{actor: a, do: {{delete: 0..2}}, pause: {held_at}}}, delete: 0..2, resume: a]
require: [write_met_rival, delete_refused]"
        ));
        desk.run("run case.yaml --client delta-rs --out run").exits(0);
        let cell = &desk.result("run")["matrix"][0];
        let delete = &cell["measurements"]["operations"]["delete"];
        assert_eq!(
            [&delete["conflicts"], &delete["early_conflicts"]],
            [conflicts, early_conflicts]
        );
        assert_eq!(cell["figures"]["delete.conflict_rate"], 0.5);
    }
}

#[test]
fn a_cell_shows_the_worst_of_its_trials() {
    let faults = "faults: [{at: data, inject: kill_before, chance: 0.5}]";
    let body = format!("seed: 1\ntrials: 4\nactors: {{w: {{do: append, repeat: 4}}}}\n{faults}");
    let cell = cell(&body, 0);
    let outcomes = &cell["measurements"]["operations"]["append"]["outcomes"];
    let mean = |outcome: &str| outcomes[outcome].as_f64().map(|sum| sum / 4.0);
    assert!(cell["figures"]["append.successes"].as_f64() < mean("ok"), "{cell}");
    assert!(cell["figures"]["append.failures"].as_f64() > mean("killed"), "{cell}");
}

#[test]
fn the_recovery_drills_count_what_they_lose() {
    let desk = Desk::new();
    let drills = "restore-from-backup roll-back-a-bad-write lost-catalog";
    desk.run(&format!("run {drills} --client delta-rs --client iceberg-rust --out run")).exits(0);

    let result = desk.result("run");
    let found = |name: &str| {
        let figures = each(&result["matrix"], "figures");
        figures.iter().filter_map(|figures| figures[name].as_f64()).collect::<Vec<_>>()
    };
    assert_eq!(found("main.rows_lost"), [7.0, 7.0]);
    // iceberg-rust has no restore, and Delta no catalog.
    assert_eq!(found("main.rows_rolled_back"), [8.0]);
    assert_eq!(found("main.offline_ms").len(), 3);
    assert!(result["peak_rss_bytes"].as_u64() > Some(1 << 20));
}
