//! Reads entries and checkpoints for the files that they name.
//!
//! The log tells files apart by path and deletion vector. So here an action's `path` is its file's
//! name followed by the vector's id, and the replay and the comparison of checkpoints hold as they are.

use std::sync::Arc;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::audit::{Survey, Unread};
use crate::delta::actions::{self, Actions, Add, Metadata, Remove, Vector};
use crate::delta::paths::LOG;
use crate::delta::{checkpoint, features};
use crate::report::{Failure, Stop};

/// A vector in a file stands between its length and its checksum.
const VECTOR_FRAME_BYTES: u64 = 8;
const ENCODED_UUID_CHARS: usize = 20;

#[derive(Default)]
pub(super) struct Entry {
    pub(super) actions: Actions,
    /// Every file that it mentions.
    pub(super) names: Vec<String>,
    /// The adds that bring rows, as opposed to new statistics.
    pub(super) new_data: Vec<String>,
    /// Change data files, with their sizes.
    pub(super) changes: Vec<(String, u64)>,
    pub(super) timestamp_ms: Option<i64>,
    pub(super) is_vacuum: bool,
    /// Features that we do not know, and that readers need not.
    pub(super) unknown: Vec<String>,
    sidecars: Vec<String>,
}

#[derive(Deserialize)]
struct Change {
    path: String,
    size: u64,
}

impl Entry {
    /// Reads the files of one entry or checkpoint, and their sidecars. An error names its file.
    pub(super) fn read(
        survey: &Survey,
        names: &[String],
    ) -> Result<Result<Self, (String, Unread)>, Stop> {
        let mut entry = Self::default();
        let mut names = names.to_vec();
        // A sidecar names no others.
        for _ in 0..2 {
            for name in names {
                if let Err(unread) = survey.decode(&name, |it| entry.decode(&name, it, survey))? {
                    return Ok(Err((name, unread)));
                }
            }
            names = std::mem::take(&mut entry.sidecars);
        }
        Ok(Ok(entry))
    }

