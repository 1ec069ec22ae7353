//! Gives rows their values back, for SQL.
//!
//! The oracles keep only a digest of each value. But every right value is one that the workload
//! wrote, so remembering those is enough. A value that nobody wrote reads as null.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray, UInt32Array,
    new_empty_array, new_null_array,
};
use arrow::compute::{cast, concat, take};
use lakequake_history::rows::is_core;
use lakequake_history::{Column, ColumnType, Row, Schema};

#[derive(Default)]
pub(crate) struct Values(HashMap<u64, Vec<ArrayRef>>);

/// How the cells of some rows are labelled.
#[derive(Clone, Copy)]
pub(crate) enum Labels {
    /// As in a client's read.
    Names,
    /// As in the oracle's rows.
    Ids,
}

impl Values {
    /// `rows` are the batch's, in its order.
    pub(crate) fn learn(&mut self, batch: &RecordBatch, rows: &[Row]) -> anyhow::Result<()> {
        for (at, row) in rows.iter().enumerate() {
            for (name, digest) in row.cells.iter().flat_map(|cells| cells.iter()) {
                let Some(column) = batch.column_by_name(name) else { continue };
                let known = self.0.entry(*digest).or_default();
                if known.iter().all(|value| value.data_type() != column.data_type()) {
                    known.push(take(column, &UInt32Array::from(vec![at as u32]), None)?);
                }
            }
        }
        Ok(())
    }

    /// The rows with every column of the schema but the payload.
    pub(crate) fn batch(
        &self,
        rows: &[Row],
        schema: &Schema,
        labels: Labels,
    ) -> anyhow::Result<RecordBatch> {
        let mut columns: Vec<(&str, ArrayRef)> = vec![
            ("key", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.key)))),
            ("part", Arc::new(StringArray::from_iter(rows.iter().map(Row::part)))),
            ("origin", Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.origin)))),
            ("ordinal", Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.ordinal)))),
            ("trail", Arc::new(StringArray::from_iter_values(rows.iter().map(Row::trail)))),
        ];
        for Column { name, id, kind } in schema.0.iter().filter(|column| !is_core(&column.name)) {
            let Ok(kind) = kind.parse().map(ColumnType::arrow) else { continue };
            let label = if matches!(labels, Labels::Ids) { id } else { name };
            let value = |row: &Row| {
                let cell = row
                    .cells
                    .iter()
                    .flat_map(|cells| cells.iter())
                    .find(|(known, _)| **known == *label);
                let known =
                    cell.and_then(|(_, digest)| self.0.get(digest)).map_or(&[][..], Vec::as_slice);
                // After a column is widened, its values are known only in their old type.
                let exact = known.iter().find(|value| *value.data_type() == kind).cloned();
                exact
                    .or_else(|| known.iter().find_map(|value| cast(value, &kind).ok()))
                    .unwrap_or_else(|| new_null_array(&kind, 1))
            };
            let values = Vec::from_iter(rows.iter().map(value));
            let values = Vec::from_iter(values.iter().map(AsRef::as_ref));
            columns.push((
                name,
                if values.is_empty() { new_empty_array(&kind) } else { concat(&values)? },
            ));
        }
        Ok(RecordBatch::try_from_iter_with_nullable(
            columns.into_iter().map(|(name, values)| (name, values, true)),
        )?)
    }
}
