//! What the judge keeps follows the live rows, and letting go of others changes no verdict.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::trial::*;

/// Keeps copies that share no text with the originals.
#[derive(Default)]
pub(crate) struct Copies(Mutex<Vec<RowSet>>);

impl Spill for Copies {
    fn spare_rows(&self) -> usize {
        0
    }

    fn put(&self, rows: &RowSet) -> Option<Range<u64>> {
        let copy =
            |row: &Row| Row { part: row.part.as_deref().cloned().map(Arc::new), ..row.clone() };
        let mut sets = self.0.lock().unwrap();
        sets.push(rows.iter().map(copy).collect());
        Some(sets.len() as u64 - 1..sets.len() as u64)
    }

    fn get(&self, place: Range<u64>) -> RowSet {
        self.0.lock().unwrap()[place.start as usize].clone()
    }
}

fn overwrite(rows: RowSet) -> Op {
    Op::Overwrite { rows, filter: Filter::default(), branch: None, dynamic: false }
}

/// How many copies of each set's first row the judge holds once the history is gone.
fn held(t: Trial, judge: Judge, sets: Vec<RowSet>) -> Vec<usize> {
    let marks: Vec<_> =
        sets.iter().map(|rows| Arc::downgrade(rows[0].part.as_ref().unwrap())).collect();
    let _judge = t.feed(judge);
    drop((t, sets));
    marks.iter().map(|mark| mark.strong_count()).collect()
}

#[test]
fn overwritten_rows_leave_memory_and_can_still_be_read() {
    let (mut t, mut sets) = (Trial::new(Delta), Vec::new());
    for _ in 0..6 {
        sets.push(t.fresh(1..=4));
        t.run(overwrite(sets.last().unwrap().clone()));
    }
    for (version, rows) in [(2, &sets[0]), (3, &sets[0])] {
        let r = t.begin(Op::Read {
            filter: keys(0..=9),
            at: Some(At::Version(version)),
            scan: Default::default(),
        });
        t.saw(r, rows.clone());
    }
    let judge = || Judge::new(&[].into()).with_spill(Arc::new(Copies::default()));
    let findings = t.feed(judge()).finish().findings;
    assert_eq!(
        findings.iter().map(|it| (it.kind, it.count)).collect::<Vec<_>>(),
        [(Kind::WrongRead, 1)]
    );

    t.events.truncate(t.events.len() - 4);
    let is_held: Vec<bool> = held(t, judge(), sets).iter().map(|&copies| copies > 0).collect();
    assert_eq!(is_held, [false, false, false, true, true, true]);
}

#[test]
fn an_attempt_shares_its_rows_with_the_table_that_took_them() {
    for outcome in [Outcome::Ok, Outcome::Unknown] {
        let mut t = Trial::new(Delta);
        let rows = t.fresh(5..=5);
        let a = t.begin(append(rows.clone()));
        let copy = Row { part: Some(Arc::new("p1".into())), ..rows[0].clone() };
        t.commit_rows(a, t.rows().plus(&RowSet::new(vec![copy])));
        t.end(a, outcome);
        assert_eq!(held(t, Judge::new(&[].into()), vec![rows]), [0]);
    }
}

#[test]
fn small_changes_to_a_large_table_are_followed_exactly() {
    let mut t = Trial::new(Delta);
    t.run(append(t.fresh(0..=9000)));
    t.run(append(t.fresh(4000..=4200)));
    for range in [4095..=4096, 3..=3, 8190..=9000, 4100..=4101] {
        t.run(t.update(range.clone()));
        t.run(delete(range));
    }
    t.check(&[]);
    assert_eq!(t.fed(&[]).rows("t", MAIN).unwrap().0, t.rows());
}

#[test]
fn a_row_that_is_doubled_goes_one_copy_at_a_time() {
    let mut t = Trial::new(Delta);
    let (whole, one) = (t.rows(), t.rows().filtered(|row| row.key == 2));
    for rows in [whole.plus(&one), whole.clone()] {
        let a = t.begin(compact());
        t.commit_rows(a, rows.clone());
        assert_eq!(t.fed(&[]).rows("t", MAIN).unwrap().0, rows);
    }
}
