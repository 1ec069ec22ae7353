//! Row predicates, small enough that every client can express them.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Row;

/// Conditions that must all hold. The empty filter selects every row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Filter(pub Vec<Condition>);

/// One comparison. As in SQL, a null satisfies only `is_null`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    pub column: FilterColumn,
    #[serde(flatten)]
    pub comparison: Comparison,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FilterColumn {
    Key,
    Part,
    Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "is", content = "value", rename_all = "snake_case")]
pub enum Comparison {
    Equal(Literal),
    AtLeast(Literal),
    Below(Literal),
    /// The list is never empty.
    In(Vec<Literal>),
    Null,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Literal {
    Integer(i64),
    Text(String),
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn and(mut self, column: FilterColumn, comparison: Comparison) -> Self {
        self.0.push(Condition { column, comparison });
        self
    }

    pub fn selects(&self, row: &Row) -> bool {
        self.0.iter().all(|condition| condition.holds(row))
    }

    /// A range that holds the key of every selected row.
    pub fn key_bounds(&self) -> RangeInclusive<i64> {
        let (mut low, mut high) = (i64::MIN, i64::MAX);
        for condition in self.0.iter().filter(|c| c.column == FilterColumn::Key) {
            match condition.comparison {
                Comparison::Equal(Literal::Integer(key)) => {
                    (low, high) = (low.max(key), high.min(key))
                }
                Comparison::AtLeast(Literal::Integer(key)) => low = low.max(key),
                Comparison::Below(Literal::Integer(key)) => high = high.min(key.saturating_sub(1)),
                _ => {}
            }
        }
        low..=high
    }
}

impl Condition {
    fn holds(&self, row: &Row) -> bool {
        let compare = |literal: &Literal| match (self.column, literal) {
            (FilterColumn::Key, Literal::Integer(value)) => Some(row.key.cmp(value)),
            (FilterColumn::Origin, Literal::Integer(value)) => {
                Some(i64::from(row.origin).cmp(value))
            }
            (FilterColumn::Part, Literal::Text(value)) => row.part().map(|part| part.cmp(value)),
            _ => None,
        };
        match &self.comparison {
            Comparison::Equal(value) => compare(value).is_some_and(|order| order.is_eq()),
            Comparison::AtLeast(value) => compare(value).is_some_and(|order| order.is_ge()),
            Comparison::Below(value) => compare(value).is_some_and(|order| order.is_lt()),
            Comparison::In(values) => values.iter().any(|v| compare(v).is_some_and(|o| o.is_eq())),
            Comparison::Null => self.column == FilterColumn::Part && row.part.is_none(),
        }
    }
}
