//! The files under a table's snapshots: which are needed, and what rows they hold.
//!
//! Manifests and deletes are kept long after their snapshots, since a stale commit may name them.
//! The rows of files that snapshots have dropped are kept within a bound, and past it read again.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use lakequake_history::{Class, FileRef, FlawKind, Release};

use super::content::{Content, Manifest};
use super::deletes::Deletes;
use super::lineage::{Lineage, Moves};
use super::manifest::{self, Context, Decoded, Entry, Kind, Listed};
use super::metadata::Snapshot;
use super::scan::{Scan, Visible};
use crate::Files;
use crate::data::{DataFile, Difference, Positions};
use crate::report::{Report, Stop};

/// About 10 MB.
const DROPPED_ROWS_KEPT: usize = 200_000;

/// The means to read files during one commit.
pub(super) struct Reading<'a> {
    pub(super) context: Context<'a>,
    pub(super) files: &'a dyn Files,
    pub(super) report: &'a mut Report,
}

impl Reading<'_> {
    fn data(&mut self, entry: &Entry) -> Result<Option<DataFile>, Stop> {
        let label = |field: &_| self.context.labels.physical(field);
        let decode = |content| DataFile::decode(content, label, &entry.claims.partition);
        self.report.read(self.files, &entry.path, decode)
    }

    fn check_claims(&mut self, entry: &Entry, known: &DataFile) -> Result<(), Stop> {
        // A later entry may put the file under another partition spec than its first did.
        let anew = if entry.claims.is_answered_by(known) { None } else { self.data(entry)? };
        let file = anew.as_ref().unwrap_or(known);
        let mut checked = entry.claims.check(file, file);
        if anew.is_some_and(|anew| anew.rows() != known.rows()) {
            let detail = "Its new partition gives its rows values in a column that the file lacks.";
            checked.breaches.push(detail.to_owned());
        }
        checked.report(FlawKind::Metadata, &entry.path, self.report);
        Ok(())
    }
}

/// What a snapshot does to its parent.
pub(super) struct Step {
    pub(super) rows: Difference,
    /// A path for each copy of a file that it adds.
    pub(super) files_added: Vec<String>,
    pub(super) features: BTreeSet<&'static str>,
    pub(super) lineage: Lineage,
}

#[derive(Clone, Default)]
pub(super) struct Tree {
    manifests: HashMap<String, Arc<Manifest>>,
    /// `None` for one that could not be read.
    deletes: HashMap<(String, Kind), Option<Arc<Deletes>>>,
    scan: Scan,
    /// How often snapshots name each manifest list and manifest, and those manifests each file.
    holders: HashMap<String, usize>,
    /// Some of the data files that have holders. `None` for one that could not be read.
    data: HashMap<String, Option<DataFile>>,
    /// The files that snapshots have dropped lately, each with its number of rows, and their sum.
    dropped: VecDeque<(String, usize)>,
    dropped_rows: usize,
}

impl Tree {
    pub(super) fn read(
        &mut self,
        snapshot: &Snapshot,
        with: &mut Reading,
    ) -> Result<Content, Stop> {
        let location = with.context.location;
        let list =
            snapshot.manifest_list.as_deref().map(|path| location.relative(path)).transpose()?;
        let inline =
            |path: &String| Ok(Listed { path: location.relative(path)?, ..Listed::default() });
        let listed = match (&list, &snapshot.manifests) {
            (Some(list), _) => {
                with.report.read(with.files, list, |avro| manifest::decode_list(&avro, location))?
            }
            (None, Some(paths)) => Some(paths.iter().map(inline).collect::<Result<_, Stop>>()?),
            (None, None) => None,
        };
        let unknown = listed.is_none();
        let manifests = listed.into_iter().flatten().map(|listed| {
            let manifest = self.manifest(&listed, with)?;
            manifest.check(&listed).report(FlawKind::Metadata, &manifest.path, with.report);
            Ok((manifest, listed.inherited))
        });
        Ok(Content { list, manifests: manifests.collect::<Result<_, Stop>>()?, unknown })
    }

