//! The rows of the files that are live at the head.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lakequake_history::{Class, FileRef, FlawKind, Release};

use super::actions::{Add, Metadata};
use super::state::State;
use super::{columns, features, statistics};
use crate::Files;
use crate::data::{DataFile, Difference, Positions};
use crate::report::{Report, Stop};

#[derive(Clone, Default)]
pub(super) struct Live {
    files: HashMap<String, LiveFile>,
    /// How many live files use each file of deletion vectors.
    vector_files: HashMap<String, usize>,
    pub(super) bytes: u64,
}

#[derive(Clone, Default)]
struct LiveFile {
    /// Absent if the file could not be read.
    data: Option<DataFile>,
    /// Each add with the rows that its vector deletes. Two make a reader see the file twice.
    copies: Vec<(Arc<Add>, Arc<Positions>)>,
}

#[derive(Default)]
pub(super) struct Change {
    pub(super) rows: Difference,
    pub(super) protects: Vec<FileRef>,
    pub(super) releases: Vec<Release>,
}

impl LiveFile {
    fn deleted(&self) -> Vec<&Positions> {
        self.copies.iter().map(|(_, deleted)| &**deleted).collect()
    }
}

impl Live {
    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// Brings the touched paths in line with `state`. Each comes with its tombstone's time, if any.
    pub(super) fn follow(
        &mut self,
        state: &State,
        touched: BTreeMap<String, Option<i64>>,
        files: &dyn Files,
        report: &mut Report,
    ) -> Result<Change, Stop> {
        let mut change = Change::default();
        // For each file of vectors: the change in its users, and the latest tombstone among them.
        let mut vector_files: BTreeMap<String, (isize, Option<i64>)> = BTreeMap::new();
        let mut contents = HashMap::new();
        for (path, tombstone_ms) in touched {
            let old = self.files.remove(&path).unwrap_or_default();
            let mut new = LiveFile::default();
            for add in state.copies(&path) {
                let known = old.copies.iter().find(|(known, _)| known.id() == add.id());
                let deleted = match known {
                    Some((_, deleted)) => Some(deleted.clone()),
                    None => deleted(add, &mut contents, files, report)?.map(Arc::new),
                };
                change.rows.opaque |= deleted.is_none();
                new.copies.push((add.clone(), deleted.unwrap_or_default()));
            }
            for (file, sign) in [(&old, -1), (&new, 1)] {
                for (add, _) in &file.copies {
                    self.bytes = self.bytes.wrapping_add(add.size.wrapping_mul(sign as u64));
                    if let Some(path) = &add.vector_file {
                        let (users, latest) = vector_files.entry(path.clone()).or_default();
                        (*users, *latest) = (*users + sign, tombstone_ms.max(*latest));
                    }
                }
            }
            match (old.copies.first(), new.copies.first()) {
                // An entry that we could not read may have added it.
                (None, None) => change.rows.opaque |= state.incomplete,
                (Some(_), None) => {
                    change.releases.push(release(path.clone(), tombstone_ms));
                    change.rows.change(old.data.as_ref(), &old.deleted(), &[]);
                }
                (Some((was, _)), Some((add, _)))
                    if was.partition_values == add.partition_values =>
                {
                    change.rows.change(old.data.as_ref(), &old.deleted(), &new.deleted());
                    new.data = old.data;
                }
                (was, Some((add, _))) => {
                    let needed =
                        FileRef { path: path.clone(), class: Class::Data, size: Some(add.size) };
                    change.protects.extend(was.is_none().then_some(needed));
                    new.data = read(add, state.metadata.as_deref(), files, report)?;
                    change.rows.change(new.data.as_ref(), &[], &new.deleted());
                    change.rows.change(old.data.as_ref(), &old.deleted(), &[]);
                    // Without metadata we do not know the partition columns.
                    change.rows.opaque |= state.metadata.is_none();
                }
            }
            if let Some((data, metadata)) = new.data.as_ref().zip(state.metadata.as_deref()) {
                for (add, deleted) in &new.copies {
                    check_claims(add, (data, deleted), metadata, files, report)?;
                }
            }
            if !new.copies.is_empty() {
                self.files.insert(path, new);
            }
        }
        for (path, (users, tombstone_ms)) in vector_files {
            self.count_users(path, users, tombstone_ms, &mut change);
        }
        Ok(change)
    }

    fn count_users(&mut self, path: String, more: isize, at_ms: Option<i64>, change: &mut Change) {
        let before = self.vector_files.remove(&path).unwrap_or(0);
        match before.saturating_add_signed(more) {
            0 => change.releases.push(release(path, at_ms)),
            users => {
                let needed = FileRef { path: path.clone(), class: Class::DeleteFile, size: None };
                change.protects.extend((before == 0).then_some(needed));
                self.vector_files.insert(path, users);
            }
        }
    }
}

fn release(path: String, tombstone_ms: Option<i64>) -> Release {
    Release { path, tombstone_ms: tombstone_ms.or(Some(0)) }
}

fn read(
    add: &Add,
    metadata: Option<&Metadata>,
    files: &dyn Files,
    report: &mut Report,
) -> Result<Option<DataFile>, Stop> {
    metadata.map_or(Ok(()), features::check_data)?;
    let partition = metadata.map(|it| it.partition(&add.partition_values)).unwrap_or_default();
    report.read(files, &add.path, |content| columns::decode(content, metadata, &partition))
}

/// `None` if the vector could not be read. `contents` keeps its file, which may hold many.
fn deleted(
    add: &Add,
    contents: &mut HashMap<String, Option<bytes::Bytes>>,
    files: &dyn Files,
    report: &mut Report,
) -> Result<Option<Positions>, Stop> {
    let Some(vector) = &add.deletion_vector else { return Ok(Some(Positions::new())) };
    let deleted = match &add.vector_file {
        None => report.decode(&add.path, || vector.decode_inline())?,
        Some(path) => {
            if !contents.contains_key(path) {
                contents.insert(path.clone(), files.get(path).map_err(Stop::Io)?);
            }
            let Some(content) = &contents[path] else { return Ok(None) };
            report.decode(path, || vector.decode_in(content))?
        }
    };
    if let Some((count, stated)) = deleted.as_ref().map(Positions::len).zip(vector.cardinality)
        && count.cast_signed() != stated
    {
        let detail = format!("The log states {stated} deleted rows, but the vector has {count}.");
        report.flaw(FlawKind::Metadata, &add.path, detail);
    }
    Ok(deleted)
}

/// Statistics count every row of a file, but need describe only those that are not deleted.
fn check_claims(
    add: &Add,
    (whole, deleted): (&DataFile, &Positions),
    metadata: &Metadata,
    files: &dyn Files,
    report: &mut Report,
) -> Result<(), Stop> {
    let (claims, doubts) = statistics::claims(add, metadata);
    let mut checked = claims.check(whole, whole);
    if !checked.breaches.is_empty() && !deleted.is_empty() {
        let decode = |it| columns::decode_without(deleted, it, Some(metadata), &claims.partition);
        // A file that is gone is reported as that.
        let Some(remaining) = report.read(files, &add.path, decode)? else { return Ok(()) };
        checked = claims.check(whole, &remaining);
    }
    checked.doubts.extend(doubts);
    checked.report(FlawKind::Metadata, &add.path, report);
    Ok(())
}
