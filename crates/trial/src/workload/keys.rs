//! Which rows an operation writes or selects.

use std::sync::atomic::Ordering;

use lakequake_history::rows::{core_columns, is_core};
use lakequake_history::spelling::is_plain;
use lakequake_history::{ColumnDefinition, Comparison, Filter, Value};
use lakequake_scenario::Keys;
use lakequake_scenario::seeds::fraction;

use super::{Performer, Workload};
use crate::rows::Recipe;

const DEFAULT_ROWS: u32 = 10;

impl Workload {
    /// The same keys as a range or a list.
    pub(super) fn resolve(&self, keys: &Keys, seed: u64) -> Keys {
        let count = keys.count() as i64;
        let room = (self.next_key.load(Ordering::SeqCst) - count).max(0);
        let low = match keys {
            Keys::Range(..) | Keys::List(_) => return keys.clone(),
            Keys::Random(_) => (fraction(seed, "keys") * (room + 1) as f64) as i64,
            Keys::Hot(_) => (fraction(seed, "keys").powi(8) * (room + 1) as f64) as i64,
            Keys::Newest(_) => room,
        };
        Keys::Range(low, low + count)
    }

    pub(crate) fn recipe(
        &self,
        performer: &Performer,
        keys: Option<Keys>,
        rows: Option<u32>,
        part: &Option<String>,
    ) -> Recipe {
        let most = rows.map_or(usize::MAX, |rows| rows as usize);
        let keys: Vec<i64> = match keys {
            Some(Keys::Range(low, high)) => (low..high).take(most).collect(),
            Some(Keys::List(keys)) => keys.into_iter().take(most).collect(),
            _ => {
                let count = i64::from(rows.unwrap_or(DEFAULT_ROWS));
                let low = self.next_key.fetch_add(count, Ordering::SeqCst);
                (low..low + count).collect()
            }
        };
        self.next_key.fetch_max(keys.last().map_or(0, |last| last + 1), Ordering::SeqCst);
        let parts = match part {
            Some(part) => vec![part_value(part)],
            None if self.spec.parts.is_empty() => {
                vec![Some("p0".to_owned()), Some("p1".to_owned())]
            }
            None => self.spec.parts.iter().map(|part| part_value(part.as_deref()?)).collect(),
        };
        let own = performer.schema.0.iter().filter(|column| !is_core(&column.name));
        let own = own.filter_map(|column| {
            Some(ColumnDefinition {
                required: column.required,
                generated: column.generated.clone(),
                ..ColumnDefinition::new(&column.name, column.column_type()?)
            })
        });
        let columns = Vec::from_iter(core_columns().into_iter().chain(own));
        let is_odd = |it: &ColumnDefinition| {
            it.required || it.generated.is_some() || !it.kind.is_named() || !is_plain(&it.name)
        };
        let payload_bytes = self.spec.payload_bytes.unwrap_or(16) as usize;
        Recipe {
            origin: performer.id,
            keys,
            parts,
            payload_bytes,
            given: None,
            is_malformed: false,
            literal: Vec::new(),
            types: Vec::new(),
            forms: Vec::new(),
            is_table_odd: columns.iter().any(is_odd),
            columns,
        }
    }
}

/// A scenario writes `none` for the null partition, because YAML's own null would mean "not given".
fn part_value(part: &str) -> Option<String> {
    (part != "none").then(|| part.to_owned())
}

pub(crate) fn filter(keys: Option<&Keys>, part: Option<&str>) -> Filter {
    let key = |filter: Filter, comparison| filter.and("key", comparison);
    let by_key = match keys {
        Some(&Keys::Range(low, high)) => key(
            key(Filter::default(), Comparison::AtLeast(Value::Integer(low))),
            Comparison::Below(Value::Integer(high)),
        ),
        Some(Keys::List(keys)) if keys.len() == 1 => {
            key(Filter::default(), Comparison::Equal(Value::Integer(keys[0])))
        }
        Some(Keys::List(keys)) => key(
            Filter::default(),
            Comparison::In(keys.iter().copied().map(Value::Integer).collect()),
        ),
        _ => Filter::default(),
    };
    match part.map(part_value) {
        None => by_key,
        Some(None) => by_key.and("part", Comparison::Null),
        Some(Some(part)) => by_key.and("part", Comparison::Equal(Value::text(&part))),
    }
}
