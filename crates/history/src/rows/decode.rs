//! From Arrow batches, in whatever physical types a client chose, to rows.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use arrow::error::ArrowError;
use twox_hash::XxHash3_64;

use super::{CORE, Row, Text, are_foreign, is_core, sorted_cells};
use crate::value::values;

/// Rows mostly take turns among a few texts, and comparing with those is faster than hashing.
const FEW_TEXTS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("there is no column `{0}`")]
    MissingColumn(&'static str),
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

/// Decodes batches, sharing equal texts among their rows.
#[derive(Default)]
pub struct Decoder {
    first: Vec<Text>,
    others: HashMap<String, Text>,
}

impl Decoder {
    /// Appends the batch's rows in their order. The core columns are found by name. Every other
    /// column becomes a cell that is labelled with the column's name.
    pub fn decode(&mut self, batch: &RecordBatch, rows: &mut Vec<Row>) -> Result<(), DecodeError> {
        let column = |name| batch.column_by_name(name).ok_or(DecodeError::MissingColumn(name));
        let typed =
            |name, kind| -> Result<ArrayRef, DecodeError> { Ok(cast(column(name)?, &kind)?) };
        let key = typed("key", DataType::Int64)?;
        let origin = typed("origin", DataType::Int32)?;
        let ordinal = typed("ordinal", DataType::Int32)?;
        let (part, trail) = (typed("part", DataType::Utf8)?, typed("trail", DataType::Utf8)?);
        let payload = column("payload")?;
        let payload = if payload.data_type() == &DataType::Binary {
            payload.clone()
        } else {
            cast(&cast(payload, &DataType::Utf8)?, &DataType::Binary)?
        };
        let payload =
            Vec::from_iter(payload.as_binary::<i32>().iter().map(|it| it.map(XxHash3_64::oneshot)));

        let mut others = Vec::new();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            if !is_core(field.name()) && array.logical_null_count() < array.len() {
                others.push((self.text(field.name()), values(array)?));
            }
        }

        let numbers = key.as_primitive::<Int64Type>().iter();
        let numbers = numbers
            .zip(origin.as_primitive::<Int32Type>())
            .zip(ordinal.as_primitive::<Int32Type>());
        let texts = part.as_string::<i32>().iter().zip(trail.as_string::<i32>());
        rows.extend(numbers.zip(texts).enumerate().map(
            |(at, (((key, origin), ordinal), (part, trail)))| {
                let cells = others
                    .iter_mut()
                    .map(|(label, all)| (label.clone(), std::mem::take(&mut all[at])));
                Row {
                    key: key.unwrap_or(i64::MIN),
                    origin: origin.unwrap_or(i32::MIN),
                    ordinal: ordinal.unwrap_or(i32::MIN),
                    part: part.map(|part| self.text(part)),
                    payload: payload[at].unwrap_or_default(),
                    trail: trail.filter(|trail| !trail.is_empty()).map(|trail| self.text(trail)),
                    cells: if cells.len() == 0 { None } else { sorted_cells(cells.collect()) },
                }
            },
        ));
        Ok(())
    }

    /// The same for the columns of a table's file, which may be a user's own table.
    pub fn decode_stored(
        &mut self,
        batch: &RecordBatch,
        rows: &mut Vec<Row>,
    ) -> Result<(), DecodeError> {
        let names = || batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        if !are_foreign(names()) {
            return self.decode_some(batch, rows);
        }
        let mut columns = Vec::new();
        for (name, array) in names().zip(batch.columns()) {
            columns.push((self.text(name), values(array)?));
        }
        rows.extend((0..batch.num_rows()).map(|at| {
            let cells =
                columns.iter_mut().map(|(it, all)| (it.clone(), std::mem::take(&mut all[at])));
            Row::foreign(sorted_cells(cells.collect()))
        }));
        Ok(())
    }

    /// The same for a batch that may lack core columns, which are then null.
    pub fn decode_some(
        &mut self,
        batch: &RecordBatch,
        rows: &mut Vec<Row>,
    ) -> Result<(), DecodeError> {
        let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        let absent = CORE.into_iter().filter(|(name, _)| batch.column_by_name(name).is_none());
        let absent =
            absent.map(|(name, kind)| (name, new_null_array(&kind.arrow(), batch.num_rows())));
        let columns = names.zip(batch.columns().iter().cloned()).chain(absent);
        self.decode(&RecordBatch::try_from_iter(columns)?, rows)
    }

    /// The one shared copy of a text.
    pub fn text(&mut self, text: &str) -> Text {
        // `==` would call the C library, which takes longer than such short texts do.
        let is_it = |known: &&Text| known.len() == text.len() && known.bytes().eq(text.bytes());
        let first = self.first.iter().find(is_it);
        if let Some(shared) = first.or_else(|| self.others.get(text)) {
            return shared.clone();
        }
        let shared = Arc::new(text.to_owned());
        if self.first.len() < FEW_TEXTS {
            self.first.push(shared.clone());
        } else {
            self.others.insert(text.to_owned(), shared.clone());
        }
        shared
    }
}
