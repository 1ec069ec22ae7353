//! A YAML document as a tree in which every node knows its line.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;
use serde_saphyr::budget::BudgetBreach;

use super::verbatim::Verbatim;
use super::{Problem, same_name};

const LARGEST_FILE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub line: u64,
    /// Zero until the tree is numbered. A node that a shorthand implies has the id of the short form.
    pub id: u32,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    /// A text, a number or a boolean, as written. The type that reads it says which.
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// What a copy from a web page brings along, and the parser's message does not name.
fn pasted(text: &str) -> &'static str {
    if text.lines().any(|line| line.starts_with("```")) {
        "; remove the lines of the Markdown fence"
    } else if text.contains('\u{a0}') {
        "; the file has a no-break space, which YAML does not take for a space"
    } else {
        ""
    }
}

impl Node {
    pub(crate) fn new(line: u64, value: Value) -> Self {
        Self { line, id: 0, value }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.len() > LARGEST_FILE_BYTES {
            return Err(Problem::at(1, "the file is larger than the limit of 1 MiB"));
        }
        let options = || {
            serde_saphyr::options! {
                strict_booleans: true,
                budget: serde_saphyr::budget! { max_depth: 32, max_nodes: 200_000, max_total_scalar_bytes: 8 << 20 },
            }
        };
        let read = || -> Result<Self, serde_saphyr::Error> {
            let mut root: Self = serde_saphyr::from_reader_with_options(bytes, options())?;
            if !matches!(root.value, Value::Null) {
                serde_saphyr::with_deserializer_from_reader_with_options(
                    bytes,
                    options(),
                    |yaml| Verbatim(&mut root.value).deserialize(yaml),
                )?;
            }
            Ok(root)
        };
        read().map_err(|error| Problem {
            line: error.location().map(|location| location.line()),
            message: match error.budget_breach() {
                Some(BudgetBreach::Depth { .. }) => {
                    "this is nested past the limit of 32 levels".into()
                }
                Some(BudgetBreach::Nodes { .. }) => {
                    "with its aliases filled in, the file is past the limit of 200,000 values"
                        .into()
                }
                _ => format!(
                    "this is not valid YAML: {}{}",
                    error
                        .without_snippet()
                        .render_with_formatter(&serde_saphyr::UserMessageFormatter),
                    pasted(&String::from_utf8_lossy(bytes))
                ),
            },
            ..Problem::default()
        })
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// Removes a key from a map.
    pub(crate) fn take(&mut self, name: &str) -> Option<Self> {
        let Value::Map(entries) = &mut self.value else { return None };
        let at = entries
            .iter()
            .position(|(key, _)| key.text().is_some_and(|key| same_name(key, name)))?;
        Some(entries.remove(at).1)
    }

    /// What a path of keys and list positions names: an item, or an entry's key. Steps that a
    /// shorthand left out are passed over.
    pub(crate) fn find(&self, path: &[String]) -> &Self {
        let (mut node, mut named) = (self, self);
        for step in path {
            let found = match &node.value {
                Value::List(items) => {
                    step.parse().ok().and_then(|at: usize| items.get(at)).map(|item| (item, item))
                }
                Value::Map(entries) => entries
                    .iter()
                    .find(|(key, _)| key.text().is_some_and(|key| same_name(key, step)))
                    .map(|(key, value)| (key, value)),
                _ => None,
            };
            (named, node) = found.unwrap_or((named, node));
        }
        named
    }

    /// Visits itself and every node within it.
    pub(crate) fn walk(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.walk(visit)),
            Value::Map(entries) => {
                entries.iter_mut().flat_map(|(key, it)| [key, it]).for_each(|it| it.walk(visit))
            }
            Value::Null | Value::Scalar(_) => {}
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Value>::deserialize(deserializer)?;
        Ok(Self::new(spanned.defined.line(), spanned.value))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method<E: de::Error>(self, value: $kind) -> Result<Value, E> {
            Ok(Value::Scalar(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Value::Map)
    }
}
