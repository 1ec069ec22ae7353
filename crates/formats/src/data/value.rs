//! Single values in one ordered form, whether a data file, a log entry or a manifest gave them.

use arrow::compute::kernels::cast_utils::{Parser, parse_decimal, string_to_datetime};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, DecimalType};
use arrow::temporal_conversions::{date32_to_datetime, timestamp_us_to_datetime};

/// The types that have bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Boolean,
    Integer,
    Float,
    Double,
    /// With its scale.
    Decimal(i8),
    Date,
    Timestamp,
    Text,
    Binary,
}

/// Only the values of one domain compare.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) enum Value {
    /// Also a decimal without its scale, days, or microseconds.
    Integer(i128),
    Float(f64),
    Bytes(Box<[u8]>),
}

impl Domain {
    pub(crate) fn of(kind: &DataType) -> Option<Self> {
        Some(match kind {
            DataType::Boolean => Self::Boolean,
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Decimal32(_, scale)
            | DataType::Decimal64(_, scale)
            | DataType::Decimal128(_, scale)
            | DataType::Decimal256(_, scale) => Self::Decimal(*scale),
            DataType::Date32 => Self::Date,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::Time64(_) => Self::Integer,
            DataType::Utf8 => Self::Text,
            DataType::Binary | DataType::FixedSizeBinary(_) => Self::Binary,
            kind => return kind.is_integer().then_some(Self::Integer),
        })
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Double => "double",
            Self::Decimal(_) => "decimal",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Text => "string",
            Self::Binary => "binary",
        }
    }

    /// A value as Delta's statistics spell it.
    pub(crate) fn parse(self, text: &str) -> Option<Value> {
        Some(match self {
            Self::Boolean => Value::Integer(text.parse::<bool>().ok()?.into()),
            Self::Integer => Value::Integer(text.parse().ok()?),
            Self::Float => Value::Float(text.parse::<f32>().ok()?.into()),
            Self::Double => Value::Float(text.parse().ok()?),
            Self::Decimal(scale) => Value::Integer(
                parse_decimal::<Decimal128Type>(text, Decimal128Type::MAX_PRECISION, scale).ok()?,
            ),
            Self::Date => Value::Integer(Date32Type::parse(text)?.into()),
            Self::Timestamp => Value::Integer(
                string_to_datetime(&chrono::Utc, text).ok()?.timestamp_micros().into(),
            ),
            Self::Text | Self::Binary => Value::Bytes(text.as_bytes().into()),
        })
    }

    /// A value in Iceberg's binary form. A number may have the width from before or after a widening.
    pub(crate) fn decode(self, bytes: &[u8]) -> Option<Value> {
        Some(match self {
            Self::Boolean => Value::Integer((<[u8; 1]>::try_from(bytes).ok()? != [0]).into()),
            Self::Integer | Self::Date | Self::Timestamp => {
                Value::Integer(match bytes.try_into() {
                    Ok(narrow) => i32::from_le_bytes(narrow).into(),
                    Err(_) => i64::from_le_bytes(bytes.try_into().ok()?).into(),
                })
            }
            Self::Float | Self::Double => Value::Float(match bytes.try_into() {
                Ok(narrow) => f32::from_le_bytes(narrow).into(),
                Err(_) => f64::from_le_bytes(bytes.try_into().ok()?),
            }),
            Self::Decimal(_) => Value::Integer(unscaled(bytes)?),
            Self::Text | Self::Binary => Value::Bytes(bytes.into()),
        })
    }

    /// For a sentence: a number, or a text in quotes.
    pub(crate) fn show(self, value: &Value) -> String {
        let number = match value {
            Value::Integer(number) => *number,
            Value::Float(number) if number.abs() >= 1e16 => return format!("{number:e}"),
            Value::Float(number) => return number.to_string(),
            Value::Bytes(bytes) => return format!("{:?}", String::from_utf8_lossy(bytes)),
        };
        let spelled = || match self {
            Self::Boolean => Some(format!("\"{}\"", number != 0)),
            Self::Decimal(scale) => {
                Some(Decimal128Type::format_decimal(number, Decimal128Type::MAX_PRECISION, scale))
            }
            Self::Date => Some(date32_to_datetime(number.try_into().ok()?)?.date().to_string()),
            Self::Timestamp => {
                Some(format!("{:?}", timestamp_us_to_datetime(number.try_into().ok()?)?))
            }
            _ => None,
        };
        spelled().unwrap_or_else(|| number.to_string())
    }
}

/// A number from its big-endian two's complement.
pub(crate) fn unscaled(bytes: &[u8]) -> Option<i128> {
    let sign = i128::from(bytes.first().filter(|_| bytes.len() <= 16)?.cast_signed() >> 7);
    Some(bytes.iter().fold(sign, |high, &low| high << 8 | i128::from(low)))
}
