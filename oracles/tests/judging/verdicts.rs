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
    t.run_idle(delete(1..=1), Outcome::Killed);
    check(&t, Verdict::Inconclusive, "nothing was committed after setup");
    t.run(compact());
    t.run_idle(invalid(), Outcome::Unknown);
    check(&t, Verdict::Inconclusive, "every restore failed with no fault or rival: boom");
    t.terms.require = vec!["restore_committed".into()];
    let reason = "the trial did not reach restore_committed; every restore failed with no fault or rival: boom";
    check(&t, Verdict::Inconclusive, reason);
    t.run(Op::Restore { to: At::Version(1), fast_forward: false });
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
fn a_warning_does_not_pass_a_table_that_could_not_be_judged() {
    let mut t = Trial::new(Delta);
    let a = t.begin(append(t.fresh(5..=6)));
    t.commit(a);
    t.lose(a);
    let again = t.retry(a);
    t.commit(again);
    t.ok(again);
    let a = t.begin(compact());
    t.publish(a, Some(t.state(MAIN)), |p| p.snapshots[0].opaque = true);
    t.check(&["duplicate_rows application warn lost_reply"]);
    check(&t, Verdict::Inconclusive, "the rows of table t could not be followed");
}

#[test]
fn an_unchecked_claim_or_a_skipped_step_is_no_pass() {
    let unchecked = Body::Unchecked { path: "f".into(), claim: "a bound".into() };
    for (event, words) in [(unchecked, "a bound"), (Body::Skipped { reason: "why".into() }, "why")]
    {
        let mut t = Trial::new(Delta);
        t.emit(event);
        let (verdict, reason) = t.judge().verdict();
        assert!(verdict == Verdict::Inconclusive && reason.contains(words), "{verdict}: {reason}");
    }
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
fn a_failure_after_a_rivals_commit_was_provoked() {
    for (rival_first, verdict) in [(true, Verdict::Pass), (false, Verdict::Fail)] {
        let mut t = Trial::new(Delta);
        t.run(compact());
        let a = t.begin(delete(1..=1));
        rival_first.then(|| t.run(compact()));
        t.end(a, Outcome::Refused);
        t.run(compact());
        assert_eq!(t.judge().verdict().0, verdict);
    }
}

#[test]
fn a_search_or_a_negative_control_may_commit_nothing_after_setup() {
    let mut t = Trial::new(Iceberg);
    t.run_idle(invalid(), Outcome::Unknown);
    t.terms.generated = true;
    check(&t, Verdict::Pass, "2 commits and 0 reads judged");
    assert_eq!(t.judge().tables["t"].version.as_deref(), Some("2"));

    let mut t = Trial::blank(Delta);
    t.run_alter(Op::Create(TableDefinition::default()), |_| {});
    t.run_idle(delete(1..=1), Outcome::Killed);
    check(&t, Verdict::Inconclusive, "no rows were committed");
    t.terms.expect = vec![Expectation { kind: "lost_version".into(), blame: None }];
    t.flaw(FlawKind::Gap);
    check(&t, Verdict::Pass, "1 commit and 0 reads judged");
}

#[test]
fn an_attempt_keeps_to_its_table_in_each_of_its_events() {
    for is_commit in [true, false] {
        let mut t = Trial::new(Delta);
        t.terms.tables.insert("u".into(), t.terms.tables["t"].clone());
        let a = t.begin(compact());
        if is_commit {
            t.commit(a);
        } else {
            t.begin_with(compact(), |i| i.attempt = a);
        }
        t.events.last_mut().unwrap().table = Some("u".into());
        assert_eq!(t.judge().otherwise.0, Verdict::Error);
    }
}

#[test]
fn a_load_that_only_reads_or_that_reached_its_situations_need_not_commit() {
    let mut t = Trial::new(Delta);
    t.run_idle(Op::Load, Outcome::Ok);
    check(&t, Verdict::Pass, "2 commits and 0 reads judged");
    t.run_idle(delete(1..=1), Outcome::Killed);
    t.terms.require = vec!["delete_killed".into()];
    check(&t, Verdict::Pass, "2 commits and 0 reads judged");
}

#[test]
fn only_an_operation_that_is_meant_to_write_rows_commits_any() {
    let mut t = Trial::blank(Delta);
    t.run_alter(Op::Create(TableDefinition::default()), |_| {});
    check(&t, Verdict::Inconclusive, "no rows were committed");
}

#[test]
fn a_recovery_that_works_in_spite_of_the_store_passes() {
    let mut t = Trial::new(Delta);
    t.emit(Body::Phase(Phase::Recovery));
    let r = t.begin(read(None));
    t.request(r, 503, 503);
    t.saw(r, t.rows());
    check(&t, Verdict::Pass, "2 commits and 1 read judged");
}
