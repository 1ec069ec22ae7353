//! Applies a commit's updates to table metadata.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::metadata::{Metadata, Properties, Ref, Snapshot, Statistics, check_format_version};
use super::refusal::{Result, require};
use super::schema::{Schema, SortOrder, Spec};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub(super) enum Update {
    AssignUuid {
        uuid: String,
    },
    UpgradeFormatVersion {
        format_version: u8,
    },
    AddSchema {
        schema: Schema,
    },
    SetCurrentSchema {
        schema_id: i32,
    },
    RemoveSchemas {
        schema_ids: BTreeSet<i32>,
    },
    AddSpec {
        spec: Spec,
    },
    SetDefaultSpec {
        spec_id: i32,
    },
    RemovePartitionSpecs {
        spec_ids: BTreeSet<i32>,
    },
    AddSortOrder {
        sort_order: SortOrder,
    },
    SetDefaultSortOrder {
        sort_order_id: i32,
    },
    AddSnapshot {
        snapshot: Snapshot,
    },
    RemoveSnapshots {
        snapshot_ids: BTreeSet<i64>,
    },
    SetSnapshotRef {
        ref_name: String,
        #[serde(flatten)]
        target: Ref,
    },
    RemoveSnapshotRef {
        ref_name: String,
    },
    SetLocation {
        location: String,
    },
    SetProperties {
        #[serde(alias = "updated")]
        updates: Properties,
    },
    RemoveProperties {
        #[serde(alias = "removed")]
        removals: Vec<String>,
    },
    SetStatistics {
        statistics: Statistics,
    },
    RemoveStatistics {
        snapshot_id: i64,
    },
    SetPartitionStatistics {
        partition_statistics: Statistics,
    },
    RemovePartitionStatistics {
        snapshot_id: i64,
    },
    AddEncryptionKey {
        encryption_key: Map<String, Value>,
    },
    RemoveEncryptionKey {
        key_id: Value,
    },
}

/// The ids of one kind that this commit added. An update may name the latest of them as -1.
#[derive(Default)]
pub(super) struct Added {
    pub(super) ids: Vec<i32>,
    pub(super) last: Option<i32>,
}

pub(super) struct Builder {
    pub(super) table: Metadata,
    pub(super) now_ms: i64,
    pub(super) schemas: Added,
    pub(super) specs: Added,
    pub(super) orders: Added,
    pub(super) added_snapshots: BTreeSet<i64>,
    pub(super) removed_snapshots: bool,
}

impl Builder {
    /// The metadata after `updates`, or `None` if they change nothing.
    pub(super) fn run(table: Metadata, updates: Vec<Update>) -> Result<Option<Metadata>> {
        let mut builder = Self {
            table,
            now_ms: chrono::Utc::now().timestamp_millis(),
            schemas: Added::default(),
            specs: Added::default(),
            orders: Added::default(),
            added_snapshots: BTreeSet::new(),
            removed_snapshots: false,
        };
        let mut changed = false;
        for update in updates {
            changed |= builder.apply(update)?;
        }
        if !changed {
            return Ok(None);
        }
        builder.tidy_snapshot_log();
        // Readers refuse a file that is older than its own logs.
        let mut table = builder.table;
        let logged_ms = table.snapshot_log.last().map_or(0, |entry| entry.timestamp_ms);
        table.last_updated_ms = table.last_updated_ms.max(builder.now_ms).max(logged_ms);
        table.seal().map(Some)
    }

    /// Says whether the update counts as a change. As in Java, one that names a property or a
    /// schema to set or remove always does.
    fn apply(&mut self, update: Update) -> Result<bool> {
        let table = &mut self.table;
        Ok(match update {
            Update::AssignUuid { uuid } => {
                require!(uuid::Uuid::try_parse(&uuid).is_ok(), "{uuid} is not a UUID");
                set(&mut table.table_uuid, uuid)
            }
            Update::UpgradeFormatVersion { format_version } => {
                check_format_version(format_version)?;
                require!(format_version >= table.format_version, "Cannot downgrade the format");
                set(&mut table.format_version, format_version)
            }
            Update::AddSchema { schema } => self.add_schema(schema)?,
            Update::SetCurrentSchema { schema_id } => {
                set(&mut table.current_schema_id, self.schemas.resolve(schema_id)?)
            }
            Update::RemoveSchemas { schema_ids } => {
                table.schemas.retain(|schema| !schema_ids.contains(&schema.schema_id));
                !schema_ids.is_empty()
            }
            Update::AddSpec { spec } => self.add_spec(spec)?,
            Update::SetDefaultSpec { spec_id } => {
                set(&mut table.default_spec_id, self.specs.resolve(spec_id)?)
            }
            Update::RemovePartitionSpecs { spec_ids } => {
                let specs = &mut table.partition_specs;
                specs.retain(|spec| spec.spec_id.is_none_or(|id| !spec_ids.contains(&id)));
                !spec_ids.is_empty()
            }
            Update::AddSortOrder { sort_order } => self.add_sort_order(sort_order)?,
            Update::SetDefaultSortOrder { sort_order_id } => {
                set(&mut table.default_sort_order_id, self.orders.resolve(sort_order_id)?)
            }
            Update::AddSnapshot { snapshot } => self.add_snapshot(snapshot).map(|()| true)?,
            Update::RemoveSnapshots { snapshot_ids } => self.remove_snapshots(&snapshot_ids),
            Update::SetSnapshotRef { ref_name, target } => self.set_ref(ref_name, target)?,
            Update::RemoveSnapshotRef { ref_name } => table.refs.remove(&ref_name).is_some(),
            Update::SetLocation { location } => {
                set(&mut table.location, location.trim_end_matches('/').to_owned())
            }
            Update::SetProperties { updates } => {
                let any = !updates.is_empty();
                table.properties.extend(updates);
                any
            }
            Update::RemoveProperties { removals } => {
                table.properties.retain(|name, _| !removals.contains(name));
                !removals.is_empty()
            }
            Update::SetStatistics { statistics } => replace(&mut table.statistics, statistics),
            Update::RemoveStatistics { snapshot_id } => {
                remove(&mut table.statistics, |file| file.snapshot_id == snapshot_id)
            }
            Update::SetPartitionStatistics { partition_statistics } => {
                replace(&mut table.partition_statistics, partition_statistics)
            }
            Update::RemovePartitionStatistics { snapshot_id } => {
                remove(&mut table.partition_statistics, |file| file.snapshot_id == snapshot_id)
            }
            Update::AddEncryptionKey { encryption_key } => {
                let id = encryption_key.get("key-id");
                let is_new = table.encryption_keys.iter().all(|key| key.get("key-id") != id);
                table.encryption_keys.extend(is_new.then_some(encryption_key));
                is_new
            }
            Update::RemoveEncryptionKey { key_id } => {
                remove(&mut table.encryption_keys, |key| key.get("key-id") == Some(&key_id))
            }
        })
    }
}

fn set<T: PartialEq>(field: &mut T, value: T) -> bool {
    let changed = *field != value;
    *field = value;
    changed
}

pub(super) fn remove<T>(items: &mut Vec<T>, unwanted: impl Fn(&T) -> bool) -> bool {
    let count = items.len();
    items.retain(|item| !unwanted(item));
    items.len() < count
}

fn replace(files: &mut Vec<Statistics>, new: Statistics) -> bool {
    files.retain(|file| file.snapshot_id != new.snapshot_id);
    files.push(new);
    true
}
