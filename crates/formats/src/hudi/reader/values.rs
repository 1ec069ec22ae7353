//! From the Avro values in log blocks to Arrow columns.

use std::sync::Arc;

use apache_avro::Schema;
use apache_avro::schema::RecordField;
use apache_avro::types::Value;
use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array,
    Int32Array, Int64Array, ListArray, MapArray, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field};

use crate::report::Failure;

/// The values, which were decoded with this schema, as one array.
pub(super) fn column(schema: &Schema, values: &[&Value]) -> Result<ArrayRef, Failure> {
    // A value of any other variant is the null of an optional.
    macro_rules! each {
        ($variant:ident, $value:ident => $taken:expr) => {
            values.iter().map(|value| match value {
                Value::$variant($value) => Some($taken),
                _ => None,
            })
        };
    }
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|value| **value != Value::Null)));
    Ok(match schema {
        Schema::Union(union) => {
            let mut present = union.variants().iter().filter(|variant| **variant != Schema::Null);
            let (Some(only), None) = (present.next(), present.next()) else {
                return Err(Failure::unknown("a column that is a union of types"));
            };
            let inner = values.iter().map(|&value| match value {
                Value::Union(_, inner) => inner,
                value => value,
            });
            column(only, &inner.collect::<Vec<_>>())?
        }
        Schema::Boolean => Arc::new(BooleanArray::from_iter(each!(Boolean, it => *it))),
        Schema::Int => Arc::new(Int32Array::from_iter(each!(Int, it => *it))),
        Schema::Long => Arc::new(Int64Array::from_iter(each!(Long, it => *it))),
        Schema::Float => Arc::new(Float32Array::from_iter(each!(Float, it => *it))),
        Schema::Double => Arc::new(Float64Array::from_iter(each!(Double, it => *it))),
        Schema::String => Arc::new(StringArray::from_iter(each!(String, it => it))),
        Schema::Bytes => Arc::new(BinaryArray::from_iter(each!(Bytes, it => it))),
        Schema::Date => Arc::new(Date32Array::from_iter(each!(Date, it => *it))),
        Schema::TimestampMicros => {
            let micros = TimestampMicrosecondArray::from_iter(each!(TimestampMicros, it => *it));
            Arc::new(micros.with_timezone("UTC"))
        }
        Schema::LocalTimestampMicros => {
            Arc::new(TimestampMicrosecondArray::from_iter(each!(LocalTimestampMicros, it => *it)))
        }
        Schema::Decimal(decimal) => {
            let numbers = each!(Decimal, it => unscaled(it)).map(Option::transpose);
            let numbers = numbers.collect::<Result<Decimal128Array, _>>()?;
            let (precision, scale) = (decimal.precision.try_into()?, decimal.scale.try_into()?);
            Arc::new(numbers.with_precision_and_scale(precision, scale)?)
        }
        Schema::Array(array) => {
            let lists: Vec<_> =
                each!(Array, it => &it[..]).map(Option::unwrap_or_default).collect();
            let items = column(&array.items, &lists.iter().copied().flatten().collect::<Vec<_>>())?;
            let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.len()));
            Arc::new(ListArray::try_new(field("element", &items), offsets, items, nulls())?)
        }
        Schema::Map(map) => {
            let lengths = each!(Map, it => it.len()).map(Option::unwrap_or_default);
            let (keys, items): (Vec<_>, Vec<_>) = each!(Map, it => it).flatten().flatten().unzip();
            let items = column(&map.types, &items)?;
            let keys: ArrayRef = Arc::new(StringArray::from_iter_values(keys));
            let key = Arc::new(Field::new("key", DataType::Utf8, false));
            let entries = StructArray::from(vec![(key, keys), (field("value", &items), items)]);
            let entry = Field::new_struct("key_value", entries.fields().clone(), false);
            let offsets = OffsetBuffer::from_lengths(lengths);
            Arc::new(MapArray::try_new(Arc::new(entry), offsets, entries, nulls(), false)?)
        }
        Schema::Record(record) => {
            let columns = columns(&record.fields, values)?;
            let fields = columns.iter().map(|(name, values)| field(name, values)).collect();
            let arrays = columns.into_iter().map(|(_, values)| values).collect();
            Arc::new(StructArray::try_new(fields, arrays, nulls())?)
        }
        other => {
            let kind = apache_avro::schema::SchemaKind::from(other);
            return Err(Failure::unknown(format!("a column of Avro's type {kind:?}")));
        }
    })
}

/// The records' fields, as an array each.
pub(super) fn columns<'a>(
    fields: &'a [RecordField],
    records: &[&Value],
) -> Result<Vec<(&'a str, ArrayRef)>, Failure> {
    let one = |(at, field): (usize, &'a RecordField)| {
        let values = records.iter().map(|record| match record {
            Value::Record(values) => values.get(at).map_or(&Value::Null, |(_, value)| value),
            _ => &Value::Null,
        });
        Ok((field.name.as_str(), column(&field.schema, &values.collect::<Vec<_>>())?))
    };
    fields.iter().enumerate().map(one).collect()
}

fn field(name: &str, values: &ArrayRef) -> Arc<Field> {
    Arc::new(Field::new(name, values.data_type().clone(), true))
}

fn unscaled(decimal: &apache_avro::Decimal) -> Result<i128, Failure> {
    let bytes = Vec::<u8>::try_from(decimal)?;
    if bytes.len() > size_of::<i128>() {
        return Err(Failure::unknown("a decimal of more than 128 bits"));
    }
    let sign = -i128::from(bytes.first().is_some_and(|first| *first >= 0x80));
    Ok(bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte)))
}
