//! The files under a table's snapshots: which are needed, and what rows they hold.
//!
//! Manifests are small and are kept for good, since a stale commit may name any of them. Rows are
//! kept only while a snapshot in the current metadata has their file.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::datatypes::Field;
use lakequake_history::{Class, FileRef, Release};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use super::manifest::{self, Context, Entry, Listed};
use super::metadata::Snapshot;
use crate::Files;
use crate::data::{DataFile, Difference};
use crate::report::{Failure, Report, Stop};

/// What one snapshot holds.
#[derive(Default)]
pub(super) struct Content {
    list: Option<String>,
    manifests: Vec<Arc<Manifest>>,
    /// The manifest list could not be read.
    unknown: bool,
}

struct Manifest {
    path: String,
    size: Option<u64>,
    /// Absent if the manifest could not be read.
    entries: Option<Vec<Entry>>,
    live_bytes: u64,
}

impl Manifest {
    fn entries(&self) -> &[Entry] {
        self.entries.as_deref().unwrap_or_default()
    }
}

impl Content {
    pub(super) fn live_files(&self) -> u64 {
        self.manifests.iter().map(|manifest| manifest.entries().len() as u64).sum()
    }

    pub(super) fn live_bytes(&self) -> u64 {
        self.manifests.iter().map(|manifest| manifest.live_bytes).fold(0, u64::saturating_add)
    }
}

/// The means to read files during one commit.
pub(super) struct Reading<'a> {
    pub(super) context: Context<'a>,
    pub(super) files: &'a dyn Files,
    pub(super) report: &'a mut Report,
}

impl Reading<'_> {
    fn data(&mut self, entry: &Entry) -> Result<Option<DataFile>, Stop> {
        let label = |field: &Field| {
            let id = field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok());
            let id = id.ok_or_else(|| Failure::unknown("data files without field ids"))?;
            Ok(self.context.labels.label(id))
        };
        let decode = |content| DataFile::decode(content, label, &entry.claims.partition);
        self.report.read(self.files, &entry.path, decode)
    }
}

#[derive(Clone, Default)]
pub(super) struct Tree {
    manifests: HashMap<String, Arc<Manifest>>,
    /// How often snapshots name each manifest list and manifest, and those manifests each data file.
    holders: HashMap<String, usize>,
    /// The data files that have holders. `None` for one that could not be read.
    data: HashMap<String, Option<DataFile>>,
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
        let inline = |path: &String| {
            Ok(Listed { path: location.relative(path)?, size: None, spec_id: None })
        };
        let listed = match (&list, &snapshot.manifests) {
            (Some(list), _) => {
                with.report.read(with.files, list, |avro| manifest::decode_list(&avro, location))?
            }
            (None, Some(paths)) => Some(paths.iter().map(inline).collect::<Result<_, Stop>>()?),
            (None, None) => None,
        };
        let unknown = listed.is_none();
        let manifests = listed.into_iter().flatten().map(|listed| self.manifest(listed, with));
        Ok(Content { list, manifests: manifests.collect::<Result<_, _>>()?, unknown })
    }

    fn manifest(&mut self, listed: Listed, with: &mut Reading) -> Result<Arc<Manifest>, Stop> {
        let Listed { path, size, spec_id } = listed;
        if let Some(known) = self.manifests.get(&path) {
            return Ok(known.clone());
        }
        let decode = |avro: bytes::Bytes| manifest::decode(&avro, spec_id, with.context);
        let entries = with.report.read(with.files, &path, decode)?;
        let live_bytes = entries.iter().flatten().map(|it| it.size).fold(0, u64::saturating_add);
        let manifest = Arc::new(Manifest { path: path.clone(), size, entries, live_bytes });
        self.manifests.insert(path, manifest.clone());
        Ok(manifest)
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
        for manifest in &content.manifests {
            if !is_first(&manifest.path, Class::Manifest, manifest.size) {
                continue;
            }
            for entry in manifest.entries() {
                if is_first(&entry.path, Class::Data, Some(entry.size)) {
                    self.data.insert(entry.path.clone(), with.data(entry)?);
                }
                if let Some(Some(data)) = self.data.get(&entry.path) {
                    entry.claims.check(&entry.path, data, with.report);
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
        for manifest in &content.manifests {
            if is_last(&manifest.path) {
                for entry in manifest.entries() {
                    is_last(&entry.path);
                }
            }
        }
        released
    }

    /// The change of rows from `parent` to `child`, and a path for each copy of a file that it adds.
    pub(super) fn difference(
        &self,
        parent: &Content,
        child: &Content,
        with: &mut Reading,
    ) -> Result<(Difference, Vec<String>), Stop> {
        let mut manifests: BTreeMap<&str, (&Manifest, i64)> = BTreeMap::new();
        for (content, sign) in [(parent, -1), (child, 1)] {
            for manifest in &content.manifests {
                manifests.entry(&manifest.path).or_insert((manifest, 0)).1 += sign;
            }
        }
        let (mut parent_known, mut child_known) = (!parent.unknown, !child.unknown);
        let mut files: BTreeMap<&str, (&Entry, i64)> = BTreeMap::new();
        for (manifest, copies) in manifests.into_values().filter(|&(_, copies)| copies != 0) {
            let known = if copies < 0 { &mut parent_known } else { &mut child_known };
            *known &= manifest.entries.is_some();
            for entry in manifest.entries() {
                files.entry(&entry.path).or_insert((entry, 0)).1 += copies;
            }
        }

        let (mut rows, mut files_added) = (Difference::default(), Vec::new());
        rows.opaque = !(parent_known && child_known);
        for (entry, copies) in files.into_values() {
            // A file that seems to be on one side only may be in what we could not read of the other.
            if !((copies > 0 && parent_known) || (copies < 0 && child_known)) {
                continue;
            }
            // Only an expired parent has files that are not held.
            let again;
            let data = match self.data.get(&entry.path) {
                Some(held) => held,
                None => {
                    again = with.data(entry)?;
                    &again
                }
            };
            for _ in 0..copies {
                rows.add(data.as_ref());
                files_added.push(entry.path.clone());
            }
            (copies..0).for_each(|_| rows.remove(data.as_ref()));
        }
        Ok((rows, files_added))
    }
}
