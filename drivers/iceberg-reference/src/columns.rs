//! Iceberg's types in Arrow, and fitting rows to a schema.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, RecordBatch, StructArray, new_null_array,
};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Field, Fields, Schema as ArrowSchema, SchemaRef, TimeUnit};
use iceberg::spec::{
    ListType, MapType, NestedField, NestedFieldRef, PrimitiveType, Schema, StructType, Type,
};
use lakequake_history::ColumnType;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY as FIELD_ID;

use crate::session::Unsupported;

/// How columns are paired: by name in a caller's rows, by field id in a data file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum By {
    Name,
    Id,
}

/// The schema in Arrow's terms. Its fields carry their ids only if they are to be paired by them.
pub(crate) fn arrow_schema(schema: &Schema, by: By) -> Result<SchemaRef> {
    Ok(Arc::new(ArrowSchema::new(arrow_fields(schema.as_struct().fields(), by)?)))
}

fn arrow_fields(fields: &[NestedFieldRef], by: By) -> Result<Fields> {
    fields.iter().map(|field| arrow_field(field, by)).collect()
}

fn arrow_field(field: &NestedField, by: By) -> Result<Field> {
    let kind = match &*field.field_type {
        Type::Primitive(primitive) => match primitive {
            PrimitiveType::Boolean => DataType::Boolean,
            PrimitiveType::Int => DataType::Int32,
            PrimitiveType::Long => DataType::Int64,
            PrimitiveType::Float => DataType::Float32,
            PrimitiveType::Double => DataType::Float64,
            PrimitiveType::Decimal { precision, scale } => {
                DataType::Decimal128((*precision).try_into()?, (*scale).try_into()?)
            }
            PrimitiveType::String => DataType::Utf8,
            PrimitiveType::Binary => DataType::Binary,
            PrimitiveType::Date => DataType::Date32,
            PrimitiveType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            PrimitiveType::Timestamptz => ColumnType::Timestamp.arrow(),
            other => bail!(Unsupported(format!("columns of type {other}"))),
        },
        Type::Struct(inner) => DataType::Struct(arrow_fields(inner.fields(), by)?),
        Type::List(list) => DataType::List(Arc::new(arrow_field(&list.element_field, by)?)),
        Type::Map(map) => {
            let entry = arrow_fields(&[map.key_field.clone(), map.value_field.clone()], by)?;
            DataType::Map(Arc::new(Field::new_struct("key_value", entry, false)), false)
        }
        other => bail!(Unsupported(format!("columns of type {other}"))),
    };
    let id = (by == By::Id).then(|| (FIELD_ID.to_owned(), field.id.to_string()));
    Ok(Field::new(&field.name, kind, !field.required).with_metadata(HashMap::from_iter(id)))
}

/// One of the format's own columns.
pub(crate) fn reserved_field(name: &str, id: i32, kind: DataType) -> Field {
    Field::new(name, kind, true).with_metadata([(FIELD_ID.to_owned(), id.to_string())].into())
}

/// A new optional field. It and its children take the ids after `last_id`.
pub(crate) fn new_field(name: &str, kind: &DataType, last_id: &mut i32) -> Result<NestedField> {
    *last_id += 1;
    let id = *last_id;
    let mut child = |name: &str, field: &Field| new_field(name, field.data_type(), last_id);
    let kind = match kind {
        DataType::Boolean => PrimitiveType::Boolean.into(),
        DataType::Int32 => PrimitiveType::Int.into(),
        DataType::Int64 => PrimitiveType::Long.into(),
        DataType::Float32 => PrimitiveType::Float.into(),
        DataType::Float64 => PrimitiveType::Double.into(),
        DataType::Decimal128(precision, scale) => {
            Type::decimal((*precision).into(), (*scale).try_into()?)?
        }
        DataType::Utf8 => PrimitiveType::String.into(),
        DataType::Binary => PrimitiveType::Binary.into(),
        DataType::Date32 => PrimitiveType::Date.into(),
        DataType::Timestamp(TimeUnit::Microsecond, None) => PrimitiveType::Timestamp.into(),
        DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => PrimitiveType::Timestamptz.into(),
        DataType::List(element) => Type::List(ListType::new(child("element", element)?.into())),
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| Ok(child(field.name(), field)?.into()));
            Type::Struct(StructType::new(fields.collect::<Result<_>>()?))
        }
        DataType::Map(entry, _) => {
            let [key, value] = &entry_fields(entry)?[..] else { bail!("a malformed map") };
            let key = NestedField { required: true, ..child("key", key)? };
            Type::Map(MapType::new(key.into(), child("value", value)?.into()))
        }
        other => bail!(Unsupported(format!("columns of type {other}"))),
    };
    Ok(NestedField::optional(id, name, kind))
}

