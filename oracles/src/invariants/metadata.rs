//! The schema, the partitioning, the protocol and the properties change only as an operation
//! declares, and do change as it declares.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{
    Body, Column, Format, Name, Operation, OperationKind, RefKind, RowSet, Schema, SchemaChange,
};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges};
use crate::model::{Attempt, Table, Version, World};

#[derive(Default)]
pub(super) struct Metadata {
    /// The properties that operations have set. Clients keep others for themselves.
    asked: BTreeMap<Name, BTreeSet<String>>,
    /// The field ids that dropped columns had.
    retired: BTreeSet<(Name, String)>,
}

impl Oracle for Metadata {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Published(publication) = event else { return };
        let Some(attempt) = world.attempt(publication.attempt) else { return };
        let after = &table.versions[table.newest()];
        let mut faults = Vec::new();
        if publication.replaced.is_none() && !is_as_asked(table, &attempt.operation, after) {
            faults.push("does not hold the change that was asked for".to_owned());
        }
        if let Some((before, _)) = table.last_step() {
            faults.extend(self.undeclared(world, table, attempt, before, after));
        }
        let asked = self.asked.entry(table.name.clone()).or_default();
        asked.extend(
            properties_set_by(&attempt.operation).into_iter().flat_map(BTreeMap::keys).cloned(),
        );

        let metadata = |at: usize| {
            let version = &table.versions[at];
            (&version.schema, &version.partition_by, &version.protocol, &version.properties)
        };
        for fault in faults {
            let rival = (world.oldest_seen(attempt) + 1..table.newest())
                .find(|&at| metadata(at) != metadata(at - 1));
            let charge = Charge::new(
                Kind::BadMetadata,
                Some(attempt.id),
                format!("committed {}, which {fault}.", publication.path),
            );
            charges.file(
                world,
                table,
                charge.rival(rival.and_then(|at| table.versions[at].attempt)),
            );
        }
    }
}

impl Metadata {
    fn undeclared(
        &mut self,
        world: &World,
        table: &Table,
        attempt: &Attempt,
        before: &Version,
        after: &Version,
    ) -> Vec<String> {
        let (operation, kind) = (&attempt.operation, attempt.kind());
        let mut faults = Vec::new();
        let (old, new) = (&before.protocol, &after.protocol);
        if new.reader < old.reader || new.writer < old.writer {
            faults.push(format!(
                "lowers the protocol from {}/{} to {}/{}",
                old.reader, old.writer, new.reader, new.writer
            ));
        }
        if let (Operation::Restore { to }, Format::Delta | Format::Hudi) = (operation, table.format)
        {
            let targets =
                table.resolve(world, to, world.oldest_seen(attempt)).into_iter().flatten();
            let mut schemas =
                targets.filter_map(|id| Some(&table.versions[table.ledger.node(id)?.born].schema));
            if !schemas.any(|schema| *schema == after.schema) {
                faults.push(format!(
                    "does not give the restored version's schema, but {}",
                    listed(&after.schema)
                ));
            }
            return faults;
        }
        let changes_schema = matches!(
            operation,
            Operation::EvolveSchema(_) | Operation::Append { merge_schema: true, .. }
        );
        // A property or a column's type can call for a newer protocol.
        if new != old
            && !changes_schema
            && !matches!(kind, OperationKind::Upgrade | OperationKind::SetProperties)
        {
            faults.push("changes the protocol".to_owned());
        }
        if after.schema != before.schema
            && !is_right_schema(operation, &before.schema, &after.schema)
        {
            faults.push(format!(
                "changes the columns from {} to {}",
                listed(&before.schema),
                listed(&after.schema)
            ));
        }
        let renames = matches!(operation, Operation::EvolveSchema(SchemaChange::Rename { .. }));
        if after.partition_by != before.partition_by
            && kind != OperationKind::EvolvePartitioning
            && !renames
        {
            faults.push("changes the partitioning".to_owned());
        }
        for key in self.asked.get(&table.name).into_iter().flatten() {
            let is_named = properties_set_by(operation).is_some_and(|set| set.contains_key(key));
            if !is_named && before.properties.get(key) != after.properties.get(key) {
                faults.push(format!("changes the property `{key}`"));
            }
        }
        if after.schema != before.schema {
            let has = |schema: &Schema, id: &str| schema.0.iter().any(|column| column.id == id);
            let reused = |column: &&Column| {
                !has(&before.schema, &column.id)
                    && self.retired.contains(&(table.name.clone(), column.id.clone()))
            };
            faults.extend(after.schema.0.iter().filter(reused).map(|column| {
                format!(
                    "gives `{}` the id of a dropped column, so that its old values return",
                    column.name
                )
            }));
            let dropped = before.schema.0.iter().filter(|column| !has(&after.schema, &column.id));
            self.retired.extend(dropped.map(|column| (table.name.clone(), column.id.clone())));
        }
        faults
    }
}