    fn decode(&mut self, name: &str, content: Bytes, survey: &Survey) -> Result<(), Failure> {
        if !name.ends_with(".json") {
            return checkpoint::each_action(content, |kind, action| {
                self.push(kind, action, survey)
            });
        }
        for line in serde_json::Deserializer::from_slice(&content).into_iter::<Map<_, _>>() {
            for (kind, action) in line? {
                self.push(&kind, action, survey)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, kind: &str, mut action: Value, survey: &Survey) -> Result<(), Failure> {
        match kind {
            _ if action.is_null() => {}
            "add" => {
                let is_new_data = action["dataChange"] == true;
                let mut add = Add { stats: None, ..Add::deserialize(action)? };
                add.path = self.identify(&add.path, add.deletion_vector.as_deref(), survey)?;
                add.partition_values.retain(|_, value| !value.is_empty());
                self.new_data.extend(is_new_data.then(|| add.path.clone()));
                self.actions.adds.push(Arc::new(add));
            }
            "remove" => {
                let remove = Remove::deserialize(action)?;
                let path =
                    self.identify(&remove.path, remove.deletion_vector.as_deref(), survey)?;
                self.actions.removes.push(Remove { path, ..remove });
            }
            "cdc" => {
                let Change { path, size } = Change::deserialize(action)?;
                self.changes.push((survey.name(&decoded(&path)?), size));
            }
            "sidecar" => {
                let path = decoded(&String::deserialize(&action["path"])?)?;
                let path = if path.contains('/') { path } else { format!("{LOG}_sidecars/{path}") };
                self.sidecars.push(survey.name(&path));
            }
            "metaData" => {
                // Databricks creates a streaming table before it knows the schema.
                if let Some(fields) = action.as_object_mut() {
                    let schema = fields.entry("schemaString").or_insert(Value::Null);
                    if schema.is_null() {
                        *schema = json!(r#"{"fields": []}"#);
                    }
                }
                let metadata = Metadata::deserialize(action)?;
                features::check_encoding(&metadata)?;
                self.actions.metadata = Some(Arc::new(metadata));
            }
            "protocol" => {
                let for_readers = action["readerFeatures"].clone();
                let protocol = actions::protocol(action)?;
                features::check_versions(&protocol)?;
                for feature in protocol.features.iter().filter(|it| !features::is_auditable(it)) {
                    if for_readers.as_array().is_some_and(|all| all.contains(&json!(feature))) {
                        return Err(Failure::unknown(format!("the Delta feature `{feature}`")));
                    }
                    self.unknown.push(feature.clone());
                }
                self.actions.protocol = Some(protocol);
            }
            "txn" => self.actions.push_txn(action)?,
            "commitInfo" => {
                let time = |field: &str| action[field].as_i64();
                self.timestamp_ms = time("inCommitTimestamp").or(time("timestamp"));
                self.is_vacuum =
                    action["operation"].as_str().is_some_and(|it| it.contains("VACUUM"));
            }
            // The protocol has readers skip other actions: one that matters comes with a feature.
            _ => {}
        }
        Ok(())
    }

    fn identify(
        &mut self,
        path: &str,
        vector: Option<&Vector>,
        survey: &Survey,
    ) -> Result<String, Failure> {
        let name = survey.name(&decoded(path)?);
        let identity = format!("{name}{}", suffix(vector));
        self.names.push(name);
        self.names.extend(vector_file(vector, survey)?.map(|(name, _)| name));
        Ok(identity)
    }
}

fn decoded(path: &str) -> Result<String, Failure> {
    Ok(percent_decode_str(path).decode_utf8()?.into_owned())
}

/// How a vector is stored, and where. Old delta-rs checkpoints hold an empty vector for none.
fn storage(vector: Option<&Vector>) -> Option<(&str, &str)> {
    let kind = vector?.storage_type.as_deref().filter(|kind| !kind.is_empty())?;
    Some((kind, vector?.path_or_inline_dv.as_deref().unwrap_or_default()))
}

fn suffix(vector: Option<&Vector>) -> String {
    let Some((kind, place)) = storage(vector) else { return String::new() };
    let offset = vector.and_then(|it| it.offset).map(|offset| format!("@{offset}"));
    format!(" (deletion vector {kind}{place}{})", offset.unwrap_or_default())
}

/// The name of the data file behind an add that [`Entry`] has read.
pub(super) fn data_file(add: &Add) -> &str {
    add.path.strip_suffix(&suffix(add.deletion_vector.as_deref())).unwrap_or(&add.path)
}

/// The file that holds a vector, and the least size that it must have.
pub(super) fn vector_file(
    vector: Option<&Vector>,
    survey: &Survey,
) -> Result<Option<(String, u64)>, Failure> {
    let (Some((kind, place)), Some(vector)) = (storage(vector), vector) else { return Ok(None) };
    let path = match kind {
        "i" => return Ok(None),
        "p" => decoded(place)?,
        "u" => {
            let bad = || Failure::unparsable(format_args!("`{place}` names no deletion vector"));
            let at = place.len().checked_sub(ENCODED_UUID_CHARS).ok_or_else(bad)?;
            let (folder, id) = place.split_at_checked(at).ok_or_else(bad)?;
            let id = uuid::Uuid::from_slice(&z85::decode(id).map_err(|_| bad())?)?;
            format!("./{folder}/deletion_vector_{id}.bin")
        }
        _ => return Err(Failure::unknown(format!("deletion vectors of the type `{kind}`"))),
    };
    let sizes = [vector.offset, vector.size_in_bytes].map(|it| u64::from(it.unwrap_or(0)));
    Ok(Some((survey.name(&path), sizes[0] + sizes[1] + VECTOR_FRAME_BYTES)))
}
