//! Tables: how one is defined, and what its metadata later says.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ColumnType;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Format {
    Delta,
    Iceberg,
    Hudi,
}

/// What `create` is asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TableDefinition {
    /// Every column, in order: the six that all rows have, then the scenario's own.
    pub columns: Vec<ColumnDefinition>,
    pub partition_by: Vec<PartitionField>,
    /// Iceberg's format version, or Delta's least writer version. Absent means the client's default.
    pub format_version: Option<u32>,
    /// Table properties in the format's own names, to be set exactly as given.
    pub properties: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ColumnDefinition {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// It takes no null.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// It is generated as a copy of this column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<String>,
}

impl ColumnDefinition {
    pub fn new(name: &str, kind: ColumnType) -> Self {
        Self { name: name.to_owned(), kind, required: false, generated: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PartitionField {
    pub column: String,
    pub transform: Transform,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Transform {
    Identity,
    Bucket(u32),
    Truncate(u32),
    Year,
    Month,
    Day,
    Hour,
}

impl PartitionField {
    /// By the column's own values.
    pub fn by(column: &str) -> Self {
        Self { column: column.to_owned(), transform: Transform::Identity }
    }
}

impl Transform {
    /// Whether it is defined for a column of this type.
    pub fn takes(self, kind: &ColumnType) -> bool {
        use ColumnType as T;
        let is_time = matches!(kind, T::Timestamp | T::TimestampNtz);
        let is_cut = matches!(kind, T::Int | T::Long | T::Decimal(..) | T::String | T::Binary);
        match self {
            Self::Identity => !kind.is_nested(),
            Self::Bucket(_) => is_cut || is_time || *kind == T::Date,
            Self::Truncate(_) => is_cut,
            Self::Year | Self::Month | Self::Day => is_time || *kind == T::Date,
            Self::Hour => is_time,
        }
    }
}

/// What a client must understand to use the table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protocol {
    /// Delta's least reader version. Iceberg has one version, which stands in both fields.
    pub reader: u32,
    pub writer: u32,
    pub features: BTreeSet<String>,
}
