//! Partition transforms, as Iceberg's specification defines them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int64Array, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Int64Type, TimeUnit};
use arrow::temporal_conversions::{MICROSECONDS_IN_DAY, date32_to_datetime};
use chrono::Datelike;
use lakequake_history::Transform;

const MICROSECONDS_IN_HOUR: i64 = MICROSECONDS_IN_DAY / 24;

/// The partition of each value. `None` if we do not implement the transform for their type.
pub(super) fn apply(transform: Transform, values: &ArrayRef) -> Option<ArrayRef> {
    use {DataType as Kind, Transform as To};
    const MICROS: TimeUnit = TimeUnit::Microsecond;
    let numbers = |map: &dyn Fn(i64) -> Option<i64>| -> Option<ArrayRef> {
        let values = cast(values, &Kind::Int64).ok()?;
        let mapped = values.as_primitive::<Int64Type>().iter().map(|value| match value {
            Some(value) => map(value).map(Some),
            None => Some(None),
        });
        Some(Arc::new(mapped.collect::<Option<Int64Array>>()?))
    };
    match (transform, values.data_type()) {
        (To::Identity, _) | (_, Kind::Null) => Some(values.clone()),
        (To::Bucket(0) | To::Truncate(0), _) => None,
        (
            To::Bucket(count),
            Kind::Int32 | Kind::Int64 | Kind::Date32 | Kind::Timestamp(MICROS, _),
        ) => numbers(&|value| bucket(&value.to_le_bytes(), count)),
        (To::Bucket(count), Kind::Utf8 | Kind::Binary) => {
            let values = cast(values, &Kind::Binary).ok()?;
            let buckets = values.as_binary::<i32>().iter().map(|value| bucket(value?, count));
            Some(Arc::new(buckets.collect::<Int64Array>()))
        }
        (To::Truncate(width), kind @ (Kind::Int32 | Kind::Int64)) => {
            // Writers disagree on a result that the type cannot hold.
            let least = if *kind == Kind::Int32 { i32::MIN.into() } else { i64::MIN };
            numbers(&|value| {
                value.checked_sub(value.rem_euclid(width.into())).filter(|&start| start >= least)
            })
        }
        (To::Truncate(width), Kind::Utf8) => {
            let start = |text: &str| text.chars().take(width as usize).collect::<String>();
            let starts = values.as_string::<i32>().iter().map(|text| text.map(start));
            Some(Arc::new(starts.collect::<StringArray>()))
        }
        (To::Bucket(count), Kind::Decimal128(..)) => {
            let values = values.as_primitive::<Decimal128Type>().iter();
            let buckets = values.map(|value| bucket(&fewest_bytes(value?), count));
            Some(Arc::new(buckets.collect::<Int64Array>()))
        }
        (To::Truncate(width), kind @ Kind::Decimal128(..)) => {
            let start = |value: i128| value.saturating_sub(value.rem_euclid(width.into()));
            let starts = values.as_primitive::<Decimal128Type>().unary::<_, Decimal128Type>(start);
            Some(Arc::new(starts.with_data_type(kind.clone())))
        }
        (To::Truncate(width), Kind::Binary) => {
            let values = values.as_binary::<i32>().iter();
            let starts = values.map(|bytes| bytes.map(|it| &it[..it.len().min(width as usize)]));
            Some(Arc::new(starts.collect::<BinaryArray>()))
        }
        (To::Hour, Kind::Timestamp(MICROS, _)) => {
            numbers(&|micros| Some(micros.div_euclid(MICROSECONDS_IN_HOUR)))
        }
        (_, Kind::Timestamp(MICROS, _)) => {
            numbers(&|micros| period(transform, micros.div_euclid(MICROSECONDS_IN_DAY)))
        }
        (_, Kind::Date32) => numbers(&|days| period(transform, days)),
        _ => None,
    }
}

fn bucket(mut bytes: &[u8], count: u32) -> Option<i64> {
    let hash = murmur3::murmur3_32(&mut bytes, 0).ok()?;
    Some(((hash & i32::MAX.cast_unsigned()) % count).into())
}

/// A number's big-endian two's complement, with no byte that only repeats its sign.
fn fewest_bytes(number: i128) -> Vec<u8> {
    let sign_bits = if number < 0 { number.leading_ones() } else { number.leading_zeros() };
    number.to_be_bytes()[(sign_bits as usize - 1) / 8..].to_vec()
}

/// The day, month or year since 1970 in which a day falls.
fn period(transform: Transform, days: i64) -> Option<i64> {
    let date = date32_to_datetime(days.try_into().ok()?)?;
    let years = i64::from(date.year() - 1970);
    match transform {
        Transform::Day => Some(days),
        Transform::Month => Some(years * 12 + i64::from(date.month0())),
        Transform::Year => Some(years),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Date32Array, Decimal128Array, Int32Array, TimestampMicrosecondArray};

    use super::*;

    #[test]
    fn transforms_give_the_values_of_the_specification() {
        let int = |value| Arc::new(Int32Array::from(vec![value])) as ArrayRef;
        let text = |value: &str| Arc::new(StringArray::from(vec![value])) as ArrayRef;
        let date: ArrayRef = Arc::new(Date32Array::from(vec![17486]));
        let time = |value| Arc::new(TimestampMicrosecondArray::from(vec![value])) as ArrayRef;
        let decimal = |value: i128| -> ArrayRef {
            Arc::new(Decimal128Array::from(vec![value]).with_precision_and_scale(4, 2).unwrap())
        };
        let whole = Transform::Bucket(i32::MAX.cast_unsigned());
        for (transform, value, expected) in [
            (whole, int(34), "2017239379"),
            (whole, text("iceberg"), "1210000089"),
            (whole, date.clone(), "1494153226"),
            (whole, decimal(1420), "1646729059"),
            (Transform::Truncate(50), decimal(1065), "10.50"),
            (Transform::Truncate(2), cast(&text("abc"), &DataType::Binary).unwrap(), "ab"),
            (Transform::Truncate(10), int(-1), "-10"),
            (Transform::Truncate(2), text("äöü"), "äö"),
            (Transform::Year, date.clone(), "47"),
            (Transform::Month, date, "574"),
            (Transform::Month, time(-1), "-1"),
            (Transform::Day, time(-1), "-1"),
            (Transform::Hour, time(2 * MICROSECONDS_IN_HOUR - 1), "1"),
        ] {
            let result = cast(&apply(transform, &value).unwrap(), &DataType::Utf8).unwrap();
            assert_eq!(result.as_string::<i32>().value(0), expected, "{transform:?}");
        }
        assert!(apply(Transform::Truncate(10), &int(i32::MIN)).is_none());
    }
}
