//! Turns a scenario's action into an operation with real keys, versions and times.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use lakequake_history::rows::{core_columns, is_core};
use lakequake_history::{
    At, ColumnDefinition, ColumnType, Comparison, Filter, FilterColumn, Format, Literal, Name,
    Operation, OperationId, Retention, Schema, SchemaChange, TableDefinition, Txn,
};

use super::Halt;
use super::journal::Journal;
use super::rows::Recipe;
use super::seeds::fraction;
use super::view::SnapshotView;
use crate::lock;
use crate::scenario::{Action, ColumnChange, Keys, TableSpec, VersionSpec};

const DEFAULT_ROWS: u32 = 10;

/// The workload's side of one table.
pub(super) struct Workload {
    pub name: Name,
    pub format: Format,
    pub spec: TableSpec,
    journal: Arc<Journal>,
    next_key: AtomicI64,
    marks: Mutex<HashMap<String, SnapshotView>>,
    /// The wall-clock time at which the table was last aged.
    aged_ms: AtomicI64,
}

/// What an operation needs from the actor that performs it.
pub(super) struct Performer {
    pub id: OperationId,
    pub seed: u64,
    /// The columns that the actor believes the table to have.
    pub schema: Schema,
    /// Whether it looks up its transaction id before it writes.
    pub checks_txn: bool,
}

impl Workload {
    pub(super) fn new(name: Name, format: Format, spec: TableSpec, journal: Arc<Journal>) -> Self {
        Self {
            name,
            format,
            spec,
            journal,
            next_key: AtomicI64::new(0),
            marks: Mutex::default(),
            aged_ms: AtomicI64::new(0),
        }
    }

    pub(super) fn note_aged(&self, at_ms: i64) {
        self.aged_ms.store(at_ms, Ordering::SeqCst);
    }

    pub(super) async fn mark(&self, name: &str) -> Result<(), Halt> {
        let current =
            self.snapshot(&VersionSpec { back: Some(0), ..VersionSpec::default() }).await?;
        lock(&self.marks).extend(current.map(|current| (name.to_owned(), current)));
        Ok(())
    }

