//! Operations on a table's definition.

use std::collections::BTreeMap;

use anyhow::Context;
use deltalake_core::kernel::engine::arrow_conversion::TryIntoKernel;
use deltalake_core::kernel::transaction::CommitProperties;
use deltalake_core::kernel::{DataType, StructField};
use deltalake_core::{DeltaTable, TableProperty};
use lakequake_history::{ColumnDefinition, Dialect, SchemaChange, TableDefinition};

use crate::failure::{Result, Stop};

pub(crate) const GENERATED: &str = "delta.generationExpression";

pub(crate) async fn create(
    table: DeltaTable,
    definition: &TableDefinition,
    commit: CommitProperties,
) -> Result {
    let columns = definition.columns.iter().map(field);
    let mut properties = definition.properties.clone();
    properties.extend(definition.format_version.map(least_writer_version));
    table
        .create()
        .with_columns(columns.collect::<anyhow::Result<Vec<_>>>()?)
        .with_partition_columns(definition.partition_by.iter().map(|field| &field.column))
        .with_configuration(properties.into_iter().map(|(name, value)| (name, Some(value))))
        .with_raise_if_key_not_exists(false)
        .with_commit_properties(commit)
        .await?;
    Ok(())
}

pub(crate) async fn set_properties(
    table: DeltaTable,
    properties: BTreeMap<String, String>,
    commit: CommitProperties,
) -> Result {
    table
        .set_tbl_properties()
        .with_properties(properties.into_iter().collect())
        // By default the library takes only the properties that it knows.
        .with_raise_if_not_exists(false)
        .with_commit_properties(commit)
        .await?;
    Ok(())
}

pub(crate) async fn evolve(
    table: DeltaTable,
    change: &SchemaChange,
    check: Option<&str>,
    commit: CommitProperties,
) -> Result {
    if let SchemaChange::Constrain { column, .. } = change {
        table
            .add_constraint()
            .with_constraint(column, check.unwrap_or("true"))
            .with_commit_properties(commit)
            .await?;
        return Ok(());
    }
    let SchemaChange::Add { column, to } = change else {
        return Err(Stop::unsupported("schema change but adding a column"));
    };
    table
        .add_columns()
        .with_fields([field(&ColumnDefinition::new(column, to.clone()))?])
        .with_commit_properties(commit)
        .await?;
    Ok(())
}

pub(crate) async fn upgrade(table: DeltaTable, version: u32, commit: CommitProperties) -> Result {
    set_properties(table, [least_writer_version(version)].into(), commit).await
}

fn least_writer_version(version: u32) -> (String, String) {
    (TableProperty::MinWriterVersion.as_ref().into(), version.to_string())
}

fn field(
    ColumnDefinition { name, kind, required, generated }: &ColumnDefinition,
) -> anyhow::Result<StructField> {
    let data_type: DataType =
        (&kind.arrow()).try_into_kernel().with_context(|| format!("no Delta type for {kind}"))?;
    let expression = generated.iter().map(|source| (GENERATED, Dialect::Spark.identifier(source)));
    Ok(StructField::new(name, data_type, !required).with_metadata(expression))
}
