//! The schema, the partitioning, the protocol and the properties change only as an operation
//! declares, and do change as it declares.

use std::collections::BTreeSet;

use lakequake_history::{
    Body, Column, ColumnDefinition, Name, Operation, OperationKind, PartitionField, RefKind,
    RowSet, Schema, SchemaChange,
};

use super::Oracle;
use crate::Kind;
use crate::charge::{Charge, Charges, Scope};
use crate::model::{Attempt, Table, Version, World};

#[derive(Default)]
pub(super) struct Metadata {
    /// The field ids that dropped columns had.
    retired: BTreeSet<(Name, String)>,
}

impl Oracle for Metadata {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Published(publication) = event else { return };
        let Some(attempt) = world.attempt(publication.attempt) else { return };
        let after = &table.versions[table.newest()];
        let mut faults = Vec::new();
        if publication.replaced.is_none() {
            let lacking = unmet(table, &attempt.operation, after);
            faults
                .extend(lacking.map(|what| format!("does not hold the {what} that was asked for")));
        }
        if let Some((before, _)) = table.last_step() {
            faults.extend(self.undeclared(world, table, attempt, before, after));
        }
        for fault in faults {
            let rival =
                (world.oldest_seen(attempt) + 1..table.newest()).find(|&at| table.redefined_at(at));
            let charge = Charge::new(
                Kind::BadMetadata,
                Some(attempt.id),
                format!("committed {}, which {fault}.", publication.path),
            )
            .scope(Scope::Operation);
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
        if let Operation::Restore { to, .. } = operation
            && table.rules.travel().restores_schema
        {
            let targets =
                table.resolve(world, to, world.oldest_seen(attempt)).into_iter().flatten();
            let targets =
                targets.filter_map(|id| Some(&table.versions[table.ledger.node(id)?.born]));
            let unrestored = targets.map(|target| unrestored(table, target, before, after));
            faults.extend(unrestored.min_by_key(Vec::len).into_iter().flatten());
            return faults;
        }
        let changes_schema = matches!(
            operation,
            Operation::EvolveSchema { .. } | Operation::Append { merge_schema: true, .. }
        );
        // A property or a column's type can call for a newer protocol.
        if new != old
            && !changes_schema
            && !matches!(kind, OperationKind::Upgrade | OperationKind::SetProperties)
        {
            faults.push("changes the protocol".to_owned());
        }
        if let Operation::Upgrade { format_version } = operation
            && !table.rules.versions().are_least
            && new.writer > old.writer.max(*format_version)
        {
            faults.push("raises the format version further than was asked".to_owned());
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
        let renames = matches!(
            operation,
            Operation::EvolveSchema { change: SchemaChange::Rename { .. }, .. }
        );
        if after.partition_by != before.partition_by
            && kind != OperationKind::EvolvePartitioning
            && !renames
        {
            faults.push("changes the partitioning".to_owned());
        }
        for key in table.asked.keys() {
            let is_named = operation.properties().is_some_and(|set| set.contains_key(key));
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

/// What a restore has not brought back.
fn unrestored(table: &Table, target: &Version, before: &Version, after: &Version) -> Vec<String> {
    let mut faults = Vec::new();
    if after.schema != target.schema {
        let schema = listed(&after.schema);
        faults.push(format!("does not give the restored version's schema, but {schema}"));
    }
    if after.partition_by != target.partition_by {
        faults.push("does not give the restored version's partitioning".to_owned());
    }
    let right = if table.rules.travel().restores_properties { target } else { before };
    let wrong =
        table.asked.keys().find(|&key| after.properties.get(key) != right.properties.get(key));
    faults
        .extend(wrong.map(|key| format!("does not give the restored version's property `{key}`")));
    faults
}

fn listed(schema: &Schema) -> String {
    let columns: Vec<String> =
        schema.0.iter().map(|column| format!("{} {}", column.name, column.kind)).collect();
    format!("({})", columns.join(", "))
}

/// Whether the operation leaves every column that it does not name as it was.
fn is_right_schema(operation: &Operation<RowSet>, before: &Schema, after: &Schema) -> bool {
    match operation {
        Operation::Append { merge_schema: true, .. } => after.extends(before),
        Operation::EvolveSchema { change, within } => changes_only(change, within, before, after),
        Operation::Create(_)
        | Operation::Load
        | Operation::Append { .. }
        | Operation::Overwrite { .. }
        | Operation::Delete { .. }
        | Operation::Update { .. }
        | Operation::Upsert { .. }
        | Operation::Read { .. }
        | Operation::ReadChanges { .. }
        | Operation::Transaction { .. }
        | Operation::History
        | Operation::Compact { .. }
        | Operation::Checkpoint
        | Operation::RewriteManifests
        | Operation::Expire(_)
        | Operation::Vacuum(_)
        | Operation::RemoveOrphans(_)
        | Operation::Restore { .. }
        | Operation::Tag { .. }
        | Operation::Branch { .. }
        | Operation::SetProperties { .. }
        | Operation::EvolvePartitioning { .. }
        | Operation::Upgrade { .. } => false,
    }
}

fn changes_only(change: &SchemaChange, within: &[String], before: &Schema, after: &Schema) -> bool {
    let without = |schema: &Schema, name: &str| -> Vec<Column> {
        schema.0.iter().filter(|column| column.name != name).cloned().collect()
    };
    let keeps_the_rest = |old: &str, new: &str| {
        let id = |schema: &Schema, name| schema.column(name).map(|column| column.id.clone());
        without(before, old) == without(after, new) && id(before, old) == id(after, new)
    };
    match (within.split_first(), change) {
        (Some((name, rest)), _) => {
            let both = before.column(name).zip(after.column(name));
            keeps_the_rest(name, name)
                && both.is_some_and(|(old, new)| changes_only(change, rest, &old.parts, &new.parts))
        }
        (None, SchemaChange::Add { column, .. }) => before.0 == without(after, column),
        (None, SchemaChange::Drop { column }) => without(before, column) == after.0,
        (None, SchemaChange::Rename { column, to }) => keeps_the_rest(column, to),
        (None, SchemaChange::Widen { column, .. }) => keeps_the_rest(column, column),
        (None, SchemaChange::Constrain { .. }) => false,
    }
}

/// What an operation on metadata asks for, and the version does not hold.
pub(super) fn unmet(
    table: &Table,
    operation: &Operation<RowSet>,
    version: &Version,
) -> impl Iterator<Item = &'static str> + use<> {
    let points = |name: &String, kind, target: Option<i64>| {
        let found = version
            .refs
            .get(name)
            .map(|found| (found.kind, table.ledger.node(found.snapshot).map(|node| node.version)));
        found == target.map(|target| (kind, Some(target)))
    };
    let is_partitioned = |fields: &[PartitionField]| {
        fields.len() == version.partition_by.len()
            && fields.iter().all(|field| version.partition_by.contains(field))
    };
    let mut properties = operation.properties().into_iter().flatten();
    let has_properties = properties.all(|(key, value)| version.properties.get(key) == Some(value));
    let mut asked = vec![("property", has_properties)];
    match operation {
        Operation::Create(definition) | Operation::Append { create: Some(definition), .. } => {
            let has = |it: &ColumnDefinition| {
                version.schema.column(&it.name).is_some_and(|found| {
                    (&found.kind, found.required, &found.generated)
                        == (&it.kind.to_string(), it.required, &it.generated)
                })
            };
            let is_wanted = |it: &Column| definition.columns.iter().any(|own| own.name == it.name);
            let has_columns =
                definition.columns.iter().all(has) && version.schema.0.iter().all(is_wanted);
            let has_version = definition.format_version.is_none_or(|asked| {
                let got = version.protocol.writer;
                got == asked || (got > asked && table.rules.versions().are_least)
            });
            asked.extend([
                ("schema", has_columns),
                ("partitioning", is_partitioned(&definition.partition_by)),
                ("format version", has_version),
            ]);
        }
        Operation::Tag { name, version } => {
            asked.push(("tag", points(name, RefKind::Tag, *version)))
        }
        Operation::Branch { name, version } => {
            asked.push(("branch", points(name, RefKind::Branch, *version)))
        }
        Operation::EvolveSchema { change, within } => {
            let kind_of =
                |name: &str| Some(version.schema.within(within)?.column(name)?.kind.clone());
            asked.push((
                "schema",
                match change {
                    SchemaChange::Add { column, to } | SchemaChange::Widen { column, to } => {
                        kind_of(column) == Some(to.to_string())
                    }
                    SchemaChange::Drop { column } => kind_of(column).is_none(),
                    SchemaChange::Rename { to, .. } => kind_of(to).is_some(),
                    SchemaChange::Constrain { column, .. } => table
                        .rules
                        .check_property(column)
                        .is_some_and(|key| version.properties.contains_key(&key)),
                },
            ))
        }
        Operation::EvolvePartitioning { partition_by } => {
            asked.push(("partitioning", is_partitioned(partition_by)))
        }
        Operation::Upgrade { format_version } => {
            asked.push(("format version", version.protocol.writer >= *format_version))
        }
        Operation::Load
        | Operation::Append { .. }
        | Operation::Overwrite { .. }
        | Operation::Delete { .. }
        | Operation::Update { .. }
        | Operation::Upsert { .. }
        | Operation::Read { .. }
        | Operation::ReadChanges { .. }
        | Operation::Transaction { .. }
        | Operation::History
        | Operation::Compact { .. }
        | Operation::Checkpoint
        | Operation::RewriteManifests
        | Operation::Expire(_)
        | Operation::Vacuum(_)
        | Operation::RemoveOrphans(_)
        | Operation::Restore { .. }
        | Operation::SetProperties { .. } => {}
    }
    asked.into_iter().filter(|(_, is_held)| !is_held).map(|(what, _)| what)
}
