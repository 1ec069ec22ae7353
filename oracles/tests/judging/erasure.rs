//! Rows that should be gone, and what holds them.

use crate::trial::*;

/// The search finds keys 1 and 2 in these files.
fn search(t: &mut Trial, paths: &[&str]) {
    let files = paths.iter().map(|&path| (path.to_owned(), 2)).collect();
    t.emit(Body::Remnants { filter: keys(1..=2), files });
}

#[test]
fn rows_are_erased_only_if_no_object_holds_them() {
    let mut t = Trial::new(Delta);
    t.run(delete(1..=2));
    let mut kept = t.clone();
    search(&mut t, &[]);
    t.check(&[]);
    assert_eq!(t.judge().coverage.situations["rows_erased"], 1);
    search(&mut kept, &["data/2"]);
    assert!(!kept.judge().coverage.situations.contains_key("rows_erased"));
}

#[test]
fn a_finding_names_what_holds_the_rows() {
    for (format, is_deleted, path, holder, text) in [
        (Delta, false, "data/2", "head", "held by the branch `main`."),
        (Delta, true, "data/2", "released_file", "and no cleanup has deleted."),
        (Iceberg, true, "data/2", "retained_version", "that is still retained."),
        (Iceberg, true, "left", "unlisted_file", "an orphan, or change data."),
    ] {
        let mut t = Trial::new(format);
        t.store(AttemptId(2), "left", false);
        is_deleted.then(|| t.run(delete(1..=2)));
        search(&mut t, &[path]);
        let found = &t.check(&[&format!("unerased_rows configuration fail {holder}")])[0];
        assert_eq!(found.evidence.files, [path]);
        assert!(found.summary.ends_with(text), "{}", found.summary);
        assert!(found.summary.contains("2 rows") && found.summary.contains("in 1 file "));
    }
}

#[test]
fn a_legal_hold_warns_and_does_not_excuse_an_orphan() {
    let mut t = Trial::new(Iceberg);
    let hold = Ref { kind: RefKind::Tag, snapshot: SnapshotId(0) };
    t.run_alter(Op::Tag { name: "hold".into(), version: Some(0) }, |p| {
        p.refs.insert("hold".into(), hold);
    });
    t.run(delete(1..=2));
    search(&mut t, &["data/2"]);
    let held = "unerased_rows configuration warn ref";
    assert!(t.check(&[held])[0].summary.ends_with("held by the tag `hold`."));
    search(&mut t, &["left"]);
    t.check(&[held, "unerased_rows configuration fail unlisted_file"]);
}

#[test]
fn rows_that_the_client_would_not_delete_prove_nothing() {
    let mut t = Trial::new(Delta);
    t.run(delete(3..=3));
    t.run_idle(delete(1..=2), Outcome::Refused);
    search(&mut t, &["data/2"]);
    t.check(&["unprovoked_failure client fail none"]);
    let (verdict, reason) = t.judge().otherwise;
    assert_eq!(verdict, Verdict::Inconclusive);
    assert!(reason.starts_with("the search for erased rows proves nothing"), "{reason}");
}

#[test]
fn a_file_that_a_cleanup_had_to_delete_is_the_clients_fault() {
    for (spoiler, blame) in [
        ("", "client"),
        ("young", "configuration"),
        ("own clock", "configuration"),
        ("fault", "configuration"),
    ] {
        let mut t = Trial::new(Delta);
        let cutoff = &mut t.terms.clients.values_mut().next().unwrap().takes_cutoff;
        cutoff.extend((spoiler != "own clock").then_some(OperationKind::Vacuum));
        t.run(delete(1..=2));
        (spoiler != "young").then(|| t.age());
        let cleaner = t.begin(Op::Vacuum(HOUR));
        (spoiler == "fault").then(|| t.fire(cleaner, Fault::Latency { for_ms: 1 }));
        t.ok(cleaner);
        search(&mut t, &["data/2"]);
        let unerased = format!("unerased_rows {blame} fail released_file");
        let leak = (blame == "client").then_some("orphan_leak client fail none");
        t.check(&Vec::from_iter(leak.into_iter().chain([&*unerased])));
    }
}

#[test]
fn rows_that_the_store_would_not_delete_prove_nothing() {
    let mut t = Trial::new(Delta);
    t.run(delete(1..=2));
    t.age();
    let cleaner = t.begin(Op::Vacuum(HOUR));
    t.throttle(cleaner);
    t.ok(cleaner);
    search(&mut t, &["data/2"]);
    t.check(&[]);
    assert_eq!(t.judge().verdict().0, Verdict::Inconclusive);
}
