//! Operations on a table's definition.

use std::collections::BTreeMap;

use anyhow::Context;
use iceberg::TableCreation;
use iceberg::spec::{
    self, FormatVersion, ListType, MapType, NestedField, PrimitiveType, Schema, StructType, Type,
    UnboundPartitionSpec,
};
use iceberg::table::Table;
use iceberg::transaction::{AddColumn, ApplyTransactionAction, Transaction};
use lakequake_history::protocol::TableAddress;
use lakequake_history::{ColumnType, PartitionField, SchemaChange, TableDefinition, Transform};

use crate::failure::{Result, Stop};

pub(crate) fn creation(at: &TableAddress, definition: &TableDefinition) -> Result<TableCreation> {
    let mut ids = FieldIds { last: definition.columns.len().try_into().context("too wide")? };
    let fields = definition.columns.iter().zip(1..).map(|(column, id)| {
        NestedField::new(id, &column.name, field_type(&column.kind, &mut ids), column.required)
            .into()
    });
    let schema = Schema::builder().with_fields(fields).build()?;

    let mut partitioning = UnboundPartitionSpec::builder();
    for field in &definition.partition_by {
        let source = schema.field_id_by_name(&field.column);
        let source = source.with_context(|| format!("no column `{}`", field.column))?;
        let (name, transform) = partition_field(field);
        partitioning = partitioning.add_partition_field(source, name, transform)?;
    }

    // The REST client never sends `TableCreation::format_version`. Catalogs read this property.
    let mut properties = definition.properties.clone();
    if let Some(number) = definition.format_version {
        properties.insert("format-version".into(), (format_version(number)? as u8).to_string());
    }
    Ok(TableCreation::builder()
        .name(at.name.clone())
        .location(at.location.clone())
        .schema(schema)
        .partition_spec(partitioning.build())
        .properties(properties)
        .build())
}

pub(crate) fn set_properties(
    table: &Table,
    properties: &BTreeMap<String, String>,
) -> Result<Transaction> {
    let transaction = Transaction::new(table);
    let mut update = transaction.update_table_properties();
    for (name, value) in properties {
        update = update.set(name.clone(), value.clone());
    }
    Ok(update.apply(transaction)?)
}

pub(crate) fn evolve(table: &Table, change: &SchemaChange) -> Result<Transaction> {
    let transaction = Transaction::new(table);
    let update = match change {
        SchemaChange::Add { column, to } => {
            // The library gives nested fields their real ids.
            let kind = field_type(to, &mut FieldIds { last: 0 });
            transaction.update_schema().add_column(AddColumn::optional(column, kind))
        }
        SchemaChange::Drop { column } => transaction.update_schema().delete_column(column),
        SchemaChange::Rename { .. }
        | SchemaChange::Widen { .. }
        | SchemaChange::Constrain { .. } => {
            return Err(Stop::unsupported("way to rename, widen or constrain a column"));
        }
    };
    Ok(update.apply(transaction)?)
}

pub(crate) fn upgrade(table: &Table, number: u32) -> Result<Transaction> {
    let transaction = Transaction::new(table);
    let upgrade = transaction.upgrade_table_version().set_format_version(format_version(number)?);
    Ok(upgrade.apply(transaction)?)
}

fn format_version(number: u32) -> Result<FormatVersion> {
    match number {
        1 => Ok(FormatVersion::V1),
        2 => Ok(FormatVersion::V2),
        3 => Ok(FormatVersion::V3),
        _ => Err(Stop::unsupported(&format!("format version {number}"))),
    }
}

fn partition_field(
    PartitionField { column, transform }: &PartitionField,
) -> (String, spec::Transform) {
    let (suffix, transform) = match *transform {
        Transform::Identity => ("", spec::Transform::Identity),
        Transform::Bucket(count) => ("_bucket", spec::Transform::Bucket(count)),
        Transform::Truncate(width) => ("_trunc", spec::Transform::Truncate(width)),
        Transform::Year => ("_year", spec::Transform::Year),
        Transform::Month => ("_month", spec::Transform::Month),
        Transform::Day => ("_day", spec::Transform::Day),
        Transform::Hour => ("_hour", spec::Transform::Hour),
    };
    (format!("{column}{suffix}"), transform)
}

struct FieldIds {
    last: i32,
}

impl FieldIds {
    fn fresh(&mut self) -> i32 {
        self.last += 1;
        self.last
    }
}

fn field_type(kind: &ColumnType, ids: &mut FieldIds) -> Type {
    match kind {
        ColumnType::Boolean => PrimitiveType::Boolean.into(),
        ColumnType::Int => PrimitiveType::Int.into(),
        ColumnType::Long => PrimitiveType::Long.into(),
        ColumnType::Float => PrimitiveType::Float.into(),
        ColumnType::Double => PrimitiveType::Double.into(),
        &ColumnType::Decimal(precision, scale) => {
            PrimitiveType::Decimal { precision: precision.into(), scale: scale.into() }.into()
        }
        ColumnType::String => PrimitiveType::String.into(),
        ColumnType::Binary => PrimitiveType::Binary.into(),
        ColumnType::Date => PrimitiveType::Date.into(),
        ColumnType::Timestamp => PrimitiveType::Timestamptz.into(),
        ColumnType::TimestampNtz => PrimitiveType::Timestamp.into(),
        ColumnType::List(element) => ListType::new(
            NestedField::list_element(ids.fresh(), field_type(element, ids), false).into(),
        )
        .into(),
        ColumnType::Struct(fields) => {
            let field = |(name, kind): &(String, _)| {
                NestedField::optional(ids.fresh(), name, field_type(kind, ids)).into()
            };
            StructType::new(fields.iter().map(field).collect()).into()
        }
        ColumnType::Map(key, value) => MapType::new(
            NestedField::map_key_element(ids.fresh(), field_type(key, ids)).into(),
            NestedField::map_value_element(ids.fresh(), field_type(value, ids), false).into(),
        )
        .into(),
    }
}
