//! The types of columns, and their spelling, as in `list<struct<a:decimal(9,2)>>`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use winnow::ascii::{dec_uint, multispace0};
use winnow::combinator::{alt, delimited, opt, separated, separated_pair, terminated};
use winnow::{ModalResult, Parser};

use crate::spelling::{identifier, name, sign, word};
use crate::text::nearest;

const MOST_DIGITS: u8 = 38;
const MOST_LEVELS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(into = "Wire", try_from = "Wire")]
#[strum(serialize_all = "snake_case")]
pub enum ColumnType {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    /// Its precision and its scale.
    Decimal(u8, u8),
    String,
    Binary,
    Date,
    /// Microseconds, in UTC.
    Timestamp,
    /// Microseconds, with no zone.
    TimestampNtz,
    List(Box<Self>),
    Struct(Vec<(String, Self)>),
    Map(Box<Self>, Box<Self>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "TypeForm")]
enum Wire {
    /// Its precision and its scale.
    Decimal(u8, u8),
    List(Box<ColumnType>),
    /// The name and the type of each field.
    Struct(Vec<(String, ColumnType)>),
    /// The types of its keys and of its values.
    Map(Box<ColumnType>, Box<ColumnType>),
    /// `boolean`, `int`, `long`, `float`, `double`, `string`, `binary`, `date`; `timestamp` and
    /// `timestamp_ntz`, in microseconds; `decimal`, of precision 18 and scale 4; `list`, of longs;
    /// `struct`, of a long `a` and a string `b`; or `map`, from strings to longs.
    #[serde(untagged)]
    Named(String),
}

impl ColumnType {
    /// The types that one word names. Every driver knows these.
    pub fn named() -> [Self; 14] {
        let (long, string) = (|| Box::new(Self::Long), Box::new(Self::String));
        [
            Self::Boolean,
            Self::Int,
            Self::Long,
            Self::Float,
            Self::Double,
            Self::Decimal(18, 4),
            Self::String,
            Self::Binary,
            Self::Date,
            Self::Timestamp,
            Self::TimestampNtz,
            Self::List(long()),
            Self::Struct(vec![("a".into(), Self::Long), ("b".into(), Self::String)]),
            Self::Map(string, long()),
        ]
    }

    pub fn is_named(&self) -> bool {
        Self::named().contains(self)
    }

    /// Its name without its parameters.
    pub fn family(&self) -> &'static str {
        self.into()
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Struct(_) | Self::Map(..))
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// The widest type to which every format can widen it.
    pub fn wider(&self) -> Option<Self> {
        match *self {
            Self::Int => Some(Self::Long),
            Self::Float => Some(Self::Double),
            Self::Decimal(..MOST_DIGITS, scale) => Some(Self::Decimal(MOST_DIGITS, scale)),
            _ => None,
        }
    }

    pub fn widens_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Decimal(digits, scale), Self::Decimal(more, same)) => {
                digits < more && scale == same
            }
            _ => self.wider().as_ref() == Some(other),
        }
    }

    /// What it is made of: a struct's fields, a list's `element`, or a map's `key` and `value`.
    pub fn parts(&self) -> Vec<(&str, &Self)> {
        match self {
            Self::List(element) => vec![("element", element)],
            Self::Struct(fields) => fields.iter().map(|(name, kind)| (&**name, kind)).collect(),
            Self::Map(key, value) => vec![("key", key), ("value", value)],
            _ => Vec::new(),
        }
    }

    /// The part that a path of such names leads to.
    pub fn at_mut(&mut self, path: &[String]) -> Option<&mut Self> {
        let Some((step, rest)) = path.split_first() else { return Some(self) };
        let part = match (self, step.as_str()) {
            (Self::List(part), "element") | (Self::Map(_, part), "value") => part,
            (Self::Struct(fields), _) => &mut fields.iter_mut().find(|(name, _)| name == step)?.1,
            _ => return None,
        };
        part.at_mut(rest)
    }

    pub fn arrow(&self) -> DataType {
        let field = |name: &str, kind: &Self| Field::new(name, kind.arrow(), true);
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::List(element) => DataType::List(Arc::new(field("element", element))),
            Self::Struct(fields) => {
                DataType::Struct(fields.iter().map(|(name, kind)| field(name, kind)).collect())
            }
            Self::Map(key, value) => {
                let entry = vec![field("key", key).with_nullable(false), field("value", value)];
                DataType::Map(Arc::new(Field::new_struct("key_value", entry, false)), false)
            }
        }
    }

    /// The type whose [`arrow`](Self::arrow) this is, whatever its nested fields are marked with.
    pub fn of_arrow(kind: &DataType) -> Option<Self> {
        let of = |field: &Field| Self::of_arrow(field.data_type());
        Some(match kind {
            DataType::Decimal128(precision, scale) => {
                Self::Decimal(*precision, (*scale).try_into().ok()?)
            }
            DataType::List(element) => Self::List(of(element)?.into()),
            DataType::Struct(fields) => Self::Struct(
                fields
                    .iter()
                    .map(|it| Some((it.name().clone(), of(it)?)))
                    .collect::<Option<_>>()?,
            ),
            DataType::Map(entry, _) => match of(entry)?.parts()[..] {
                [(_, key), (_, value)] => Self::Map(key.clone().into(), value.clone().into()),
                _ => return None,
            },
            _ => Self::named().into_iter().find(|named| named.arrow() == *kind)?,
        })
    }

    fn flaw(&self) -> Option<String> {
        let parts = self.parts();
        let twice = (1..parts.len()).find(|&at| parts[..at].iter().any(|it| it.0 == parts[at].0));
        match self {
            Self::Decimal(digits, scale)
                if !(1..=MOST_DIGITS).contains(digits) || scale > digits =>
            {
                Some("a decimal has 1 to 38 digits, and no more than those after the point".into())
            }
            _ if let Some(at) = twice => {
                Some(format!("the field `{}` is given twice", parts[at].0))
            }
            _ => parts.iter().find_map(|(_, kind)| kind.flaw()),
        }
    }
}

