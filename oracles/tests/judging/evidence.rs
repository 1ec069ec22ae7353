//! What a finding says: its fingerprint, its cause, its requests and the client's own view.

use std::collections::BTreeSet;

use strum::VariantNames;

use crate::trial::*;

/// The finding of an append that reports success after these events, and commits nothing.
fn false_success(events: impl FnOnce(&mut Trial, AttemptId)) -> Finding {
    let mut t = Trial::new(Delta);
    let a = t.begin(append(t.fresh(5..=5)));
    events(&mut t, a);
    t.ok(a);
    t.found(Kind::FalseSuccess).remove(0)
}

#[test]
fn a_fingerprint_stays_what_baselines_have_stored() {
    let finding = false_success(|_, _| {});
    assert_eq!(finding.id, "d639e194de82");
    assert_eq!(Vec::from_iter(finding.former_ids), ["c87819debcf1"]);
}

#[test]
fn each_kind_breaks_a_promise_of_its_own() {
    let promises = Kind::VARIANTS.iter().map(|name| name.parse::<Kind>().unwrap().promise());
    assert_eq!(promises.collect::<BTreeSet<_>>().len(), Kind::VARIANTS.len());
}

#[test]
fn the_cause_is_the_fault_that_best_explains_the_commit() {
    let (commit, data) = (Class::Commit, Class::Data);
    let slow = Fault::Latency { for_ms: 5 };
    for (faults, cause, blame, assumes) in [
        (vec![(slow, commit)], "none", Blame::Client, Assumes::Ordinary),
        (
            vec![(slow, commit), (Fault::Deny, data)],
            "rejected_request",
            Blame::Client,
            Assumes::Ordinary,
        ),
        (
            vec![(LOST_REPLY, data), (Fault::Deny, commit)],
            "rejected_request",
            Blame::Client,
            Assumes::Ordinary,
        ),
        (
            vec![(Fault::Deny, commit), (Fault::DeliverTwice, commit)],
            "resent_request",
            Blame::Client,
            Assumes::Intermediary,
        ),
        (
            vec![(Fault::StaleRead, data), (LOST_REPLY, commit)],
            "lost_reply",
            Blame::Client,
            Assumes::Ordinary,
        ),
        (
            vec![(LOST_REPLY, commit), (Fault::Vanish, data)],
            "broken_store",
            Blame::Store,
            Assumes::BrokenStore,
        ),
    ] {
        let found = false_success(|t, a| {
            faults
                .iter()
                .for_each(|&(fault, class)| t.fire_with(a, fault, |f| f.point.class = class));
        });
        assert_eq!(
            (&*found.cause, found.blame, found.assumes),
            (cause, blame, assumes),
            "{faults:?}"
        );
    }
}

#[test]
fn only_the_requests_that_matter_are_shown() {
    let found = false_success(|t, a| {
        t.fire_with(a, Fault::Deny, |f| f.request = RequestId(6));
        t.fire_with(a, Fault::Throttle, |f| (f.request, f.bystander) = (RequestId(7), true));
        t.fire_with(a, Fault::Throttle, |f| (f.request, f.bystander) = (RequestId(1), true));
        for (id, class, access) in [
            (1, Class::Commit, Access::Write),
            (2, Class::Commit, Access::Read),
            (3, Class::Data, Access::Write),
            (4, Class::Data, Access::Delete),
            (5, Class::Pointer, Access::Write),
            (6, Class::Data, Access::Read),
            (7, Class::Data, Access::Read),
        ] {
            t.request_with(a, |r| {
                (r.id, r.path) = (RequestId(id), id.to_string());
                (r.point.class, r.point.access) = (class, access);
            });
        }
    });
    let line =
        |line: &String| line.split_once("PUT ").unwrap().1.replace(": upstream answered 200", "");
    assert_eq!(
        found.evidence.requests.iter().map(line).collect::<Vec<_>>(),
        ["1", "4", "5", "6 [deny]"]
    );

    let flood = false_success(|t, a| (0..30).for_each(|_| t.request(a, 412, 412)));
    assert_eq!(flood.evidence.requests.len(), 10);
}

