//! Schemas, partition specs and sort orders: as much of them as a catalog must understand.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::refusal::{Result, require};

/// Partition field ids start just above this.
pub(super) const NO_PARTITION_ID: i32 = 999;

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "type", rename = "struct", rename_all = "kebab-case")]
pub(super) struct Schema {
    #[serde(default)]
    pub(super) schema_id: i32,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) identifier_field_ids: BTreeSet<i32>,
    pub(super) fields: Vec<Field>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Field {
    id: i32,
    name: String,
    required: bool,
    #[serde(rename = "type")]
    kind: Type,
    /// The comment and the default values.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "kebab-case")]
enum Type {
    Struct {
        fields: Vec<Field>,
    },
    List {
        element_id: i32,
        element: Box<Type>,
        element_required: bool,
    },
    Map {
        key_id: i32,
        key: Box<Type>,
        value_id: i32,
        value: Box<Type>,
        value_required: bool,
    },
    #[serde(untagged)]
    Primitive(String),
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Spec {
    pub(super) spec_id: Option<i32>,
    pub(super) fields: Vec<PartitionField>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct PartitionField {
    pub(super) name: String,
    pub(super) transform: String,
    pub(super) source_id: i32,
    pub(super) field_id: Option<i32>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SortOrder {
    #[serde(default)]
    pub(super) order_id: i32,
    pub(super) fields: Vec<SortField>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SortField {
    transform: String,
    pub(super) source_id: i32,
    direction: String,
    null_order: String,
}

/// Visits ids in the order that Java assigns them: all of one level, then what is nested in each.
fn visit(level: Vec<(&mut i32, &mut Type)>, each: &mut impl FnMut(&mut i32)) {
    let (ids, kinds): (Vec<_>, Vec<_>) = level.into_iter().unzip();
    ids.into_iter().for_each(&mut *each);
    for kind in kinds {
        match kind {
            Type::Struct { fields } => visit(level_of(fields), each),
            Type::List { element_id, element, .. } => visit(vec![(element_id, element)], each),
            Type::Map { key_id, key, value_id, value, .. } => {
                visit(vec![(key_id, key), (value_id, value)], each);
            }
            Type::Primitive(_) => {}
        }
    }
}

fn level_of(fields: &mut [Field]) -> Vec<(&mut i32, &mut Type)> {
    fields.iter_mut().map(|field| (&mut field.id, &mut field.kind)).collect()
}

impl Schema {
    pub(super) fn field_ids(&self) -> Vec<i32> {
        let mut ids = Vec::new();
        visit(level_of(&mut self.fields.clone()), &mut |id| ids.push(*id));
        ids
    }

    /// Numbers the fields from 1, and returns the new id of each old one.
    pub(super) fn renumber(&mut self) -> BTreeMap<i32, i32> {
        let mut new_ids = BTreeMap::new();
        let mut last_id = 0;
        visit(level_of(&mut self.fields), &mut |id| {
            last_id += 1;
            new_ids.insert(std::mem::replace(id, last_id), last_id);
        });
        // Id 0 is never assigned, so `check` refuses an identifier field that was not found.
        let new_id = |id| new_ids.get(id).copied().unwrap_or(0);
        self.identifier_field_ids = self.identifier_field_ids.iter().map(new_id).collect();
        new_ids
    }

    pub(super) fn same_as(&self, other: &Self) -> bool {
        self.fields == other.fields && self.identifier_field_ids == other.identifier_field_ids
    }

    pub(super) fn check(&self) -> Result<()> {
        let ids = self.field_ids();
        let distinct = BTreeSet::from_iter(ids.iter().copied());
        require!(distinct.len() == ids.len(), "The schema uses a field id twice");
        let names = BTreeSet::from_iter(self.fields.iter().map(|field| &field.name));
        require!(names.len() == self.fields.len(), "The schema uses a field name twice");
        require!(self.identifier_field_ids.is_subset(&distinct), "An identifier field is unknown");
        Ok(())
    }

    pub(super) fn check_sources(&self, sources: impl IntoIterator<Item = i32>) -> Result<()> {
        let ids = self.field_ids();
        for source in sources {
            require!(ids.contains(&source), "The current schema has no source column {source}");
        }
        Ok(())
    }
}

impl Spec {
    /// A void field is a dropped one, and may outlive its column.
    pub(super) fn sources(&self) -> impl Iterator<Item = i32> {
        self.fields.iter().filter(|field| field.transform != "void").map(|field| field.source_id)
    }

    /// Field ids do not count.
    pub(super) fn same_as(&self, other: &Self) -> bool {
        fn meaning(field: &PartitionField) -> (&str, &str, i32) {
            (&field.name, &field.transform, field.source_id)
        }
        self.fields.iter().map(meaning).eq(other.fields.iter().map(meaning))
    }
}

impl SortOrder {
    pub(super) fn sources(&self) -> impl Iterator<Item = i32> {
        self.fields.iter().map(|field| field.source_id)
    }
}
