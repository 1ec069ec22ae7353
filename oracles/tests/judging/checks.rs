//! Gates and thresholds.

use crate::trial::*;

fn checked(t: &mut Trial, name: &str, consequence: Consequence) {
    t.emit(Body::Checked(Checked { name: name.into(), consequence, detail: "it is 2".into() }));
}

#[test]
fn a_check_fails_the_trial_unless_it_only_warns_or_held_its_steps_back() {
    let warns = &["gate_failed undetermined warn check_unique"][..];
    for (consequence, expected, verdict) in [
        (Consequence::Passed, &[][..], Verdict::Pass),
        (Consequence::Warned, warns, Verdict::Pass),
        (Consequence::Blocked, warns, Verdict::Pass),
        (Consequence::Failed, &["gate_failed undetermined fail check_unique"], Verdict::Fail),
    ] {
        let mut t = Trial::new(Delta);
        checked(&mut t, "unique", consequence);
        t.check(expected);
        let judgement = t.judge();
        assert_eq!(judgement.verdict().0, verdict);
        assert_eq!(judgement.coverage.situations[&format!("gate_{consequence}")], 1);
    }
}

#[test]
fn each_check_has_one_finding_and_its_worst_result_counts() {
    let mut t = Trial::new(Delta);
    checked(&mut t, "unique", Consequence::Blocked);
    checked(&mut t, "unique", Consequence::Failed);
    checked(&mut t, "unique", Consequence::Warned);
    checked(&mut t, "complete", Consequence::Warned);
    let findings = t.check(&[
        "gate_failed undetermined fail check_unique x3",
        "gate_failed undetermined warn check_complete",
    ]);
    assert_eq!(findings[0].summary, "Table t failed the check `unique`: it is 2.");
    assert_ne!(findings[0].id, findings[1].id);
}

#[test]
fn a_check_that_follows_an_operation_which_the_client_would_not_do_proves_nothing() {
    let after = |steps: &dyn Fn(&mut Trial)| {
        let mut t = Trial::new(Delta);
        t.run(delete(1..=1));
        steps(&mut t);
        checked(&mut t, "gone", Consequence::Failed);
        t.judge_ended(&[OracleName::Failures]).verdict()
    };
    let (verdict, reason) = after(&|t| t.run_idle(delete(2..=2), Outcome::Unknown));
    assert_eq!(verdict, Verdict::Inconclusive);
    assert!(reason.starts_with("the check `gone` proves nothing") && reason.ends_with(": boom"));
    let unread = after(&|t| t.run_idle(read(Some(At::Version(99))), Outcome::Unknown));
    assert_eq!(unread.0, Verdict::Inconclusive);

    let retried = |t: &mut Trial| {
        let first = t.begin(delete(2..=2));
        t.end(first, Outcome::Unknown);
        let second = t.retry(first);
        t.commit(second);
        t.ok(second);
    };
    let struck = |t: &mut Trial| {
        let attempt = t.begin(delete(2..=2));
        t.fire(attempt, Fault::Deny);
        t.end(attempt, Outcome::Unknown);
    };
    let meant = |t: &mut Trial| {
        t.terms.require = vec!["delete_failed".into()];
        t.run_idle(delete(2..=2), Outcome::Unknown);
    };
    for steps in [&retried as &dyn Fn(&mut Trial), &struck, &meant] {
        assert_eq!(after(steps), (Verdict::Fail, "gate_failed".to_owned()));
    }
}