fn spelled(input: &mut &str, levels: usize) -> ModalResult<ColumnType> {
    let inner = |input: &mut &str| match levels {
        0 => winnow::combinator::fail(input),
        _ => spelled(input, levels - 1),
    };
    let is = |wanted: &'static str| word.verify(move |it: &str| it.eq_ignore_ascii_case(wanted));
    let number = || terminated(dec_uint, multispace0);
    let digits = separated_pair(number(), sign(","), number());
    let fields = separated(1.., separated_pair(name, opt(sign(":")), inner), sign(","));
    alt((
        delimited((is("decimal"), sign("(")), digits, sign(")"))
            .map(|(precision, scale)| ColumnType::Decimal(precision, scale)),
        delimited((is("list"), sign("<")), inner, sign(">")).map(|it| ColumnType::List(it.into())),
        delimited((is("struct"), sign("<")), fields, sign(">")).map(ColumnType::Struct),
        delimited((is("map"), sign("<")), separated_pair(inner, sign(","), inner), sign(">"))
            .map(|(key, value)| ColumnType::Map(key.into(), value.into())),
        word.verify_map(|word: &str| {
            ColumnType::named().into_iter().find(|it| it.family().eq_ignore_ascii_case(word))
        }),
    ))
    .parse_next(input)
}

impl FromStr for ColumnType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().replace('-', "_");
        let whole = if text.contains('"') { text.trim() } else { &name };
        match (|input: &mut &str| spelled(input, MOST_LEVELS)).parse(whole) {
            Ok(kind) => kind.flaw().map_or(Ok(kind), Err),
            Err(_) if text.contains(['<', '(']) => Err(format!(
                "`{text}` is no type such as `decimal(9,2)`, `list<int>`, `map<string,date>` or \
                 `struct<a:int,b:string>`, of at most {MOST_LEVELS} levels. Put one with a comma in quotes"
            )),
            Err(_) => {
                let names = Self::named().map(|it| it.family());
                Err(format!("unknown name `{text}`; {}", nearest(text, names)))
            }
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            _ if self.is_named() => f.write_str(self.family()),
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::Struct(fields) => {
                let fields = fields.iter().map(|(name, it)| format!("{}:{it}", identifier(name)));
                write!(f, "struct<{}>", Vec::from_iter(fields).join(","))
            }
            _ => {
                let parts = Vec::from_iter(self.parts().iter().map(|(_, it)| it.to_string()));
                write!(f, "{}<{}>", self.family(), parts.join(","))
            }
        }
    }
}

impl From<ColumnType> for Wire {
    fn from(kind: ColumnType) -> Self {
        match kind {
            _ if kind.is_named() => Self::Named(kind.to_string()),
            ColumnType::Decimal(precision, scale) => Self::Decimal(precision, scale),
            ColumnType::List(element) => Self::List(element),
            ColumnType::Struct(fields) => Self::Struct(fields),
            ColumnType::Map(key, value) => Self::Map(key, value),
            _ => unreachable!("every other type is named"),
        }
    }
}

impl TryFrom<Wire> for ColumnType {
    type Error = String;

    fn try_from(wire: Wire) -> Result<Self, String> {
        let kind = match wire {
            Wire::Named(text) => return text.parse(),
            Wire::Decimal(precision, scale) => Self::Decimal(precision, scale),
            Wire::List(element) => Self::List(element),
            Wire::Struct(fields) => Self::Struct(fields),
            Wire::Map(key, value) => Self::Map(key, value),
        };
        kind.flaw().map_or(Ok(kind), Err)
    }
}
