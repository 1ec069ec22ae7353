//! Rewrites that change no row.

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::compute::{SortColumn, lexsort_to_indices, take_record_batch};
use iceberg::spec::{MAIN_BRANCH, Operation};
use lakequake_history::Filter;

use crate::columns::column;
use crate::data::NewFile;
use crate::defect::Defect;
use crate::lineage::{self, ROW_ID, copying_shape};
use crate::manifests::{Contents, LiveFile};
use crate::predicate::Predicate;
use crate::session::Session;
use crate::snapshot::{Change, Writer};
use crate::store::in_parallel;
use crate::table::Table;

const MAX_CLUSTERED_FILES: usize = 3;

pub(super) async fn compact(session: &Session<'_>, filter: &Filter, cluster: bool) -> Result<()> {
    session.publish(MAIN_BRANCH, &mut Compactor { session, filter, cluster }).await
}

pub(super) async fn rewrite_manifests(session: &Session<'_>) -> Result<()> {
    session.publish(MAIN_BRANCH, &mut ManifestMerger).await
}

struct Compactor<'a> {
    session: &'a Session<'a>,
    filter: &'a Filter,
    cluster: bool,
}

impl Writer for Compactor<'_> {
    async fn stage(&mut self, base: &Table, contents: &Contents) -> Result<Option<Change>> {
        let schema = base.metadata.current_schema();
        let predicate = Predicate::bind(self.filter, schema)?;
        let mut groups =
            group(contents.files().filter(|file| predicate.may_match(file)), |a, b| {
                a.data().partition() == b.data().partition() && a.layout == b.layout
            });
        groups.retain(|files| files.len() > 1 || !files[0].deletes.is_empty());
        let added = in_parallel(groups.iter().map(|files| self.merge(base, files))).await?.concat();
        let mut change = Change { operation: Operation::Replace, added, ..Change::default() };
        groups.iter().flatten().for_each(|file| change.remove(file));
        Ok((!groups.is_empty()).then_some(change))
    }

    /// Files never change, so the output is right for as long as its inputs lose no rows.
    fn still_stands(&self, change: &Change, contents: &Contents) -> bool {
        change.inputs_are_unchanged(contents)
            || self.session.has(Defect::CompactionIgnoresDelete)
            || (self.session.has(Defect::CompactionMissesDeletes)
                && change.inputs_are_live(contents))
    }
}

impl Compactor<'_> {
    /// Rewrites the files of one partition as fewer.
    async fn merge(&self, base: &Table, files: &[&LiveFile]) -> Result<Vec<NewFile>> {
        let schema = base.metadata.current_schema();
        let shape = copying_shape(schema, base.metadata.format_version())?;
        let skipped = usize::from(self.session.has(Defect::CompactionDropsFile));
        let inputs = files.iter().copied().skip(skipped);
        let mut rows = self.session.read_files(inputs, &shape).await?;
        if self.session.has(Defect::CompactionRenumbersRows) {
            rows = lineage::clear(&rows, ROW_ID)?;
        }
        let mut outputs = 1;
        if self.cluster {
            rows = sorted(&rows)?;
            outputs = (files.len() - 1).clamp(1, MAX_CLUSTERED_FILES);
        }
        if self.session.has(Defect::CompactionKeepsFiles) {
            outputs = files.len();
        }
        let (total, each) = (rows.num_rows(), rows.num_rows().div_ceil(outputs).max(1));
        let (layout, partition) = (&files[0].layout, files[0].data().partition());
        let pieces =
            (0..total).step_by(each).map(|start| rows.slice(start, each.min(total - start)));
        in_parallel(
            pieces.map(|rows| self.session.write_file(schema, layout, partition.clone(), rows)),
        )
        .await
    }
}

fn sorted(rows: &RecordBatch) -> Result<RecordBatch> {
    let by = |name| column(rows, name).map(|c| SortColumn { values: c.clone(), options: None });
    Ok(take_record_batch(rows, &lexsort_to_indices(&[by("key")?, by("origin")?], None)?)?)
}

struct ManifestMerger;

impl Writer for ManifestMerger {
    async fn stage(&mut self, _: &Table, contents: &Contents) -> Result<Option<Change>> {
        let fewest =
            group(contents.entries(), |a, b| a.layout == b.layout && a.is_data() == b.is_data())
                .len();
        let change =
            Change { operation: Operation::Replace, merge_manifests: true, ..Change::default() };
        Ok((fewest < contents.0.len()).then_some(change))
    }
}

fn group<'a>(
    files: impl Iterator<Item = &'a LiveFile>,
    alike: impl Fn(&LiveFile, &LiveFile) -> bool,
) -> Vec<Vec<&'a LiveFile>> {
    let mut groups: Vec<Vec<&LiveFile>> = Vec::new();
    for file in files {
        match groups.iter_mut().find(|group| alike(group[0], file)) {
            Some(group) => group.push(file),
            None => groups.push(vec![file]),
        }
    }
    groups
}
