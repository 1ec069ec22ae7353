//! Two bugs have two ids, and one bug has one.

use crate::trial::*;

fn id_of_read(
    prepare: impl FnOnce(&mut Trial) -> AttemptId,
    seen: fn(&RowSet) -> RowSet,
) -> String {
    let mut t = Trial::new(Delta);
    let r = prepare(&mut t);
    t.saw(r, seen(&t.rows()));
    t.found(Kind::WrongRead).remove(0).id
}

fn plain(t: &mut Trial) -> AttemptId {
    t.begin(read(None))
}

fn loses(rows: &RowSet) -> RowSet {
    rows.filtered(|row| row.key != 2)
}

#[test]
fn wrong_reads_differ_by_their_damage_and_by_what_they_need() {
    let with_a_property = |t: &mut Trial| {
        let properties = std::collections::BTreeMap::from([("vectors".into(), "true".into())]);
        t.run_alter(Op::SetProperties { properties: properties.clone() }, |p| {
            p.properties = Some(properties)
        });
        plain(t)
    };
    let ids = [
        id_of_read(plain, loses),
        id_of_read(plain, |rows| rows.plus(rows)),
        id_of_read(plain, |rows| rows.iter().map(|row| row.with_suffix("x")).collect()),
        id_of_read(
            |t| t.begin(Op::Read { filter: keys(1..=3), at: None, scan: Default::default() }),
            |_| RowSet::default(),
        ),
        id_of_read(with_a_property, loses),
    ];
    assert_eq!(std::collections::BTreeSet::from_iter(&ids).len(), ids.len(), "{ids:?}");
}

#[test]
fn a_wrong_read_keeps_its_id_whatever_rows_it_loses_or_fault_it_outlives() {
    let struck = |t: &mut Trial| {
        let r = plain(t);
        t.fire_with(r, Fault::ErrorBefore { status: 503 }, |it| it.point.access = Access::Read);
        t.request_with(r, |it| (it.point.access, it.point.resend) = (Access::Read, 1));
        r
    };
    let id = id_of_read(plain, loses);
    assert_eq!(id_of_read(plain, |rows| rows.filtered(|row| row.key > 2)), id);
    assert_eq!(id_of_read(struck, loses), id);
    let throttled = |t: &mut Trial| {
        let r = plain(t);
        t.throttle(r);
        r
    };
    assert_eq!(id_of_read(throttled, loses), id);
}

#[test]
fn a_flaw_has_the_id_of_its_rule_whichever_operation_wrote_the_file() {
    let id = |operation, detail: &str| {
        let mut t = Trial::new(Delta);
        let attempt = Some(t.run(operation));
        let (kind, path) = (FlawKind::Checkpoint, "log/checkpoint".into());
        t.emit(Body::Flawed(Flaw { kind, path, detail: detail.into(), attempt }));
        t.found(Kind::BadCheckpoint).remove(0).id
    };
    let lacking = id(compact(), "The checkpoint lacks the file `a`.");
    assert_eq!(id(delete(1..=1), "The checkpoint lacks the file `b` (and 2 more)."), lacking);
    assert_ne!(id(compact(), "The checkpoint wrongly lists the file `a`."), lacking);
}

#[test]
fn failures_differ_by_their_error_and_not_by_its_numbers_or_paths() {
    let id = |error| {
        let mut t = Trial::new(Delta);
        let a = t.begin(compact());
        t.end_with(a, Outcome::Unknown, error);
        t.found(Kind::UnprovokedFailure).remove(0).id
    };
    let missing = id("KeyError: no entry 12 in s3://bucket/a/b");
    assert_eq!(id("KeyError: no entry 7 in s3://bucket/c/d"), missing);
    assert_ne!(id("TypeError: cannot cast a list"), missing);
}
