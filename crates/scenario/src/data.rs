//! Rows, values and merges, as a scenario writes them out.

use indexmap::IndexMap;
use lakequake_history::rows::is_core;
use lakequake_history::text::nearest;
use lakequake_history::{Assignment, Case, Clause, ColumnType, Consequent, Filter, Source, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::predicate::with_column;
use crate::{Columns, Predicate};

/// A value, which is read by its column's type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Literal {
    Null,
    Text(String),
    List(Vec<Self>),
    /// A struct or a map.
    Map(IndexMap<String, Self>),
}

/// Values by the names of their columns.
pub type Literals = IndexMap<String, Literal>;

/// A way in which the batch that a client is given differs from the table.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BatchForm {
    /// In several pieces.
    Chunked,
    /// Its columns, and the fields of its structs, are in reverse order.
    Reordered,
    /// Strings are dictionary-encoded.
    Dictionary,
    /// Strings, binaries and lists have Arrow's large types.
    Large,
    /// Strings and binaries have Arrow's view types.
    View,
    /// Times have this unit, where it holds them.
    Seconds,
    Milliseconds,
    Nanoseconds,
    /// Times with a zone have another than UTC.
    Zoned,
}

/// One `WHEN` of a merge. With no `take`, `set` or `delete`, it writes the incoming row.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClauseSpec {
    pub when: Case,
    /// A condition on the table's row.
    pub target: Option<Predicate>,
    /// A condition on the incoming row.
    pub source: Option<Predicate>,
    /// Updates only these columns from the incoming row.
    #[serde(default)]
    pub take: Vec<String>,
    #[serde(default)]
    pub set: Literals,
    #[serde(default)]
    pub delete: bool,
}

impl Literal {
    pub fn of(value: &Value, kind: &ColumnType) -> Self {
        match (value, kind) {
            (Value::Null, _) => Self::Null,
            (Value::List(items), ColumnType::List(element)) => {
                Self::List(items.iter().map(|it| Self::of(it, element)).collect())
            }
            (Value::Map(entries), ColumnType::Map(keys, values)) => Self::Map(
                entries.iter().map(|(key, it)| (key.spelled(keys), Self::of(it, values))).collect(),
            ),
            (Value::Struct(_), ColumnType::Struct(fields)) => {
                let given = fields.iter().filter(|(name, _)| !value.field(name).is_null());
                Self::Map(
                    given
                        .map(|(name, kind)| (name.clone(), Self::of(value.field(name), kind)))
                        .collect(),
                )
            }
            _ => Self::Text(value.spelled(kind)),
        }
    }

    pub fn typed(&self, kind: &ColumnType) -> Result<Value, String> {
        Ok(match (self, kind) {
            (Self::Null, _) => Value::Null,
            (Self::Text(text), _) => Value::parse(text, kind)?,
            (Self::List(items), ColumnType::List(element)) => {
                Value::List(items.iter().map(|it| it.typed(element)).collect::<Result<_, _>>()?)
            }
            (Self::Map(entries), ColumnType::Map(keys, values)) => {
                let entry =
                    |(key, it): (&String, &Self)| Ok((Value::parse(key, keys)?, it.typed(values)?));
                Value::map(entries.iter().map(entry).collect::<Result<_, String>>()?)
            }
            (Self::Map(given), ColumnType::Struct(fields)) => {
                let field = |(name, it): (&String, &Self)| {
                    let unknown = || {
                        format!(
                            "unknown field `{name}`; {}",
                            nearest(name, fields.iter().map(|it| &it.0))
                        )
                    };
                    let (_, kind) = fields.iter().find(|it| it.0 == *name).ok_or_else(unknown)?;
                    Ok((name.clone().into(), it.typed(kind)?))
                };
                Value::fields(given.iter().map(field).collect::<Result<_, String>>()?)
            }
            (Self::List(_), _) => return Err(format!("a list does not fit the type {kind}")),
            (Self::Map(_), _) => return Err(format!("a map does not fit the type {kind}")),
        })
    }
}

