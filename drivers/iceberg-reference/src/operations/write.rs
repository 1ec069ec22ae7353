//! Changing rows, by rewriting each file that holds one to be removed, or by marking them deleted.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::compute::concat_batches;
use iceberg::spec::{DataContentType, FormatVersion, Operation, SchemaRef, Struct};
use lakequake_history::{Assignment, Filter, Merge, Statement};

use super::define::with_columns;
use super::merge::{self, Outcome};
use crate::data::{NewFile, select};
use crate::defect::Defect;
use crate::deletes::Marked;
use crate::lineage::{self, LAST_UPDATED, copying_shape};
use crate::manifests::{Contents, LiveFile};
use crate::partition::Layout;
use crate::predicate::Predicate;
use crate::session::Session;
use crate::snapshot::{Change, Writer};
use crate::store::in_parallel;
use crate::table::Table;

#[derive(Clone, Copy)]
pub(super) enum Edit<'a> {
    Append { rows: &'a RecordBatch, merge_schema: bool },
    Overwrite { rows: &'a RecordBatch, filter: &'a Filter },
    ReplacePartitions { rows: &'a RecordBatch },
    Delete { filter: &'a Filter },
    Update { filter: &'a Filter, suffix: &'a str, set: &'a [Assignment] },
    Upsert { rows: &'a RecordBatch },
    Merge { rows: &'a RecordBatch, merge: &'a Merge },
    Transaction { rows: &'a RecordBatch, statements: &'a [Statement] },
}

pub(super) async fn edit(session: &Session<'_>, branch: &str, edit: Edit<'_>) -> Result<()> {
    let mut editor = Editor { session, edit, split_off: SecondHalf(Vec::new()) };
    session.publish(branch, &mut editor).await?;
    if !editor.split_off.0.is_empty() {
        session.publish(branch, &mut editor.split_off).await?;
    }
    Ok(())
}

struct Editor<'a> {
    session: &'a Session<'a>,
    edit: Edit<'a>,
    split_off: SecondHalf,
}

/// The rows that an edit takes out.
enum Target<'a> {
    Nothing,
    Filter(&'a Filter, Predicate),
    Keys(Predicate),
    /// For each file, whether each of its live rows goes.
    Chosen(HashMap<&'a str, Vec<bool>>),
    /// Partitions of the current spec. Files of older specs are sorted into them row by row.
    Partitions(HashSet<Struct>),
}

/// What became of a file that held such rows.
struct Rewritten<'a> {
    file: &'a LiveFile,
    survivors: Vec<NewFile>,
    /// Present if the file stays.
    marked: Option<Marked>,
    /// Absent if the file was dropped unread.
    taken: Option<RecordBatch>,
}

impl Writer for Editor<'_> {
    fn reads_files(&self) -> bool {
        !matches!(self.edit, Edit::Append { .. })
    }

    async fn stage(&mut self, base: &Table, contents: &Contents) -> Result<Option<Change>> {
        self.split_off.0.clear();
        let merged = self.merged_schema(base)?;
        let schema = merged.as_ref().unwrap_or(base.metadata.current_schema());
        let layout =
            Layout::new(schema.clone(), (**base.metadata.default_partition_spec()).clone())?;
        let shape = copying_shape(schema, base.metadata.format_version())?;
        let mut incoming = match self.edit {
            Edit::Append { rows, .. }
            | Edit::Overwrite { rows, .. }
            | Edit::ReplacePartitions { rows }
            | Edit::Upsert { rows }
            | Edit::Merge { rows, .. }
            | Edit::Transaction { rows, .. } => self.session.admit(rows, &shape)?,
            Edit::Delete { .. } | Edit::Update { .. } => RecordBatch::new_empty(shape.clone()),
        };
        let target = match self.edit {
            Edit::Append { .. } => Target::Nothing,
            Edit::Overwrite { filter, .. }
            | Edit::Delete { filter }
            | Edit::Update { filter, .. } => {
                Target::Filter(filter, Predicate::bind(filter, schema)?)
            }
            Edit::Upsert { .. } => Target::Keys(Predicate::same_keys(&incoming, schema)?),
            Edit::Merge { merge, .. } => {
                self.choose(contents, &mut incoming, |table, rows| {
                    merge::merge(self.session, table, rows, merge)
                })
                .await?
            }
            Edit::Transaction { statements, .. } => {
                self.choose(contents, &mut incoming, |table, rows| {
                    merge::transaction(self.session, table, rows, statements)
                })
                .await?
            }
            Edit::ReplacePartitions { .. } => {
                Target::Partitions(layout.partitions(&incoming)?.into_iter().collect())
            }
        };

        let rewrites =
            contents.files().map(|file| self.rewrite(file, &target, base, schema, &layout));
        let rewritten: Vec<_> = in_parallel(rewrites).await?.into_iter().flatten().collect();
        if let Edit::Update { suffix, set, .. } = self.edit {
            let taken = concat_batches(&shape, rewritten.iter().flat_map(|file| &file.taken))?;
            incoming = lineage::clear(
                &extend_trails(&self.session.assign(&taken, set)?, suffix)?,
                LAST_UPDATED,
            )?;
        }
        let mut inserted = self.session.write_rows(schema, &layout, &incoming).await?;
        if self.session.has(Defect::SplitCommit) && !rewritten.is_empty() {
            self.split_off.0 = std::mem::take(&mut inserted);
        }

        let mut change = Change { added: inserted, schema: merged, ..Change::default() };
        for Rewritten { file, survivors, marked, .. } in rewritten {
            change.added.extend(survivors);
            let Some(marked) = marked else {
                change.remove(file);
                continue;
            };
            change.depend_on(file);
            change.removed.extend(marked.replaces);
            change.added.push(marked.file);
        }
        let adds_rows =
            change.added.iter().any(|it| it.data.content_type() == DataContentType::Data);
        change.operation = match self.edit {
            Edit::Append { .. } => Operation::Append,
            _ if adds_rows => Operation::Overwrite,
            _ => Operation::Delete,
        };
        let is_empty = change.added.is_empty() && change.removed.is_empty();
        Ok((!is_empty || change.schema.is_some()).then_some(change))
    }

    fn still_stands(&self, change: &Change, contents: &Contents) -> bool {
        match self.edit {
            Edit::Append { .. } => true,
            Edit::Update { .. } => self.session.has(Defect::LostUpdate),
            Edit::Delete { .. } | Edit::Upsert { .. } => {
                self.session.has(Defect::WriteSkew) && change.inputs_are_unchanged(contents)
            }
            Edit::Overwrite { .. }
            | Edit::ReplacePartitions { .. }
            | Edit::Merge { .. }
            | Edit::Transaction { .. } => false,
        }
    }
}

impl Editor<'_> {
    /// The schema with the columns that only the rows have, if the edit is to add any.
    fn merged_schema(&self, base: &Table) -> Result<Option<SchemaRef>> {
        let Edit::Append { rows, merge_schema: true } = self.edit else { return Ok(None) };
        let known = base.metadata.current_schema();
        let fields = rows.schema_ref().fields().iter();
        let new: Vec<_> = fields
            .filter(|field| known.field_by_name(field.name()).is_none())
            .map(|field| (field.name().as_str(), field.data_type().clone()))
            .collect();
        (!new.is_empty()).then(|| with_columns(self.session, base, &new).map(Arc::new)).transpose()
    }

    /// Has `decide` see all of the table's rows, and leaves those that come in `incoming`.
    async fn choose<'a>(
        &self,
        contents: &'a Contents,
        incoming: &mut RecordBatch,
        decide: impl Fn(&RecordBatch, &RecordBatch) -> Result<Outcome>,
    ) -> Result<Target<'a>> {
        let shape = incoming.schema();
        let files =
            in_parallel(contents.files().map(|file| self.session.read_file(file, &shape))).await?;
        let (goes, comes) =
            decide(&concat_batches(&shape, files.iter().map(|(rows, _)| rows))?, incoming)?;
        *incoming = comes;
        let mut goes = goes.into_iter();
        let chosen = contents.files().zip(&files).map(|(file, (rows, _))| {
            (file.location(), goes.by_ref().take(rows.num_rows()).collect())
        });
        Ok(Target::Chosen(chosen.collect()))
    }

    fn merges_on_read(&self, base: &Table) -> bool {
        let mode = match self.edit {
            Edit::Delete { .. } => "write.delete.mode",
            Edit::Update { .. } => "write.update.mode",
            Edit::Upsert { .. } | Edit::Merge { .. } => "write.merge.mode",
            _ => return false,
        };
        base.metadata.format_version() > FormatVersion::V1
            && base.metadata.properties().get(mode).is_some_and(|mode| mode == "merge-on-read")
    }

    async fn rewrite<'a>(
        &self,
        file: &'a LiveFile,
        target: &Target<'_>,
        base: &Table,
        schema: &SchemaRef,
        layout: &Rc<Layout>,
    ) -> Result<Option<Rewritten<'a>>> {
        let dropped = Rewritten { file, survivors: Vec::new(), marked: None, taken: None };
        let format = base.metadata.format_version();
        let read = async || self.session.read_file(file, &copying_shape(schema, format)?).await;
        let (rows, deleted, mask): (_, _, Vec<bool>) = match target {
            Target::Nothing => return Ok(None),
            Target::Filter(_, predicate) | Target::Keys(predicate)
                if !predicate.may_match(file) =>
            {
                return Ok(None);
            }
            Target::Filter(filter, _)
                if filter.is_empty() && !matches!(self.edit, Edit::Update { .. }) =>
            {
                return Ok(Some(dropped));
            }
            Target::Filter(filter, _) => {
                let (rows, deleted) = read().await?;
                let takes_unknown = self.session.has(Defect::DeleteTakesUnknown)
                    && matches!(self.edit, Edit::Delete { .. });
                let mask = self
                    .session
                    .truth(filter, &rows)?
                    .iter()
                    .map(|it| it.unwrap_or(takes_unknown))
                    .collect();
                (rows, deleted, mask)
            }
            Target::Keys(predicate) => {
                let (rows, deleted) = read().await?;
                let mask = predicate.mask(&rows)?;
                (rows, deleted, mask)
            }
            Target::Chosen(chosen) => {
                let (rows, deleted) = read().await?;
                (rows, deleted, chosen[file.location()].clone())
            }
            Target::Partitions(partitions) => {
                if file.layout == *layout {
                    return Ok(partitions.contains(file.data().partition()).then_some(dropped));
                }
                let (rows, deleted) = read().await?;
                let mask =
                    layout.partitions(&rows)?.iter().map(|p| partitions.contains(p)).collect();
                (rows, deleted, mask)
            }
        };
        if !mask.contains(&true) {
            return Ok(None);
        }
        let taken = Some(select(&rows, mask.iter().copied())?);
        if self.merges_on_read(base) {
            let positions = (0..).filter(|&position| !deleted.contains(position)).zip(&mask);
            let positions = positions.filter(|(_, taken)| **taken).map(|(at, _)| at).collect();
            let marked = self.session.mark(file, positions, &deleted, format).await?;
            return Ok(Some(Rewritten { marked: Some(marked), taken, ..dropped }));
        }
        let kept = select(&rows, mask.iter().map(|taken| !taken))?;
        let survivors = self.session.write_rows(schema, layout, &kept).await?;
        Ok(Some(Rewritten { survivors, taken, ..dropped }))
    }
}

fn extend_trails(rows: &RecordBatch, suffix: &str) -> Result<RecordBatch> {
    let index = rows.schema_ref().index_of("trail")?;
    let trails = rows.column(index).as_string_opt::<i32>().context("`trail` is not a string")?;
    let trails = trails.iter().map(|trail| format!("{}{suffix}", trail.unwrap_or_default()));
    let mut columns = rows.columns().to_vec();
    columns[index] = Arc::new(StringArray::from_iter_values(trails));
    Ok(RecordBatch::try_new(rows.schema(), columns)?)
}

/// The inserted files that [`Defect::SplitCommit`] leaves for a commit of their own.
struct SecondHalf(Vec<NewFile>);

impl Writer for SecondHalf {
    async fn stage(&mut self, _: &Table, _: &Contents) -> Result<Option<Change>> {
        Ok(Some(Change { added: self.0.clone(), ..Change::default() }))
    }
}
