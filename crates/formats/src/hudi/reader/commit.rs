//! What a completed write says of itself.

use std::collections::BTreeMap;

use lakequake_history::Column;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::numbering::Numbered;
use super::paths::GroupId;
use super::schema;
use crate::report::Failure;

/// Table services record the schema that they read, which may be out of date when they complete.
const SERVICES: [&str; 4] = ["CLUSTER", "COMPACT", "INDEX", "LOG_COMPACT"];

#[derive(Default)]
pub(super) struct Commit {
    pub(super) written: Vec<Written>,
    pub(super) replaced: Vec<GroupId>,
    /// The table's columns from here on, if the commit sets them.
    pub(super) columns: Option<Vec<Column>>,
    pub(super) numbered: Option<Numbered>,
    pub(super) operation: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Written {
    /// Absent if the task wrote nothing.
    pub(super) path: Option<String>,
    pub(super) num_writes: Option<u64>,
    pub(super) file_size_in_bytes: Option<u64>,
    /// The files of change data that go with it.
    pub(super) cdc_stats: Option<BTreeMap<String, u64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    partition_to_write_stats: Option<BTreeMap<String, Vec<Written>>>,
    partition_to_replace_file_ids: Option<BTreeMap<String, Vec<String>>>,
    extra_metadata: Option<BTreeMap<String, Option<String>>>,
    operation_type: Option<String>,
}

impl Commit {
    pub(super) fn decode(content: &[u8]) -> Result<Self, Failure> {
        if content.is_empty() {
            return Ok(Self::default());
        }
        let metadata: Metadata = document(content)?;
        let extra = metadata.extra_metadata.unwrap_or_default();
        let extra = |key: &str| extra.get(key)?.as_deref().filter(|text| !text.is_empty());
        let operation = metadata.operation_type.unwrap_or_default().to_uppercase();
        let schema = extra("schema").filter(|_| !SERVICES.contains(&operation.as_str()));
        let replaced = metadata.partition_to_replace_file_ids.into_iter().flatten();
        let written = metadata.partition_to_write_stats.into_iter().flatten();
        Ok(Self {
            written: written.flat_map(|(_, files)| files).collect(),
            replaced: replaced
                .flat_map(|(folder, ids)| ids.into_iter().map(move |id| (folder.clone(), id)))
                .collect(),
            columns: schema.map(schema::decode).transpose()?,
            numbered: extra("latest_schema").map(serde_json::from_str).transpose()?,
            operation,
        })
    }
}

/// The content of an instant's file: an Avro file of one record, or JSON.
pub(super) fn document<T: DeserializeOwned>(content: &[u8]) -> Result<T, Failure> {
    if !content.starts_with(b"Obj\x01") {
        return Ok(serde_json::from_slice(content)?);
    }
    let record = crate::iceberg::reader::avro::open(content)?.next();
    let record = record.ok_or_else(|| Failure::unparsable("it holds no record"))??;
    Ok(serde_json::from_value(record.try_into()?)?)
}
