//! No empty pass, and no panic on a strange history.

use crate::trial::*;

#[track_caller]
fn check(t: &Trial, verdict: Verdict, reason: &str) {
    assert_eq!(t.judge().verdict(), (verdict, reason.to_owned()));
}

#[test]
fn a_pass_needs_a_whole_history_that_reached_its_aims() {
    let mut t = Trial::new(Delta);
    check(&t, Verdict::Pass, "2 commits and 0 reads judged");
    assert_eq!(t.judge().tables["t"].version.as_deref(), Some("1/2"));
    assert_eq!(
        t.judge_so_far(&[]).otherwise,
        (Verdict::Inconclusive, "the history is cut off".into())
    );
    t.terms.require = vec!["compaction_committed".into()];
    check(&t, Verdict::Inconclusive, "the trial did not reach compaction_committed");
    t.run(compact());
    t.emit(Body::Planned { what: "a pause".into(), fired: true });
    check(&t, Verdict::Pass, "3 commits and 0 reads judged");
    t.emit(Body::Planned { what: "a kill".into(), fired: false });
    check(&t, Verdict::Inconclusive, "a kill never fired");
}

#[test]
fn what_never_worked_was_not_tested() {
    check(&Trial::blank(Delta), Verdict::Inconclusive, "no rows were committed");
    let mut t = Trial::new(Delta);
    t.run_idle(delete(1..=1), Outcome::Unknown);
    check(&t, Verdict::Inconclusive, "nothing was committed after setup");
    t.run(compact());
    check(&t, Verdict::Inconclusive, "every delete failed with no fault or rival: boom");
    t.terms.require = vec!["delete_committed".into()];
    let reason = "the trial did not reach delete_committed; every delete failed with no fault or rival: boom";
    check(&t, Verdict::Inconclusive, reason);
    t.run(delete(1..=1));
    check(&t, Verdict::Pass, "4 commits and 0 reads judged");
}

#[test]
fn a_finding_fails_unless_it_is_expected_or_known() {
    let expect =
        |blame: &str| vec![Expectation { kind: "false_success".into(), blame: Some(blame.into()) }];
    let mut t = Trial::new(Delta);
    t.run(compact());
    t.terms.expect = expect("client");
    check(&t, Verdict::Fail, "the expected finding false_success did not appear");
    t.run_idle(delete(1..=1), Outcome::Ok);
    check(&t, Verdict::Pass, "3 commits and 0 reads judged");
    assert_eq!(t.judge_so_far(&[OracleName::Outcomes]).findings, []);
    t.terms.expect = expect("store");
    check(&t, Verdict::Fail, "false_success");
    t.terms.expect.clear();
    assert_eq!(t.judge().otherwise.0, Verdict::Pass);
}

#[test]
fn nothing_is_judged_once_the_harness_or_the_reader_is_lost() {
    let (reason, feature) = (|| "why".to_owned(), "x".to_owned());
    for (stop, verdict, goes_on) in [
        (Body::Broke { reason: reason() }, Verdict::Error, false),
        (Body::Unjudgeable { feature }, Verdict::Inconclusive, false),
        (Body::Unsupported { reason: reason() }, Verdict::Unsupported, true),
        (Body::Abandoned { reason: reason() }, Verdict::Inconclusive, true),
    ] {
        let mut t = Trial::new(Delta);
        t.emit(stop);
        t.run_idle(delete(1..=1), Outcome::Ok);
        let judgement = t.judge();
        assert_eq!((judgement.otherwise.0, judgement.findings.len()), (verdict, goes_on.into()));
    }
}

#[test]
fn rows_that_nobody_judged_are_no_pass() {
    let mut t = Trial::new(Delta);
    let a = t.begin(compact());
    let (mut unowned, state) = (t.clone(), State { rows: RowSet::default(), ..t.state(MAIN) });
    unowned.publish(a, Some(state.clone()), |p| p.attempt = None);
    check(&unowned, Verdict::Inconclusive, "log/2 changed rows, and no operation owns it");
    t.publish(a, Some(state), |p| p.snapshots[0].opaque = true);
    check(&t, Verdict::Inconclusive, "the rows of table t could not be followed");
}

#[test]
fn a_history_that_contradicts_itself_is_an_error() {
    let mut t = Trial::new(Delta);
    t.run_idle(delete(1..=1), Outcome::Ok);
    t.emit(Body::Begun(Box::default()));
    assert_eq!(t.judge().otherwise, (Verdict::Error, "the history begins twice".into()));

    let mut t = Trial::new(Delta);
    t.terms.tables.insert("u".into(), t.terms.tables["t"].clone());
    let a = t.begin(compact());
    t.commit(a);
    t.end(a, Outcome::Refused);
    t.events.last_mut().unwrap().table = Some("u".into());
    assert_eq!(t.judge().otherwise, (Verdict::Error, "attempt 3 is recorded on two tables".into()));
}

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
