//! From the tree to typed values, with the grammar's shorthands, which hold for every type:
//!
//! - One item stands for a list of that item.
//! - A scalar stands for a map that gives it to the first key, and so does an action for `do`.
//! - A name stands for that action with no options.
//! - Names may be in any letter case, and may have hyphens for underscores.

use std::fmt;

use lakequake_history::text::nearest;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::{Node, Problem, Value, same_name, whole_number};

/// The keys for which nothing would read as their default, which is not what it says.
const NEVER_EMPTY: [(&str, &str); 3] = [
    ("formats", "`formats` is empty; leave it out to run on all"),
    ("parts", "`parts` is empty; give at least one value, or leave it out"),
    ("part", "`part` has no value; write `none` for the null partition, or leave it out for all"),
];

impl de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format!("the key `{field}` is missing"))
    }
}

impl Node {
    pub(crate) fn typed<T: DeserializeOwned>(self) -> Result<T, Problem> {
        read(std::marker::PhantomData, self)
    }

    fn unexpected(&self, wanted: &str) -> Problem {
        let found = match &self.value {
            Value::Null => "nothing".to_owned(),
            Value::Scalar(text) => format!("`{text}`"),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        };
        Problem::of(self, format!("expected {wanted}, found {found}"))
    }

    /// The node with its text in the grammar's own spelling.
    fn spelled(&self, what: &str, valid: &[&str]) -> Result<Self, Problem> {
        let text = self.text().ok_or_else(|| self.unexpected(&format!("a {what}")))?;
        match valid.iter().find(|name| same_name(name, text)) {
            Some(name) => Ok(self.with(Value::Scalar((*name).to_owned()))),
            None => {
                Err(Problem::of(self, format!("unknown {what} `{text}`; {}", nearest(text, valid))))
            }
        }
    }

    fn with(&self, value: Value) -> Self {
        Self { line: self.line, id: self.id, value }
    }
}

/// A node that stamps its line on what a type says after reading it, as about a bad duration.
struct Stamped<I>(I);

impl<'de, I: Iterator<Item = Node>> de::SeqAccess<'de> for Stamped<I> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Problem> {
        self.0.next().map(|node| read(seed, node)).transpose()
    }
}

impl<'de, I: Iterator<Item = Node>> de::MapAccess<'de> for Stamped<I> {
    type Error = Problem;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Problem> {
        self.0.next().map(|node| read(seed, node)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        read(seed, self.0.next().expect("keys and values come in pairs"))
    }
}

fn read<'de, T: DeserializeSeed<'de>>(seed: T, node: Node) -> Result<T::Value, Problem> {
    let (line, id) = (Some(node.line), Some(node.id));
    seed.deserialize(node).map_err(|problem| Problem {
        line: problem.line.or(line),
        node: problem.node.or(id),
        ..problem
    })
}

fn visit_entries<'de, V: Visitor<'de>>(
    visitor: V,
    entries: Vec<(Node, Node)>,
) -> Result<V::Value, Problem> {
    visitor.visit_map(Stamped(entries.into_iter().flat_map(|(key, value)| [key, value])))
}

macro_rules! whole_numbers {
    ($($method:ident => $visit:ident($kind:ty)),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            let number = self.text().and_then(whole_number::<$kind>);
            let wanted = || format!("a whole number from {} to {}", <$kind>::MIN, <$kind>::MAX);
            visitor.$visit(number.ok_or_else(|| self.unexpected(&wanted()))?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Node {
    type Error = Problem;

    whole_numbers!(
        deserialize_u16 => visit_u16(u16), deserialize_u32 => visit_u32(u32),
        deserialize_u64 => visit_u64(u64), deserialize_i64 => visit_i64(i64)
    );

    serde::forward_to_deserialize_any! {
        i8 i16 i32 u8 f32 char bytes byte_buf unit unit_struct tuple tuple_struct ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Scalar(text) => visitor.visit_string(text),
            Value::List(items) => visitor.visit_seq(Stamped(items.into_iter())),
            Value::Map(entries) => visit_entries(visitor, entries),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let value = self.text().and_then(|text| text.to_lowercase().parse().ok());
        visitor.visit_bool(value.ok_or_else(|| self.unexpected("`true` or `false`"))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let value = self.text().and_then(whole_number::<f64>).filter(|value| value.is_finite());
        visitor.visit_f64(value.ok_or_else(|| self.unexpected("a number such as 0.25"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_str(self.text().ok_or_else(|| self.unexpected("a text"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if matches!(self.value, Value::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let items = match self.value {
            Value::Null => Vec::new(),
            Value::List(items) => items,
            _ => vec![self],
        };
        visitor.visit_seq(Stamped(items.into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.value {
            Value::Null => visit_entries(visitor, Vec::new()),
            Value::Map(entries) => visit_entries(visitor, entries),
            _ => Err(self.unexpected("a map")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let is_field = |key: &Node| {
            key.text().is_some_and(|key| fields.iter().any(|field| same_name(field, key)))
        };
        let is_short = match &self.value {
            Value::Scalar(_) => name != "Scenario",
            Value::Map(entries) => {
                name == "Step" && matches!(&entries[..], [(key, _)] if !is_field(key))
            }
            _ => false,
        };
        let entries = match self.value {
            _ if is_short => vec![(self.with(Value::Scalar(fields[0].to_owned())), self)],
            Value::Null => Vec::new(),
            Value::Map(entries) => entries,
            _ => return Err(self.unexpected(&format!("a map with keys such as `{}`", fields[0]))),
        };
        let mut spelled: Vec<(Node, Node)> = Vec::new();
        for (key, value) in entries {
            let key = key.spelled("key", fields)?;
            if spelled.iter().any(|(earlier, _)| earlier.text() == key.text()) {
                let name = key.text().unwrap_or_default();
                return Err(Problem::of(&key, format!("the key `{name}` is given twice")));
            }
            let is_empty = match &value.value {
                Value::Null => true,
                Value::List(items) => items.is_empty(),
                Value::Scalar(_) | Value::Map(_) => false,
            };
            if let Some((_, hint)) =
                NEVER_EMPTY.iter().find(|(it, _)| is_empty && key.text() == Some(it))
            {
                return Err(Problem::of(&key, *hint));
            }
            spelled.push((key, value));
        }
        visit_entries(visitor, spelled)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let (name, content) = match self.value {
            Value::Scalar(_) => (self.clone(), self.with(Value::Null)),
            Value::Map(mut entries) if entries.len() == 1 => entries.remove(0),
            _ => return Err(self.unexpected(&format!("one name, such as `{}`", variants[0]))),
        };
        visitor.visit_enum(Variant { name: name.spelled("name", variants)?, content })
    }
}

struct Variant {
    name: Node,
    content: Node,
}

impl<'de> de::EnumAccess<'de> for Variant {
    type Error = Problem;
    type Variant = Node;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Node), Problem> {
        Ok((read(seed, self.name)?, self.content))
    }
}

impl<'de> de::VariantAccess<'de> for Node {
    type Error = Problem;

    fn unit_variant(self) -> Result<(), Problem> {
        match &self.value {
            Value::Null => Ok(()),
            Value::Map(entries) if entries.is_empty() => Ok(()),
            _ => Err(self.unexpected("no options")),
        }
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Problem> {
        read(seed, self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Problem> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}
