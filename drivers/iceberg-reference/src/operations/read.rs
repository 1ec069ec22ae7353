//! Reading rows, changes and history.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef as ArrowSchemaRef;
use arrow::row::{Row, RowConverter, Rows, SortField};
use iceberg::spec::{MAIN_BRANCH, Operation, Schema, SnapshotRef};
use lakequake_history::{At, Filter, Scan};

use crate::columns::{By, arrow_schema, fit};
use crate::data::select;
use crate::defect::Defect;
use crate::manifests::{Contents, LiveFile};
use crate::predicate::Predicate;
use crate::session::Session;
use crate::table::Table;

pub(super) async fn read(
    session: &Session<'_>,
    filter: &Filter,
    at: Option<&At>,
    scan: &Scan,
) -> Result<RecordBatch> {
    let table = session.open().await?;
    let current = table.metadata.current_schema().clone();
    // A branch is read with the table's schema, and anything else with its snapshot's.
    let (snapshot, schema) = match at {
        None => (table.head(MAIN_BRANCH)?, current),
        Some(At::Ref(name)) if table.head(name).is_ok() => (table.head(name)?, current),
        Some(at) => {
            let snapshot = table.resolve(at)?;
            (Some(snapshot), snapshot.schema(&table.metadata)?)
        }
    };
    let predicate = Predicate::bind(filter, &schema)?;
    let contents = session.contents(snapshot).await?;
    let mut files: Vec<_> =
        contents.files().filter(|file| predicate.may_match(file)).cloned().collect();
    if session.has(Defect::ReadIgnoresDeletes) {
        files.iter_mut().for_each(|file| file.deletes.clear());
    }
    if session.has(Defect::PartialRead) && files.len() > 1 {
        files.pop();
    }
    let target = arrow_schema(&schema, By::Id)?;
    if session.has(Defect::ReadSkipsMissingFile) {
        for file in std::mem::take(&mut files) {
            files.extend(session.read_files([&file], &target).await.is_ok().then_some(file));
        }
    }
    let mut rows = without_ids(&session.read_files(&files, &target).await?, &schema)?;
    if !(scan.count && session.has(Defect::CountsWholeFiles)) {
        rows = select(&rows, session.selects(filter, &rows)?)?;
    }
    if !scan.columns.is_empty() {
        let places = scan.columns.iter().map(|name| rows.schema_ref().index_of(name));
        rows = rows.project(&places.collect::<Result<Vec<_>, _>>()?)?;
    }
    let times = if session.has(Defect::LimitsEachFile) { files.len() } else { 1 };
    Ok(rows.slice(
        0,
        scan.limit.map_or(usize::MAX, |limit| limit as usize * times).min(rows.num_rows()),
    ))
}

pub(super) async fn history(session: &Session<'_>) -> Result<Vec<i64>> {
    let table = session.open().await?;
    let mut snapshots: Vec<_> = table.metadata.snapshots().collect();
    snapshots.sort_by_key(|snapshot| (snapshot.timestamp_ms(), snapshot.sequence_number()));
    if session.has(Defect::HistoryOmitsVersion) && !snapshots.is_empty() {
        snapshots.remove(snapshots.len() / 2);
    }
    Ok(snapshots.iter().map(|snapshot| snapshot.snapshot_id()).collect())
}

/// The rows have the schema of `through`.
pub(super) async fn changes(
    session: &Session<'_>,
    after: i64,
    through: i64,
    appends_only: bool,
) -> Result<RecordBatch> {
    let table = session.open().await?;
    let range = ancestry(&table, after, through)?;
    let (first, last) = (table.snapshot(after)?, table.snapshot(through)?);
    let schema = last.schema(&table.metadata)?;
    let target = arrow_schema(&schema, By::Id)?;
    if appends_only {
        return without_ids(&appended(session, &range, &target).await?, &schema);
    }

    let (old, new) = (session.contents(Some(first)).await?, session.contents(Some(last)).await?);
    let only_in = async |these: &Contents, others: &Contents| {
        let others: BTreeSet<_> = others.files().map(LiveFile::state).collect();
        let files = these.files().filter(|file| !others.contains(&file.state()));
        without_ids(&session.read_files(files, &target).await?, &schema)
    };
    let (removed, added) = (only_in(&old, &new).await?, only_in(&new, &old).await?);
    let mut batches = vec![labelled(&difference(&added, &removed)?, "insert")?];
    if !session.has(Defect::ChangesSkipDeletes) {
        batches.insert(0, labelled(&difference(&removed, &added)?, "delete")?);
    }
    Ok(concat_batches(&batches[0].schema(), &batches)?)
}

/// The snapshots from `through` back to the child of `after`.
fn ancestry(table: &Table, after: i64, through: i64) -> Result<Vec<&SnapshotRef>> {
    let parent = |child: &&SnapshotRef| table.metadata.snapshot_by_id(child.parent_snapshot_id()?);
    let line = std::iter::successors(Some(table.snapshot(through)?), parent);
    let mut line: Vec<_> = line.take(table.metadata.snapshots().len()).collect();
    let end = line.iter().position(|snapshot| snapshot.snapshot_id() == after);
    line.truncate(end.with_context(|| format!("no intact ancestry joins {after} to {through}"))?);
    Ok(line)
}

async fn appended(
    session: &Session<'_>,
    range: &[&SnapshotRef],
    target: &ArrowSchemaRef,
) -> Result<RecordBatch> {
    let mut files = Vec::new();
    for snapshot in range.iter().rev().filter(|s| s.summary().operation == Operation::Append) {
        let id = snapshot.snapshot_id();
        let listed = session.manifest_list(snapshot).await?.into_iter();
        let own = session.open_manifests(listed.filter(|m| m.added_snapshot_id == id)).await?;
        files.extend(own.files().filter(|file| file.snapshot_id == id).cloned());
    }
    session.read_files(&files, target).await
}

/// `rows` less `others`, as multisets: what is left once carried-over rows cancel.
fn difference(rows: &RecordBatch, others: &RecordBatch) -> Result<RecordBatch> {
    let fields = rows.columns().iter().map(|column| SortField::new(column.data_type().clone()));
    let converter = RowConverter::new(fields.collect())?;
    let encode =
        |batch: &RecordBatch| -> Result<Rows> { Ok(converter.convert_columns(batch.columns())?) };
    let (encoded, others) = (encode(rows)?, encode(others)?);
    let mut unmatched: HashMap<Row, i64> = HashMap::new();
    others.iter().for_each(|row| *unmatched.entry(row).or_default() += 1);
    let mask = encoded.iter().map(|row| {
        let count = unmatched.entry(row).or_default();
        *count -= 1;
        *count < 0
    });
    select(rows, mask)
}

fn labelled(rows: &RecordBatch, change_type: &str) -> Result<RecordBatch> {
    let labels: ArrayRef = Arc::new(StringArray::from(vec![change_type; rows.num_rows()]));
    let names = rows.schema_ref().fields().iter().map(|field| field.name().as_str());
    let columns = names.zip(rows.columns().iter().cloned()).chain([("_change_type", labels)]);
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, column)| (name, column, true)),
    )?)
}

fn without_ids(rows: &RecordBatch, schema: &Schema) -> Result<RecordBatch> {
    fit(rows, &arrow_schema(schema, By::Name)?, By::Name)
}
