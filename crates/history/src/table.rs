//! Tables: how one is defined, and what its metadata later says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// Every column, in order: the six that all rows have, then the scenario's own. All are nullable.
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
}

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
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ColumnType {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    /// Precision 18, scale 4.
    Decimal,
    String,
    Binary,
    Date,
    /// Microseconds, in UTC.
    Timestamp,
    /// Microseconds, with no zone.
    TimestampNtz,
    /// A list of nullable longs.
    List,
    /// A nullable long `a` and a nullable string `b`.
    Struct,
    /// From strings to nullable longs.
    Map,
}

impl ColumnType {
    /// The type to which every format can widen it.
    pub fn wider(self) -> Option<Self> {
        match self {
            Self::Int => Some(Self::Long),
            Self::Float => Some(Self::Double),
            _ => None,
        }
    }

    pub fn arrow(self) -> DataType {
        let long = |name| Field::new(name, DataType::Int64, true);
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal => DataType::Decimal128(18, 4),
            Self::String => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::List => DataType::List(Arc::new(long("element"))),
            Self::Struct => {
                DataType::Struct(vec![long("a"), Field::new("b", DataType::Utf8, true)].into())
            }
            Self::Map => {
                let entry = vec![Field::new("key", DataType::Utf8, false), long("value")];
                DataType::Map(Arc::new(Field::new_struct("key_value", entry, false)), false)
            }
        }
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
    pub fn takes(self, kind: ColumnType) -> bool {
        use ColumnType as T;
        let is_time = matches!(kind, T::Timestamp | T::TimestampNtz);
        let is_cut = matches!(kind, T::Int | T::Long | T::Decimal | T::String | T::Binary);
        match self {
            Self::Identity => !matches!(kind, T::List | T::Struct | T::Map),
            Self::Bucket(_) => is_cut || is_time || kind == T::Date,
            Self::Truncate(_) => is_cut,
            Self::Year | Self::Month | Self::Day => is_time || kind == T::Date,
            Self::Hour => is_time,
        }
    }
}

/// A table's top-level columns, as its metadata gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema(pub Vec<Column>);

impl Schema {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.0.iter().find(|column| column.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// What follows the column through a rename, and labels its cells in the rows of a
    /// [`Snapshot`](crate::Snapshot): `#7` for field id 7, else the name used in data files.
    pub id: String,
    /// The name of a [`ColumnType`] where one fits, else the format's own spelling.
    #[serde(rename = "type")]
    pub kind: String,
}

/// What a client must understand to use the table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protocol {
    /// Delta's least reader version. Iceberg has one version, which stands in both fields.
    pub reader: u32,
    pub writer: u32,
    pub features: BTreeSet<String>,
}
