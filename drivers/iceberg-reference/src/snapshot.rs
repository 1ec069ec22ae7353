//! Turning a change of files into manifests, a manifest list and a commit.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use iceberg::TableUpdate;
use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, FormatVersion, MAIN_BRANCH, ManifestFile, ManifestListWriter,
    ManifestWriterBuilder, Operation, SchemaRef, Snapshot, SnapshotRef, UNASSIGNED_SEQUENCE_NUMBER,
};
use uuid::Uuid;

use crate::commit::{Mark, Plan, Round};
use crate::data::NewFile;
use crate::defect::Defect;
use crate::lineage::relisted;
use crate::manifests::{Contents, LiveFile, has_live_files};
use crate::operations::make_current;
use crate::partition::Layout;
use crate::session::Session;
use crate::store::in_parallel;
use crate::summary::summary;
use crate::table::Table;

/// What a snapshot does to its parent's files.
#[derive(Clone, Default)]
pub(crate) struct Change {
    pub(crate) operation: Operation,
    /// The ids of data files, delete files and vectors.
    pub(crate) removed: BTreeSet<String>,
    /// The state of each data file that it removes or deletes from, by the file's location.
    pub(crate) inputs: Vec<(String, BTreeSet<String>)>,
    pub(crate) added: Vec<NewFile>,
    /// A schema that becomes current in the same commit.
    pub(crate) schema: Option<SchemaRef>,
    /// Rewrites even the manifests that lose no file.
    pub(crate) merge_manifests: bool,
}

/// Works out a [`Change`].
pub(crate) trait Writer {
    /// Whether the change depends on the branch's files. If not, no manifest is read.
    fn reads_files(&self) -> bool {
        true
    }

    /// The change to make to `contents`, if any.
    async fn stage(&mut self, base: &Table, contents: &Contents) -> Result<Option<Change>>;

    /// Whether a change that lost a race can be committed as it is on a new head.
    fn still_stands(&self, _change: &Change, _contents: &Contents) -> bool {
        false
    }
}

impl Change {
    pub(crate) fn depend_on(&mut self, file: &LiveFile) {
        self.inputs.push((file.id(), file.state()));
    }

    pub(crate) fn remove(&mut self, file: &LiveFile) {
        self.depend_on(file);
        self.removed.extend(file.own_deletes().chain([file.id()]));
    }

    pub(crate) fn inputs_are_live(&self, contents: &Contents) -> bool {
        let live: BTreeSet<_> = contents.files().map(LiveFile::location).collect();
        self.inputs.iter().all(|(location, _)| live.contains(location.as_str()))
    }

    /// Whether they are live, and have lost no rows either.
    pub(crate) fn inputs_are_unchanged(&self, contents: &Contents) -> bool {
        let live: BTreeSet<_> = contents.files().map(LiveFile::state).collect();
        self.inputs.iter().all(|(_, state)| live.contains(state))
    }
}

enum Entry<'a> {
    Added(&'a NewFile),
    Existing(&'a LiveFile),
    Deleted(&'a LiveFile),
}

impl Entry<'_> {
    fn is_data(&self) -> bool {
        match self {
            Self::Added(file) => file.data.content_type() == DataContentType::Data,
            Self::Existing(file) | Self::Deleted(file) => file.is_data(),
        }
    }
}

/// A snapshot in the making.
struct Draft<'a> {
    session: &'a Session<'a>,
    base: &'a Table,
    parent: Option<&'a SnapshotRef>,
    id: i64,
    sequence_number: i64,
    first_row_id: u64,
}

