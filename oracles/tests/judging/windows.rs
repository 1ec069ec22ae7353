//! How many rows a recovery costs, and how far back a table is safe.

use crate::trial::*;

fn figure(t: &Trial, name: &str) -> Option<f64> {
    t.fed(&[]).figures().get(&format!("t.{name}")).copied()
}

#[test]
fn a_delta_reader_is_safe_from_a_files_removal_to_its_deletion() {
    let mut t = Trial::new(Delta);
    t.run(compact());
    assert_eq!(figure(&t, "longest_safe_read_s"), None);
    t.age();
    let a = t.begin(Op::Vacuum(HOUR));
    t.remove(a, "data/2");
    // Two hours of ageing, and four events from the commit to the deletion.
    assert_eq!(figure(&t, "longest_safe_read_s"), Some(7200.04));

    t.run(compact());
    t.remove(a, "data/3");
    assert_eq!(figure(&t, "longest_safe_read_s"), Some(0.02), "the shortest counts");
}

#[test]
fn an_iceberg_reader_is_safe_from_its_snapshots_replacement_and_not_from_its_expiry() {
    let mut t = Trial::new(Iceberg);
    t.run(compact());
    t.age();
    let a = t.begin(Op::Expire(HOUR));
    t.alter(a, |p| p.expired = vec![SnapshotId(0)]);
    t.remove(a, "data/2");
    assert_eq!(figure(&t, "longest_safe_read_s"), Some(7200.05));
}

#[test]
fn a_version_is_restorable_while_its_log_and_its_files_are_there() {
    let oldest = |t: &Trial| (t.fed(&[]).oldest_restorable("t"), figure(t, "restorable_versions"));
    let mut t = Trial::new(Delta);
    t.run(compact());
    t.run(append(t.fresh(5..=5)));
    t.age();
    assert_eq!(oldest(&t), (Some(0), Some(4.0)));
    assert!(figure(&t, "restorable_s") > Some(7200.0));
    let a = t.begin(Op::Vacuum(HOUR));
    t.remove(a, "data/2");
    assert_eq!(oldest(&t), (Some(2), Some(2.0)));
    t.emit(Body::LogCut { path: "log/2".into(), lost: vec![SnapshotId(2)], attempt: Some(a) });
    assert_eq!(oldest(&t), (Some(3), Some(1.0)));
}

#[test]
fn a_restore_counts_the_rows_that_it_takes_away() {
    let mut t = Trial::new(Delta);
    let good = t.version();
    t.run(append(t.fresh(5..=7)));
    t.run(delete(1..=1));
    assert_eq!(figure(&t, "rows_rolled_back"), None);
    t.run(Op::Restore { to: At::Version(good), fast_forward: false });
    assert_eq!(figure(&t, "rows_rolled_back"), Some(3.0));
}

#[test]
fn a_backup_loses_the_rows_that_came_after_it() {
    let mut t = Trial::new(Delta);
    t.emit(Body::Forked { from: "t".into() });
    t.events.last_mut().unwrap().table = Some("t@backup".into());
    t.run(append(t.fresh(5..=7)));
    t.run(compact());
    t.emit(Body::Superseded { by: "t@backup".into() });
    assert_eq!(figure(&t, "rows_lost"), Some(3.0));
}

#[test]
fn a_backup_counts_only_once_it_has_taken_the_tables_place() {
    let mut t = Trial::new(Delta);
    let on_backup = |t: &mut Trial, body| {
        t.emit(body);
        t.events.last_mut().unwrap().table = Some("t@backup".into());
    };
    on_backup(&mut t, Body::Forked { from: "t".into() });
    let a = t.run(compact());
    t.store(a, "left", false);
    let state = |t: &Trial| (figure(t, "restorable_versions"), t.fed(&[]).orphans().left);
    assert_eq!(state(&t), (Some(3.0), 1));
    t.emit(Body::Superseded { by: "t@backup".into() });
    on_backup(&mut t, Body::Online);
    assert_eq!(state(&t), (Some(2.0), 0));
    assert_eq!(figure(&t, "restorable_s"), Some(0.14));
    assert!(t.judge().tables.contains_key("t@backup"));
}

#[test]
fn iceberg_can_restore_whatever_it_has_not_expired() {
    let mut t = Trial::new(Iceberg);
    t.run(compact());
    t.age();
    t.run_alter(Op::Expire(HOUR), |p| p.expired = vec![SnapshotId(0)]);
    t.remove(AttemptId(4), "data/2");
    assert_eq!(t.fed(&[]).oldest_restorable("t"), Some(1));
}
