//! The same rows in the other Arrow types and orders that applications hand to a client.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, TimeUnit};
use lakequake_history::ColumnType;
use lakequake_history::value::{array, values};
use lakequake_scenario::BatchForm;

/// Half an hour off, so that it shows in the hour of a partition.
const ZONE: &str = "Asia/Kolkata";

pub(crate) fn reshaped(batch: &RecordBatch, forms: &[BatchForm]) -> anyhow::Result<RecordBatch> {
    let column = |(field, column): (&FieldRef, &ArrayRef)| {
        let mut column = column.clone();
        for &form in forms {
            column = in_form(&column, form)?;
        }
        anyhow::Ok((Field::clone(field).with_data_type(column.data_type().clone()), column))
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column);
    let mut columns: Vec<_> = columns.collect::<Result<_, _>>()?;
    if forms.contains(&BatchForm::Reordered) {
        columns.reverse();
    }
    let (fields, columns): (Vec<_>, _) = columns.into_iter().unzip();
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

/// A column stays as it is if the form would change one of its values.
fn in_form(column: &ArrayRef, form: BatchForm) -> anyhow::Result<ArrayRef> {
    let own = values(column)?;
    let changed = match (form, ColumnType::of_arrow(column.data_type())) {
        (BatchForm::Reordered, Some(kind)) => array(&reversed(&kind), &Vec::from_iter(&own)),
        (BatchForm::Dictionary, Some(ColumnType::String)) => {
            cast(column, &DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()))
        }
        _ => cast(column, &retyped(column.data_type(), form)),
    };
    let is_same = |changed: &ArrayRef| values(changed).is_ok_and(|values| values == own);
    Ok(changed.ok().filter(is_same).unwrap_or_else(|| column.clone()))
}

fn reversed(kind: &ColumnType) -> ColumnType {
    match kind {
        ColumnType::List(element) => ColumnType::List(reversed(element).into()),
        ColumnType::Map(key, value) => ColumnType::Map(key.clone(), reversed(value).into()),
        ColumnType::Struct(fields) => ColumnType::Struct(
            fields.iter().rev().map(|(name, it)| (name.clone(), reversed(it))).collect(),
        ),
        _ => kind.clone(),
    }
}

fn retyped(kind: &DataType, form: BatchForm) -> DataType {
    use {BatchForm as F, DataType as T};
    let field =
        |it: &FieldRef| Arc::new(Field::clone(it).with_data_type(retyped(it.data_type(), form)));
    match (kind, form) {
        (T::Utf8, F::Large) => T::LargeUtf8,
        (T::Binary, F::Large) => T::LargeBinary,
        (T::Utf8, F::View) => T::Utf8View,
        (T::Binary, F::View) => T::BinaryView,
        (T::Timestamp(_, zone), F::Seconds) => T::Timestamp(TimeUnit::Second, zone.clone()),
        (T::Timestamp(_, zone), F::Milliseconds) => {
            T::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        (T::Timestamp(_, zone), F::Nanoseconds) => T::Timestamp(TimeUnit::Nanosecond, zone.clone()),
        (T::Timestamp(unit, Some(_)), F::Zoned) => T::Timestamp(*unit, Some(ZONE.into())),
        (T::List(element), F::Large) | (T::LargeList(element), _) => T::LargeList(field(element)),
        (T::List(element), _) => T::List(field(element)),
        (T::Struct(fields), _) => T::Struct(fields.iter().map(field).collect()),
        (T::Map(entry, is_sorted), _) => T::Map(field(entry), *is_sorted),
        _ => kind.clone(),
    }
}
