//! Reading manifest lists and manifests.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use iceberg::spec::{
    DataFile, FormatVersion, Manifest, ManifestContentType, ManifestEntryRef, ManifestFile,
    ManifestList, ManifestStatus, SnapshotRef,
};

use crate::partition::Layout;
use crate::session::{Session, Unsupported};
use crate::store::in_parallel;

const MAX_PARSED: usize = 4096;

/// Manifests that were parsed before. Each is still fetched every time, so that an operation's
/// requests do not depend on what ran earlier, and a missing or damaged file shows.
#[derive(Default)]
pub(crate) struct Parsed(RefCell<HashMap<String, (Bytes, Rc<Manifest>)>>);

impl Parsed {
    fn parse(&self, location: &str, avro: Bytes) -> Result<Rc<Manifest>> {
        let mut known = self.0.borrow_mut();
        if let Some((_, manifest)) = known.get(location).filter(|(before, _)| *before == avro) {
            return Ok(manifest.clone());
        }
        let manifest = Manifest::parse_avro(&avro).with_context(|| format!("bad {location}"))?;
        if known.len() == MAX_PARSED {
            known.clear();
        }
        let manifest = Rc::new(manifest);
        known.insert(location.into(), (avro, manifest.clone()));
        Ok(manifest)
    }
}

/// A data file in a snapshot, with what its entry inherits from the manifest list.
#[derive(Clone)]
pub(crate) struct LiveFile {
    entry: ManifestEntryRef,
    pub(crate) layout: Rc<Layout>,
    /// The snapshot that added the file.
    pub(crate) snapshot_id: i64,
    pub(crate) sequence_number: i64,
    pub(crate) file_sequence_number: i64,
}

impl LiveFile {
    pub(crate) fn data(&self) -> &DataFile {
        self.entry.data_file()
    }

    pub(crate) fn location(&self) -> &str {
        self.entry.file_path()
    }
}

/// A snapshot's manifests, each with its live files.
#[derive(Default)]
pub(crate) struct Contents(pub(crate) Vec<(ManifestFile, Vec<LiveFile>)>);

impl Contents {
    pub(crate) fn files(&self) -> impl Iterator<Item = &LiveFile> {
        self.0.iter().flat_map(|(_, files)| files)
    }

    pub(crate) fn locations(&self) -> BTreeSet<&str> {
        self.files().map(LiveFile::location).collect()
    }
}

impl Session<'_> {
    pub(crate) async fn manifest_list(&self, snapshot: &SnapshotRef) -> Result<Vec<ManifestFile>> {
        let avro = self.store.get(snapshot.manifest_list()).await?;
        // An upgraded table has lists of both versions. The parser for 2 reads either, unless the
        // counts are null; the one for 1 loses the counts that other writers spell differently.
        let list = ManifestList::parse_with_version(&avro, FormatVersion::V2).or_else(|error| {
            let may_be_old = snapshot.sequence_number() == 0;
            if may_be_old {
                ManifestList::parse_with_version(&avro, FormatVersion::V1)
            } else {
                Err(error)
            }
        });
        let list = list.with_context(|| format!("bad {}", snapshot.manifest_list()))?;
        let mut manifests: Vec<_> = list.consume_entries().into_iter().collect();
        for manifest in &mut manifests {
            if manifest.content == ManifestContentType::Deletes && has_live_files(manifest) {
                bail!(Unsupported("tables with delete files".into()));
            }
            self.complete_counts(manifest).await?;
        }
        Ok(manifests)
    }

    /// Format 1 lets a list leave out the counts that format 2 and snapshot summaries need.
    async fn complete_counts(&self, listed: &mut ManifestFile) -> Result<()> {
        let counts = [
            (ManifestStatus::Added, &mut listed.added_files_count, &mut listed.added_rows_count),
            (
                ManifestStatus::Existing,
                &mut listed.existing_files_count,
                &mut listed.existing_rows_count,
            ),
            (
                ManifestStatus::Deleted,
                &mut listed.deleted_files_count,
                &mut listed.deleted_rows_count,
            ),
        ];
        if counts.iter().all(|(_, files, rows)| files.is_some() && rows.is_some()) {
            return Ok(());
        }
        let manifest = self.manifest(&listed.manifest_path).await?;
        for (status, files, rows) in counts {
            let entries = manifest.entries().iter().filter(|entry| entry.status == status);
            *files = Some(entries.clone().count().try_into()?);
            *rows = Some(entries.map(|entry| entry.record_count()).sum());
        }
        Ok(())
    }

    async fn manifest(&self, location: &str) -> Result<Rc<Manifest>> {
        self.client.parsed.parse(location, self.store.get(location).await?)
    }

    pub(crate) async fn open_manifests(
        &self,
        manifests: impl IntoIterator<Item = ManifestFile>,
    ) -> Result<Contents> {
        let live = manifests.into_iter().filter(has_live_files);
        let opened = in_parallel(live.map(async |listed| {
            let manifest = self.manifest(&listed.manifest_path).await?;
            let metadata = manifest.metadata();
            let spec = metadata.partition_spec.clone().with_spec_id(listed.partition_spec_id);
            let layout = Layout::new(metadata.schema.clone(), spec)?;
            let entries = manifest.entries().iter().filter(|entry| entry.is_alive());
            let files = entries.map(|entry| LiveFile {
                entry: entry.clone(),
                layout: layout.clone(),
                snapshot_id: entry.snapshot_id.unwrap_or(listed.added_snapshot_id),
                sequence_number: entry.sequence_number.unwrap_or(listed.sequence_number),
                file_sequence_number: entry.file_sequence_number.unwrap_or(listed.sequence_number),
            });
            let files = files.collect();
            Ok((listed, files))
        }));
        Ok(Contents(opened.await?))
    }

    pub(crate) async fn contents(&self, snapshot: Option<&SnapshotRef>) -> Result<Contents> {
        match snapshot {
            Some(snapshot) => self.open_manifests(self.manifest_list(snapshot).await?).await,
            None => Ok(Contents::default()),
        }
    }

    /// Every manifest list, manifest and live data file of the snapshots.
    pub(crate) async fn reach(
        &self,
        snapshots: impl IntoIterator<Item = &SnapshotRef>,
    ) -> Result<BTreeSet<String>> {
        let snapshots: Vec<_> = snapshots.into_iter().collect();
        let lists = in_parallel(snapshots.iter().map(|s| self.manifest_list(s))).await?;
        let manifests: BTreeMap<_, _> =
            lists.into_iter().flatten().map(|m| (m.manifest_path.clone(), m)).collect();
        let mut reached: BTreeSet<_> = manifests.keys().cloned().collect();
        reached.extend(snapshots.iter().map(|snapshot| snapshot.manifest_list().to_owned()));
        let contents = self.open_manifests(manifests.into_values()).await?;
        reached.extend(contents.files().map(|file| file.location().to_owned()));
        Ok(reached)
    }
}

pub(crate) fn has_live_files(manifest: &ManifestFile) -> bool {
    manifest.has_added_files() || manifest.has_existing_files()
}