impl Session<'_> {
    /// Commits one snapshot to the branch, staging it anew whenever a rival makes that necessary.
    pub(crate) async fn publish(&self, branch: &str, writer: &mut impl Writer) -> Result<()> {
        // One id serves every round, so that a look for it finds whichever round landed.
        let mut id = new_snapshot_id();
        let mut staged: Option<(Rc<Table>, Change)> = None;
        let start = self.open().await?;
        let planner = async |round: &Round| {
            let base = match &staged {
                Some((stale, _)) if self.has(Defect::UnconditionalCommit) => stale.clone(),
                _ => round.base.clone(),
            };
            let parent = base.head(branch)?;
            let contents = match parent {
                Some(parent) if !writer.reads_files() => {
                    let listed = self.manifest_list(parent).await?.into_iter();
                    Contents(listed.filter(has_live_files).map(|m| (m, Vec::new())).collect())
                }
                _ => self.contents(parent).await?,
            };
            if round.blind {
                id = new_snapshot_id();
            }
            let kept = staged.take().filter(|(before, change)| {
                let same_layout = before.assert_layout() == base.assert_layout()
                    && before.metadata.format_version() == base.metadata.format_version();
                round.blind || (same_layout && writer.still_stands(change, &contents))
            });
            let change = match kept {
                Some((_, change)) => Some(change),
                None => writer.stage(&base, &contents).await?,
            };
            let Some(change) = change else { return Ok(None) };
            let sequence_number = round.base.metadata.next_sequence_number();
            let first_row_id = round.base.metadata.next_row_id();
            let draft =
                Draft { session: self, base: &base, parent, id, sequence_number, first_row_id };
            let plan = draft.plan(branch, draft.write(&contents, &change).await?, &change);
            staged = Some((base, change));
            Ok(Some(plan))
        };
        self.commit(start, planner).await?;
        for (location, body) in self.postponed.take() {
            self.store.put(&location, body).await?;
        }
        Ok(())
    }
}

