//! Delta's schemas, and partition values in their types.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, TimeUnit};
use lakequake_history::{Column, ColumnType, Schema, spelling};
use serde::Deserialize;
use serde_json::Value;

use super::actions::Metadata;
use crate::data::Domain;
use crate::report::Failure;

/// A column or a field of a struct that is no struct itself. Statistics are about these.
#[derive(Clone)]
pub(super) struct Leaf {
    /// As in `address.town`.
    pub(super) name: String,
    /// The physical names that lead to it.
    pub(super) path: Vec<String>,
    pub(super) domain: Option<Domain>,
}

#[derive(Deserialize)]
struct Struct {
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    name: String,
    #[serde(rename = "type")]
    kind: Type,
    nullable: Option<bool>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Type {
    Primitive(String),
    Struct(Struct),
    Array {
        element_type: Box<Type>,
    },
    Map {
        key_type: Box<Type>,
        value_type: Box<Type>,
    },
    /// Spark's user-defined type, which is stored as another.
    UserDefined {
        sql_type: Box<Type>,
    },
    /// A type with parameters that a later protocol may add.
    Other {
        #[serde(rename = "type")]
        name: String,
    },
}

impl Field {
    fn physical(&self, is_mapped: bool) -> &str {
        let physical = self.metadata["delta.columnMapping.physicalName"].as_str();
        physical.filter(|_| is_mapped).unwrap_or(&self.name)
    }

    fn column(&self, is_mapped: bool) -> Column {
        let expression =
            self.metadata["delta.generationExpression"].as_str().map(|it| it.replace('`', "\""));
        Column {
            name: self.name.clone(),
            id: self.physical(is_mapped).to_owned(),
            required: self.nullable == Some(false),
            generated: expression.and_then(|it| spelling::whole_name(&it)),
            ..self.kind.column(is_mapped)
        }
    }

    fn leaves(&self, is_mapped: bool) -> Vec<Leaf> {
        let (name, physical) = (&self.name, self.physical(is_mapped).to_owned());
        let Type::Struct(Struct { fields }) = &self.kind else {
            let domain = arrow_type(&self.kind.column(false).kind).as_ref().and_then(Domain::of);
            return vec![Leaf { name: name.clone(), path: vec![physical], domain }];
        };
        let within = |leaf: Leaf| Leaf {
            name: format!("{name}.{}", leaf.name),
            path: [vec![physical.clone()], leaf.path].concat(),
            ..leaf
        };
        fields.iter().flat_map(|field| field.leaves(is_mapped)).map(within).collect()
    }

    fn note_changes(&self, changes: &mut Vec<(String, String)>) {
        for change in self.metadata["delta.typeChanges"].as_array().into_iter().flatten() {
            let kind = |side: &str| change[side].as_str().unwrap_or_default().replace(' ', "");
            changes.push((kind("fromType"), kind("toType")));
        }
        self.kind.note_changes(changes);
    }
}

impl Type {
    fn note_changes(&self, changes: &mut Vec<(String, String)>) {
        match self {
            Self::Primitive(_) | Self::Other { .. } => {}
            Self::UserDefined { sql_type } => sql_type.note_changes(changes),
            Self::Struct(inner) => inner.fields.iter().for_each(|it| it.note_changes(changes)),
            Self::Array { element_type } => element_type.note_changes(changes),
            Self::Map { key_type, value_type } => {
                key_type.note_changes(changes);
                value_type.note_changes(changes);
            }
        }
    }

    fn column(&self, is_mapped: bool) -> Column {
        let part = |name: &str, kind: &Self| Column {
            name: name.to_owned(),
            id: name.to_owned(),
            ..kind.column(is_mapped)
        };
        match self {
            Self::Primitive(name) if name == "integer" => Column::of_kind("int"),
            Self::Primitive(name) | Self::Other { name } => Column::of_kind(&name.replace(' ', "")),
            Self::UserDefined { sql_type } => sql_type.column(is_mapped),
            Self::Struct(Struct { fields }) => {
                Column::nested("struct", fields.iter().map(|it| it.column(is_mapped)).collect())
            }
            Self::Array { element_type } => {
                Column::nested("list", vec![part("element", element_type)])
            }
            Self::Map { key_type, value_type } => {
                Column::nested("map", vec![part("key", key_type), part("value", value_type)])
            }
        }
    }
}

/// Fills in what follows from a `schemaString`.
pub(super) fn read(json: &str, metadata: &mut Metadata) -> Result<(), Failure> {
    let root: Struct = serde_json::from_str(json)?;
    let mut columns = Vec::new();
    for field in root.fields {
        let id = field.physical(metadata.is_mapped()).to_owned();
        metadata.leaves.extend(field.leaves(metadata.is_mapped()));
        let number = field.metadata["delta.columnMapping.id"].as_i64();
        metadata.field_ids.extend(number.map(|number| (number, id.clone())));
        field.note_changes(&mut metadata.type_changes);
        columns.push(field.column(metadata.is_mapped()));
    }
    metadata.schema = Schema(columns);
    Ok(())
}

/// A partition value as an array of one. `None` if we cannot read it as that type.
pub(super) fn partition_value(kind: &str, text: Option<&str>) -> Option<ArrayRef> {
    let value: ArrayRef = Arc::new(StringArray::from(vec![text]));
    if text.is_none() {
        return Some(value);
    }
    let kind = arrow_type(kind)?;
    if let Some(bytes) = text.filter(|_| kind == DataType::Binary).and_then(unescaped) {
        return Some(Arc::new(BinaryArray::from(vec![&bytes[..]])));
    }
    cast_with_options(&value, &kind, &CastOptions { safe: false, ..Default::default() }).ok()
}

/// The bytes of a value that delta-rs spells `\u0001\u00FF`. Spark gives bytes as UTF-8 text.
fn unescaped(text: &str) -> Option<Vec<u8>> {
    let byte = |digits: &str| u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2);
    text.strip_prefix("\\u00")?.split("\\u00").map(byte).collect()
}

fn arrow_type(kind: &str) -> Option<DataType> {
    Some(match kind {
        "byte" | "short" => DataType::Int64,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        name => name.parse::<ColumnType>().ok()?.arrow(),
    })
}
