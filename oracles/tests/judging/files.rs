//! Needed files exist, orphans go, and the store keeps its contract.

use crate::trial::*;

const MISSING: &[&str] = &["missing_file client fail none"];

#[test]
fn a_needed_file_must_stay_and_its_loss_is_reported_once() {
    for (format, path) in [(Delta, "data/2"), (Iceberg, "data/2"), (Iceberg, "log/1")] {
        let mut t = Trial::new(format);
        t.age();
        let a = t.begin(Op::RemoveOrphans(HOUR));
        t.remove(a, path);
        t.remove(a, path);
        t.run_idle(read(None), Outcome::Unknown);
        t.emit(Body::Phase(Phase::Recovery));
        t.run_idle(read(None), Outcome::Unknown);
        let f = &t.check(MISSING)[0];
        assert_eq!(f.evidence.files, [path]);
        assert_eq!(f.evidence.second_opinion, Some(SecondOpinion::CannotRead));
    }
}

#[test]
fn a_tombstone_protects_its_file_until_it_is_aged() {
    for (before, after, expected) in
        [(false, false, MISSING), (true, false, MISSING), (false, true, &[])]
    {
        let mut t = Trial::new(Delta);
        before.then(|| t.age());
        t.run(compact());
        after.then(|| t.age());
        let a = t.begin(Op::Vacuum(HOUR));
        t.remove(a, "data/2");
        t.check(expected);
    }
}

#[test]
fn a_legal_deletion_that_hurts_a_slow_writer_is_the_fault_of_the_retention() {
    for (aged, generated, expected) in [
        (false, false, "client fail"),
        (true, false, "configuration fail"),
        (true, true, "configuration warn"),
    ] {
        let mut t = Trial::new(Iceberg);
        t.terms.generated = generated;
        let a = t.begin(compact());
        t.store(a, "slow", false);
        aged.then(|| t.age());
        let cleaner = t.begin(Op::RemoveOrphans(HOUR));
        t.remove(cleaner, "slow");
        t.publish(a, Some(State { files: vec!["slow".into()], ..t.state(MAIN) }), |_| {});
        let f = &t.check(&[&format!("missing_file {expected} rival_compact")])[0];
        assert_eq!(f.summary.contains("A retention above 7200.0 s would have been safe"), aged);
    }
}

#[test]
fn a_commit_names_only_files_that_exist_at_their_size() {
    for (path, size, expected) in [
        ("late", 100, MISSING),
        ("there", 99, &["bad_metadata client fail none"]),
        ("there", 100, &[]),
    ] {
        let mut t = Trial::new(Delta);
        let a = t.begin(compact());
        t.store(a, "there", false);
        t.alter(a, |p| {
            p.protects.push(FileRef { path: path.into(), class: Class::Data, size: Some(size) })
        });
        t.check(expected);
    }
}

#[test]
fn a_needed_file_may_be_resent_but_not_changed() {
    let mut t = Trial::new(Delta);
    t.store(AttemptId(2), "data/2", false);
    t.check(&[]);
    let a = t.begin(compact());
    t.store(a, "data/2", false);
    t.check(MISSING);
}

#[test]
fn what_the_store_spoils_is_the_fault_of_the_store() {
    let mut t = Trial::new(Delta);
    t.emit(Body::Spoiled { path: "data/2".into(), vanished: false });
    t.emit(Body::Flawed(Flaw {
        kind: FlawKind::Unparsable,
        path: "data/2".into(),
        detail: String::new(),
        attempt: None,
    }));
    assert_eq!(t.check(&["missing_file store fail none"])[0].assumes, Assumes::BrokenStore);
}

#[test]
fn a_conditional_write_may_succeed_only_once_its_object_is_gone() {
    let mut t = Trial::new(Delta);
    let a = t.begin(compact());
    t.store(a, "lock", true);
    let (mut deleted, mut vanished) = (t.clone(), t.clone());
    deleted.remove(a, "lock");
    vanished.emit(Body::Spoiled { path: "lock".into(), vanished: true });
    for (mut t, expected) in
        [(deleted, &[][..]), (vanished, &[]), (t, &["store_contract store fail none"])]
    {
        t.store(a, "lock", true);
        t.check(expected);
    }
}

#[test]
fn a_leak_needs_a_promise_an_old_file_and_an_undisturbed_success() {
    for spoiler in ["", "young", "no promise", "fault", "failure", "removed"] {
        let mut t = Trial::new(Delta);
        let a = t.begin(append(t.fresh(5..=5)));
        t.store(a, "left", false);
        t.end(a, Outcome::Killed);
        (spoiler != "young").then(|| t.age());
        let c = t.begin(Op::RemoveOrphans(HOUR));
        match spoiler {
            "no promise" => t.promises().removes_orphans.clear(),
            "fault" => t.fire(c, Fault::Deny),
            "removed" => t.remove(c, "left"),
            _ => {}
        }
        t.end(c, if spoiler == "failure" { Outcome::Unknown } else { Outcome::Ok });
        t.check(match spoiler {
            "" => &["orphan_leak client fail none"],
            "failure" => &["unprovoked_failure client fail none"],
            _ => &[],
        });
    }
}

