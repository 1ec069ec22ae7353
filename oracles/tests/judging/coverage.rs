//! A situation is counted when it arises, and not when it nearly does.

use crate::trial::*;

#[test]
fn situations_and_orphans_are_counted() {
    let mut t = Trial::new(Delta);
    let (a, r) = (t.begin(append(t.fresh(5..=5))), t.begin(read(None)));
    t.store(a, "left", false);
    t.end(a, Outcome::Killed);
    let again = t.retry(a);
    t.run(compact());
    t.age();
    let c = t.begin(Op::RemoveOrphans(HOUR));
    ["left", "data/2"].iter().for_each(|path| t.remove(c, path));
    t.request(again, 412, 412);
    t.commit(again);
    t.end(again, Outcome::Killed);
    t.saw(r, t.rows());
    t.check(&[]);
    let coverage = t.judge().coverage;
    assert!(coverage.situations.keys().all(|name| situations().contains(name)));
    let counts: Vec<_> =
        coverage.situations.iter().map(|(name, n)| format!("{name}={n}")).collect();
    assert_eq!(
        counts.join(" "),
        "append_committed=1 append_killed=2 commit_conflict=1 commits_overlapped=1 \
         compact_committed=1 compact_succeeded=1 compaction_committed=1 files_removed_under_load=2 \
         killed_after_commit=1 killed_with_files_written=1 leftovers_removed=1 orphans_removed=1 \
         read_overlapped_commit=1 read_succeeded=1 retried=1 used_files_removed=1 write_met_rival=1"
    );
    assert_eq!(
        coverage.orphans,
        Orphans { written: 1, written_bytes: 100, removed: 1, ..Orphans::default() }
    );
}

#[test]
fn operations_that_take_turns_reach_no_race() {
    let mut t = Trial::new(Iceberg);
    for _ in 0..3 {
        let a = t.begin(append(t.fresh(5..=5)));
        t.request(a, 200, 200);
        t.request_with(a, |r| (r.point.class, r.upstream_status) = (Class::Data, Some(412)));
        t.commit(a);
        t.ok(a);
    }
    let r = t.begin(read(None));
    t.saw(r, t.rows());
    let coverage = t.judge().coverage;
    let names: Vec<_> = coverage.situations.keys().collect();
    assert_eq!(names, ["append_committed", "append_succeeded", "read_succeeded"]);
    assert_eq!((coverage.commits, coverage.reads), (5, 1));
}

#[test]
fn one_rival_is_enough_for_a_race_and_only_writers_of_rows_meet_it() {
    let mut t = Trial::new(Delta);
    t.run(compact());
    t.run(compact());
    let (winner, loser, idle) =
        (t.begin(delete(1..=1)), t.begin(delete(2..=2)), t.begin(compact()));
    t.commit(winner);
    t.ok(winner);
    assert_eq!(t.reached("write_met_rival"), 0);
    t.end(loser, Outcome::Refused);
    t.end(idle, Outcome::Unknown);
    let counts = ["write_met_rival", "read_overlapped_commit", "delete_refused", "compact_refused"];
    assert_eq!(counts.map(|name| t.reached(name)), [1, 0, 1, 0]);
}

#[test]
fn maintenance_and_plans_are_counted() {
    let mut t = Trial::new(Iceberg);
    t.run(compact());
    t.run_alter(Op::Expire(HOUR), |p| p.expired = vec![SnapshotId(0)]);
    t.emit(Body::LogCut { path: "log/0".into(), lost: vec![], attempt: None });
    t.emit(Body::Checkpointed { version: 1, attempt: None });
    t.emit(Body::Wrote { feature: "sidecar".into() });
    t.run_alter(compact(), |p| p.features_written = ["txn".into()].into());
    for name in
        ["snapshots_expired", "log_trimmed", "checkpoint_written", "wrote_sidecar", "wrote_txn"]
    {
        assert_eq!(t.reached(name), 1, "{name}");
    }
    [true, false].into_iter().for_each(|fired| t.emit(Body::Planned { what: "it".into(), fired }));
    assert_eq!(t.judge().coverage.planned, 2);
}

