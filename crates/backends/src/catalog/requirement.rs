//! What a commit asserts about the table it was built on.

use std::fmt::Debug;

use serde::Deserialize;

use super::metadata::Metadata;
use super::refusal::{Refusal, Result};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all_fields = "kebab-case")]
pub(super) enum Requirement {
    #[serde(rename = "assert-create")]
    Create,
    #[serde(rename = "assert-table-uuid")]
    TableUuid { uuid: String },
    /// No id asserts that there is no such ref.
    #[serde(rename = "assert-ref-snapshot-id")]
    RefSnapshotId { r#ref: String, snapshot_id: Option<i64> },
    #[serde(rename = "assert-last-assigned-field-id")]
    LastFieldId { last_assigned_field_id: i32 },
    #[serde(rename = "assert-current-schema-id")]
    CurrentSchemaId { current_schema_id: i32 },
    #[serde(rename = "assert-last-assigned-partition-id")]
    LastPartitionId { last_assigned_partition_id: i32 },
    #[serde(rename = "assert-default-spec-id")]
    DefaultSpecId { default_spec_id: i32 },
    #[serde(rename = "assert-default-sort-order-id")]
    DefaultSortOrderId { default_sort_order_id: i32 },
}

impl Requirement {
    pub(super) fn check(&self, table: &Metadata) -> Result<()> {
        match self {
            Self::Create => Err(Refusal::conflict("Requirement failed: table already exists")),
            Self::TableUuid { uuid } => {
                same("the UUID", uuid.to_lowercase(), table.table_uuid.to_lowercase())
            }
            Self::RefSnapshotId { r#ref, snapshot_id } => {
                let found = table.refs.get(r#ref).map(|found| found.snapshot_id);
                same(&format!("ref {ref}"), *snapshot_id, found)
            }
            Self::LastFieldId { last_assigned_field_id: id } => {
                same("the last assigned field id", *id, table.last_column_id)
            }
            Self::CurrentSchemaId { current_schema_id: id } => {
                same("the current schema", *id, table.current_schema_id)
            }
            Self::LastPartitionId { last_assigned_partition_id: id } => {
                same("the last assigned partition id", *id, table.last_partition_id)
            }
            Self::DefaultSpecId { default_spec_id: id } => {
                same("the default partition spec", *id, table.default_spec_id)
            }
            Self::DefaultSortOrderId { default_sort_order_id: id } => {
                same("the default sort order", *id, table.default_sort_order_id)
            }
        }
    }
}

fn same<T: PartialEq + Debug>(what: &str, expected: T, found: T) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Refusal::conflict(format!(
        "Requirement failed: {what} has changed: expected {expected:?}, found {found:?}"
    )))
}
