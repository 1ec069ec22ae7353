//! Makes the rows that an operation writes, as an Arrow file for its driver.

use std::fmt::Write;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::bail;
use arrow::array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int32Array, Int64Array, ListArray,
    MapArray, RecordBatch, StringArray, StringBuilder, StructArray, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::ipc::writer::StreamWriter;
use lakequake_history::rows::{Decoder, is_core};
use lakequake_history::{ColumnDefinition, ColumnType, OperationId, RowSet};
use parking_lot::Mutex;
use twox_hash::XxHash3_64;

use crate::values::Values;

const BATCH_ROWS: usize = 65_536;

/// The rows of one operation, before they are made.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub origin: OperationId,
    pub keys: Vec<i64>,
    /// The values of `part`, which rows take in turn by key.
    pub parts: Vec<Option<String>>,
    pub payload_bytes: usize,
    pub columns: Vec<ColumnDefinition>,
    /// A query's values, a row for each key. The table's own columns that it lacks are null.
    pub given: Option<RecordBatch>,
    /// The keys go as texts, of which the last is no number. No row of it may be published.
    pub is_malformed: bool,
}

impl Recipe {
    /// Writes the rows to a file for the driver, and returns them for the history.
    pub(crate) fn write(
        &self,
        path: &Path,
        values: Option<&Mutex<Values>>,
    ) -> anyhow::Result<RowSet> {
        let schema = self.batch(0, &[])?.schema();
        let mut writer = StreamWriter::try_new_buffered(File::create(path)?, &schema)?;
        let (mut decoder, mut rows) = (Decoder::default(), Vec::with_capacity(self.keys.len()));
        for (at, keys) in self.keys.chunks(BATCH_ROWS).enumerate() {
            let batch = self.batch((at * BATCH_ROWS) as i32, keys)?;
            writer.write(&batch)?;
            if !self.is_malformed {
                decoder.decode(&batch, &mut rows)?;
                values
                    .iter()
                    .try_for_each(|values| values.lock().learn(&batch, &rows[at * BATCH_ROWS..]))?;
            }
        }
        writer.finish()?;
        Ok(RowSet::new(rows))
    }

    fn batch(&self, first: i32, keys: &[i64]) -> anyhow::Result<RecordBatch> {
        let ordinals = first..first + keys.len() as i32;
        // Every value derives from the row's identity and its column's name.
        let hashes = |name: &str| {
            let seed = XxHash3_64::oneshot_with_seed(self.origin.0 as u64, name.as_bytes());
            ordinals
                .clone()
                .map(move |ordinal| XxHash3_64::oneshot_with_seed(seed, &ordinal.to_le_bytes()))
        };
        let part =
            |key: &i64| self.parts[key.rem_euclid(self.parts.len() as i64) as usize].as_deref();
        let column = |ColumnDefinition { name, kind }: &ColumnDefinition| {
            let given = self.given.as_ref().and_then(|given| given.column_by_name(name));
            let values: ArrayRef = match name.as_str() {
                _ if let Some(given) = given => {
                    cast(&given.slice(first as usize, keys.len()), &kind.arrow())?
                }
                _ if self.given.is_some() && !is_core(name) => {
                    new_null_array(&kind.arrow(), keys.len())
                }
                "key" if self.is_malformed => {
                    let text = |key: &i64| {
                        if Some(key) == self.keys.last() {
                            "no number".to_owned()
                        } else {
                            key.to_string()
                        }
                    };
                    Arc::new(StringArray::from_iter_values(keys.iter().map(text)))
                }
                "key" => Arc::new(Int64Array::from(keys.to_vec())),
                "part" => Arc::new(StringArray::from_iter(keys.iter().map(part))),
                "origin" => Arc::new(Int32Array::from_value(self.origin.0, keys.len())),
                "ordinal" => Arc::new(Int32Array::from_iter_values(ordinals.clone())),
                "payload" => payloads(hashes(name), self.payload_bytes)?,
                "trail" => Arc::new(StringArray::from_iter_values(keys.iter().map(|_| ""))),
                _ => values(*kind, &hashes(name).collect::<Vec<_>>())?,
            };
            Ok((name.clone(), values, true))
        };
        Ok(RecordBatch::try_from_iter_with_nullable(
            self.columns.iter().map(column).collect::<anyhow::Result<Vec<_>>>()?,
        )?)
    }
}