    fn manifest(&mut self, listed: &Listed, with: &mut Reading) -> Result<Arc<Manifest>, Stop> {
        let (path, size, spec_id) = (listed.path.clone(), listed.size, listed.spec_id);
        if let Some(known) = self.manifests.get(&path) {
            return Ok(known.clone());
        }
        let decode = |avro: bytes::Bytes| manifest::decode(&avro, spec_id, with.context);
        let read = with.report.read(with.files, &path, decode)?;
        let (unknown, mut entries) = (read.is_none(), Vec::new());
        let Decoded { entries: read, partitions, checked } = read.unwrap_or_default();
        checked.report(FlawKind::Metadata, &path, with.report);
        let has_unnumbered = read.iter().any(|it| it.is_existing && it.sequence.is_none());
        let (mut data_files, mut data_bytes) = (0, 0);
        for entry in read {
            let mut deletes = None;
            if entry.kind == Kind::Data {
                (data_files, data_bytes) = (data_files + 1, entry.size.saturating_add(data_bytes));
            } else {
                deletes = self.deletes(&entry, with)?;
            }
            entries.push((Arc::new(entry), deletes));
        }
        let manifest = Arc::new(Manifest {
            path: path.clone(),
            size,
            entries,
            unknown,
            partitions,
            has_unnumbered,
            data_files,
            data_bytes,
        });
        self.manifests.insert(path, manifest.clone());
        Ok(manifest)
    }

    fn deletes(&mut self, entry: &Entry, with: &mut Reading) -> Result<Option<Arc<Deletes>>, Stop> {
        let id = (entry.path.clone(), entry.kind.clone());
        if let Some(known) = self.deletes.get(&id) {
            return Ok(known.clone());
        }
        let decode = |content| Deletes::decode(content, &entry.kind, with.context);
        let deletes = with.report.read(with.files, &entry.path, decode)?.map(Arc::new);
        if let Some((Deletes { count, .. }, stated)) = deletes.as_deref().zip(entry.claims.rows)
            && count.cast_signed() != stated
        {
            let detail = format!("The metadata states {stated} deletes, but the file has {count}.");
            with.report.flaw(FlawKind::Metadata, &entry.path, detail);
        }
        self.deletes.insert(id, deletes.clone());
        Ok(deletes)
    }

    /// Notes that a snapshot entered the metadata, and gives the files that are needed only now.
    pub(super) fn hold(
        &mut self,
        content: &Content,
        with: &mut Reading,
    ) -> Result<Vec<FileRef>, Stop> {
        let mut needed = Vec::new();
        let mut is_first = |path: &String, class, size| {
            let holders = self.holders.entry(path.clone()).or_default();
            *holders += 1;
            needed.extend((*holders == 1).then(|| FileRef { path: path.clone(), class, size }));
            *holders == 1
        };
        if let Some(list) = &content.list {
            is_first(list, Class::Manifest, None);
        }
        for (manifest, _) in &content.manifests {
            if !is_first(&manifest.path, Class::Manifest, manifest.size) {
                continue;
            }
            for (entry, _) in &manifest.entries {
                if entry.kind != Kind::Data {
                    is_first(&entry.path, Class::DeleteFile, Some(entry.size));
                    continue;
                }
                is_first(&entry.path, Class::Data, Some(entry.size));
                if !self.data.contains_key(&entry.path) {
                    self.data.insert(entry.path.clone(), with.data(entry)?);
                }
                if let Some(Some(data)) = self.data.get(&entry.path) {
                    with.check_claims(entry, data)?;
                }
            }
        }
        Ok(needed)
    }

    /// Notes that a snapshot left the metadata, and gives the files that only it needed.
    pub(super) fn release(&mut self, content: &Content) -> Vec<Release> {
        let mut released = Vec::new();
        let mut is_last = |path: &String| {
            let Some(holders) = self.holders.get_mut(path) else { return false };
            *holders -= 1;
            if *holders > 0 {
                return false;
            }
            self.holders.remove(path);
            self.data.remove(path);
            released.push(Release { path: path.clone(), tombstone_ms: None });
            true
        };
        if let Some(list) = &content.list {
            is_last(list);
        }
        for (manifest, _) in &content.manifests {
            if is_last(&manifest.path) {
                for (entry, _) in &manifest.entries {
                    is_last(&entry.path);
                }
            }
        }
        released
    }

