//! A second reading, which gives each scalar its text as written.
//!
//! A reader that does not know what comes next gets `007` as 7 and `1.10` as 1.1, which would change
//! a partition's value or a property in silence. With the tree's shape known, it can ask for text.

use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use super::Value;

/// A value from the first reading of the same document.
pub(super) struct Verbatim<'a>(pub &'a mut Value);

impl<'de> DeserializeSeed<'de> for Verbatim<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Value::Null => IgnoredAny::deserialize(deserializer).map(drop),
            Value::Scalar(text) => String::deserialize(deserializer).map(|written| *text = written),
            Value::List(_) | Value::Map(_) => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Verbatim<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("what the first reading found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let Value::List(items) = self.0 {
            for item in items {
                access.next_element_seed(Verbatim(&mut item.value))?;
            }
        }
        access.next_element::<IgnoredAny>().map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let Value::Map(entries) = self.0 {
            for (key, value) in entries {
                access.next_entry_seed(Verbatim(&mut key.value), Verbatim(&mut value.value))?;
            }
        }
        access.next_key::<IgnoredAny>().map(drop)
    }
}