#[test]
fn a_finding_points_at_its_attempts_and_is_counted_each_time() {
    let mut t = Trial::new(Delta);
    for consequence in
        [Consequence::Warned, Consequence::Warned, Consequence::Warned, Consequence::Failed]
    {
        t.emit(Body::Checked(Checked { name: "c".into(), consequence, detail: String::new() }));
    }
    let a = t.begin(append(t.fresh(5..=5)));
    let t_us = t.now_us();
    t.ok(a);
    let found =
        t.check(&["false_success client fail none", "gate_failed undetermined fail check_c x4"]);
    assert_eq!((found[0].evidence.t_us, &found[0].evidence.attempts[..]), (t_us, &[a][..]));
}

#[test]
fn the_second_opinion_tells_whether_a_fresh_reader_sees_the_harm() {
    let one = |rows: &RowSet| rows.filtered(|row| row.key == 2);
    let harms: [&dyn Fn(&RowSet) -> RowSet; 3] =
        [&|rows| rows.plus(&one(rows)), &|rows| rows.minus(&one(rows)), &|rows| {
            rows.iter()
                .map(|row| if row.key == 2 { row.with_suffix(",9") } else { row.clone() })
                .collect()
        }];
    for harm in harms {
        let mut t = Trial::new(Delta);
        t.run(append(t.fresh(2..=2)));
        let (a, right) = (t.begin(compact()), t.rows());
        t.commit_rows(a, harm(&right));
        t.emit(Body::Phase(Phase::Recovery));
        t.run_idle(delete(9..=9), Outcome::Ok);
        let r = t.begin(read(None));
        for (rows, expected) in
            [(t.rows(), SecondOpinion::SeesIt), (right, SecondOpinion::DoesNotSeeIt)]
        {
            let mut t = t.clone();
            t.saw(r, rows);
            assert_eq!(t.judge().findings[0].evidence.second_opinion, Some(expected));
        }
    }
}

#[test]
fn there_is_no_second_opinion_on_a_read_or_on_metadata() {
    for can_read in [true, false] {
        let mut t = Trial::new(Delta);
        let r = t.begin(read(None));
        t.saw(r, RowSet::default());
        t.flaw(FlawKind::Metadata);
        t.emit(Body::Phase(Phase::Recovery));
        let r = t.begin(read(None));
        if can_read {
            t.saw(r, t.rows())
        } else {
            t.end(r, Outcome::Killed)
        }
        let found =
            t.check(&["wrong_read client fail none", "bad_metadata undetermined fail none"]);
        assert!(found.iter().all(|finding| finding.evidence.second_opinion.is_none()));
    }
}

#[test]
fn the_rival_is_the_commit_that_explains_the_harm() {
    // Each rival runs while a compaction does, which then publishes these rows.
    let cause = |rivals: &[&dyn Fn(&Trial) -> Op], rows: &dyn Fn(RowSet, RowSet) -> RowSet| {
        let mut t = Trial::new(Delta);
        t.run(compact());
        let (a, seen) = (t.begin(compact()), t.rows());
        for rival in rivals {
            t.run(rival(&t));
        }
        t.commit_rows(a, rows(seen, t.rows()));
        t.judge().findings.remove(0).cause
    };
    let (add, far) = (|t: &Trial| append(t.fresh(5..=6)), |t: &Trial| append(t.fresh(8..=8)));
    let (merge, cut) = (|_: &Trial| compact(), |_: &Trial| delete(1..=1));
    let lose = |key| move |_, now: RowSet| now.filtered(|row| row.key != key);
    let double = |from| move |_, now: RowSet| now.plus(&now.filtered(|row| row.key >= from));
    assert_eq!(cause(&[&merge, &add], &lose(5)), "rival_append");
    assert_eq!(cause(&[&merge, &far], &lose(2)), "none");
    assert_eq!(cause(&[&merge, &add], &double(5)), "rival_append");
    assert_eq!(cause(&[&add, &merge], &double(4)), "rival_compact");
    assert_eq!(cause(&[&add], &double(4)), "rival_append");
    assert_eq!(cause(&[&far], &|_, now| now.plus(&now.filtered(|row| row.key == 2))), "none");
    assert_eq!(cause(&[&cut], &double(4)), "rival_delete");
    assert_eq!(cause(&[&merge, &cut], &|seen, _| seen), "rival_delete");
}
