//! A table's columns as its metadata gives them, and the labels that they give to values.

use arrow::array::ArrayRef;
use arrow::error::ArrowError;
use serde::{Deserialize, Serialize};

use crate::rows::{Text, is_core};
use crate::value::array;
use crate::{ColumnType, Row, RowSet, Value};

/// A table's top-level columns, or the parts of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema(pub Vec<Column>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// What follows the column through a rename, and labels its cells in the rows of a
    /// [`Snapshot`](crate::Snapshot): `#7` for field id 7, else the name used in data files.
    pub id: String,
    /// The spelling of a [`ColumnType`] where one fits, else the format's own.
    #[serde(rename = "type")]
    pub kind: String,
    /// As [`ColumnType::parts`] names them.
    #[serde(default, skip_serializing_if = "Schema::is_empty")]
    pub parts: Schema,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// The column of which it is generated as a copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<String>,
}

/// What labels the cells of some rows, and the fields of their structs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    /// As a client is given them, and reads them.
    Names,
    /// As the format's reader finds them.
    Ids,
}

impl Column {
    /// A column whose values, and those of its parts, go by their names.
    pub fn by_name(name: &str, kind: &ColumnType) -> Self {
        let parts = kind.parts().into_iter().map(|(name, kind)| Self::by_name(name, kind));
        let (id, kind, parts) = (name.to_owned(), kind.to_string(), Schema(parts.collect()));
        Self { name: name.to_owned(), id, kind, parts, ..Self::default() }
    }

    /// A list, a map or a struct, by its family's name, with the spelling that its parts give it.
    pub fn nested(family: &str, parts: Vec<Self>) -> Self {
        let part = |part: &Self| match family {
            "struct" => format!("{}:{}", crate::spelling::identifier(&part.name), part.kind),
            _ => part.kind.clone(),
        };
        let kind = format!("{family}<{}>", Vec::from_iter(parts.iter().map(part)).join(","));
        Self { parts: Schema(parts), ..Self::of_kind(&kind) }
    }

    /// With our spelling of the type, if it is one of ours.
    pub fn of_kind(kind: &str) -> Self {
        let kind = kind.parse().map_or_else(|_| kind.to_owned(), |it: ColumnType| it.to_string());
        Self { kind, ..Self::default() }
    }

    /// Its values in the rows, with its structs' fields by name. Absent if its type is none of ours.
    pub fn array(&self, rows: &[Row], labels: Labels) -> Option<Result<ArrayRef, ArrowError>> {
        // Delta's narrow integers.
        let is_narrow = matches!(&*self.kind, "byte" | "short");
        let kind = self.column_type().or(is_narrow.then_some(ColumnType::Int))?;
        let value = |row: &Row| self.relabel(&row.value(self.label(labels)), labels, Labels::Names);
        let values = Vec::from_iter(rows.iter().map(value));
        Some(array(&kind, &Vec::from_iter(&values)))
    }

    pub fn column_type(&self) -> Option<ColumnType> {
        self.kind.parse().ok()
    }

    /// Its type's name without parameters.
    pub fn family(&self) -> &str {
        self.kind.split(['<', '(']).next().unwrap_or_default()
    }

    pub fn label(&self, labels: Labels) -> &str {
        match labels {
            Labels::Ids if !is_core(&self.name) => &self.id,
            Labels::Ids | Labels::Names => &self.name,
        }
    }

    /// One of its values with other labels. A field that it does not have is left out.
    pub fn relabel(&self, value: &Value, from: Labels, to: Labels) -> Value {
        match (value, &self.parts.0[..]) {
            (Value::List(items), [element]) => {
                Value::List(items.iter().map(|item| element.relabel(item, from, to)).collect())
            }
            (Value::Map(entries), [keys, values]) => {
                let entry = |(key, value): &_| {
                    (keys.relabel(key, from, to), values.relabel(value, from, to))
                };
                Value::map(entries.iter().map(entry).collect())
            }
            (Value::Struct(fields), [_, ..]) => {
                let own = |part: &Self, labels| match labels {
                    Labels::Names => part.name.clone(),
                    Labels::Ids => part.id.clone(),
                };
                let field = |(label, value): &(Text, Value)| {
                    let part = self.parts.0.iter().find(|part| own(part, from) == **label)?;
                    Some((own(part, to).into(), part.relabel(value, from, to)))
                };
                Value::fields(fields.iter().filter_map(field).collect())
            }
            // A file or a client may hold a text as its bytes.
            (Value::Binary(bytes), _)
                if self.kind == "string"
                    && let Ok(text) = str::from_utf8(bytes) =>
            {
                Value::text(text)
            }
            _ => value.clone(),
        }
    }
}

impl Schema {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.0.iter().find(|column| column.name == name)
    }

    /// The parts of what a path of names leads to. The empty path leads to the table.
    pub fn within(&self, path: &[String]) -> Option<&Self> {
        path.iter().try_fold(self, |schema, name| Some(&schema.column(name)?.parts))
    }

    /// Whether it has all of the other's columns and parts, unchanged but for further fields.
    pub fn extends(&self, other: &Self) -> bool {
        let outline =
            |it: &Column| (it.name.clone(), it.id.clone(), it.family().to_owned(), it.required);
        other.0.iter().all(|old| {
            let is_extended = |new: &Column| {
                !old.parts.is_empty()
                    && outline(new) == outline(old)
                    && new.parts.extends(&old.parts)
            };
            self.0.iter().any(|new| new == old || is_extended(new))
        })
    }

    /// The labels of a column and of the fields on a way into it. What is absent gets one that no
    /// value has.
    pub fn ids(&self, column: &str, fields: &[String]) -> (String, Vec<String>) {
        let mut found = self.column(column);
        let own =
            found.map_or(if is_core(column) { column } else { "" }, |it| it.label(Labels::Ids));
        let fields = fields.iter().map(|name| {
            found = found.and_then(|it| it.parts.column(name));
            found.map_or_else(String::new, |it| it.id.clone())
        });
        (own.to_owned(), fields.collect())
    }

    /// The rows with other labels. A cell of a column that it does not have is left out.
    pub fn relabel(&self, rows: &RowSet, from: Labels, to: Labels) -> RowSet {
        if rows.iter().all(|row| row.cells.is_none()) {
            return rows.clone();
        }
        let columns: std::collections::HashMap<&str, (Text, &Column)> = self
            .0
            .iter()
            .map(|it| (it.label(from), (it.label(to).to_owned().into(), it)))
            .collect();
        let cell = |(label, value): &(Text, Value)| {
            let (label, column) = columns.get(label.as_str())?;
            Some((label.clone(), column.relabel(value, from, to)))
        };
        let row = |row: &Row| row.with_cells(row.cells().iter().filter_map(cell).collect());
        rows.iter().map(row).collect()
    }
}
