//! Reads the actions of the log's files, whether JSON or Parquet.

use arrow::array::{Array, AsArray, make_array};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use arrow::util::display::array_value_to_string;
use bytes::Bytes;
use serde_json::{Map, Value};

use crate::data::parquet;
use crate::report::Failure;

pub(super) fn each_line(
    content: &[u8],
    mut visit: impl FnMut(&str, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    for line in serde_json::Deserializer::from_slice(content).into_iter::<Map<_, _>>() {
        line?.into_iter().try_for_each(|(name, action)| visit(&name, action))?;
    }
    Ok(())
}

/// Visits the actions of a file in the log. In Parquet each cell is one, and most are null.
pub(super) fn each_action(
    path: &str,
    content: Bytes,
    mut visit: impl FnMut(&str, Value) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if path.ends_with(".json") {
        return each_line(&content, visit);
    }
    for batch in parquet::batches(content)? {
        let batch = batch?;
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            for row in 0..column.len() {
                visit(field.name(), json(column, row))?;
            }
        }
    }
    Ok(())
}

/// A value as a log entry would have it. The types that only statistics use become texts.
fn json(values: &dyn Array, at: usize) -> Value {
    match values.data_type() {
        kind if kind.is_null() || values.is_null(at) => Value::Null,
        DataType::Utf8 => values.as_string::<i32>().value(at).into(),
        DataType::Binary => String::from_utf8_lossy(values.as_binary::<i32>().value(at)).into(),
        DataType::Boolean => values.as_boolean().value(at).into(),
        DataType::Int32 => values.as_primitive::<Int32Type>().value(at).into(),
        DataType::Int64 => values.as_primitive::<Int64Type>().value(at).into(),
        DataType::Struct(fields) => fields
            .iter()
            .zip(values.as_struct().columns())
            .map(|(field, column)| (field.name().clone(), json(column, at)))
            .collect(),
        DataType::List(_) => {
            let items = values.as_list::<i32>().value(at);
            (0..items.len()).map(|item| json(&items, item)).collect()
        }
        DataType::Map(..) => {
            let pairs = values.as_map().value(at);
            let pair = |pair| {
                Some((
                    json(pairs.column(0), pair).as_str()?.to_owned(),
                    json(pairs.column(1), pair),
                ))
            };
            (0..pairs.len()).filter_map(pair).collect()
        }
        // Without its zone, a time is spelled in UTC.
        DataType::Timestamp(unit, Some(_)) => {
            let bare = values.slice(at, 1).to_data().into_builder();
            let bare = bare.data_type(DataType::Timestamp(*unit, None)).build();
            bare.map_or(Value::Null, |bare| json(&make_array(bare), 0))
        }
        _ => array_value_to_string(values, at).map_or(Value::Null, Value::from),
    }
}
