//! What an update, a merge and a transaction do to rows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnType, Filter, Value};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub column: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    pub to: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Value(Value),
    /// This column of the same row, as it was before the update.
    Column(String),
}

/// How an upsert departs from replacing or inserting by `key`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Merge {
    /// The columns that must all be equal for two rows to match.
    pub on: Vec<String>,
    /// Of those for a row's case, the first whose conditions hold is applied.
    pub clauses: Vec<Clause>,
    /// Some of the rows agree in those columns.
    pub repeats: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Clause {
    pub when: Case,
    /// A condition on the table's row.
    pub target: Filter,
    /// A condition on the incoming row.
    pub source: Filter,
    pub then: Consequent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    Matched,
    /// An incoming row matches none of the table's.
    NotMatched,
    /// A row of the table matches no incoming one.
    NotMatchedBySource,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Consequent {
    /// Updates every column from the incoming row, or inserts it.
    Write,
    /// Updates these columns from the incoming row.
    Take(Vec<String>),
    Set(Vec<Assignment>),
    Delete,
}

/// One write of a transaction. It sees what those before it did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    pub op: Verb,
    /// The first of the transaction's rows that it writes, and how many.
    pub rows: (u32, u32),
    pub filter: Filter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Append,
    Overwrite,
    Delete,
    Upsert,
}

impl Clause {
    pub fn always(when: Case) -> Self {
        Self { when, target: Filter::default(), source: Filter::default(), then: Consequent::Write }
    }

    /// The two of an upsert.
    pub fn usual() -> Vec<Self> {
        vec![Self::always(Case::Matched), Self::always(Case::NotMatched)]
    }
}

impl Merge {
    pub fn by_key() -> Self {
        Self { on: vec!["key".to_owned()], clauses: Clause::usual(), repeats: false }
    }

    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.clauses.iter().flat_map(|clause| [&clause.target, &clause.source])
    }

    /// The option that its clauses need, if any.
    pub(crate) fn clause_option(&self) -> Option<&'static str> {
        let is_usual = |clause| Clause::usual().contains(clause);
        match &self.clauses[..] {
            clauses if clauses == Clause::usual() => None,
            [only] if is_usual(only) => Some("one_clause"),
            _ => Some("clauses"),
        }
    }
}
