//! A table's columns, properties and retention, as a client is told them.

use std::sync::atomic::Ordering;

use lakequake_history::rows::core_columns;
use lakequake_history::{ColumnDefinition, Retention, SchemaChange, TableDefinition};
use lakequake_scenario::{ColumnChange, Columns};

use super::Workload;
use crate::Halt;

impl Workload {
    pub(super) fn definition(&self) -> Result<TableDefinition, Halt> {
        let (spec, format) = (&self.spec, self.format);
        let rules = lakequake_formats::rules(format);
        let mut properties =
            spec.retention.map(|span| rules.retention_properties(span.0)).unwrap_or_default();
        for name in &spec.features {
            let lacks = || Halt::Unsupported(format!("{format} has no feature `{name}`"));
            let switches = rules.feature(name).ok_or_else(lacks)?.properties;
            properties.extend(switches.iter().map(|&(key, value)| (key.into(), value.into())));
        }
        properties.extend(spec.properties.clone());
        properties.retain(|key, _| rules.keeps_property(key));
        let own = spec.columns.iter().map(|(name, it)| ColumnDefinition {
            required: it.required,
            generated: it.generated.clone(),
            ..ColumnDefinition::new(name, it.kind.0.clone())
        });
        Ok(TableDefinition {
            columns: core_columns().into_iter().chain(own).collect(),
            partition_by: spec.partition_by.iter().map(|field| field.0.clone()).collect(),
            format_version: spec.format_version.get(format).copied(),
            properties,
        })
    }

    pub(super) fn retention(&self) -> Retention {
        let retention_ms = self.spec.retention().as_millis() as i64;
        Retention {
            retention_ms,
            cutoff_ms: (self.journal.now_ms() - retention_ms)
                .max(self.aged_ms.load(Ordering::SeqCst)),
        }
    }
}

pub(super) fn schema_change(
    change: ColumnChange,
    columns: &Columns,
) -> Result<SchemaChange, String> {
    Ok(match change {
        ColumnChange::Add(it) => SchemaChange::Add { to: it.column_type(), column: it.column },
        ColumnChange::Widen(it) => SchemaChange::Widen { to: it.column_type(), column: it.column },
        ColumnChange::Drop(it) => SchemaChange::Drop { column: it.column },
        ColumnChange::Rename(it) => SchemaChange::Rename { column: it.column, to: it.to },
        ColumnChange::Constrain(it) => {
            SchemaChange::Constrain { check: it.check.typed(columns)?, column: it.name }
        }
    })
}
