//! Filters as the library's predicates.

use anyhow::{Context, Result, bail};
use iceberg::expr::{Predicate, Reference};
use iceberg::spec::{Datum, PrimitiveType};
use lakequake_history::{ColumnType, Comparison, Condition, Filter, Test, Value};

pub(crate) fn predicate(filter: &Filter) -> Result<Predicate> {
    filter.0.iter().try_fold(Predicate::AlwaysTrue, |all, condition| {
        Ok(all.and(match condition {
            Condition::Test(it) => test(it)?,
            Condition::Any(filters) => filters
                .iter()
                .try_fold(Predicate::AlwaysFalse, |any, it| anyhow::Ok(any.or(predicate(it)?)))?,
            Condition::Not(filter) => !predicate(filter)?,
            Condition::Unknown(_) => bail!("`unknown` is not declared"),
        }))
    })
}

fn test(test: &Test) -> Result<Predicate> {
    let datum = |value| datum(value, test);
    let all = || test.comparison.literals().iter().map(datum).collect::<Result<Vec<_>>>();
    let column =
        Reference::new([std::slice::from_ref(&test.column), &test.fields].concat().join("."));
    Ok(match &test.comparison {
        Comparison::Equal(value) => column.equal_to(datum(value)?),
        Comparison::NotEqual(value) => column.not_equal_to(datum(value)?),
        Comparison::Below(value) => column.less_than(datum(value)?),
        Comparison::AtMost(value) => column.less_than_or_equal_to(datum(value)?),
        Comparison::Above(value) => column.greater_than(datum(value)?),
        Comparison::AtLeast(value) => column.greater_than_or_equal_to(datum(value)?),
        Comparison::In(_) => column.is_in(all()?),
        Comparison::NotIn(_) => column.is_not_in(all()?),
        Comparison::Prefix(value) => column.starts_with(datum(value)?),
        Comparison::Null => column.is_null(),
        Comparison::NotNull => column.is_not_null(),
        Comparison::Nan => column.is_nan(),
    })
}

fn datum(value: &Value, Test { column, kind, .. }: &Test) -> Result<Datum> {
    let is_int = *kind == Some(ColumnType::Int) || ["origin", "ordinal"].contains(&column.as_str());
    Ok(match (value, kind) {
        (Value::Boolean(it), _) => Datum::bool(*it),
        (Value::Integer(it), _) if is_int => {
            Datum::int(i32::try_from(*it).context("an int has 32 bits")?)
        }
        (Value::Integer(it), _) => Datum::long(*it),
        (Value::Float(it), Some(ColumnType::Float)) => Datum::float(it.get() as f32),
        (Value::Float(it), _) => Datum::double(it.get()),
        (Value::Decimal(digits, _), &Some(ColumnType::Decimal(precision, scale))) => {
            let kind = PrimitiveType::Decimal { precision: precision.into(), scale: scale.into() };
            Datum::try_from_bytes(&digits.0.to_be_bytes(), kind)?
        }
        (Value::Text(it), _) => Datum::string(it),
        (Value::Binary(it), _) => Datum::binary(it.iter().copied()),
        (Value::Date(it), _) => Datum::date(*it),
        (Value::Timestamp(it), Some(ColumnType::Timestamp)) => Datum::timestamptz_micros(*it),
        (Value::Timestamp(it), _) => Datum::timestamp_micros(*it),
        _ => bail!("{value} is no value of a filter"),
    })
}