#[test]
fn an_old_reader_is_refused_only_if_nothing_else_made_it_fail() {
    for (actor, operation, outcome, is_struck, expected) in [
        ("old", read(None), Outcome::Unknown, false, 1),
        ("new", read(None), Outcome::Unknown, false, 0),
        ("old", Op::History, Outcome::Unknown, false, 0),
        ("old", read(None), Outcome::Killed, false, 0),
        ("old", read(None), Outcome::Unknown, true, 0),
    ] {
        let mut t = Trial::new(Delta);
        t.terms.outdated.push("old".into());
        let r = t.begin_with(operation, |i| i.actor = actor.into());
        is_struck.then(|| t.fire(r, Fault::Deny));
        t.end(r, outcome);
        assert_eq!(t.reached("outdated_reader_refused"), expected);
    }
}

#[test]
fn a_removal_counts_once_and_only_if_a_cleanup_made_it() {
    for (operation, expected) in [(Op::RemoveOrphans(HOUR), 1), (compact(), 0)] {
        let mut t = Trial::new(Delta);
        t.store(AttemptId(1), "left", false);
        let c = t.begin(operation);
        ["left", "left", "never written"].iter().for_each(|path| t.remove(c, path));
        assert_eq!((t.reached("orphans_removed"), t.reached("used_files_removed")), (expected, 0));
    }
}

#[test]
fn a_removal_is_under_load_while_writers_and_any_readers_are_at_work() {
    for (writer_stays, reader_stays, expected) in
        [(true, None, 1), (true, Some(true), 1), (true, Some(false), 0), (false, Some(true), 0)]
    {
        let mut t = Trial::new(Delta);
        t.store(AttemptId(1), "left", false);
        let (w, r) = (t.begin(delete(9..=9)), reader_stays.map(|_| t.begin(Op::Load)));
        (!writer_stays).then(|| t.ok(w));
        (reader_stays == Some(false)).then(|| t.ok(r.unwrap()));
        let c = t.begin(Op::RemoveOrphans(HOUR));
        t.remove(c, "left");
        assert_eq!(t.reached("files_removed_under_load"), expected);
    }
}

#[test]
fn leftovers_and_unfinished_uploads_add_up() {
    let mut t = Trial::new(Iceberg);
    let a = t.begin(compact());
    ["one", "two", "manifest", "log/9"].iter().for_each(|path| t.store(a, path, false));
    for upload in ["x", "y", "z"] {
        t.emit(Body::UploadOpened { path: "big".into(), upload: upload.into(), attempt: Some(a) });
    }
    t.emit(Body::UploadClosed { upload: "y".into() });
    t.end(a, Outcome::Killed);
    t.remove(a, "one");
    let mut orphans = t.fed(&[]).orphans();
    let figures = |it: &Orphans| {
        [it.written, it.written_bytes, it.removed, it.left, it.left_bytes, it.unfinished_uploads]
    };
    assert_eq!(figures(&orphans), [3, 300, 1, 2, 200, 2]);
    orphans += &Orphans { unfinished_uploads: 5, ..orphans.clone() };
    assert_eq!(figures(&orphans), [6, 600, 2, 4, 400, 7]);
    let absent = ["leftovers_removed", "killed_after_commit", "commit_left_out_files"];
    assert_eq!(absent.map(|name| t.reached(name)), [0; 3]);
}

#[test]
fn a_running_trial_can_be_asked_how_far_it_is() {
    let mut t = Trial::new(Delta);
    t.terms.require = vec!["compaction_committed".into()];
    let progress = |t: &Trial| (t.fed(&[]).has_reached_required(), t.fed(&[]).has_ended());
    assert_eq!(progress(&t), (false, false));
    assert_eq!(t.fed(&[]).rows("t", MAIN), Some((t.rows(), schema(&[]))));
    t.run(compact());
    t.emit(Body::Phase(Phase::Ended));
    assert_eq!(progress(&t), (true, true));
}
