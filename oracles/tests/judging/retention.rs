//! Where retention ends by the clock, with no ageing, and the allowance for clients' rounding.

use crate::trial::*;

const RETENTION_MS: u64 = 5000;

fn trial(format: Format) -> Trial {
    let mut t = Trial::new(format);
    t.retain_ms(RETENTION_MS as i64);
    t
}

#[test]
fn a_tombstone_may_go_two_milliseconds_early() {
    for (early_ms, expected) in [(2, &[][..]), (3, &["missing_file client fail none"])] {
        let mut t = trial(Delta);
        let a = t.begin(compact());
        t.commit(a);
        let released_us = t.now_us() - 10_000;
        let v = t.begin(Op::Vacuum(HOUR));
        t.wait(released_us, RETENTION_MS - early_ms);
        t.remove(v, "data/2");
        t.check(expected);
    }
}

#[test]
fn a_slow_writers_file_is_young_until_the_same_moment() {
    for (early_ms, blame, reason) in [
        (2, "configuration", "A retention above 5.0 s would have been safe; the table has 5 s."),
        (3000, "client", "The file was 2.0 s old, and the table's retention is 5 s."),
    ] {
        let mut t = trial(Iceberg);
        let (a, cleaner) = (t.begin(compact()), t.begin(Op::RemoveOrphans(HOUR)));
        let written_us = t.now_us();
        t.store(a, "slow", false);
        t.wait(written_us, RETENTION_MS - early_ms);
        t.remove(cleaner, "slow");
        t.publish(a, Some(State { files: vec!["slow".into()], ..t.state(MAIN) }), |_| {});
        let found = &t.check(&[&format!("missing_file {blame} fail rival_compact")])[0];
        assert!(found.summary.ends_with(reason), "{}", found.summary);
    }
}

#[test]
fn a_version_may_go_once_the_attempt_that_made_it_began_before_retention() {
    for (format, kind) in [(Iceberg, Kind::LostVersion), (Delta, Kind::UnreadableVersion)] {
        for (early_ms, expected) in [(2, 0), (3, 1)] {
            let mut t = trial(format);
            let began_us = t.now_us();
            t.run(compact());
            let id = t.refs[MAIN].snapshot;
            t.run(compact());
            let a = t.begin(Op::Expire(HOUR));
            t.wait(began_us, RETENTION_MS - early_ms);
            match format {
                Iceberg => t.alter(a, |p| p.expired = vec![id]),
                _ => t.emit(Body::LogCut { path: "log".into(), lost: vec![id], attempt: Some(a) }),
            }
            assert_eq!(t.found(kind).len(), expected, "{format} {early_ms}");
        }
    }
}

#[test]
fn an_orphan_leaks_only_a_whole_second_after_retention() {
    for (late_ms, expected) in [(1000, &[][..]), (1001, &["orphan_leak client fail none"])] {
        let mut t = trial(Delta);
        let (a, written_us) = (t.begin(compact()), t.now_us());
        t.store(a, "left", false);
        t.end(a, Outcome::Killed);
        t.wait(written_us, RETENTION_MS + late_ms);
        t.run_idle(Op::RemoveOrphans(HOUR), Outcome::Ok);
        t.check(expected);
    }
}

#[test]
fn anothers_lease_holds_for_an_hour_and_a_cleaners_own_excuses_nothing() {
    for (is_own, age_ms, leaks) in [(false, 3_599_999, 0), (false, 3_600_000, 1), (true, 9000, 1)] {
        let mut t = trial(Hudi);
        let a = t.begin(delete(1..=1));
        t.store(a, "left", false);
        let taken_us = t.now_us();
        (!is_own).then(|| t.store(a, "lease", false));
        t.wait(taken_us, age_ms);
        let c = t.begin(Op::RemoveOrphans(HOUR));
        is_own.then(|| t.store(c, "lease", false));
        t.ok(c);
        assert_eq!(t.found(Kind::OrphanLeak).len(), leaks, "{age_ms}");
    }
}

#[test]
fn delta_may_refuse_to_travel_a_second_before_retention_ends_but_not_to_its_head() {
    for (is_head, early_ms, refusals) in [(false, 1001, 0), (false, 1002, 1), (true, 0, 1)] {
        let mut t = trial(Delta);
        let a = t.begin(compact());
        t.commit(a);
        let answered_us = t.now_us() - 10_000;
        (!is_head).then(|| t.run(compact()));
        let r = t.begin(read(Some(At::Version(2))));
        t.wait(answered_us, RETENTION_MS - early_ms);
        t.end(r, Outcome::Unknown);
        assert_eq!(t.found(Kind::UnprovokedFailure).len(), refusals, "{early_ms}");
    }
}

#[test]
fn a_writer_that_stalled_past_log_retention_is_told_what_would_have_been_safe() {
    let mut t = trial(Delta);
    let (began_us, a) = (t.now_us(), t.begin(compact()));
    t.wait(began_us, 7500);
    t.publish(a, None, |p| p.replaced = Some(Replaced::Shadowed));
    let summary = &t.check(&["lost_version configuration fail none"])[0].summary;
    assert!(summary.ends_with("above 7.5 s would have been safe; the table has 5 s."), "{summary}");
}
