//! What metadata says about a data file, held against its rows. Readers skip files by these claims.

use std::collections::BTreeMap;
use std::ptr;

use lakequake_history::{FlawKind, Row};

use super::file::note_distinct;
use super::{DataFile, PartitionValue, Positions};
use crate::report::Report;

/// Delta writers end a truncated upper bound with one of these, to stand for any continuation.
const TIE_BREAKERS: [char; 3] = ['\u{7f}', '\u{fffd}', char::MAX];

#[derive(Clone, Debug, Default)]
pub(crate) struct Bounds<T> {
    pub(crate) lower: Option<T>,
    pub(crate) upper: Option<T>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Claims {
    pub(crate) rows: Option<i64>,
    pub(crate) key: Bounds<i64>,
    pub(crate) origin: Bounds<i64>,
    pub(crate) part: Bounds<String>,
    pub(crate) part_nulls: Option<i64>,
    pub(crate) partition: Vec<PartitionValue>,
    /// The format has one partition value for null and for the empty string.
    pub(crate) empty_is_null: bool,
}

/// The truth about a file's rows, so that a claim is checked without another pass over them.
#[derive(Clone)]
pub(super) struct Summary {
    rows: i64,
    key: Bounds<i64>,
    origin: Bounds<i64>,
    part: Bounds<String>,
    part_nulls: i64,
    held: Held,
}

/// Some distinct values of each partition field whose column the file holds itself.
pub(super) type Held = BTreeMap<String, Vec<Option<String>>>;

impl Summary {
    pub(super) fn new(rows: &[Row], held: Held) -> Self {
        let (mut key, mut origin, mut part) = <(Bounds<_>, Bounds<_>, Bounds<&str>)>::default();
        let mut part_nulls = 0;
        for row in rows {
            key.include(Some(row.key).filter(|&key| key != i64::MIN));
            origin.include((row.origin != i32::MIN).then_some(i64::from(row.origin)));
            // Equal texts are shared, so most rows have the very text of a bound.
            let is_bound = |text: &&str| {
                [part.lower, part.upper].iter().flatten().any(|&it| ptr::eq(it, *text))
            };
            part.include(row.part().filter(|text| !is_bound(text)));
            part_nulls += i64::from(row.part.is_none());
        }
        let part = Bounds { lower: part.lower.map(Into::into), upper: part.upper.map(Into::into) };
        Self { rows: rows.len() as i64, key, origin, part, part_nulls, held }
    }
}

impl<T: Ord + Copy> Bounds<T> {
    fn include(&mut self, value: Option<T>) {
        let Some(value) = value else { return };
        if self.upper.is_none_or(|upper| value > upper) {
            self.upper = Some(value);
            self.lower.get_or_insert(value);
        } else if self.lower.is_some_and(|lower| value < lower) {
            self.lower = Some(value);
        }
    }
}

impl Claims {
    pub(crate) fn check(&self, path: &str, file: &DataFile, report: &mut Report) {
        self.check_remaining(path, file, &Positions::new(), report);
    }

    /// Statistics count every row of a file, but need describe only those that are not deleted.
    pub(crate) fn check_remaining(
        &self,
        path: &str,
        file: &DataFile,
        deleted: &Positions,
        report: &mut Report,
    ) {
        let mut found = self.breaches(&file.summary);
        if !found.is_empty() && !deleted.is_empty() {
            let Summary { rows, held, .. } = file.summary.clone();
            let left = Summary::new(&file.rows_without(deleted), held);
            let part_nulls = match left.rows {
                0 => self.part_nulls.unwrap_or(0),
                all if all == left.part_nulls => rows,
                _ => left.part_nulls,
            };
            found = self.breaches(&Summary { rows, part_nulls, ..left });
        }
        found.into_iter().for_each(|detail| report.flaw(FlawKind::Metadata, path, detail));
    }

    fn breaches(&self, truth: &Summary) -> Vec<String> {
        let mut found = Vec::new();
        let mut flaw = |detail| found.push(detail);
        if let Some(rows) = self.rows.filter(|&rows| rows != truth.rows) {
            flaw(format!("The metadata states {rows} rows, but the file has {}.", truth.rows));
        }

        let truncates = |bound: &String, value: &String| {
            value.starts_with(bound.trim_end_matches(TIE_BREAKERS))
        };
        self.key.check("key", &truth.key, |_, _| false, &mut flaw);
        self.origin.check("origin", &truth.origin, |_, _| false, &mut flaw);
        self.part.check("part", &truth.part, truncates, &mut flaw);

        // Only "none" and "all" let a reader skip the file.
        let excludes = |&nulls: &i64| nulls != truth.part_nulls && [0, truth.rows].contains(&nulls);
        if let Some(nulls) = self.part_nulls.filter(excludes) {
            let found = truth.part_nulls;
            flaw(format!("The metadata states {nulls} nulls in `part`, but the file has {found}."));
        }

        for field in &self.partition {
            let (name, mut stated) = (field.name(), Vec::new());
            field.value.iter().for_each(|value| note_distinct(value, &mut stated));
            let Some(stated) = stated.first() else { continue };
            let differs = |held: &&Option<String>| {
                held.as_ref().filter(|held| !(self.empty_is_null && held.is_empty()))
                    != stated.as_ref()
            };
            if let Some(held) = truth.held.get(&name).into_iter().flatten().find(differs) {
                let [stated, held] = [stated, held]
                    .map(|value| value.as_ref().map_or("null".into(), |text| format!("{text:?}")));
                flaw(format!("The partition value of {name} is {stated}, but a row has {held}."));
            }
        }
        found
    }
}

impl<T: Ord + std::fmt::Debug> Bounds<T> {
    fn check(
        &self,
        column: &str,
        truth: &Self,
        truncates: impl Fn(&T, &T) -> bool,
        flaw: &mut impl FnMut(String),
    ) {
        if let (Some(bound), Some(least)) = (&self.lower, &truth.lower)
            && least < bound
        {
            flaw(format!("The lower bound of `{column}` is {bound:?}, but a row has {least:?}."));
        }
        if let (Some(bound), Some(most)) = (&self.upper, &truth.upper)
            && most > bound
            && !truncates(bound, most)
        {
            flaw(format!("The upper bound of `{column}` is {bound:?}, but a row has {most:?}."));
        }
    }
}
