//! Makes the rows that an operation writes, as an Arrow file for its driver.

use std::fmt::Write;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray, StringBuilder,
    new_null_array,
};
use arrow::compute::cast;
use arrow::ipc::writer::StreamWriter;
use lakequake_history::rows::{Decoder, is_core};
use lakequake_history::value::{Digits, array};
use lakequake_history::{ColumnDefinition, ColumnType, OperationId, Row, RowSet, Value};
use lakequake_scenario::BatchForm;
use twox_hash::XxHash3_64;

use crate::batch_forms::reshaped;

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
    /// The rows as a scenario gives them, one for each key. Their payload follows from their identity.
    pub literal: Vec<Row>,
    /// The types that some columns have in the batch, and not in the table.
    pub types: Vec<(String, ColumnType)>,
    pub forms: Vec<BatchForm>,
    /// The table has a column or a check that a client may refuse to write.
    pub is_table_odd: bool,
}

impl Recipe {
    /// How its batch differs from the table's own types and order.
    pub(crate) fn shape(&self) -> Vec<String> {
        let retyped = (!self.types.is_empty()).then(|| "retyped".to_owned());
        self.forms.iter().map(ToString::to_string).chain(retyped).collect()
    }

    pub(crate) fn is_odd(&self) -> bool {
        self.is_table_odd || !self.literal.is_empty() || !self.shape().is_empty()
    }

    pub(crate) fn part(&self, key: i64) -> Option<&str> {
        self.parts[key.rem_euclid(self.parts.len() as i64) as usize].as_deref()
    }

    /// Writes the rows to a file for the driver, and returns them for the history.
    pub(crate) fn write(&self, path: &Path) -> anyhow::Result<RowSet> {
        // A form, and whether a column has a null, must hold for all of the rows.
        let length = if self.is_odd() { self.keys.len().max(1) } else { BATCH_ROWS };
        let mut forms = self.forms.clone();
        forms.sort_by_key(|form| *form != BatchForm::Reordered);
        let (mut decoder, mut rows) = (Decoder::default(), Vec::with_capacity(self.keys.len()));
        let mut writer = None;
        for first in (0..self.keys.len().max(1)).step_by(length) {
            let mut batch = self.batch(first..self.keys.len().min(first + length))?;
            if !self.is_malformed {
                decoder.decode(&batch, &mut rows)?;
            }
            if !forms.is_empty() {
                batch = reshaped(&batch, &forms)?;
            }
            let writer = match &mut writer {
                Some(writer) => writer,
                None => writer.insert(StreamWriter::try_new_buffered(
                    File::create(path)?,
                    batch.schema_ref(),
                )?),
            };
            let count = batch.num_rows();
            let piece =
                if forms.contains(&BatchForm::Chunked) { count.div_ceil(3) } else { BATCH_ROWS };
            for at in (0..count).step_by(piece.max(1)) {
                writer.write(&batch.slice(at, piece.min(count - at)))?;
            }
        }
        writer.iter_mut().try_for_each(StreamWriter::finish)?;
        rows.iter_mut().for_each(|row| self.settle(row));
        Ok(RowSet::new(rows))
    }

    /// Makes the row what the table should hold of it.
    fn settle(&self, row: &mut Row) {
        for column in
            self.columns.iter().filter(|it| self.types.iter().any(|(name, _)| *name == it.name))
        {
            row.set(&column.name, row.value(&column.name).converted(&column.kind));
        }
        for column in self.columns.iter().filter(|column| !self.sends(column)) {
            row.set(&column.name, row.value(column.generated.as_deref().unwrap_or_default()));
        }
    }

    /// A generated column is left to the client, unless a row gives it.
    fn sends(&self, column: &ColumnDefinition) -> bool {
        column.generated.is_none()
            || self.literal.iter().any(|row| !row.value(&column.name).is_null())
    }

