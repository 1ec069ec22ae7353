//! The rows of the files that are live at the head.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lakequake_history::{Class, FileRef, Release};
use serde_json::Value;

use super::actions::{Add, Metadata};
use super::state::State;
use super::{features, schema};
use crate::Files;
use crate::data::{Bounds, Claims, DataFile, Difference, PartitionValue};
use crate::report::{Report, Stop};

#[derive(Clone, Default)]
pub(super) struct Live {
    files: HashMap<String, LiveFile>,
    pub(super) bytes: u64,
}

#[derive(Clone)]
struct LiveFile {
    add: Arc<Add>,
    /// Absent if the file could not be read.
    data: Option<DataFile>,
}

#[derive(Default)]
pub(super) struct Change {
    pub(super) rows: Difference,
    pub(super) protects: Vec<FileRef>,
    pub(super) releases: Vec<Release>,
}

impl Live {
    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// Brings the touched paths in line with `state`. Each comes with its tombstone's time, if any.
    pub(super) fn follow(
        &mut self,
        state: &State,
        touched: BTreeMap<String, Option<i64>>,
        files: &dyn Files,
        report: &mut Report,
    ) -> Result<Change, Stop> {
        let mut change = Change::default();
        for (path, tombstone_ms) in touched {
            let old = self.files.remove(&path);
            self.bytes = self.bytes.wrapping_sub(old.as_ref().map_or(0, |old| old.add.size));
            let Some(add) = state.files.get(&path) else {
                match old {
                    Some(old) => {
                        change.rows.remove(old.data.as_ref());
                        let tombstone_ms = tombstone_ms.or(Some(0));
                        change.releases.push(Release { path, tombstone_ms });
                    }
                    // An entry that we could not read may have added it.
                    None => change.rows.opaque |= state.incomplete,
                }
                continue;
            };

            let claims = claims(add, state.metadata.as_deref());
            let data = match old {
                Some(old) if old.add.partition_values == add.partition_values => old.data,
                old => {
                    state.metadata.as_deref().map_or(Ok(()), features::check_data)?;
                    let data = report.read(files, &path, |content| {
                        DataFile::decode(
                            content,
                            |field| Ok(field.name().clone()),
                            &claims.partition,
                        )
                    })?;
                    change.rows.add(data.as_ref());
                    // Without metadata we do not know the partition columns.
                    change.rows.opaque |= state.metadata.is_none();
                    match old {
                        Some(old) => change.rows.remove(old.data.as_ref()),
                        None => change.protects.push(FileRef {
                            path: path.clone(),
                            class: Class::Data,
                            size: Some(add.size),
                        }),
                    }
                    data
                }
            };
            if let Some(data) = &data {
                claims.check(&path, data, report);
            }
            self.bytes = self.bytes.wrapping_add(add.size);
            self.files.insert(path, LiveFile { add: add.clone(), data });
        }
        Ok(change)
    }
}

fn claims(add: &Add, metadata: Option<&Metadata>) -> Claims {
    let Some(metadata) = metadata else { return Claims::default() };
    // Statistics are optional, and readers do without those that they cannot parse.
    let stats: Value =
        add.stats.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    // Readers take a partition column's range from its partition value.
    let stat = |group: &str, column: &str| {
        stats[group].get(column).filter(|_| !metadata.partition_columns.iter().any(|c| c == column))
    };
    let numbers = |column| Bounds {
        lower: stat("minValues", column).and_then(Value::as_i64),
        upper: stat("maxValues", column).and_then(Value::as_i64),
    };
    let part = |group| stat(group, "part").and_then(Value::as_str).map(str::to_owned);
    let partition = metadata.partition_columns.iter().map(|column| {
        let text = add.partition_values.get(column).map(String::as_str);
        let value = schema::partition_value(&metadata.schema, column, text);
        PartitionValue { label: column.clone(), value }
    });
    Claims {
        rows: stats["numRecords"].as_i64(),
        key: numbers("key"),
        origin: numbers("origin"),
        part: Bounds { lower: part("minValues"), upper: part("maxValues") },
        part_nulls: stat("nullCount", "part").and_then(Value::as_i64),
        partition: partition.collect(),
        empty_is_null: true,
    }
}