    /// `None` if the action names a version and the table has none yet, or is not a client's.
    pub(super) async fn operation(
        &self,
        action: &Action,
        performer: &Performer,
    ) -> Result<Option<Operation<Recipe>>, Halt> {
        let Performer { id, seed, .. } = *performer;
        let resolve = |keys: &Option<Keys>| keys.as_ref().map(|keys| self.resolve(keys, seed));
        let filter =
            |keys: &Option<Keys>, part: &Option<String>| filter(keys.as_ref(), part.as_deref());
        let current = VersionSpec { back: Some(0), ..VersionSpec::default() };
        macro_rules! or_skip {
            ($found:expr) => {
                match $found.await? {
                    Some(found) => found,
                    None => return Ok(None),
                }
            };
        }
        Ok(Some(match action {
            Action::Create => Operation::Create(self.definition()?),
            Action::Load => Operation::Load,
            Action::Append(append) => {
                let mut rows =
                    self.recipe(performer, resolve(&append.keys), append.rows, &append.part);
                rows.is_malformed = append.malformed;
                let new = append
                    .new_column
                    .iter()
                    .filter(|name| performer.schema.0.iter().all(|column| column.name != **name));
                rows.columns.extend(
                    new.map(|name| ColumnDefinition { name: name.clone(), kind: ColumnType::Long }),
                );
                let txn = append.txn.clone().map(|app| Txn {
                    app,
                    version: id.0.into(),
                    check: performer.checks_txn,
                });
                Operation::Append {
                    rows,
                    branch: append.branch.clone(),
                    txn,
                    merge_schema: append.new_column.is_some(),
                }
            }
            Action::Overwrite(overwrite) => {
                let keys = resolve(&overwrite.keys);
                let filter = if overwrite.dynamic {
                    Filter::default()
                } else {
                    filter(&keys, &overwrite.part)
                };
                let rows = self.recipe(performer, keys, overwrite.rows, &overwrite.part);
                Operation::Overwrite {
                    rows,
                    filter,
                    branch: overwrite.branch.clone(),
                    dynamic: overwrite.dynamic,
                }
            }
            Action::Delete(rows) => Operation::Delete {
                filter: filter(&resolve(&rows.keys), &rows.part),
                branch: rows.branch.clone(),
            },
            Action::Update(rows) => Operation::Update {
                filter: filter(&resolve(&rows.keys), &rows.part),
                suffix: format!(",{id}"),
                branch: rows.branch.clone(),
            },
            Action::Upsert(upsert) => {
                let keys = upsert.keys.clone().unwrap_or(Keys::Random(upsert.rows.unwrap_or(5)));
                Operation::Upsert {
                    rows: self.recipe(performer, resolve(&Some(keys)), None, &upsert.part),
                    branch: upsert.branch.clone(),
                }
            }
            Action::Read(read) => {
                let at = match &read.at {
                    Some(version) => Some(or_skip!(self.at(version))),
                    None => None,
                };
                Operation::Read { filter: filter(&resolve(&read.keys), &read.part), at }
            }
            Action::ReadChanges(feed) => {
                let (after, through) = (
                    or_skip!(self.snapshot(&feed.after)).version,
                    or_skip!(self.snapshot(&current)).version,
                );
                if after == through {
                    return Ok(None);
                }
                Operation::ReadChanges { after, through, appends_only: feed.appends_only }
            }
            Action::History => Operation::History,
            Action::Compact(compact) => Operation::Compact {
                filter: filter(&None, &compact.part),
                z_order: compact.z_order,
                incremental: compact.incremental,
            },
            Action::Checkpoint => Operation::Checkpoint,
            Action::RewriteManifests => Operation::RewriteManifests,
            Action::Expire => Operation::Expire(self.retention()),
            Action::Vacuum => Operation::Vacuum(self.retention()),
            Action::RemoveOrphans => Operation::RemoveOrphans(self.retention()),
            Action::Restore(version) => Operation::Restore { to: or_skip!(self.at(version)) },
            Action::Tag(target) | Action::Branch(target) => {
                let name = target.name.clone();
                let version = if target.remove {
                    None
                } else {
                    Some(or_skip!(self.snapshot(target.at.as_ref().unwrap_or(&current))).version)
                };
                if matches!(action, Action::Tag(_)) {
                    Operation::Tag { name, version }
                } else {
                    Operation::Branch { name, version }
                }
            }
            Action::SetProperties(properties) => {
                Operation::SetProperties { properties: properties.clone() }
            }
            Action::EvolveSchema(change) => Operation::EvolveSchema(schema_change(change.clone())),
            Action::EvolvePartitioning(fields) => Operation::EvolvePartitioning {
                partition_by: fields.iter().map(|field| field.0.clone()).collect(),
            },
            Action::Upgrade(to) => match to.get(self.format) {
                Some(&format_version) => Operation::Upgrade { format_version },
                None => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    fn definition(&self) -> Result<TableDefinition, Halt> {
        let (spec, format) = (&self.spec, self.format);
        let mut properties = spec
            .retention
            .map(|span| lakequake_formats::retention_properties(format, span.0))
            .unwrap_or_default();
        for feature in &spec.features {
            let lacks = || Halt::Unsupported(format!("{format} has no feature `{feature}`"));
            properties
                .extend(lakequake_formats::feature_properties(format, feature).ok_or_else(lacks)?);
        }
        properties.extend(spec.properties.clone());
        let own =
            spec.columns.iter().map(|(name, &kind)| ColumnDefinition { name: name.clone(), kind });
        Ok(TableDefinition {
            columns: core_columns().into_iter().chain(own).collect(),
            partition_by: spec.partition_by.iter().map(|field| field.0.clone()).collect(),
            format_version: spec.format_version.get(format).copied(),
            properties,
        })
    }

    fn retention(&self) -> Retention {
        let retention_ms = self.spec.retention().as_millis() as i64;
        Retention {
            retention_ms,
            cutoff_ms: (self.journal.now_ms() - retention_ms)
                .max(self.aged_ms.load(Ordering::SeqCst)),
        }
    }

    /// The same keys as a range or a list.
    fn resolve(&self, keys: &Keys, seed: u64) -> Keys {
        let count = keys.count() as i64;
        let room = (self.next_key.load(Ordering::SeqCst) - count).max(0);
        let low = match keys {
            Keys::Range(..) | Keys::List(_) => return keys.clone(),
            Keys::Random(_) => (fraction(seed, "keys") * (room + 1) as f64) as i64,
            Keys::Hot(_) => (fraction(seed, "keys").powi(8) * (room + 1) as f64) as i64,
            Keys::Newest(_) => room,
        };
        Keys::Range(low, low + count)
    }

    pub(super) fn recipe(
        &self,
        performer: &Performer,
        keys: Option<Keys>,
        rows: Option<u32>,
        part: &Option<String>,
    ) -> Recipe {
        let most = rows.map_or(usize::MAX, |rows| rows as usize);
        let keys: Vec<i64> = match keys {
            Some(Keys::Range(low, high)) => (low..high).take(most).collect(),
            Some(Keys::List(keys)) => keys.into_iter().take(most).collect(),
            _ => {
                let count = i64::from(rows.unwrap_or(DEFAULT_ROWS));
                let low = self.next_key.fetch_add(count, Ordering::SeqCst);
                (low..low + count).collect()
            }
        };
        self.next_key.fetch_max(keys.last().map_or(0, |last| last + 1), Ordering::SeqCst);
        let parts = match part {
            Some(part) => vec![part_value(part)],
            None if self.spec.parts.is_empty() => {
                vec![Some("p0".to_owned()), Some("p1".to_owned())]
            }
            None => self.spec.parts.iter().map(|part| part_value(part.as_deref()?)).collect(),
        };
        let own = performer.schema.0.iter().filter(|column| !is_core(&column.name));
        let own = own.filter_map(|column| {
            Some(ColumnDefinition { name: column.name.clone(), kind: column.kind.parse().ok()? })
        });
        let payload_bytes = self.spec.payload_bytes.unwrap_or(16) as usize;
        Recipe {
            origin: performer.id,
            keys,
            parts,
            payload_bytes,
            given: None,
            is_malformed: false,
            columns: core_columns().into_iter().chain(own).collect(),
        }
    }

    async fn snapshot(&self, version: &VersionSpec) -> Result<Option<SnapshotView>, Halt> {
        if let Some(mark) = &version.mark {
            return Ok(lock(&self.marks).get(mark).copied());
        }
        let (table, reference) = (self.name.clone(), version.reference.clone());
        if version.oldest {
            let oldest = self.journal.with_recorder(move |recorder| {
                recorder.view.table(&table)?.numbered(recorder.oldest_restorable(&table)?)
            });
            return Ok(oldest.await?);
        }
        let back = version.back.unwrap_or(u32::from(reference.is_none()));
        Ok(self
            .journal
            .look(move |view| view.table(&table)?.back(reference.as_deref(), back))
            .await?)
    }

    async fn at(&self, version: &VersionSpec) -> Result<Option<At>, Halt> {
        Ok(self.snapshot(version).await?.map(|snapshot| match &version.reference {
            // Two milliseconds on, the time is past the version's own however that was rounded.
            _ if version.by_time => At::Timestamp(self.journal.wall_ms(snapshot.answered_us) + 2),
            Some(name) => At::Ref(name.clone()),
            None => At::Version(snapshot.version),
        }))
    }
}

/// A scenario writes `none` for the null partition, because YAML's own null would mean "not given".
fn part_value(part: &str) -> Option<String> {
    (part != "none").then(|| part.to_owned())
}

pub(super) fn filter(keys: Option<&Keys>, part: Option<&str>) -> Filter {
    let key = |filter: Filter, comparison| filter.and(FilterColumn::Key, comparison);
    let by_key = match keys {
        Some(&Keys::Range(low, high)) => key(
            key(Filter::default(), Comparison::AtLeast(Literal::Integer(low))),
            Comparison::Below(Literal::Integer(high)),
        ),
        Some(Keys::List(keys)) if keys.len() == 1 => {
            key(Filter::default(), Comparison::Equal(Literal::Integer(keys[0])))
        }
        Some(Keys::List(keys)) => key(
            Filter::default(),
            Comparison::In(keys.iter().copied().map(Literal::Integer).collect()),
        ),
        _ => Filter::default(),
    };
    match part.map(part_value) {
        None => by_key,
        Some(None) => by_key.and(FilterColumn::Part, Comparison::Null),
        Some(Some(part)) => by_key.and(FilterColumn::Part, Comparison::Equal(Literal::Text(part))),
    }
}

fn schema_change(change: ColumnChange) -> SchemaChange {
    match change {
        ColumnChange::Add(added) => {
            SchemaChange::Add { column: added.column, to: added.kind.unwrap_or(ColumnType::Long) }
        }
        ColumnChange::Widen(widened) => SchemaChange::Widen {
            column: widened.column,
            to: widened.kind.unwrap_or(ColumnType::Long),
        },
        ColumnChange::Drop(column) => SchemaChange::Drop { column },
        ColumnChange::Rename(renaming) => {
            SchemaChange::Rename { column: renaming.column, to: renaming.to }
        }
    }
}