/// The rows in the target's shape, with numbers promoted and missing columns null.
pub(crate) fn fit(rows: &RecordBatch, target: &SchemaRef, by: By) -> Result<RecordBatch> {
    let columns = fit_children(&StructArray::from(rows.clone()), target.fields(), by)?;
    Ok(RecordBatch::try_new(target.clone(), columns)?)
}

fn fit_children(source: &StructArray, targets: &Fields, by: By) -> Result<Vec<ArrayRef>> {
    let pair = |a: &Field, b: &Field| match by {
        By::Name => a.name() == b.name(),
        By::Id => a.metadata().get(FIELD_ID) == b.metadata().get(FIELD_ID),
    };
    for field in source.fields() {
        let name = field.name();
        match by {
            By::Name => ensure!(targets.find(name).is_some(), "the table has no column {name:?}"),
            By::Id => ensure!(field.metadata().contains_key(FIELD_ID), "{name:?} has no field id"),
        }
    }
    let column = |target: &Field| match source.fields().iter().position(|f| pair(f, target)) {
        Some(index) => fit_array(source.column(index), target.data_type(), by)
            .with_context(|| format!("in column {:?}", target.name())),
        None => Ok(new_null_array(target.data_type(), source.len())),
    };
    targets.iter().map(|target| column(target)).collect()
}

fn fit_array(array: &ArrayRef, target: &DataType, by: By) -> Result<ArrayRef> {
    use DataType as T;
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), target) {
        (T::Struct(_), T::Struct(fields)) => {
            let children = fit_children(array.as_struct(), fields, by)?;
            Arc::new(StructArray::try_new(fields.clone(), children, nulls)?)
        }
        (T::List(_), T::List(element)) => {
            let list = array.as_list::<i32>();
            let values = fit_array(list.values(), element.data_type(), by)?;
            Arc::new(ListArray::try_new(element.clone(), list.offsets().clone(), values, nulls)?)
        }
        (T::LargeList(element), T::List(_)) => {
            fit_array(&cast(array, &T::List(element.clone()))?, target, by)?
        }
        (T::Map(..), T::Map(entry, _)) => {
            let (map, fields) = (array.as_map(), entry_fields(entry)?);
            let children = map.entries().columns().iter().zip(fields);
            let children = children.map(|(child, field)| fit_array(child, field.data_type(), by));
            let entries =
                StructArray::try_new(fields.clone(), children.collect::<Result<_>>()?, None)?;
            Arc::new(MapArray::try_new(
                entry.clone(),
                map.offsets().clone(),
                entries,
                nulls,
                false,
            )?)
        }
        (from, to) if from == to => array.clone(),
        (T::Int32, T::Int64)
        | (T::Float32, T::Float64)
        | (T::Decimal128(..), T::Decimal128(..))
        | (T::Timestamp(_, Some(_)), T::Timestamp(_, Some(_)))
        | (T::Timestamp(_, None), T::Timestamp(_, None))
        | (T::LargeUtf8 | T::Utf8View | T::Dictionary(..), T::Utf8)
        | (T::LargeBinary | T::BinaryView, T::Binary) => {
            cast_with_options(array, target, &CastOptions { safe: false, ..Default::default() })?
        }
        (from, to) => bail!("{from} cannot be promoted to {to}"),
    })
}

fn entry_fields(entry: &Field) -> Result<&Fields> {
    match entry.data_type() {
        DataType::Struct(fields) => Ok(fields),
        other => bail!("a map's entries are of type {other}"),
    }
}

pub(crate) fn column<'a>(rows: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    rows.column_by_name(name).with_context(|| format!("there is no column {name:?}"))
}
