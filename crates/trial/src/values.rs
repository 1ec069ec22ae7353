//! Rows as a batch, for SQL.

use arrow::array::RecordBatch;

use lakequake_history::{Column, Labels, Row, Schema, rows};

/// The rows with every column of the schema but the payload.
pub(crate) fn batch(all: &[Row], schema: &Schema, labels: Labels) -> anyhow::Result<RecordBatch> {
    let core = rows::CORE.map(|(name, kind)| Column::by_name(name, &kind));
    let own = schema.0.iter().filter(|column| !rows::is_core(&column.name));
    let mut columns = Vec::new();
    for column in core.iter().filter(|column| column.name != "payload").chain(own) {
        columns.extend(column.array(all, labels).transpose()?.map(|it| (&column.name, it, true)));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}
