//! Values from and to Arrow's arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal128Array, Float64Array, Int64Array,
    ListArray, MapArray, StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Field, Float64Type, Int64Type, TimeUnit,
    TimestampMicrosecondType,
};
use arrow::error::ArrowError;

use super::{Digits, Value};
use crate::ColumnType;

/// The array's values. A struct's fields are labelled by their names.
pub fn values(array: &ArrayRef) -> Result<Vec<Value>, ArrowError> {
    fn each<T>(all: impl IntoIterator<Item = Option<T>>, of: impl Fn(T) -> Value) -> Vec<Value> {
        all.into_iter().map(|it| it.map_or(Value::Null, &of)).collect()
    }
    let via = |kind: DataType| values(&cast(array, &kind)?);
    let places = || (0..array.len()).map(|at| array.is_valid(at).then_some(at));
    let span = |offsets: &[i32], at: usize| offsets[at] as usize..offsets[at + 1] as usize;
    Ok(match array.data_type() {
        DataType::Null => vec![Value::Null; array.len()],
        DataType::Boolean => each(array.as_boolean(), Value::Boolean),
        DataType::Int64 => each(array.as_primitive::<Int64Type>(), Value::Integer),
        DataType::Float64 => each(array.as_primitive::<Float64Type>(), Value::float),
        &DataType::Decimal128(_, scale @ 0..) => {
            each(array.as_primitive::<Decimal128Type>(), |it| {
                Value::Decimal(Digits(it), scale as u8)
            })
        }
        DataType::Utf8 => each(array.as_string::<i32>(), Value::text),
        DataType::LargeBinary => each(array.as_binary::<i64>(), |it| Value::Binary(it.into())),
        DataType::Date32 => each(array.as_primitive::<Date32Type>(), Value::Date),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            each(array.as_primitive::<TimestampMicrosecondType>(), Value::Timestamp)
        }
        DataType::Timestamp(_, zone) => {
            via(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))?
        }
        DataType::Date64 => via(DataType::Date32)?,
        DataType::LargeUtf8 | DataType::Utf8View => via(DataType::Utf8)?,
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => via(DataType::Decimal128(38, (*scale).max(0)))?,
        DataType::Dictionary(_, kind) => via((**kind).clone())?,
        DataType::RunEndEncoded(_, field) => via(field.data_type().clone())?,
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let items = values(list.values())?;
            each(places(), |at| Value::List(items[span(list.value_offsets(), at)].into()))
        }
        DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _) => via(DataType::List(item.clone()))?,
        DataType::Map(..) => {
            let map = array.as_map();
            let entries =
                Vec::from_iter(values(map.keys())?.into_iter().zip(values(map.values())?));
            each(places(), |at| Value::map(entries[span(map.value_offsets(), at)].to_vec()))
        }
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            let columns =
                columns.map(|(field, it)| Ok((Arc::new(field.name().clone()), values(it)?)));
            let columns: Vec<_> = columns.collect::<Result<_, ArrowError>>()?;
            each(places(), |at| {
                Value::fields(
                    columns.iter().map(|(name, it)| (name.clone(), it[at].clone())).collect(),
                )
            })
        }
        DataType::Time32(_) => via(DataType::Int32)?,
        DataType::Time64(_) | DataType::Duration(_) => via(DataType::Int64)?,
        kind if kind.is_integer() => via(DataType::Int64)?,
        kind if kind.is_floating() => via(DataType::Float64)?,
        _ => via(DataType::LargeBinary)?,
    })
}

/// The values as a column of the type. One that is of another kind becomes null.
pub fn array(kind: &ColumnType, all: &[&Value]) -> Result<ArrayRef, ArrowError> {
    macro_rules! each {
        ($pattern:pat => $taken:expr) => {
            all.iter().map(|value| if let $pattern = value { Some($taken) } else { None })
        };
    }
    let target = kind.arrow();
    let plain: ArrayRef = match (kind, target.clone()) {
        (ColumnType::Boolean, _) => {
            Arc::new(BooleanArray::from_iter(each!(Value::Boolean(it) => *it)))
        }
        (ColumnType::Float | ColumnType::Double, _) => {
            Arc::new(Float64Array::from_iter(each!(Value::Float(it) => it.get())))
        }
        (ColumnType::Decimal(..), _) => {
            let digits = Decimal128Array::from_iter(each!(Value::Decimal(it, _) => it.0));
            Arc::new(digits.with_data_type(target.clone()))
        }
        (ColumnType::String, _) => Arc::new(StringArray::from_iter(each!(Value::Text(it) => it))),
        (ColumnType::Binary, _) => Arc::new(BinaryArray::from_iter(each!(Value::Binary(it) => it))),
        (ColumnType::Date, _) => {
            Arc::new(Int64Array::from_iter(each!(Value::Date(it) => i64::from(*it))))
        }
        (ColumnType::List(element), DataType::List(field)) => {
            let (offsets, nulls, items) = flattened(each!(Value::List(it) => &it[..]));
            Arc::new(ListArray::try_new(field, offsets, array(element, &items)?, nulls)?)
        }
        (ColumnType::Map(key, value), DataType::Map(entry, _)) => {
            let (offsets, nulls, entries) = flattened(each!(Value::Map(it) => &it[..]));
            let (keys, items): (Vec<_>, Vec<_>) = entries.iter().map(|it| (&it.0, &it.1)).unzip();
            let fields = vec![
                Field::new("key", key.arrow(), false),
                Field::new("value", value.arrow(), true),
            ];
            let entries = StructArray::try_new(
                fields.into(),
                vec![array(key, &keys)?, array(value, &items)?],
                None,
            )?;
            Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false)?)
        }
        (ColumnType::Struct(parts), DataType::Struct(fields)) => {
            let column = |(name, kind): &(String, _)| {
                array(kind, &Vec::from_iter(all.iter().map(|value| value.field(name))))
            };
            let nulls = NullBuffer::from_iter(all.iter().map(|it| matches!(it, Value::Struct(_))));
            let columns = parts.iter().map(column).collect::<Result<_, _>>()?;
            Arc::new(StructArray::try_new(fields, columns, Some(nulls))?)
        }
        _ => {
            Arc::new(Int64Array::from_iter(each!(Value::Integer(it) | Value::Timestamp(it) => *it)))
        }
    };
    cast(&plain, &target)
}

fn flattened<'a, T>(
    lists: impl Iterator<Item = Option<&'a [T]>> + Clone,
) -> (OffsetBuffer<i32>, Option<NullBuffer>, Vec<&'a T>) {
    let offsets = OffsetBuffer::from_lengths(lists.clone().map(|list| list.map_or(0, <[_]>::len)));
    let nulls = NullBuffer::from_iter(lists.clone().map(|list| list.is_some()));
    (offsets, Some(nulls), lists.flatten().flatten().collect())
}
