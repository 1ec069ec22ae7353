//! `hoodie.properties`, which says what kind of table this is.

use std::collections::BTreeMap;

use lakequake_history::{Column, PartitionField, Protocol, Schema, Transform};

use super::numbering::Labels;
use super::schema;
use crate::report::{Definition, Failure, Stop};

/// Each writer's own, and no part of the table's definition.
const BOOKKEEPING: [&str; 3] =
    ["hoodie.table.checksum", "hoodie.table.create.schema", "hoodie.table.metadata.partitions"];

/// The payloads under which the later record wins, given that the table has no ordering field.
const PLAIN_PAYLOADS: [&str; 2] = [
    "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload",
    "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
];

#[derive(Clone, Default)]
pub(super) struct Config {
    pub(super) version: u32,
    /// Those until the first commit. Only SQL's `CREATE TABLE` writes them.
    pub(super) first_columns: Option<Vec<Column>>,
    properties: BTreeMap<String, String>,
}

impl Config {
    pub(super) fn decode(content: &[u8]) -> Result<Self, Failure> {
        let mut properties: BTreeMap<_, _> = java_properties::read(content)?.into_iter().collect();
        let version = properties.get("hoodie.table.version").and_then(|text| text.parse().ok());
        let version = version.ok_or_else(|| Failure::unparsable("it gives no table version"))?;
        let first_columns = properties.get("hoodie.table.create.schema");
        let first_columns = first_columns.map(|json| schema::decode(json)).transpose()?;
        properties.retain(|key, _| !BOOKKEEPING.iter().any(|own| key.starts_with(own)));
        let config = Self { version, first_columns, properties };
        config.check()?;
        Ok(config)
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Stops unless the property is absent or has one of these values.
    fn expect(&self, key: &str, known: &[&str]) -> Result<(), Stop> {
        match self.get(key) {
            Some(value) if !known.iter().any(|known| known.eq_ignore_ascii_case(value)) => {
                Err(Stop::unknown(format!("`{key}={value}`")))
            }
            _ => Ok(()),
        }
    }

    fn check(&self) -> Result<(), Stop> {
        if !(6..=9).contains(&self.version) {
            return Err(Stop::unknown(format!("Hudi's table version {}", self.version)));
        }
        self.expect("hoodie.table.type", &["COPY_ON_WRITE", "MERGE_ON_READ"])?;
        self.expect("hoodie.table.format", &["native"])?;
        self.expect("hoodie.timeline.path", &["timeline"])?;
        self.expect("hoodie.timeline.history.path", &["history"])?;
        // The specification spells these two otherwise than Hudi's own writer does.
        self.expect("hoodie.table.timeline.path", &["timeline"])?;
        self.expect("hoodie.table.timeline.history.path", &["history", "timeline/history"])?;
        self.expect("hoodie.archivelog.folder", &["archived", "history"])?;
        self.expect("hoodie.bootstrap.base.path", &[])?;
        self.expect("hoodie.datasource.write.drop.partition.columns", &["false"])
    }

    /// Stops unless a log record simply replaces the earlier one of its key.
    pub(super) fn check_merging(&self) -> Result<(), Stop> {
        self.expect("hoodie.table.precombine.field", &[])?;
        self.expect("hoodie.table.ordering.fields", &[])?;
        self.expect("hoodie.table.partial.update.mode", &["NONE"])?;
        self.expect("hoodie.record.merge.mode", &["COMMIT_TIME_ORDERING", "EVENT_TIME_ORDERING"])?;
        self.expect("hoodie.compaction.payload.class", &PLAIN_PAYLOADS)?;
        self.expect("hoodie.table.legacy.payload.class", &PLAIN_PAYLOADS)
    }

    pub(super) fn partition_by(&self) -> Vec<PartitionField> {
        let fields = self.get("hoodie.table.partition.fields").into_iter();
        // A field may name its key generator after a colon.
        let columns = fields.flat_map(|list| list.split(',')).filter_map(|it| it.split(':').next());
        let identity = |column: &str| PartitionField {
            column: column.trim().to_owned(),
            transform: Transform::Identity,
        };
        columns.map(identity).collect()
    }

    pub(super) fn definition(&self, schema: Option<Schema>) -> Definition {
        let protocol =
            Protocol { reader: self.version, writer: self.version, ..Protocol::default() };
        Definition {
            schema: schema.or_else(|| Some(Labels::default().schema(self.first_columns.as_ref()?))),
            partition_by: Some(self.partition_by()),
            protocol: Some(protocol),
            properties: Some(self.properties.clone()),
        }
    }
}
