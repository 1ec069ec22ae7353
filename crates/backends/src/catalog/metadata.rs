//! Table metadata in formats 1 to 3. Fields that the catalog has no rule for pass through.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::refusal::{Refusal, Result, require};
use super::schema::{NO_PARTITION_ID, PartitionField, Schema, SortOrder, Spec};

pub(super) const MAIN: &str = "main";
pub(super) const DEFAULT_FORMAT_VERSION: u8 = 2;
/// What formats 1 and 2 write when there is no current snapshot.
const NO_SNAPSHOT: i64 = -1;

pub(super) type Properties = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Metadata {
    pub(super) format_version: u8,
    pub(super) table_uuid: String,
    pub(super) location: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) last_sequence_number: Option<i64>,
    pub(super) last_updated_ms: i64,
    pub(super) last_column_id: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<Schema>,
    pub(super) current_schema_id: i32,
    pub(super) schemas: Vec<Schema>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_spec: Option<Vec<PartitionField>>,
    pub(super) default_spec_id: i32,
    pub(super) partition_specs: Vec<Spec>,
    pub(super) last_partition_id: i32,
    pub(super) default_sort_order_id: i32,
    pub(super) sort_orders: Vec<SortOrder>,
    pub(super) properties: Properties,
    current_snapshot_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) next_row_id: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) encryption_keys: Vec<Map<String, Value>>,
    pub(super) refs: BTreeMap<String, Ref>,
    pub(super) snapshots: Vec<Arc<Snapshot>>,
    pub(super) statistics: Vec<Statistics>,
    pub(super) partition_statistics: Vec<Statistics>,
    pub(super) snapshot_log: Vec<SnapshotLogEntry>,
    pub(super) metadata_log: Vec<MetadataLogEntry>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Snapshot {
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) sequence_number: i64,
    pub(super) snapshot_id: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) parent_snapshot_id: Option<i64>,
    pub(super) timestamp_ms: i64,
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Ref {
    pub(super) snapshot_id: i64,
    #[serde(rename = "type")]
    pub(super) kind: RefKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_snapshots_to_keep: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_snapshot_age_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_ref_age_ms: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RefKind {
    Branch,
    Tag,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Statistics {
    pub(super) snapshot_id: i64,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SnapshotLogEntry {
    pub(super) timestamp_ms: i64,
    pub(super) snapshot_id: i64,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct MetadataLogEntry {
    pub(super) timestamp_ms: i64,
    pub(super) metadata_file: String,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

pub(super) fn check_format_version(version: u8) -> Result<()> {
    require!((1..=3).contains(&version), "Format version {version} is not 1, 2 or 3");
    Ok(())
}

impl Metadata {
    /// The start of a new table. It is not valid until it has a schema, a spec and a sort order.
    pub(super) fn empty(format_version: u8) -> Result<Self> {
        check_format_version(format_version)?;
        Ok(Self {
            format_version,
            table_uuid: Uuid::new_v4().to_string(),
            last_partition_id: NO_PARTITION_ID,
            ..Self::default()
        })
    }

    /// Reads a file, and fills in what early writers of format 1 left out.
    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        let mut table: Self = serde_json::from_slice(json).map_err(Refusal::invalid)?;
        check_format_version(table.format_version)?;
        if let (Some(schema), true) = (table.schema.take(), table.schemas.is_empty()) {
            table.current_schema_id = schema.schema_id;
            table.schemas.push(schema);
        }
        if let (Some(mut fields), []) = (table.partition_spec.take(), &*table.partition_specs) {
            for (field, id) in fields.iter_mut().zip(NO_PARTITION_ID + 1..) {
                field.field_id.get_or_insert(id);
            }
            table.partition_specs.push(Spec { spec_id: Some(table.default_spec_id), fields });
        }
        let fields = table.partition_specs.iter().flat_map(|spec| &spec.fields);
        let last_id = table.last_partition_id.max(NO_PARTITION_ID);
        table.last_partition_id = fields.filter_map(|field| field.field_id).fold(last_id, i32::max);
        if table.sort_orders.is_empty() {
            table.sort_orders.push(SortOrder::default());
        }
        if let Some(snapshot_id) = table.current_snapshot_id.filter(|id| *id != NO_SNAPSHOT) {
            table.refs.entry(MAIN.to_owned()).or_insert(Ref {
                snapshot_id,
                kind: RefKind::Branch,
                min_snapshots_to_keep: None,
                max_snapshot_age_ms: None,
                max_ref_age_ms: None,
            });
        }
        table.seal()
    }

    /// Checks that the parts fit together, and sets the fields that follow from others.
    pub(super) fn seal(mut self) -> Result<Self> {
        require!(!self.location.is_empty(), "The table has no location");
        let schema = self.current_schema()?.clone();
        let spec = self.partition_specs.iter().find(|s| s.spec_id == Some(self.default_spec_id));
        let spec = spec.ok_or_else(|| Refusal::invalid("The default spec is unknown"))?;
        let order = self.sort_orders.iter().find(|o| o.order_id == self.default_sort_order_id);
        let order = order.ok_or_else(|| Refusal::invalid("The default sort order is unknown"))?;
        schema.check_sources(spec.sources().chain(order.sources()))?;

        let version = self.format_version;
        self.partition_spec = (version == 1).then(|| spec.fields.clone());
        self.schema = (version == 1).then_some(schema);
        self.last_sequence_number = (version > 1).then(|| self.last_sequence_number.unwrap_or(0));
        self.next_row_id = (version > 2).then(|| self.next_row_id.unwrap_or(0));
        self.current_snapshot_id = self.head().or((version < 3).then_some(NO_SNAPSHOT));
        Ok(self)
    }

    pub(super) fn current_schema(&self) -> Result<&Schema> {
        let schema = self.schemas.iter().find(|schema| schema.schema_id == self.current_schema_id);
        schema.ok_or_else(|| Refusal::invalid("The current schema is unknown"))
    }

    pub(super) fn head(&self) -> Option<i64> {
        self.refs.get(MAIN).map(|main| main.snapshot_id)
    }

    pub(super) fn snapshot(&self, id: i64) -> Option<&Snapshot> {
        self.snapshots.iter().rfind(|snapshot| snapshot.snapshot_id == id).map(Arc::as_ref)
    }
}
