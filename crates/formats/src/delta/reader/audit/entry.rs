//! Reads entries and checkpoints for the files that they name.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::audit::{Survey, Unread};
use crate::delta::reader::actions::{self, Actions, Add, Metadata, Remove};
use crate::delta::reader::paths::sidecar_path;
use crate::delta::reader::vector::{FileId, Vector};
use crate::delta::reader::{checkpoint, features};
use crate::report::{Failure, Stop};

#[derive(Default)]
pub(super) struct Entry {
    pub(super) actions: Actions,
    /// Every file that it mentions.
    pub(super) names: Vec<String>,
    /// The adds that bring rows, as opposed to new statistics.
    pub(super) new_data: Vec<FileId>,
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
                let push = |kind: &str, action| entry.push(kind, action, survey);
                let decode = |content| checkpoint::each_action(&name, content, push);
                if let Err(unread) = survey.decode(&name, decode)? {
                    return Ok(Err((name, unread)));
                }
            }
            names = std::mem::take(&mut entry.sidecars);
        }
        Ok(Ok(entry))
    }

    fn push(&mut self, kind: &str, mut action: Value, survey: &Survey) -> Result<(), Failure> {
        match kind {
            _ if action.is_null() => {}
            "add" => {
                let mut add = Add::deserialize(action)?;
                add.path = self.mention(&add.path, survey)?;
                add.vector_file = self.mention_vector(add.deletion_vector.as_deref(), survey)?;
                self.new_data.extend((add.data_change == Some(true)).then(|| add.id()));
                self.actions.adds.push(Arc::new(add));
            }
            "remove" => {
                let remove = Remove::deserialize(action)?;
                let path = self.mention(&remove.path, survey)?;
                self.mention_vector(remove.deletion_vector.as_deref(), survey)?;
                self.actions.removes.push(Remove { path, ..remove });
            }
            "cdc" => {
                let Change { path, size } = Change::deserialize(action)?;
                self.changes.push((survey.name(&decoded(&path)?), size));
            }
            "sidecar" => {
                let path = decoded(&String::deserialize(&action["path"])?)?;
                self.sidecars.push(survey.name(&sidecar_path(path)));
            }
            "metaData" => {
                // Databricks creates a streaming table before it knows the schema.
                if let Some(fields) = action.as_object_mut() {
                    let schema = fields.entry("schemaString").or_insert(Value::Null);
                    if schema.is_null() {
                        *schema = json!(r#"{"fields": []}"#);
                    }
                }
                let metadata = Metadata::parse(&action)?;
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
            "domainMetadata" => self.actions.push_domain(action)?,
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

    /// Notes a file, and gives its name.
    fn mention(&mut self, path: &str, survey: &Survey) -> Result<String, Failure> {
        let name = survey.name(&decoded(path)?);
        self.names.push(name.clone());
        Ok(name)
    }

    fn mention_vector(
        &mut self,
        vector: Option<&Vector>,
        survey: &Survey,
    ) -> Result<Option<String>, Failure> {
        let name = vector.map(Vector::file).transpose()?.flatten().map(|path| survey.name(&path));
        self.names.extend(name.clone());
        Ok(name)
    }
}

fn decoded(path: &str) -> Result<String, Failure> {
    Ok(percent_decode_str(path).decode_utf8()?.into_owned())
}