/// Only `key`, `part` and the table's own columns are a scenario's to name.
pub(crate) fn writable(name: &str) -> Result<(), String> {
    match is_core(name) && !["key", "part"].contains(&name) {
        true => {
            Err(format!("`{name}` tells the oracles where a row came from, and cannot be given"))
        }
        false => Ok(()),
    }
}

/// A row's values in the types of their columns.
pub fn typed_row(row: &Literals, columns: &Columns) -> Result<Vec<(String, Value)>, String> {
    let typed = |(name, literal): (&String, &Literal)| {
        writable(name)?;
        match with_column(columns, name, |kind| literal.typed(kind))? {
            value if name != "key" || matches!(value, Value::Integer(0..0x1_0000_0000)) => {
                Ok((name.clone(), value))
            }
            _ => Err("a key is a number from 0 to 2^32 - 1".to_owned()),
        }
    };
    row.iter().map(typed).collect()
}

/// Each column gets a value that is not nested, or with `{column: NAME}` that of another.
pub fn assignments(set: &Literals, columns: &Columns) -> Result<Vec<Assignment>, String> {
    let assignment = |(name, literal): (&String, &Literal)| {
        updatable(name, columns)?;
        with_column(columns, name, |kind| {
            let to = match literal {
                Literal::Map(entries)
                    if let (1, Some(Literal::Text(other))) =
                        (entries.len(), entries.get("column")) =>
                {
                    let is_alike = |it: &ColumnType| it == kind || it.widens_to(kind);
                    let differs = |it: &ColumnType| format!("a {it} is no {kind}");
                    with_column(columns, other, |it| {
                        is_alike(it).then_some(()).ok_or_else(|| differs(it))
                    })?;
                    writable(other).map(|()| Source::Column(other.clone()))?
                }
                Literal::List(_) | Literal::Map(_) => {
                    return Err("give a single value, null or `{column: NAME}`".into());
                }
                Literal::Null | Literal::Text(_) => Source::Value(literal.typed(kind)?),
            };
            Ok(Assignment { column: name.clone(), kind: kind.clone(), to })
        })
    };
    set.iter().map(assignment).collect()
}

fn updatable(name: &str, columns: &Columns) -> Result<(), String> {
    writable(name)?;
    let is_free =
        |_: &_| if name == "key" { Err("a row keeps its key".to_owned()) } else { Ok(()) };
    with_column(columns, name, is_free)
}

/// No predicate selects every row.
pub fn typed_filter(predicate: Option<&Predicate>, columns: &Columns) -> Result<Filter, String> {
    predicate.map_or(Ok(Filter::default()), |predicate| predicate.typed(columns))
}

impl ClauseSpec {
    pub fn always(when: Case) -> Self {
        Self {
            when,
            target: None,
            source: None,
            take: Vec::new(),
            set: Literals::new(),
            delete: false,
        }
    }

    pub fn typed(&self, columns: &Columns) -> Result<Clause, String> {
        self.take.iter().try_for_each(|name| updatable(name, columns))?;
        let then = match (self.take.is_empty(), self.set.is_empty(), self.delete) {
            (true, true, false) => Consequent::Write,
            (false, true, false) => Consequent::Take(self.take.clone()),
            (true, false, false) => Consequent::Set(assignments(&self.set, columns)?),
            (true, true, true) => Consequent::Delete,
            _ => return Err("a clause has at most one of `take`, `set` and `delete`".into()),
        };
        match (self.when, &then) {
            (Case::NotMatched, _) if self.target.is_some() || then != Consequent::Write => {
                Err("a `not_matched` clause inserts, and takes only `source`".into())
            }
            (Case::NotMatchedBySource, _)
                if self.source.is_some()
                    || !matches!(then, Consequent::Set(_) | Consequent::Delete) =>
            {
                Err("a `not_matched_by_source` clause needs `set` or `delete`, and has no `source`"
                    .into())
            }
            _ => Ok(Clause {
                when: self.when,
                target: typed_filter(self.target.as_ref(), columns)?,
                source: typed_filter(self.source.as_ref(), columns)?,
                then,
            }),
        }
    }
}