/// Texts that do not compress away, so that a file is as large as its rows say.
fn payloads(hashes: impl Iterator<Item = u64>, bytes: usize) -> anyhow::Result<ArrayRef> {
    let (mut payloads, mut text) = (StringBuilder::new(), String::new());
    for mut hash in hashes {
        text.clear();
        while text.len() < bytes {
            write!(text, "{hash:016x}")?;
            hash = hash.rotate_left(23).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
        payloads.append_value(&text[..bytes]);
    }
    Ok(Arc::new(payloads.finish()))
}

/// Values of a type, one in eight of them null.
fn values(kind: ColumnType, hashes: &[u64]) -> anyhow::Result<ArrayRef> {
    let numbers = |below: u64| -> Vec<Option<i64>> {
        hashes.iter().map(|hash| (hash % 8 != 0).then_some(((hash >> 8) % below) as i64)).collect()
    };
    let longs = |below| -> ArrayRef { Arc::new(Int64Array::from(numbers(below))) };
    let texts = || -> ArrayRef {
        Arc::new(StringArray::from_iter(
            numbers(1000).into_iter().map(|n| n.map(|n| format!("v{n}"))),
        ))
    };
    let nulls = Some(NullBuffer::from_iter(hashes.iter().map(|hash| hash % 8 != 0)));
    // A null list or map has no items, and any other has one.
    let offsets =
        OffsetBuffer::<i32>::from_lengths(hashes.iter().map(|hash| usize::from(hash % 8 != 0)));
    let items = Int64Array::from_iter_values(numbers(1000).into_iter().flatten());
    let plain: ArrayRef = match (kind, kind.arrow()) {
        (ColumnType::Boolean, _) => {
            Arc::new(BooleanArray::from_iter(numbers(2).into_iter().map(|n| n.map(|n| n == 1))))
        }
        (ColumnType::Float | ColumnType::Double, _) => Arc::new(Float64Array::from_iter(
            numbers(4000).into_iter().map(|n| n.map(|n| n as f64 / 4.0 - 500.0)),
        )),
        (ColumnType::Decimal, DataType::Decimal128(precision, scale)) => {
            let values =
                Decimal128Array::from_iter(numbers(1 << 40).into_iter().map(|n| n.map(i128::from)));
            Arc::new(values.with_precision_and_scale(precision, scale)?)
        }
        (ColumnType::String | ColumnType::Binary, _) => texts(),
        // A few days, so that partitioning by time makes a few partitions.
        (ColumnType::Date, _) => Arc::new(Int32Array::from_iter(
            numbers(3).into_iter().map(|n| n.map(|n| 20_000 + n as i32)),
        )),
        (ColumnType::Timestamp | ColumnType::TimestampNtz, _) => Arc::new(Int64Array::from_iter(
            numbers(2 * 86_400_000_000).into_iter().map(|n| n.map(|n| 1_728_000_000_000_000 + n)),
        )),
        (_, DataType::List(item)) => {
            Arc::new(ListArray::try_new(item, offsets, Arc::new(items), nulls)?)
        }
        (_, DataType::Struct(fields)) => {
            Arc::new(StructArray::try_new(fields, vec![longs(1000), texts()], nulls)?)
        }
        (_, DataType::Map(entry, _)) => {
            let DataType::Struct(fields) = entry.data_type().clone() else {
                bail!("a map's entry is a struct")
            };
            let keys =
                StringArray::from_iter_values(items.values().iter().map(|n| format!("k{n}")));
            let entries =
                StructArray::try_new(fields, vec![Arc::new(keys), Arc::new(items)], None)?;
            Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false)?)
        }
        (ColumnType::Int, _) => longs(1 << 30),
        _ => longs(1 << 50),
    };
    Ok(cast(&plain, &kind.arrow())?)
}
