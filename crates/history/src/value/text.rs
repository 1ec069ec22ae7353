//! Values as people write and read them.

use std::fmt;
use std::str::FromStr;

use arrow::array::StringArray;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{Decimal128Type, DecimalType};
use arrow::temporal_conversions::{date32_to_datetime, timestamp_us_to_datetime};

use super::{Digits, Float, Value, values};
use crate::ColumnType;
use crate::spelling::within;

crate::as_text!(Float, "string");
crate::as_text!(Digits, "string");

impl Value {
    /// Reads a value that is not nested. It fails where the type would round or cut the value,
    /// except that a float takes its nearest number.
    pub fn parse(text: &str, kind: &ColumnType) -> Result<Self, String> {
        use ColumnType as T;
        let word = text.trim().to_lowercase().replace('_', "");
        let by_arrow = |text: &str, most_decimals: u8| {
            let decimals = text.split_once('.').map_or("", |(_, decimals)| decimals);
            let decimals = decimals.split(|c: char| !c.is_ascii_digit()).next()?;
            let options = CastOptions { safe: false, ..CastOptions::default() };
            let cast = cast_with_options(&StringArray::from(vec![text]), &kind.arrow(), &options);
            let value = values(&cast.ok()?).ok()?.pop();
            value.filter(|_| decimals.trim_end_matches('0').len() <= most_decimals.into())
        };
        // YAML puts a point before these.
        let number = word.replace(".nan", "nan").replace(".inf", "inf");
        let is_kept = |it: &f64| it.is_finite() || !number.contains(|c: char| c.is_ascii_digit());
        let time = text.trim().to_uppercase();
        let has_zone = time.get(11..).is_some_and(|it| it.contains(['Z', '+', '-']));
        let (value, example) = match kind {
            T::Boolean => (word.parse().ok().map(Self::Boolean), "true"),
            T::Int | T::Long => (word.parse().ok().map(Self::Integer), "-7"),
            T::Float => {
                (number.parse::<f32>().ok().map(f64::from).filter(is_kept).map(Self::float), "1.5")
            }
            T::Double => (number.parse().ok().filter(is_kept).map(Self::float), "1.5"),
            T::Decimal(_, scale) => (by_arrow(&word, *scale).filter(|_| !word.contains('e')), "0"),
            T::String => (Some(Self::text(text)), ""),
            T::Binary => {
                let bytes = text.strip_prefix("0x").map_or(Ok(text.into()), hex::decode);
                (bytes.ok().map(|bytes| Self::Binary(bytes.into())), "0x00ff")
            }
            T::Date => (by_arrow(&word, 0).filter(|_| !word.contains(':')), "2024-01-31"),
            T::Timestamp => (by_arrow(&time, 6), "2024-01-31 23:59:59.000001"),
            T::TimestampNtz => (by_arrow(&time, 6).filter(|_| !has_zone), "2024-01-31 23:59:59"),
            T::List(_) => (None, "[a, b]"),
            T::Struct(_) | T::Map(..) => (None, "{name: value}"),
        };
        let wrong =
            || format!("`{text}` does not fit the type {kind}, whose values are like `{example}`");
        value.filter(|value| value.fits(kind)).ok_or_else(wrong)
    }

    /// As [`parse`](Self::parse) reads it. A float has no more digits than its type needs.
    pub fn spelled(&self, kind: &ColumnType) -> String {
        match self {
            Self::Float(number) if *kind == ColumnType::Float && self.fits(kind) => {
                format!("{:?}", number.get() as f32)
            }
            Self::Text(text) => text.to_string(),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = |[open, close]: [char; 2], items: Vec<String>| {
            write!(f, "{open}{}{close}", items.join(", "))
        };
        match self {
            Self::List(items) => list(['[', ']'], items.iter().map(Self::to_string).collect()),
            Self::Map(entries) => {
                list(['{', '}'], entries.iter().map(|(key, it)| format!("{key}: {it}")).collect())
            }
            Self::Struct(fields) => {
                list(['{', '}'], fields.iter().map(|(name, it)| format!("{name}: {it}")).collect())
            }
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Decimal(Digits(digits), scale) => {
                f.write_str(&Decimal128Type::format_decimal(*digits, u8::MAX, *scale as i8))
            }
            Self::Text(text) => f.write_str(&within('\'', text)),
            Self::Binary(bytes) => write!(f, "0x{}", hex::encode(bytes)),
            Self::Date(days) => match date32_to_datetime(*days) {
                Some(time) => time.date().fmt(f),
                None => write!(f, "day {days}"),
            },
            Self::Timestamp(micros) => match timestamp_us_to_datetime(*micros) {
                Some(time) => time.fmt(f),
                None => write!(f, "microsecond {micros}"),
            },
            Self::Digest(digest) => write!(f, "~{:04x}", digest & 0xffff),
        }
    }
}

impl fmt::Debug for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.get())
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl FromStr for Float {
    type Err = std::num::ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<f64>().map(Self::from)
    }
}

impl fmt::Display for Digits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Digits {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}