fn properties_set_by(operation: &Operation<RowSet>) -> Option<&BTreeMap<String, String>> {
    match operation {
        Operation::SetProperties { properties } => Some(properties),
        _ => operation.definition().map(|definition| &definition.properties),
    }
}

fn listed(schema: &Schema) -> String {
    let columns: Vec<String> =
        schema.0.iter().map(|column| format!("{} {}", column.name, column.kind)).collect();
    format!("({})", columns.join(", "))
}

/// Whether the operation leaves every column that it does not name as it was.
fn is_right_schema(operation: &Operation<RowSet>, before: &Schema, after: &Schema) -> bool {
    let without = |schema: &Schema, name: &str| -> Vec<Column> {
        schema.0.iter().filter(|column| column.name != name).cloned().collect()
    };
    let id = |schema: &Schema, name: &str| {
        schema.0.iter().find(|column| column.name == name).map(|column| column.id.clone())
    };
    match operation {
        Operation::Append { merge_schema: true, .. } => {
            before.0.iter().all(|column| after.0.contains(column))
        }
        Operation::EvolveSchema(SchemaChange::Add { column, .. }) => {
            before.0 == without(after, column)
        }
        Operation::EvolveSchema(SchemaChange::Drop { column }) => {
            without(before, column) == after.0
        }
        Operation::EvolveSchema(SchemaChange::Rename { column, to }) => {
            without(before, column) == without(after, to) && id(before, column) == id(after, to)
        }
        Operation::EvolveSchema(SchemaChange::Widen { column, .. }) => {
            without(before, column) == without(after, column)
                && id(before, column) == id(after, column)
        }
        _ => false,
    }
}

/// Whether the version holds what an operation on metadata asks for. True for other operations.
pub(super) fn is_as_asked(table: &Table, operation: &Operation<RowSet>, version: &Version) -> bool {
    let kind_of = |name: &str| {
        version.schema.0.iter().find(|column| column.name == name).map(|column| column.kind.clone())
    };
    let points = |name: &String, kind, target: Option<i64>| {
        let found = version
            .refs
            .get(name)
            .map(|found| (found.kind, table.ledger.node(found.snapshot).map(|node| node.version)));
        found == target.map(|target| (kind, Some(target)))
    };
    let has_properties = properties_set_by(operation)
        .into_iter()
        .flatten()
        .all(|(key, value)| version.properties.get(key) == Some(value));
    has_properties
        && match operation {
            Operation::Create(definition) | Operation::Append { create: Some(definition), .. } => {
                definition
                    .columns
                    .iter()
                    .all(|column| kind_of(&column.name) == Some(column.kind.to_string()))
            }
            Operation::Tag { name, version } => points(name, RefKind::Tag, *version),
            Operation::Branch { name, version } => points(name, RefKind::Branch, *version),
            Operation::EvolveSchema(
                SchemaChange::Add { column, to } | SchemaChange::Widen { column, to },
            ) => kind_of(column) == Some(to.to_string()),
            Operation::EvolveSchema(SchemaChange::Drop { column }) => kind_of(column).is_none(),
            Operation::EvolveSchema(SchemaChange::Rename { to, .. }) => kind_of(to).is_some(),
            Operation::EvolvePartitioning { partition_by } => {
                partition_by.len() == version.partition_by.len()
                    && partition_by.iter().all(|field| version.partition_by.contains(field))
            }
            Operation::Upgrade { format_version } => version.protocol.writer >= *format_version,
            _ => true,
        }
}
