//! Reads the records of Avro files.

use std::io::Read;

use apache_avro::Reader;
use apache_avro::error::Details;
use apache_avro::types::Value;

use super::avro_header;
use crate::report::Failure;

/// The Avro crate reserves memory for whatever length a file states, up to this many items.
const LENGTH_LIMIT: usize = 32 << 20;

pub(crate) fn open(content: &[u8]) -> Result<Reader<'_, impl Read>, Failure> {
    apache_avro::util::max_allocation_bytes(LENGTH_LIMIT);
    Reader::new(avro_header::adapted(content)?).map_err(|error| match error.details() {
        Details::CodecNotSupported(codec) => Failure::unknown(format!("Avro's {codec} codec")),
        _ => error.into(),
    })
}

/// A value that may be absent, seen through the union that makes it optional.
#[derive(Clone, Copy)]
pub(super) struct Node<'a>(pub(super) &'a Value);

impl<'a> Node<'a> {
    pub(super) fn new(value: &'a Value) -> Self {
        match value {
            Value::Union(_, inner) => Self(inner),
            value => Self(value),
        }
    }

    pub(super) fn fields(self) -> &'a [(String, Value)] {
        match self.0 {
            Value::Record(fields) => fields,
            _ => &[],
        }
    }

    pub(super) fn get(self, name: &str) -> Self {
        let field = self.fields().iter().find(|(field, _)| field == name);
        field.map_or(Self(&Value::Null), |(_, value)| Self::new(value))
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let items = if let Value::Array(items) = self.0 { &items[..] } else { &[] };
        items.iter().map(Self::new)
    }

    /// The entries of a map from field ids, which Iceberg writes as an array of pairs.
    pub(super) fn by_id(self) -> impl Iterator<Item = (i32, Self)> {
        let entry =
            |pair: Self| Some((pair.get("key").long()?.try_into().ok()?, pair.get("value")));
        self.items().filter_map(entry)
    }

    pub(super) fn long(self) -> Option<i64> {
        match *self.0 {
            Value::Int(number) => Some(number.into()),
            Value::Long(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn bytes(self) -> Option<&'a [u8]> {
        match self.0 {
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(super) fn required_long(self, name: &str) -> Result<i64, Failure> {
        self.get(name).long().ok_or_else(|| lacks(name))
    }

    pub(super) fn required_text(self, name: &str) -> Result<&'a str, Failure> {
        match self.get(name).0 {
            Value::String(text) => Ok(text),
            _ => Err(lacks(name)),
        }
    }
}

fn lacks(name: &str) -> Failure {
    Failure::unparsable(format_args!("a record lacks `{name}`"))
}