    fn note_dropped(&mut self, path: &str, rows: usize) {
        self.dropped.push_back((path.to_owned(), rows));
        self.dropped_rows += rows;
        while self.dropped_rows > DROPPED_ROWS_KEPT
            && let Some((path, rows)) = self.dropped.pop_front()
        {
            self.data.remove(&path);
            self.dropped_rows -= rows;
        }
    }

    /// Lets go of what only this snapshot, which was released long ago, has needed.
    pub(super) fn forget(&mut self, content: &Content) {
        let is_free = |path: &String| !self.holders.contains_key(path);
        for (manifest, _) in content.manifests.iter().filter(|(it, _)| is_free(&it.path)) {
            self.manifests.remove(&manifest.path);
            for (entry, _) in manifest.entries.iter().filter(|(it, _)| is_free(&it.path)) {
                self.deletes.remove(&(entry.path.clone(), entry.kind.clone()));
                self.scan.forget(&entry.path);
            }
        }
    }

    pub(super) fn step(
        &mut self,
        (parent, lineage): (&Arc<Content>, &Lineage),
        (child, declared): (&Arc<Content>, &Snapshot),
        with: &mut Reading,
    ) -> Result<Step, Stop> {
        let changes = parent.changes_to(child);
        let mut rows = Difference::default();
        let mut deletes = changes.files.iter().filter(|(live, _)| live.entry.kind != Kind::Data);
        rows.opaque = changes.known != [true; 2] || deletes.any(|(live, _)| live.deletes.is_none());

        self.scan.seek(parent);
        let arriving = changes.files.iter().map(|(live, _)| (&live.entry.path, live));
        let arriving: HashMap<_, _> = arriving.collect();
        let mut touched = Vec::new();
        for path in self.scan.touched(&changes.files) {
            // A delete may name a file that is gone.
            let Some(live) = self.scan.copies(&path).first().or(arriving.get(&path).copied())
            else {
                continue;
            };
            let file = self.data.get(&path).cloned().map_or_else(|| with.data(&live.entry), Ok)?;
            let before = self.scan.visible(&path, file.as_ref());
            touched.push((path, file, before));
        }

        self.scan.apply(child, &changes.files);
        let mut moves = Moves::new(declared);
        let mut breaches = Vec::new();
        for (path, file, before) in touched {
            let after = self.scan.visible(&path, file.as_ref());
            if let Some(file) = file.as_ref().filter(|_| after.is_empty()) {
                self.note_dropped(&path, file.rows().len());
            }
            // A file that seems to be on one side only may be in what we could not read of the other.
            if !changes.known[usize::from(after.len() < before.len())] {
                continue;
            }
            if has_two_vectors(&after) && !has_two_vectors(&before) {
                breaches.push(format!("The snapshot has two deletion vectors for {path}."));
            }
            rows.change(file.as_ref(), &deleted(&before), &deleted(&after));
            file.inspect(|file| moves.note(file, &before, &after));
        }
        let (lineage, breach) = moves.conclude(lineage, rows.opaque);
        breaches.extend(breach);
        breaches.extend(changes.renumbered());

        let mut added = changes.added();
        let format_version = with.context.metadata.format_version;
        breaches.extend(added.iter().find_map(|entry| entry.misfit(format_version, declared)));
        for breach in breaches {
            with.report.flaw(FlawKind::Metadata, child.list.as_deref().unwrap_or_default(), breach);
        }
        let mut features: BTreeSet<_> =
            added.iter().flat_map(|entry| entry.kind.features()).copied().collect();
        features.extend(declared.added_rows.filter(|&count| count > 0).map(|_| "row_lineage"));
        // One Puffin file holds many vectors.
        added.dedup_by(|a, b| a.path == b.path && a.kind != b.kind);
        let files_added = added.iter().map(|entry| entry.path.clone()).collect();
        Ok(Step { rows, files_added, features, lineage })
    }
}

fn deleted(copies: &[Visible]) -> Vec<&Positions> {
    copies.iter().map(|copy| &copy.deleted).collect()
}

fn has_two_vectors(copies: &[Visible]) -> bool {
    copies.iter().any(|copy| copy.vectors > 1)
}
