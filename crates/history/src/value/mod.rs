//! A column's value, in one form whatever its width, unit or encoding.

mod arrays;
mod text;

use std::cmp::Ordering;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use arrays::{array, values};

use crate::ColumnType;
use crate::rows::Text;

/// A double has no digit beyond this many.
const MOST_DECIMALS: usize = 1074;

/// Its order only sorts rows. What a filter makes of two values is for a [`Logic`](crate::Logic).
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// As a text, which may be `NaN`, `inf`, `-inf` or `-0.0`.
    Float(Float),
    /// Its digits as a text, and how many of them follow the point.
    Decimal(Digits, u8),
    /// Each byte.
    Binary(Arc<[u8]>),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970.
    Timestamp(i64),
    List(Arc<[Self]>),
    /// In the order of its keys.
    Map(Arc<[(Self, Self)]>),
    /// The fields that are not null, in the order of their labels.
    Struct(Arc<[(Text, Self)]>),
    /// All that a history with the column `cell_digests` has of a value.
    Digest(u64),
    #[default]
    #[serde(untagged)]
    Null,
    #[serde(untagged)]
    Boolean(bool),
    #[serde(untagged)]
    Integer(i64),
    #[serde(untagged)]
    Text(Arc<str>),
}

/// The bits of a double, so that -0.0 is not 0.0. Every NaN is the same one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Float(u64);

/// More digits than a number in JSON is sure to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digits(pub i128);

impl Float {
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl From<f64> for Float {
    fn from(number: f64) -> Self {
        Self(if number.is_nan() { f64::NAN } else { number }.to_bits())
    }
}

impl Value {
    pub fn float(number: f64) -> Self {
        Self::Float(number.into())
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn map(mut entries: Vec<(Self, Self)>) -> Self {
        entries.sort();
        Self::Map(entries.into())
    }

    pub fn fields(mut fields: Vec<(Text, Self)>) -> Self {
        fields.retain(|(_, value)| !value.is_null());
        fields.sort();
        Self::Struct(fields.into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Float(number) if number.get().is_nan())
    }

    pub fn is_zero_float(&self) -> bool {
        matches!(self, Self::Float(number) if number.get() == 0.0)
    }

    /// A struct's field. That of anything else is null.
    pub fn field(&self, label: &str) -> &Self {
        let fields = if let Self::Struct(fields) = self { &fields[..] } else { &[] };
        fields.iter().find(|(known, _)| **known == *label).map_or(&Self::Null, |(_, value)| value)
    }

    /// The order of two values of one type. NaN is the greatest number, and -0.0 lies below 0.0.
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Float(one), Self::Float(other)) => one.get().total_cmp(&other.get()),
            _ => self.cmp(other),
        }
    }

    /// Whether a column of the type can hold it as it is.
    pub fn fits(&self, kind: &ColumnType) -> bool {
        use ColumnType as T;
        match (self, kind) {
            (Self::Null | Self::Digest(_), _)
            | (Self::Boolean(_), T::Boolean)
            | (Self::Integer(_), T::Long)
            | (Self::Float(_), T::Double)
            | (Self::Text(_), T::String)
            | (Self::Binary(_), T::Binary)
            | (Self::Date(_), T::Date)
            | (Self::Timestamp(_), T::Timestamp | T::TimestampNtz) => true,
            (Self::Integer(number), T::Int) => i32::try_from(*number).is_ok(),
            (Self::Float(number), T::Float) => *self == Self::float((number.get() as f32).into()),
            (Self::Decimal(Digits(digits), scale), T::Decimal(precision, own)) => {
                scale == own && digits.unsigned_abs() < 10u128.pow((*precision).into())
            }
            (Self::List(items), T::List(element)) => items.iter().all(|it| it.fits(element)),
            (Self::Map(entries), T::Map(keys, values)) => {
                entries.iter().all(|(key, value)| key.fits(keys) && value.fits(values))
            }
            (Self::Struct(given), T::Struct(fields)) => given.iter().all(|(name, value)| {
                fields.iter().any(|(known, kind)| *known == **name && value.fits(kind))
            }),
            _ => false,
        }
    }

    /// The same number as a column of the type holds it. Where nothing would be the same, or it is
    /// no number, it stays as it is.
    pub fn converted(&self, kind: &ColumnType) -> Self {
        use ColumnType as T;
        let is_numeric = matches!(kind, T::Int | T::Long | T::Float | T::Double | T::Decimal(..));
        let exactly = |value: &Self| match value {
            Self::Float(number) => Some(format!("{:.MOST_DECIMALS$}", number.get())),
            Self::Integer(_) | Self::Decimal(..) => Some(format!("{value}.")),
            _ => None,
        };
        let digits = |value: &Self| {
            let text = exactly(value)?;
            let (whole, fraction) = text.split_once('.')?;
            let fraction = fraction.trim_end_matches(['0', '.']);
            Some(if fraction.is_empty() { whole.to_owned() } else { format!("{whole}.{fraction}") })
        };
        let other = digits(self).filter(|_| is_numeric && !self.fits(kind));
        let other = other.and_then(|text| Self::parse(&text, kind).ok());
        other.filter(|other| digits(other) == digits(self)).unwrap_or_else(|| self.clone())
    }
}
