//! Schema evolution on read, under which columns go by number and can be renamed or dropped.
//!
//! A file holds names only. They mean what they meant to the instant that wrote the file.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lakequake_history::rows::Text;
use lakequake_history::{Column, Row, Schema};
use serde::Deserialize;

use super::paths::Time;
use super::schema::META;

/// A commit's `latest_schema`.
#[derive(Deserialize)]
pub(super) struct Numbered {
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    id: usize,
    name: String,
}

/// The [`Column::id`] that each name stands for. Any other name stands for itself.
#[derive(Clone, Default)]
pub(super) struct Labels(Arc<HashMap<String, Text>>);

impl Labels {
    fn of(&self, name: &str) -> Text {
        self.0.get(name).cloned().unwrap_or_else(|| Arc::new(name.to_owned()))
    }

    pub(super) fn put_on(&self, row: &mut Row) {
        if !self.0.is_empty() && row.cells.is_some() {
            *row = row.relabelled(|name| Some(self.of(name)));
        }
    }

    /// In the order of the ids: Hudi's writers differ on where the partition columns stand.
    pub(super) fn schema(&self, columns: &[Column]) -> Schema {
        let labelled = |it: &Column| Column { id: self.of(&it.name).to_string(), ..it.clone() };
        let mut columns: Vec<Column> = columns.iter().map(labelled).collect();
        columns.sort_by(|a, b| a.id.cmp(&b.id));
        Schema(columns)
    }
}

#[derive(Clone, Default)]
pub(super) struct Numbering {
    /// A column from before the numbers keeps its first name as its id, as its rows have it.
    ids: HashMap<usize, Text>,
    since: BTreeMap<Time, Labels>,
}

impl Numbering {
    /// Takes in an instant's numbered schema. `before` is the table's columns until then, whose
    /// numbers are their places behind Hudi's own.
    pub(super) fn note(&mut self, time: Time, numbered: &Numbered, before: &[Column]) {
        let is_first = self.since.is_empty();
        let mut labels = HashMap::new();
        for Field { id, name } in &numbered.fields {
            let by_place = || before.get(id.checked_sub(META.len())?);
            let old = before.iter().find(|column| column.name == *name).or_else(by_place);
            let label = old.filter(|_| is_first).map_or(format!("#{id}"), |old| old.name.clone());
            labels.insert(name.clone(), self.ids.entry(*id).or_insert(label.into()).clone());
        }
        self.since.insert(time, Labels(labels.into()));
    }

    pub(super) fn at(&self, time: Time) -> Labels {
        self.since.range(..=time).next_back().map(|(_, labels)| labels.clone()).unwrap_or_default()
    }
}
