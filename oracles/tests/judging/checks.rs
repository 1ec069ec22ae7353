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
    checked(&mut t, "complete", Consequence::Warned);
    let findings = t.check(&[
        "gate_failed undetermined fail check_unique x2",
        "gate_failed undetermined warn check_complete",
    ]);
    assert_eq!(findings[0].summary, "Table t failed the check `unique`: it is 2.");
    assert_ne!(findings[0].id, findings[1].id);
}
