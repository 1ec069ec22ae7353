//! From the columns of a data file to those of the table, with or without column mapping.

use arrow::datatypes::Field;
use bytes::Bytes;
use lakequake_history::rows::is_core;
use lakequake_history::{Column, Transform};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use super::actions::{Metadata, Partition};
use super::schema;
use crate::data::{DataFile, Label, PartitionValue, Positions};
use crate::report::Failure;

/// Any data file may have it, and change data does.
const CHANGE_TYPE: &str = "_change_type";
/// These properties name the columns in which row tracking keeps its numbers.
const ROW_TRACKING: [&str; 2] = [
    "delta.rowTracking.materializedRowIdColumnName",
    "delta.rowTracking.materializedRowCommitVersionColumnName",
];

impl Metadata {
    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.schema.0.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The name under which data files, statistics and partition values have a column.
    pub(super) fn physical<'a>(&'a self, name: &'a str) -> &'a str {
        self.column(name).filter(|_| self.is_mapped()).map_or(name, |column| &column.id)
    }

    pub(super) fn is_mapped(&self) -> bool {
        self.mapping().is_some()
    }

    pub(super) fn mapping(&self) -> Option<String> {
        let mode = self.configuration.get("delta.columnMapping.mode")?;
        Some(mode.to_lowercase()).filter(|mode| mode != "none")
    }

    pub(super) fn partition(&self, values: &Partition) -> Vec<PartitionValue> {
        let value = |name: &String| {
            let text = values.get(self.physical(name)).map(String::as_str);
            PartitionValue {
                label: self.label_of(self.physical(name)),
                transform: Transform::Identity,
                value: self.column(name).and_then(|it| schema::partition_value(&it.kind, text)),
            }
        };
        self.partition_columns.iter().map(value).collect()
    }

    pub(super) fn label_of(&self, physical: &str) -> String {
        let core = self.schema.0.iter().find(|it| it.id == physical && is_core(&it.name));
        core.map_or(physical, |column| &column.name).to_owned()
    }

    fn label(&self, field: &Field) -> Result<Label, Failure> {
        let name = field.name();
        if name == CHANGE_TYPE && self.column(name).is_none() {
            return Ok(Label::Aside);
        }
        if ROW_TRACKING.iter().any(|&key| self.configuration.get(key) == Some(name)) {
            return Ok(Label::Hidden);
        }
        if self.mapping().as_deref() != Some("id") {
            return Ok(self.label_of(name).into());
        }
        let id = field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok());
        let id: i64 = id.ok_or_else(|| Failure::unknown("data files without field ids"))?;
        // A column that the table has dropped keeps the physical name that it had.
        let physical = self.field_ids.get(&id).unwrap_or(name);
        Ok(
            match self.field_ids.contains_key(&id) || self.schema.0.iter().all(|it| it.id != *name)
            {
                true => self.label_of(physical).into(),
                false => Label::Hidden,
            },
        )
    }
}

/// Without metadata, columns go by their names.
pub(super) fn decode(
    content: Bytes,
    metadata: Option<&Metadata>,
    partition: &[PartitionValue],
) -> Result<DataFile, Failure> {
    decode_without(&Positions::new(), content, metadata, partition)
}

pub(super) fn decode_without(
    deleted: &Positions,
    content: Bytes,
    metadata: Option<&Metadata>,
    partition: &[PartitionValue],
) -> Result<DataFile, Failure> {
    let label = |field: &Field| match metadata {
        Some(metadata) => metadata.label(field),
        None => Ok(field.name().clone().into()),
    };
    DataFile::decode_without(deleted, content, label, partition)
}
