//! The actions of a log entry or a checkpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lakequake_history::{Protocol, Schema};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{features, schema};
use crate::location::Location;
use crate::report::Failure;

#[derive(Clone, Default)]
pub(super) struct Actions {
    pub(super) adds: Vec<Arc<Add>>,
    pub(super) removes: Vec<Remove>,
    pub(super) metadata: Option<Arc<Metadata>>,
    pub(super) protocol: Option<Protocol>,
    pub(super) txns: BTreeMap<String, i64>,
    pub(super) features_written: BTreeSet<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    /// Decoded, and relative to the table.
    pub(super) path: String,
    pub(super) size: u64,
    /// Nulls are left out.
    #[serde(default, deserialize_with = "without_nulls")]
    pub(super) partition_values: BTreeMap<String, String>,
    pub(super) stats: Option<String>,
    pub(super) deletion_vector: Option<Box<Vector>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Vector {
    pub(super) storage_type: Option<String>,
    pub(super) path_or_inline_dv: Option<String>,
    pub(super) offset: Option<u32>,
    pub(super) size_in_bytes: Option<u32>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Remove {
    pub(super) path: String,
    pub(super) deletion_timestamp: Option<i64>,
    pub(super) deletion_vector: Option<Box<Vector>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    #[serde(rename = "schemaString", deserialize_with = "schema::deserialize")]
    pub(super) schema: Schema,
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

impl Actions {
    pub(super) fn from_entry(content: &[u8], location: &Location) -> Result<Self, Failure> {
        let mut actions = Self::default();
        for line in serde_json::Deserializer::from_slice(content).into_iter::<Map<_, _>>() {
            for (name, action) in line? {
                actions.push(&name, action, location)?;
            }
        }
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
                if add.deletion_vector.is_some() {
                    return Err(Failure::unknown("deletion vectors"));
                }
                add.path = relative(&add.path)?;
                // The protocol reads an empty partition value of any type as null.
                add.partition_values.retain(|_, value| !value.is_empty());
                self.adds.push(Arc::new(add));
            }
            "remove" => {
                let remove = Remove::deserialize(action)?;
                self.removes.push(Remove { path: relative(&remove.path)?, ..remove });
            }
            "metaData" => {
                let metadata = Metadata::deserialize(action)?;
                features::check_metadata(&metadata)?;
                self.metadata = Some(Arc::new(metadata));
            }
            "protocol" => {
                let protocol = protocol(action)?;
                features::check_protocol(&protocol)?;
                self.protocol = Some(protocol);
            }
            "txn" => self.push_txn(action)?,
            "cdc" => self.features_written.extend(["change_data".into()]),
            "domainMetadata" => self.features_written.extend(["domain_metadata".into()]),
            "commitInfo" => {}
            "checkpointMetadata" | "sidecar" => return Err(Failure::unknown("V2 checkpoints")),
            _ => return Err(Failure::unknown(format!("the Delta action `{name}`"))),
        }
        Ok(())
    }

    pub(super) fn push_txn(&mut self, action: Value) -> Result<(), Failure> {
        let txn = Txn::deserialize(action)?;
        self.txns.insert(txn.app_id, txn.version);
        self.features_written.insert("txn".into());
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

fn without_nulls<'de, D: Deserializer<'de>>(map: D) -> Result<BTreeMap<String, String>, D::Error> {
    let map = Option::<BTreeMap<String, Option<String>>>::deserialize(map)?;
    Ok(map.into_iter().flatten().filter_map(|(key, value)| Some((key, value?))).collect())
}
