//! Iceberg's schemas, and the labels that its field ids give to columns.

use std::collections::HashMap;

use lakequake_history::rows::is_core;
use lakequake_history::{Column, ColumnType, Schema};
use serde::Deserialize;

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
            name: field.name.clone(),
            id: format!("#{}", field.id),
            kind: field.kind.name(),
        };
        Schema(self.fields.iter().map(column).collect())
    }

    /// Every field id, at any depth.
    pub(super) fn ids(&self) -> Vec<i32> {
        self.fields.iter().flat_map(|field| field.kind.ids(field.id)).collect()
    }
}

impl Type {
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

    pub(super) fn spelling(&self) -> String {
        match self {
            Self::Primitive(name) => name.replace(' ', ""),
            Self::Struct(Struct { fields, .. }) => {
                let fields = fields.iter().map(|it| format!("{}:{}", it.name, it.kind.spelling()));
                format!("struct<{}>", fields.collect::<Vec<_>>().join(","))
            }
            Self::List { element, .. } => format!("list<{}>", element.spelling()),
            Self::Map { key, value, .. } => format!("map<{},{}>", key.spelling(), value.spelling()),
        }
    }

    fn name(&self) -> String {
        let kind = match self.spelling().as_str() {
            "timestamptz" => ColumnType::Timestamp,
            "timestamp" => ColumnType::TimestampNtz,
            "decimal(18,4)" => ColumnType::Decimal,
            "list<long>" => ColumnType::List,
            "struct<a:long,b:string>" => ColumnType::Struct,
            "map<string,long>" => ColumnType::Map,
            other => return other.to_owned(),
        };
        kind.to_string()
    }
}

/// The field ids of the core columns. A name keeps the first id that it had, so that a file's rows
/// do not change with the schema.
#[derive(Clone, Default)]
pub(super) struct Labels {
    core: HashMap<String, i32>,
}

impl Labels {
    pub(super) fn learn(&mut self, schema: &Struct) {
        for field in schema.fields.iter().filter(|field| is_core(&field.name)) {
            if !self.core.values().any(|&id| id == field.id) {
                self.core.entry(field.name.clone()).or_insert(field.id);
            }
        }
    }

    pub(super) fn id(&self, core: &str) -> Option<i32> {
        self.core.get(core).copied()
    }

    pub(super) fn label(&self, id: i32) -> String {
        let core = self.core.iter().find(|&(_, &core)| core == id);
        core.map_or_else(|| format!("#{id}"), |(name, _)| name.clone())
    }
}