#[test]
fn a_cleanup_may_leave_files_alone_until_a_killed_cleaners_lease_has_lapsed() {
    for (has_lapsed, expected) in [(false, &[][..]), (true, &["orphan_leak client fail none"])] {
        let mut t = Trial::new(Hudi);
        let a = t.begin(append(t.fresh(5..=5)));
        t.store(a, "left", false);
        t.end(a, Outcome::Killed);
        t.age();
        let c = t.begin(Op::RemoveOrphans(HOUR));
        t.store(c, "lease", false);
        t.end(c, Outcome::Killed);
        has_lapsed.then(|| t.age());
        t.run_idle(Op::RemoveOrphans(HOUR), Outcome::Ok);
        t.check(expected);
    }
}

#[test]
fn a_file_that_its_commit_leaves_out_is_an_orphan_unless_it_may_be_change_data() {
    for (feature, orphans) in [("partitioned", 1), ("change_data", 0)] {
        let mut t = Trial::new(Delta);
        let a = t.begin(append(t.fresh(5..=5)));
        t.store(a, "first attempt", false);
        t.commit(a);
        t.emit(Body::Wrote { feature: feature.into() });
        t.ok(a);
        let coverage = t.judge().coverage;
        assert_eq!(coverage.orphans.left, orphans);
        assert_eq!(coverage.situations.contains_key("commit_left_out_files"), orphans > 0);
    }
}

#[test]
fn a_commit_is_to_blame_for_a_file_that_was_gone_before_it_began() {
    for (is_spoiled, expected, text) in [
        (false, MISSING, "That file was deleted before the operation began."),
        (true, &["missing_file store fail none"], "which the store damaged or lost."),
    ] {
        let mut t = Trial::new(Delta);
        t.store(AttemptId(1), "old", false);
        match is_spoiled {
            true => t.emit(Body::Spoiled { path: "old".into(), vanished: false }),
            false => t.remove(AttemptId(1), "old"),
        }
        t.check(&[]);
        t.run_alter(compact(), |p| {
            p.protects.push(FileRef { path: "old".into(), class: Class::Data, size: None })
        });
        assert!(t.check(expected)[0].summary.ends_with(text));
    }
}

#[test]
fn a_vacuum_that_a_restore_overtook_was_right_on_the_version_that_it_read() {
    for (format, cleaner, restores_first, expected) in [
        (Delta, Op::Vacuum(HOUR), false, "configuration fail rival_restore"),
        (Delta, Op::Vacuum(HOUR), true, "client fail none"),
        (Delta, Op::Checkpoint, false, "client fail none"),
        (Hudi, Op::Checkpoint, false, "configuration fail rival_restore"),
    ] {
        let mut t = Trial::new(format);
        let to = At::Version(t.version());
        t.run(compact());
        t.age();
        let early = (!restores_first).then(|| t.begin(cleaner.clone()));
        t.run(Op::Restore { to, fast_forward: false });
        let c = early.unwrap_or_else(|| t.begin(cleaner));
        t.remove(c, "data/2");
        t.check(&[&format!("missing_file {expected}")]);
    }
}

#[test]
fn a_cleaner_may_have_read_a_version_that_came_while_it_ran() {
    let mut t = Trial::new(Delta);
    let c = t.begin(Op::Vacuum(HOUR));
    t.run(compact());
    t.age();
    t.run(Op::Restore { to: At::Version(1), fast_forward: false });
    t.remove(c, "data/2");
    t.check(&["missing_file configuration fail rival_restore"]);
}

#[test]
fn a_deletion_may_overtake_the_conditional_write_that_it_makes_room_for() {
    for (path, is_in_flight, accepted) in
        [("lock", true, 0), ("lock", false, 1), ("other", true, 1)]
    {
        let mut t = Trial::new(Delta);
        let a = t.begin(compact());
        t.store(a, "lock", true);
        t.store(a, "lock", true);
        let Body::Stored(stored) = t.last() else { unreachable!() };
        stored.answered_us += if is_in_flight { 10_000 } else { 0 };
        t.remove(a, path);
        assert_eq!(t.found(Kind::StoreContract).len(), accepted);
    }
}

#[test]
fn a_file_that_the_store_spoiled_or_whose_writer_committed_is_no_leak() {
    let mut t = Trial::new(Delta);
    t.store(AttemptId(2), "change data", false);
    let a = t.begin(compact());
    t.store(a, "left", false);
    t.emit(Body::Spoiled { path: "left".into(), vanished: true });
    t.age();
    t.run_idle(Op::RemoveOrphans(HOUR), Outcome::Ok);
    t.check(&[]);
}