impl Draft<'_> {
    fn plan(&self, branch: &str, snapshot: Snapshot, change: &Change) -> Plan {
        let mut requirements = self.base.assert_layout();
        if !self.session.has(Defect::UnconditionalCommit) {
            requirements.push(self.base.assert_ref(branch));
        }
        let mut updates =
            change.schema.as_ref().map(|new| make_current(self.base, new)).unwrap_or_default();
        updates.push(TableUpdate::AddSnapshot { snapshot });
        let reference = self.base.moved_branch(branch, self.id);
        updates.push(TableUpdate::SetSnapshotRef { ref_name: branch.into(), reference });
        if self.session.has(Defect::WriteDropsProperty) {
            let removals = self.base.metadata.properties().keys().min().cloned();
            updates.push(TableUpdate::RemoveProperties { removals: Vec::from_iter(removals) });
        }
        let mark = Mark::Snapshot { id: self.id, on_main: branch == MAIN_BRANCH };
        Plan { requirements, updates, mark }
    }

    async fn write(&self, contents: &Contents, change: &Change) -> Result<Snapshot> {
        let is_removed = |file: &LiveFile| change.removed.contains(&file.id());
        let mut groups: Vec<(&Layout, Vec<Entry>)> = Vec::new();
        let mut note = |layout, entry| {
            let is_data = Entry::is_data(&entry);
            match groups.iter_mut().find(|(l, all)| *l == layout && all[0].is_data() == is_data) {
                Some((_, entries)) => entries.push(entry),
                None => groups.push((layout, vec![entry])),
            }
        };
        change.added.iter().for_each(|file| note(&*file.layout, Entry::Added(file)));
        let mut untouched = Vec::new();
        for (manifest, files) in &contents.0 {
            if !change.merge_manifests && !files.iter().any(is_removed) {
                untouched.push(manifest.clone());
                continue;
            }
            for file in files {
                let entry =
                    if is_removed(file) { Entry::Deleted(file) } else { Entry::Existing(file) };
                note(&*file.layout, entry);
            }
        }

        let metadata = &self.base.metadata;
        let schema = change.schema.as_ref().unwrap_or(metadata.current_schema());
        let written = groups.iter().map(|(layout, entries)| self.manifest(schema, layout, entries));
        let mut manifests = in_parallel(written).await?;
        manifests.extend(untouched);
        let removed: Vec<_> = contents.entries().filter(|file| is_removed(file)).collect();
        let summary = summary(self.parent, change, &removed, &manifests);
        let (manifest_list, next_row_id) = self.manifest_list(manifests).await?;
        let now_ms = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis().try_into()?;
        let snapshot = Snapshot::builder()
            .with_snapshot_id(self.id)
            .with_parent_snapshot_id(self.parent_id())
            .with_sequence_number(self.sequence_number)
            .with_timestamp_ms(metadata.last_updated_ms().max(now_ms))
            .with_manifest_list(manifest_list)
            .with_summary(summary)
            .with_schema_id(schema.schema_id());
        Ok(match next_row_id {
            Some(next) => {
                snapshot.with_row_range(self.first_row_id, next - self.first_row_id).build()
            }
            None => snapshot.build(),
        })
    }

    fn parent_id(&self) -> Option<i64> {
        self.parent.map(|parent| parent.snapshot_id())
    }

    async fn manifest(
        &self,
        schema: &SchemaRef,
        layout: &Layout,
        entries: &[Entry<'_>],
    ) -> Result<ManifestFile> {
        let location = self.session.store.fresh("metadata/", "-m0.avro");
        let memory = FileIO::new_with_memory();
        let (output, schema) = (memory.new_output(&location)?, layout.describing_schema(schema));
        let builder =
            ManifestWriterBuilder::new(output, Some(self.id), schema, layout.spec.clone());
        let mut writer = match (self.base.metadata.format_version(), entries[0].is_data()) {
            (FormatVersion::V1, _) => builder.build_v1(),
            (FormatVersion::V2, true) => builder.build_v2_data(),
            (FormatVersion::V2, false) => builder.build_v2_deletes(),
            (FormatVersion::V3, true) => builder.build_v3_data(),
            (FormatVersion::V3, false) => builder.build_v3_deletes(),
        };
        for entry in entries {
            match entry {
                Entry::Added(file) => {
                    writer.add_file(file.data.clone(), UNASSIGNED_SEQUENCE_NUMBER)
                }
                Entry::Existing(file) => writer.add_existing_file(
                    relisted(file)?,
                    file.snapshot_id,
                    match self.session.has(Defect::RenumbersFiles) {
                        true => self.sequence_number,
                        false => file.sequence_number,
                    },
                    Some(file.file_sequence_number),
                ),
                Entry::Deleted(file) => writer.add_delete_file(
                    relisted(file)?,
                    file.sequence_number,
                    Some(file.file_sequence_number),
                ),
            }?;
        }
        let manifest = writer.write_manifest_file().await?;
        self.upload(&memory, &location).await?;
        Ok(manifest)
    }

    /// Gives its location, and in format 3 the first row id that it leaves free.
    async fn manifest_list(&self, manifests: Vec<ManifestFile>) -> Result<(String, Option<u64>)> {
        let location = self.session.store.fresh(&format!("metadata/snap-{}-1-", self.id), ".avro");
        let memory = FileIO::new_with_memory();
        let output = memory.new_output(&location)?.writer().await?;
        let (id, parent, sequence) = (self.id, self.parent_id(), self.sequence_number);
        let mut writer = match self.base.metadata.format_version() {
            FormatVersion::V1 => ManifestListWriter::v1(output, id, parent),
            FormatVersion::V2 => ManifestListWriter::v2(output, id, parent, sequence),
            FormatVersion::V3 => {
                ManifestListWriter::v3(output, id, parent, sequence, Some(self.first_row_id))
            }
        };
        writer.add_manifests(manifests.into_iter())?;
        let next_row_id = writer.next_row_id();
        writer.close().await?;
        self.upload(&memory, &location).await?;
        Ok((location, next_row_id))
    }

    async fn upload(&self, memory: &FileIO, location: &str) -> Result<()> {
        self.session.store.put(location, memory.new_input(location)?.read().await?).await
    }
}

fn new_snapshot_id() -> i64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    ((high ^ low) >> 1).max(1) as i64
}
