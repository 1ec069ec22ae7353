//! Rows as a batch, for SQL.

use arrow::array::RecordBatch;
use lakequake_history::value::array;
use lakequake_history::{Column, Labels, Row, Schema, rows};

/// The rows with every column of the schema but the payload.
pub(crate) fn batch(all: &[Row], schema: &Schema, labels: Labels) -> anyhow::Result<RecordBatch> {
    let core = rows::CORE.map(|(name, kind)| Column::by_name(name, &kind));
    let own = schema.0.iter().filter(|column| !rows::is_core(&column.name));
    let mut columns = Vec::new();
    for column in core.iter().filter(|column| column.name != "payload").chain(own) {
        let Some(kind) = column.column_type() else { continue };
        let value =
            |row: &Row| column.relabel(&row.value(column.label(labels)), labels, Labels::Names);
        let values = Vec::from_iter(all.iter().map(value));
        columns.push((&column.name, array(&kind, &Vec::from_iter(&values))?, true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}
