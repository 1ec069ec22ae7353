//! Row lineage, which a writer of format 3 carries along with each row that it copies.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{AsArray, Int64Array, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, Int64Type, Schema as ArrowSchema, SchemaRef as ArrowSchemaRef};
use iceberg::spec::{DataFile, DataFileBuilder, FormatVersion, Schema};

use crate::columns::{By, arrow_schema, reserved_field};
use crate::manifests::LiveFile;

pub(crate) const ROW_ID: &str = "_row_id";
pub(crate) const LAST_UPDATED: &str = "_last_updated_sequence_number";
const FIELDS: [(&str, i32); 2] = [(ROW_ID, 2_147_483_540), (LAST_UPDATED, 2_147_483_539)];

/// The shape in which rows are copied from file to file.
pub(crate) fn copying_shape(schema: &Schema, format: FormatVersion) -> Result<ArrowSchemaRef> {
    let mut fields = arrow_schema(schema, By::Id)?.fields().to_vec();
    if format == FormatVersion::V3 {
        fields.extend(FIELDS.map(|(name, id)| reserved_field(name, id, DataType::Int64).into()));
    }
    Ok(Arc::new(ArrowSchema::new(fields)))
}

/// Fills in what all the rows of a file inherit, if they are in the shape for copying.
pub(crate) fn inherit(rows: RecordBatch, file: &LiveFile) -> Result<RecordBatch> {
    let Some(first_row_id) = file.first_row_id else { return Ok(rows) };
    let mut columns = rows.columns().to_vec();
    for (name, start, step) in [(ROW_ID, first_row_id, 1), (LAST_UPDATED, file.sequence_number, 0)]
    {
        if let Ok(index) = rows.schema_ref().index_of(name) {
            let written = columns[index].as_primitive::<Int64Type>().iter().zip(0..);
            let filled = written.map(|(value, position)| value.unwrap_or(start + step * position));
            columns[index] = Arc::new(Int64Array::from_iter_values(filled));
        }
    }
    Ok(RecordBatch::try_new(rows.schema(), columns)?)
}

/// The rows with no value in this column of the lineage, so that they inherit a new one.
pub(crate) fn clear(rows: &RecordBatch, name: &str) -> Result<RecordBatch> {
    let mut columns = rows.columns().to_vec();
    if let Ok(index) = rows.schema_ref().index_of(name) {
        columns[index] = new_null_array(&DataType::Int64, rows.num_rows());
    }
    Ok(RecordBatch::try_new(rows.schema(), columns)?)
}

/// The file as a new manifest must list it: with the first row id that it inherited from the old one.
pub(crate) fn relisted(file: &LiveFile) -> Result<DataFile> {
    let data = file.data();
    if data.first_row_id() == file.first_row_id {
        return Ok(data.clone());
    }
    // The library can neither change a field nor start a builder from a file.
    let mut copy = DataFileBuilder::default();
    copy.content(data.content_type())
        .file_path(data.file_path().to_owned())
        .file_format(data.file_format())
        .partition_spec_id(file.layout.spec.spec_id())
        .partition(data.partition().clone())
        .record_count(data.record_count())
        .file_size_in_bytes(data.file_size_in_bytes())
        .column_sizes(data.column_sizes().clone())
        .value_counts(data.value_counts().clone())
        .null_value_counts(data.null_value_counts().clone())
        .nan_value_counts(data.nan_value_counts().clone())
        .lower_bounds(data.lower_bounds().clone())
        .upper_bounds(data.upper_bounds().clone())
        .split_offsets(data.split_offsets().map(<[i64]>::to_vec))
        .first_row_id(file.first_row_id);
    data.sort_order_id().map(|id| copy.sort_order_id(id));
    Ok(copy.build()?)
}
