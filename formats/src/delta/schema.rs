//! Delta's schemas, and partition values in their types.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, TimeUnit};
use lakequake_history::{Column, ColumnType, Schema};
use serde::{Deserialize, Deserializer, de};

#[derive(Deserialize)]
struct Struct {
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    name: String,
    #[serde(rename = "type")]
    kind: Type,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Type {
    Primitive(String),
    Struct(Struct),
    Array { element_type: Box<Type> },
    Map { key_type: Box<Type>, value_type: Box<Type> },
}

impl Type {
    fn spelling(&self) -> String {
        match self {
            Self::Primitive(name) => name.replace(' ', ""),
            Self::Struct(Struct { fields }) => {
                let field = |field: &Field| format!("{}:{}", field.name, field.kind.spelling());
                format!("struct<{}>", fields.iter().map(field).collect::<Vec<_>>().join(","))
            }
            Self::Array { element_type } => format!("array<{}>", element_type.spelling()),
            Self::Map { key_type, value_type } => {
                format!("map<{},{}>", key_type.spelling(), value_type.spelling())
            }
        }
    }

    fn name(&self) -> String {
        let kind = match self.spelling().as_str() {
            "integer" => ColumnType::Int,
            "decimal(18,4)" => ColumnType::Decimal,
            "array<long>" => ColumnType::List,
            "struct<a:long,b:string>" => ColumnType::Struct,
            "map<string,long>" => ColumnType::Map,
            other => return other.to_owned(),
        };
        kind.to_string()
    }
}

/// Reads a `schemaString`: JSON inside a JSON string.
pub(super) fn deserialize<'de, D: Deserializer<'de>>(text: D) -> Result<Schema, D::Error> {
    let root: Struct =
        serde_json::from_str(&String::deserialize(text)?).map_err(de::Error::custom)?;
    let column =
        |field: Field| Column { id: field.name.clone(), kind: field.kind.name(), name: field.name };
    Ok(Schema(root.fields.into_iter().map(column).collect()))
}

/// A partition value as an array of one. `None` if we cannot read it as the column's type.
pub(super) fn partition_value(
    schema: &Schema,
    column: &str,
    text: Option<&str>,
) -> Option<ArrayRef> {
    let column = schema.0.iter().find(|known| known.name.eq_ignore_ascii_case(column))?;
    let value: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let kind = match column.kind.as_str() {
        _ if text.is_none() => return Some(value),
        "byte" | "short" => DataType::Int64,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        // Writers disagree on how to escape bytes.
        "binary" => return None,
        name => name.parse::<ColumnType>().ok()?.arrow(),
    };
    cast_with_options(&value, &kind, &CastOptions { safe: false, ..Default::default() }).ok()
}
