//! Turns a scenario's action into an operation with real keys, versions and times.

mod definition;
mod keys;
mod versions;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use lakequake_history::{
    ColumnDefinition, ColumnType, Filter, Format, Name, Operation, OperationId, Schema, Txn,
};
use lakequake_scenario::{Action, Keys, TableSpec, VersionSpec};
use parking_lot::Mutex;

use self::definition::schema_change;
pub(crate) use self::keys::filter;
use crate::Halt;
use crate::journal::Journal;
use crate::rows::Recipe;
use crate::view::SnapshotView;

/// The workload's side of one table.
pub(crate) struct Workload {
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
pub(crate) struct Performer {
    pub id: OperationId,
    pub seed: u64,
    /// The columns that the actor believes the table to have.
    pub schema: Schema,
    /// When it looked them up.
    pub looked_us: u64,
    /// Whether it looks up its transaction id before it writes.
    pub checks_txn: bool,
    pub actor: Name,
}

impl Workload {
    pub(crate) fn new(name: Name, format: Format, spec: TableSpec, journal: Arc<Journal>) -> Self {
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

    pub(crate) fn note_aged(&self, at_ms: i64) {
        self.aged_ms.store(at_ms, Ordering::SeqCst);
    }

    /// `None` if the action names a version and the table has none yet, or is not a client's.
    pub(crate) async fn operation(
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
                let create = append.create.then(|| self.definition()).transpose()?;
                if let Some(definition) = &create {
                    rows.columns = definition.columns.clone();
                }
                let app = append.stream.then(|| performer.actor.to_string()).or(append.txn.clone());
                let txn = app.map(|app| Txn {
                    app,
                    version: id.0.into(),
                    check: performer.checks_txn || append.stream,
                    stream: append.stream,
                });
                Operation::Append {
                    rows,
                    branch: append.branch.clone(),
                    txn,
                    merge_schema: append.new_column.is_some(),
                    create,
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
            Action::Upgrade(to) => {
                let lacks = || format!("the `upgrade` gives no version for {}", self.format);
                let version = to.get(self.format).ok_or_else(|| Halt::Unsupported(lacks()))?;
                Operation::Upgrade { format_version: *version }
            }
            Action::Age(_)
            | Action::Mark(_)
            | Action::Wait(_)
            | Action::Derive(_)
            | Action::Gate(_)
            | Action::Erasure(_)
            | Action::LoseCatalog
            | Action::Register
            | Action::Backup
            | Action::RestoreBackup => return Ok(None),
        }))
    }
}
