//! A table's own columns, and what a scenario's steps make of them.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use lakequake_history::{ColumnType, as_text, rows};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Action, ColumnChange, Columns, Scenario, TableSpec};

as_text!(TypeSpec, "string");

/// A type by its spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeSpec(pub ColumnType);

/// A type alone is short for `{type: TYPE}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnSpec {
    #[serde(rename = "type")]
    pub kind: TypeSpec,
    /// It takes no null.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// The table generates it as a copy of this column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<String>,
}

impl From<ColumnType> for ColumnSpec {
    fn from(kind: ColumnType) -> Self {
        Self { kind: TypeSpec(kind), required: false, generated: None }
    }
}

pub(crate) fn briefly<S: Serializer>(
    columns: &IndexMap<String, ColumnSpec>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Form<'a> {
        Short(&'a TypeSpec),
        Long(&'a ColumnSpec),
    }
    let is_short = |spec: &ColumnSpec| *spec == spec.kind.0.clone().into();
    serializer.collect_map(columns.iter().map(|(name, it)| {
        (name, if is_short(it) { Form::Short(&it.kind) } else { Form::Long(it) })
    }))
}

impl TableSpec {
    pub fn own_columns(&self) -> Columns {
        self.columns.iter().map(|(name, spec)| (name.clone(), spec.kind.0.clone())).collect()
    }
}

impl Scenario {
    /// Each column that the table may come to have, with each type that it may have, the last first.
    pub fn columns_ever(&self, table: &TableSpec) -> Columns {
        let mut all = Vec::from_iter(rows::CORE.map(|(name, kind)| (name.to_owned(), kind)));
        all.extend(table.own_columns());
        for action in self.steps().filter_map(|step| step.action.as_ref()) {
            if let Action::Append(append) = action {
                all.extend(append.new_column.iter().map(|name| (name.clone(), ColumnType::Long)));
                let merged = append.types.iter().filter(|_| append.merge_schema);
                all.extend(merged.map(|(name, kind)| (name.clone(), kind.0.clone())));
            } else if let Action::EvolveSchema(change) = action {
                all.extend(change.made_of(&all));
            }
        }
        all.reverse();
        all
    }
}

impl ColumnChange {
    /// The names that lead to the struct whose field it changes.
    pub fn within(&self) -> &[String] {
        match self {
            Self::Add(it) | Self::Widen(it) => &it.within,
            Self::Drop(it) => &it.within,
            Self::Rename(it) => &it.within,
            Self::Constrain(_) => &[],
        }
    }

    /// The column that it adds or changes, as it is afterwards. Of two namesakes the last counts.
    pub fn made_of(&self, columns: &Columns) -> Option<(String, ColumnType)> {
        let named =
            |columns: &Columns, name: &String| columns.iter().rfind(|it| it.0 == *name).cloned();
        let own = |columns: &Columns| match self {
            Self::Add(it) | Self::Widen(it) => Some((it.column.clone(), it.column_type())),
            Self::Rename(it) => Some((it.to.clone(), named(columns, &it.column)?.1)),
            Self::Drop(_) | Self::Constrain(_) => None,
        };
        let Some((first, rest)) = self.within().split_first() else { return own(columns) };
        let (name, mut kind) = named(columns, first)?;
        let ColumnType::Struct(fields) = kind.at_mut(rest)? else { return None };
        let old = match self {
            Self::Add(it) | Self::Widen(it) => &it.column,
            Self::Drop(it) => &it.column,
            Self::Rename(it) => &it.column,
            Self::Constrain(_) => return None,
        };
        let at = fields
            .iter()
            .position(|it| it.0 == *old)
            .map_or(fields.len()..fields.len(), |at| at..at + 1);
        let new = own(fields);
        fields.splice(at, new);
        Some((name, kind))
    }
}

impl FromStr for TypeSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self)
    }
}

impl fmt::Display for TypeSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
