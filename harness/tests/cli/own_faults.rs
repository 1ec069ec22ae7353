//! When lakequake or its machine fails, nothing is left behind and no client is accused.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use walkdir::WalkDir;

use crate::rig::{Desk, has_minio};
use crate::running::{Running, eventually};

/// Short trials in which processes come and go, for longer than any test lasts.
const BUSY: &str = "\
trials: 10_000
setup: [append]
actors:
  writer: {count: 2, do: [append, update], repeat: 2, retry: reconcile}
  reader: {do: [read], every: 10ms}
faults: [{actor: writer, at: commit, times: 2, inject: kill_after}]
";

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter_map(|path| Some((path.clone(), std::fs::read(path).ok()?))).collect()
}

fn history_bytes(run: &Path) -> u64 {
    let files = WalkDir::new(run).into_iter().flatten();
    let histories = files.filter(|file| file.file_name() == "history.jsonl");
    histories.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

/// Whether any process works in the folder or was told of it, whoever its parent is by now.
fn is_in_use(folder: &Path) -> bool {
    std::fs::read_dir("/proc").unwrap().flatten().any(|process| {
        let environment = std::fs::read(process.path().join("environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment).contains(folder.to_str().unwrap())
            || process.path().join("cwd").read_link().is_ok_and(|it| it.starts_with(folder))
    })
}

#[track_caller]
fn assert_accuses_nobody(desk: &Desk, run: &str) {
    let checked = format!("{run}-checked");
    let ran = desk.run(&format!("check {run} --out {checked}"));
    assert!(matches!(ran.code, Some(3 | 4)), "{}{}", ran.stderr, ran.stdout);
    for result in [run, &checked] {
        assert_eq!(desk.result(result)["findings"], json!([]));
    }
}

#[test]
fn a_harness_that_is_killed_at_any_moment_leaves_nothing_and_harms_no_earlier_run() {
    let desk = Desk::with_case(BUSY);
    desk.run("run smoke --client iceberg-reference --out earlier").exits(0);
    let (earlier, scratch) = (files(&desk.path("earlier")), desk.path("scratch"));
    std::fs::create_dir(&scratch).unwrap();

    for bytes in [1, 7_001, 23_003, 61_007, 150_001] {
        let run = format!("killed-{bytes}");
        let mut command = desk.command(&format!("run case.yaml --seed {bytes} --out {run}"));
        command.env("TMPDIR", &scratch);
        let mut running = Running::until(command, |_| history_bytes(&desk.path(&run)) >= bytes);
        assert!(is_in_use(&scratch));
        assert_eq!(running.end_with(Signal::KILL), None);

        eventually("every process to end", || (!is_in_use(&desk.path(""))).then_some(()));
        assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 0);
        assert_accuses_nobody(&desk, &run);
    }
    assert_eq!(files(&desk.path("earlier")), earlier);
}

#[test]
fn a_store_that_dies_in_mid_run_is_an_error() {
    if !has_minio() {
        return;
    }
    let desk = Desk::with_case(&BUSY.replace("10_000", "4").replace("repeat: 2", "repeat: 10_000"));
    let command = desk.command("run case.yaml --store minio --jobs 2 --out run");
    let mut running = Running::until(command, |_| history_bytes(&desk.path("run")) >= 50_000);
    let minio = running.started.iter().find(|process| process.name == "minio").unwrap();
    kill_process(Pid::from_raw(minio.id.cast_signed()).unwrap(), Signal::KILL).unwrap();

    assert_eq!(running.exit_code(), Some(4));
    assert_eq!(desk.result("run")["trials"]["error"], 4);
    assert_accuses_nobody(&desk, "run");
}

#[test]
fn a_history_that_cannot_grow_is_an_error() {
    let desk = Desk::with_case(&BUSY.replace("10_000", "2").replace("repeat: 2", "repeat: 10_000"));
    desk.run_within("-f 64", "run case.yaml --out run").exits(4).says("cannot record the history");
    assert_accuses_nobody(&desk, "run");
}

#[test]
fn of_harnesses_that_run_at_once_only_one_gets_a_folder_and_none_disturbs_another() {
    let desk = Desk::with_case(&BUSY.replace("10_000", "3"));
    let mut codes = std::thread::scope(|scope| {
        let desk = &desk;
        let start = |out| scope.spawn(move || desk.run(&format!("run case.yaml --out {out}")).code);
        ["own", "shared", "shared"].map(start).map(|run| run.join().unwrap())
    });
    codes[1..].sort();
    assert_eq!(codes, [Some(0), Some(0), Some(2)]);
    for run in ["own", "shared"] {
        assert_eq!(desk.result(run)["trials"]["pass"], 3);
    }
}