    fn batch(&self, places: Range<usize>) -> anyhow::Result<RecordBatch> {
        let (keys, literal) = (
            &self.keys[places.clone()],
            self.literal.get(places.clone()).filter(|it| !it.is_empty()),
        );
        let identity =
            |at: usize| self.literal.get(at).map_or((self.origin.0, at as i32), Row::identity);
        // Every value derives from the row's identity and its column's name.
        let hashes = |name: &str| {
            let hash = |(origin, ordinal): (i32, i32)| {
                let seed = XxHash3_64::oneshot_with_seed(origin as u64, name.as_bytes());
                XxHash3_64::oneshot_with_seed(seed, &ordinal.to_le_bytes())
            };
            Vec::from_iter(places.clone().map(identity).map(hash))
        };
        let column = |ColumnDefinition { name, kind, required, .. }: &ColumnDefinition| {
            let kind = self.types.iter().find(|it| it.0 == *name).map_or(kind, |it| &it.1);
            let of = |all: Vec<Value>| array(kind, &Vec::from_iter(&all));
            let given = self.given.as_ref().and_then(|given| given.column_by_name(name));
            let values: ArrayRef = match name.as_str() {
                "payload" => payloads(hashes(name), self.payload_bytes)?,
                _ if let Some(rows) = literal => {
                    of(rows.iter().map(|row| row.value(name)).collect())?
                }
                _ if let Some(given) = given => {
                    cast(&given.slice(places.start, keys.len()), &kind.arrow())?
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
                "part" => Arc::new(StringArray::from_iter(keys.iter().map(|&key| self.part(key)))),
                "origin" => Arc::new(Int32Array::from_value(self.origin.0, keys.len())),
                "ordinal" => {
                    Arc::new(Int32Array::from_iter_values(places.clone().map(|at| at as i32)))
                }
                "trail" => Arc::new(StringArray::from_iter_values(keys.iter().map(|_| ""))),
                _ => {
                    let value = |hash| {
                        if hash % 8 == 0 && !required {
                            Value::Null
                        } else {
                            ordinary(kind, hash >> 8)
                        }
                    };
                    of(hashes(name).into_iter().map(value).collect())?
                }
            };
            let is_nullable = !required || values.null_count() > 0;
            Ok((name.clone(), values, is_nullable))
        };
        let columns = self.columns.iter().filter(|column| self.sends(column)).map(column);
        Ok(RecordBatch::try_from_iter_with_nullable(columns.collect::<anyhow::Result<Vec<_>>>()?)?)
    }
}

/// Texts that do not compress away, so that a file is as large as its rows say.
fn payloads(hashes: Vec<u64>, bytes: usize) -> anyhow::Result<ArrayRef> {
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

/// A value that no client should have trouble with.
fn ordinary(kind: &ColumnType, number: u64) -> Value {
    let below = |limit: u64| (number % limit) as i64;
    let item = |kind: &ColumnType, initial: char| match kind {
        ColumnType::Long => Value::Integer(below(1000)),
        ColumnType::String => Value::text(&format!("{initial}{}", below(1000))),
        _ => ordinary(kind, number),
    };
    match kind {
        ColumnType::Boolean => Value::Boolean(below(2) == 1),
        ColumnType::Int => Value::Integer(below(1 << 30)),
        ColumnType::Long => Value::Integer(below(1 << 50)),
        ColumnType::Float | ColumnType::Double => Value::float(below(4000) as f64 / 4.0 - 500.0),
        ColumnType::Decimal(precision, scale) => Value::Decimal(
            Digits(i128::from(below(1 << 40)) % 10i128.pow((*precision).into())),
            *scale,
        ),
        ColumnType::String => item(kind, 'v'),
        ColumnType::Binary => Value::Binary(format!("v{}", below(1000)).as_bytes().into()),
        // A few days, so that partitioning by time makes a few partitions.
        ColumnType::Date => Value::Date(20_000 + below(3) as i32),
        ColumnType::Timestamp | ColumnType::TimestampNtz => {
            Value::Timestamp(1_728_000_000_000_000 + below(2 * 86_400_000_000))
        }
        ColumnType::List(element) => Value::List([item(element, 'v')].into()),
        ColumnType::Struct(fields) => Value::fields(
            fields.iter().map(|(name, kind)| (name.clone().into(), item(kind, 'v'))).collect(),
        ),
        ColumnType::Map(key, value) => Value::map(vec![(item(key, 'k'), item(value, 'v'))]),
    }
}
