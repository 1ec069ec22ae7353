//! What delete files and deletion vectors say.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use bytes::Bytes;
use lakequake_history::{Row, Value};

use super::manifest::{Context, Kind};
use crate::data::parquet::field_id;
use crate::data::{DataFile, Positions, parquet, vector};
use crate::location::Location;
use crate::report::Failure;

const FILE_PATH_ID: i32 = 2_147_483_546;
const POS_ID: i32 = 2_147_483_545;

pub(super) struct Deletes {
    /// How many positions or values there are.
    pub(super) count: u64,
    /// By data file.
    pub(super) positions: BTreeMap<String, Positions>,
    pub(super) equality: Option<Equality>,
}

pub(super) struct Equality {
    labels: Vec<String>,
    values: HashSet<Vec<Value>>,
    /// No row of ours with another key matches.
    keys: RangeInclusive<i64>,
}

impl Deletes {
    pub(super) fn decode(content: Bytes, kind: &Kind, context: Context) -> Result<Self, Failure> {
        match kind {
            Kind::Data => Err(Failure::unparsable("it is a data file")),
            Kind::Positions { of } => {
                let mut deletes = positions(content, context.location)?;
                deletes.positions.retain(|path, _| of.as_ref().is_none_or(|of| of == path));
                Ok(deletes)
            }
            Kind::Vector { of, offset, size } => {
                let deleted = vector::decode_at(&content, *offset, *size)?;
                let count = deleted.len();
                Ok(Self { count, positions: [(of.clone(), deleted)].into(), equality: None })
            }
            Kind::Equality { ids } => equality(content, ids, context),
        }
    }
}

fn positions(content: Bytes, location: &Location) -> Result<Deletes, Failure> {
    let (mut count, mut positions) = (0, BTreeMap::<String, Positions>::new());
    for batch in parquet::batches(content)? {
        let batch = batch?;
        let column = |id, kind| -> Result<_, Failure> {
            let ids = batch.schema_ref().fields().iter().map(|field| field_id(field));
            let at = ids.collect::<Result<Vec<_>, _>>()?.iter().position(|&found| found == id);
            let at = at.ok_or_else(|| Failure::unparsable(format_args!("it lacks field {id}")))?;
            Ok(cast(batch.column(at), &kind)?)
        };
        let (paths, places) =
            (column(FILE_PATH_ID, DataType::Utf8)?, column(POS_ID, DataType::Int64)?);
        for pair in paths.as_string::<i32>().iter().zip(places.as_primitive::<Int64Type>()) {
            let (Some(path), Some(place)) = pair else {
                return Err(Failure::unparsable("a position delete has a null"));
            };
            // A path outside the table is that of no file that we follow.
            let path = location.relative(path).unwrap_or_else(|_| path.to_owned());
            positions.entry(path).or_default().insert(place.try_into()?);
            count += 1;
        }
    }
    Ok(Deletes { count, positions, equality: None })
}

fn equality(content: Bytes, ids: &[i32], context: Context) -> Result<Deletes, Failure> {
    if ids.is_empty() {
        return Err(Failure::unparsable("its manifest names no `equality_ids`"));
    }
    let labels: Vec<_> = ids.iter().map(|&id| context.labels.label(id)).collect();
    // Rows are matched by whole columns. Ours keep no payload, and have a null trail as empty.
    let is_nested = |id: &i32| context.metadata.is_nested(*id);
    let is_inexact = |label: &String| ["payload", "trail"].contains(&&**label);
    if ids.iter().any(is_nested) || (context.labels.are_ours() && labels.iter().any(is_inexact)) {
        return Err(Failure::unknown("equality deletes on a nested field, `payload` or `trail`"));
    }
    let rows = DataFile::decode(content, |field| context.labels.physical(field), &[])?.rows();
    let key = |row: &Row| if let Value::Integer(key) = row.value("key") { key } else { i64::MIN };
    let keys = rows.iter().map(key).min().zip(rows.iter().map(key).max());
    let keys = keys.filter(|_| context.labels.are_ours() && labels.iter().any(|it| it == "key"));
    let keys = keys.map(|(least, most)| least..=most);
    let values = rows.iter().map(|row| project(row, &labels)).collect();
    let equality = Equality { labels, values, keys: keys.unwrap_or(i64::MIN..=i64::MAX) };
    Ok(Deletes { count: rows.len() as u64, positions: BTreeMap::new(), equality: Some(equality) })
}

impl Equality {
    pub(super) fn matches(&self, file: &DataFile) -> Positions {
        if file.rows().with_keys(&self.keys).is_empty() {
            return Positions::new();
        }
        let is_deleted = |row: &Row| self.values.contains(&project(row, &self.labels));
        file.positions().iter().filter(|&at| file.row(at).is_some_and(is_deleted)).collect()
    }
}

fn project(row: &Row, labels: &[String]) -> Vec<Value> {
    labels.iter().map(|label| row.value(label)).collect()
}
