//! Filters as SQL, for every driver and for reports.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Comparison, Condition, Filter, Literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// A quote in a text is doubled.
    Standard,
    /// A backslash escapes the character after it.
    Spark,
}

impl Dialect {
    pub fn filter(self, filter: &Filter) -> String {
        let conditions = Vec::from_iter(filter.0.iter().map(|it| self.condition(it)));
        if conditions.is_empty() { "true".to_owned() } else { conditions.join(" AND ") }
    }

    fn condition(self, Condition { column, comparison }: &Condition) -> String {
        match comparison {
            Comparison::Equal(value) => format!("{column} = {}", self.literal(value)),
            Comparison::AtLeast(value) => format!("{column} >= {}", self.literal(value)),
            Comparison::Below(value) => format!("{column} < {}", self.literal(value)),
            Comparison::In(values) => {
                let values = Vec::from_iter(values.iter().map(|value| self.literal(value)));
                format!("{column} IN ({})", values.join(", "))
            }
            Comparison::Null => format!("{column} IS NULL"),
        }
    }

    pub fn literal(self, literal: &Literal) -> String {
        match (literal, self) {
            (Literal::Integer(value), _) => value.to_string(),
            (Literal::Text(text), Self::Standard) => format!("'{}'", text.replace('\'', "''")),
            (Literal::Text(text), Self::Spark) => {
                format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
            }
        }
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Dialect::Standard.filter(self))
    }
}
