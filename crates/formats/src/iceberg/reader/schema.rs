//! Iceberg's schemas, and the labels that its field ids give to columns.

use std::collections::HashMap;

use lakequake_history::rows::{are_foreign, is_core};
use lakequake_history::{Column, Schema};
use serde::Deserialize;
use serde_json::Value;

use crate::data::Label;
use crate::data::parquet::field_id;
use crate::report::{Failure, Stop};

/// Higher ids are those of the format's own columns.
pub(super) const LAST_USER_ID: i32 = i32::MAX - 200;
const ROW_ID: i32 = 2_147_483_540;
/// Types of format 3 whose values we cannot compare.
const UNKNOWN_TYPES: [&str; 5] =
    ["variant", "timestamp_ns", "timestamptz_ns", "geometry", "geography"];

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Struct {
    #[serde(default)]
    pub(super) schema_id: i32,
    pub(super) fields: Vec<Field>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Field {
    pub(super) id: i32,
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: Type,
    #[serde(default)]
    required: bool,
    #[serde(rename = "initial-default")]
    initial_default: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, rename_all_fields = "kebab-case")]
pub(super) enum Type {
    Primitive(String),
    Struct(Struct),
    List { element_id: i32, element: Box<Type> },
    Map { key_id: i32, key: Box<Type>, value_id: i32, value: Box<Type> },
}

impl Struct {
    pub(super) fn columns(&self) -> Schema {
        let column = |field: &Field| Column {
            required: field.required,
            ..field.kind.column(&field.name, field.id)
        };
        Schema(self.fields.iter().map(column).collect())
    }

    /// Every field id, at any depth.
    pub(super) fn ids(&self) -> Vec<i32> {
        self.fields.iter().flat_map(|field| field.kind.ids(field.id)).collect()
    }
}

/// Stops at what would make a reader see other values than the data files hold.
pub(super) fn check<'a>(schemas: impl Iterator<Item = &'a Struct>) -> Result<(), Stop> {
    let mut is_date = HashMap::new();
    schemas.flat_map(|schema| &schema.fields).try_for_each(|field| field.check(&mut is_date))
}

impl Field {
    fn check(&self, is_date: &mut HashMap<i32, bool>) -> Result<(), Stop> {
        if self.initial_default.is_some() {
            return Err(Stop::unknown("default values of columns"));
        }
        self.kind.check(self.id, is_date)
    }
}

impl Type {
    fn check(&self, id: i32, is_date: &mut HashMap<i32, bool>) -> Result<(), Stop> {
        match self {
            Self::Primitive(name) if UNKNOWN_TYPES.iter().any(|it| name.starts_with(it)) => {
                Err(Stop::unknown(format!("{name} columns")))
            }
            Self::Primitive(name) if name == "date" || name == "timestamp" => {
                match is_date.insert(id, name == "date") == Some(name != "date") {
                    true => Err(Stop::unknown("a date column that became a timestamp")),
                    false => Ok(()),
                }
            }
            Self::Primitive(_) => Ok(()),
            Self::Struct(inner) => inner.fields.iter().try_for_each(|field| field.check(is_date)),
            Self::List { element_id, element } => element.check(*element_id, is_date),
            Self::Map { key_id, key, value_id, value } => {
                key.check(*key_id, is_date).and_then(|()| value.check(*value_id, is_date))
            }
        }
    }

    fn ids(&self, own: i32) -> Vec<i32> {
        let mut ids = match self {
            Self::Primitive(_) => Vec::new(),
            Self::Struct(fields) => fields.ids(),
            Self::List { element_id, element } => element.ids(*element_id),
            Self::Map { key_id, key, value_id, value } => {
                [key.ids(*key_id), value.ids(*value_id)].concat()
            }
        };
        ids.push(own);
        ids
    }

    fn column(&self, name: &str, id: i32) -> Column {
        let column = match self {
            Self::Primitive(name) => Column::of_kind(&match name.as_str() {
                "timestamptz" => "timestamp".to_owned(),
                "timestamp" => "timestamp_ntz".to_owned(),
                other => other.replace(' ', ""),
            }),
            Self::Struct(fields) => Column::nested("struct", fields.columns().0),
            Self::List { element_id, element } => {
                Column::nested("list", vec![element.column("element", *element_id)])
            }
            Self::Map { key_id, key, value_id, value } => Column::nested(
                "map",
                vec![key.column("key", *key_id), value.column("value", *value_id)],
            ),
        };
        Column { name: name.to_owned(), id: format!("#{id}"), ..column }
    }
}

/// The field ids of the core columns. A name keeps the first id that it had, so that a file's rows
/// do not change with the schema.
#[derive(Clone, Default)]
pub(super) struct Labels {
    core: HashMap<String, i32>,
    /// The ids of the columns of files that have none, by name.
    mapping: HashMap<String, i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Mapped {
    field_id: Option<i32>,
    names: Vec<String>,
}

impl Labels {
    pub(super) fn learn(&mut self, schema: &Struct) {
        for field in schema.fields.iter().filter(|field| is_core(&field.name)) {
            if !self.core.values().any(|&id| id == field.id) {
                self.core.entry(field.name.clone()).or_insert(field.id);
            }
        }
    }

    pub(super) fn are_ours(&self) -> bool {
        !are_foreign(self.core.keys().map(String::as_str))
    }

    /// Takes the table's name mapping. One that cannot be read maps nothing.
    pub(super) fn learn_mapping(&mut self, json: &str) {
        let fields = serde_json::from_str::<Vec<Mapped>>(json).into_iter().flatten();
        let names = |Mapped { field_id, names }| {
            names.into_iter().filter_map(move |name| Some((name, field_id?)))
        };
        self.mapping = fields.flat_map(names).collect();
    }

    pub(super) fn physical(&self, field: &arrow::datatypes::Field) -> Result<Label, Failure> {
        let mapped = |absent| {
            self.mapping
                .get(field.name())
                .copied()
                .filter(|_| !field.data_type().is_nested())
                .ok_or(absent)
        };
        Ok(match field_id(field).or_else(mapped)? {
            ROW_ID => Label::Aside,
            id if id > LAST_USER_ID => Label::Hidden,
            id => Label::Numbered(self.label(id), id),
        })
    }

    pub(super) fn label(&self, id: i32) -> String {
        let core = self.core.iter().find(|&(_, &core)| core == id);
        core.map_or_else(|| format!("#{id}"), |(name, _)| name.clone())
    }
}
