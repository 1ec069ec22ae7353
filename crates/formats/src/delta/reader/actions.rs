//! The actions of a log entry or a checkpoint.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use lakequake_history::{Protocol, Schema};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::paths::sidecar_path;
use super::schema::Leaf;
use super::vector::{self, FileId, Vector};
use super::{checkpoint, features, schema};
use crate::location::Location;
use crate::report::Failure;

/// Values by physical column name. Nulls are left out.
pub(super) type Partition = BTreeMap<String, String>;

#[derive(Clone, Default)]
pub(super) struct Actions {
    pub(super) adds: Vec<Arc<Add>>,
    pub(super) removes: Vec<Remove>,
    pub(super) change_data: Vec<Add>,
    pub(super) metadata: Option<Arc<Metadata>>,
    pub(super) protocol: Option<Protocol>,
    pub(super) txns: BTreeMap<String, i64>,
    /// The configuration of each domain of metadata. `None` removes the domain.
    pub(super) domains: BTreeMap<String, Option<String>>,
    /// The in-commit timestamp, if the first action has one.
    pub(super) timestamp_ms: Option<i64>,
    /// What a V2 checkpoint says of itself.
    pub(super) checkpoint_version: Option<i64>,
    pub(super) sidecars: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    /// Decoded, and relative to the table.
    pub(super) path: String,
    pub(super) size: u64,
    #[serde(default, deserialize_with = "partition")]
    pub(super) partition_values: Partition,
    pub(super) data_change: Option<bool>,
    pub(super) stats: Option<String>,
    /// A checkpoint's typed copies, which readers take in place of the texts.
    #[serde(default, rename = "stats_parsed", deserialize_with = "json_text")]
    pub(super) stats_parsed: Option<String>,
    #[serde(rename = "partitionValues_parsed")]
    pub(super) partition_values_parsed: Option<BTreeMap<String, Value>>,
    pub(super) base_row_id: Option<i64>,
    #[serde(default, deserialize_with = "vector::deserialize")]
    pub(super) deletion_vector: Option<Box<Vector>>,
    /// The file that holds the vector, named as `path` is.
    #[serde(skip)]
    pub(super) vector_file: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Remove {
    pub(super) path: String,
    pub(super) deletion_timestamp: Option<i64>,
    #[serde(default, deserialize_with = "vector::deserialize")]
    pub(super) deletion_vector: Option<Box<Vector>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    #[serde(skip)]
    pub(super) schema: Schema,
    /// The physical names of the columns, by their ids.
    #[serde(skip)]
    pub(super) field_ids: BTreeMap<i64, String>,
    #[serde(skip)]
    pub(super) leaves: Vec<Leaf>,
    /// From which type to which, at any depth.
    #[serde(skip)]
    pub(super) type_changes: Vec<(String, String)>,
    pub(super) partition_columns: Vec<String>,
    #[serde(default, deserialize_with = "without_nulls")]
    pub(super) configuration: BTreeMap<String, String>,
    pub(super) format: Option<Encoding>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Encoding {
    pub(super) provider: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versions {
    min_reader_version: u32,
    min_writer_version: u32,
    reader_features: Option<Vec<String>>,
    writer_features: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Txn {
    app_id: String,
    version: i64,
}

#[derive(Deserialize)]
struct Domain {
    domain: String,
    configuration: Option<String>,
    removed: Option<bool>,
}

impl Add {
    pub(super) fn id(&self) -> FileId {
        FileId::new(&self.path, self.deletion_vector.as_deref())
    }
}

impl Remove {
    pub(super) fn id(&self) -> FileId {
        FileId::new(&self.path, self.deletion_vector.as_deref())
    }
}

impl Metadata {
    pub(super) fn parse(action: &Value) -> Result<Self, Failure> {
        let mut metadata = Self::deserialize(action)?;
        schema::read(&String::deserialize(&action["schemaString"])?, &mut metadata)?;
        Ok(metadata)
    }
}

impl Actions {
    pub(super) fn from_entry(content: Bytes, location: &Location) -> Result<Self, Failure> {
        let (mut actions, mut is_first) = (Self::default(), true);
        checkpoint::each_line(&content, |name, action| {
            if !action.is_null() && std::mem::take(&mut is_first) && name == "commitInfo" {
                actions.timestamp_ms = action["inCommitTimestamp"].as_i64();
            }
            actions.push(name, action, location)
        })?;
        Ok(actions)
    }

    pub(super) fn push(
        &mut self,
        name: &str,
        action: Value,
        location: &Location,
    ) -> Result<(), Failure> {
        let relative = |path: &str| -> Result<String, Failure> {
            Ok(location.relative(&percent_decode_str(path).decode_utf8()?)?)
        };
        match name {
            _ if action.is_null() => {}
            "add" => {
                let mut add = Add::deserialize(action)?;
                add.path = relative(&add.path)?;
                let file = add.deletion_vector.as_deref().map(Vector::file).transpose()?.flatten();
                add.vector_file = file.map(|path| location.relative(&path)).transpose()?;
                self.adds.push(Arc::new(add));
            }
            "remove" => {
                let remove = Remove::deserialize(action)?;
                self.removes.push(Remove { path: relative(&remove.path)?, ..remove });
            }
            "metaData" => {
                let metadata = Metadata::parse(&action)?;
                features::check_metadata(&metadata)?;
                self.metadata = Some(Arc::new(metadata));
            }
            "protocol" => {
                let protocol = protocol(action)?;
                features::check_protocol(&protocol)?;
                self.protocol = Some(protocol);
            }
            "txn" => self.push_txn(action)?,
            "cdc" => {
                let file = Add::deserialize(action)?;
                self.change_data.push(Add { path: relative(&file.path)?, ..file });
            }
            "domainMetadata" => self.push_domain(action)?,
            "checkpointMetadata" => self.checkpoint_version = action["version"].as_i64(),
            "sidecar" => {
                self.sidecars.push(sidecar_path(relative(&String::deserialize(&action["path"])?)?));
            }
            // An action that mattered would come with a feature, so readers must ignore the rest.
            _ => {}
        }
        Ok(())
    }

    pub(super) fn push_domain(&mut self, action: Value) -> Result<(), Failure> {
        let Domain { domain, configuration, removed } = Domain::deserialize(action)?;
        let is_live = removed != Some(true);
        self.domains.insert(domain, is_live.then(|| configuration.unwrap_or_default()));
        Ok(())
    }

    pub(super) fn push_txn(&mut self, action: Value) -> Result<(), Failure> {
        let txn = Txn::deserialize(action)?;
        self.txns.insert(txn.app_id, txn.version);
        Ok(())
    }
}

pub(super) fn protocol(action: Value) -> Result<Protocol, Failure> {
    let versions = Versions::deserialize(action)?;
    let (reader, writer) = (versions.min_reader_version, versions.min_writer_version);
    // Below these versions the lists have no meaning, and checkpoints leave them out.
    let lists = [
        versions.reader_features.filter(|_| reader >= features::READER_VERSION),
        versions.writer_features.filter(|_| writer >= features::WRITER_VERSION),
    ];
    let features = lists.into_iter().flatten().flatten().collect();
    Ok(Protocol { reader, writer, features })
}

fn json_text<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Value>::deserialize(value)?.map(|value| value.to_string()))
}

/// The protocol reads an empty partition value of any type as null.
fn partition<'de, D: Deserializer<'de>>(map: D) -> Result<Partition, D::Error> {
    Ok(without_nulls(map)?.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

fn without_nulls<'de, D: Deserializer<'de>>(map: D) -> Result<BTreeMap<String, String>, D::Error> {
    let map = Option::<BTreeMap<String, Option<String>>>::deserialize(map)?;
    Ok(map.into_iter().flatten().filter_map(|(key, value)| Some((key, value?))).collect())
}
