//! Operations that change rows.

use std::path::Path;

use datafusion::common::{Column, ScalarValue};
use datafusion::prelude::{Expr, lit};
use deltalake_core::DeltaTable;
use deltalake_core::delta_datafusion::create_session;
use deltalake_core::kernel::Transaction;
use deltalake_core::kernel::transaction::CommitProperties;
use deltalake_core::operations::write::SchemaMode;
use deltalake_core::protocol::SaveMode;
use lakequake_history::{At, Dialect, Filter, Literal, Txn};

use crate::failure::{Result, Stop};
use crate::{read, rows};

pub(crate) async fn append(
    table: DeltaTable,
    rows: &Path,
    txn: Option<&Txn>,
    merge_schema: bool,
    mut commit: CommitProperties,
) -> Result {
    if let Some(Txn { app, version, check, .. }) = txn {
        if *check {
            let log = table.log_store();
            if table.snapshot()?.transaction_version(log.as_ref(), app).await? >= Some(*version) {
                return Ok(());
            }
        }
        commit = commit.with_application_transaction(Transaction::new(app, *version));
    }
    let mut write = table.write(rows::load(rows)?).with_save_mode(SaveMode::Append);
    if merge_schema {
        write = write.with_schema_mode(SchemaMode::Merge);
    }
    write.with_commit_properties(commit).await?;
    Ok(())
}

pub(crate) async fn overwrite(
    table: DeltaTable,
    rows: &Path,
    filter: &Filter,
    commit: CommitProperties,
) -> Result {
    let mut write = table.write(rows::load(rows)?).with_save_mode(SaveMode::Overwrite);
    if !filter.is_empty() {
        write = write.with_replace_where(filter.to_string());
    }
    write.with_commit_properties(commit).await?;
    Ok(())
}

pub(crate) async fn delete(table: DeltaTable, filter: &Filter, commit: CommitProperties) -> Result {
    let mut delete = table.delete();
    if !filter.is_empty() {
        delete = delete.with_predicate(filter.to_string());
    }
    delete.with_commit_properties(commit).await?;
    Ok(())
}

pub(crate) async fn update(
    table: DeltaTable,
    filter: &Filter,
    suffix: &str,
    commit: CommitProperties,
) -> Result {
    // Unlike `||`, `concat` takes a null trail for an empty one.
    let trail =
        format!("concat(trail, {})", Dialect::Standard.literal(&Literal::Text(suffix.into())));
    let mut update = table.update().with_update("trail", trail);
    if !filter.is_empty() {
        update = update.with_predicate(filter.to_string());
    }
    update.with_commit_properties(commit).await?;
    Ok(())
}

pub(crate) async fn upsert(table: DeltaTable, rows: &Path, commit: CommitProperties) -> Result {
    let source = create_session().into_inner().read_batches(rows::load(rows)?)?;
    let given = source.schema().fields().iter().map(|field| field.name().clone());
    let mut values: Vec<(Column, Expr)> = given
        .map(|name| (Column::from_name(&name), Column::new(Some("source"), name).into()))
        .collect();
    // The row is replaced whole, so a column that was added meanwhile keeps no old value.
    for field in table.snapshot()?.schema().fields() {
        if !source.schema().has_column_with_unqualified_name(field.name()) {
            values.push((Column::from_name(field.name()), lit(ScalarValue::Null)));
        }
    }
    let values = || values.iter().cloned();
    table
        .merge(source, "target.key = source.key")
        .with_source_alias("source")
        .with_target_alias("target")
        .when_matched_update(|all| values().fold(all, |all, (to, value)| all.update(to, value)))?
        .when_not_matched_insert(|all| values().fold(all, |all, (to, value)| all.set(to, value)))?
        .with_commit_properties(commit)
        .await?;
    Ok(())
}

pub(crate) async fn restore(table: DeltaTable, to: &At, commit: CommitProperties) -> Result {
    let restore = match to {
        At::Version(number) => table.restore().with_version_to_restore(read::version(*number)?),
        At::Timestamp(ms) => table.restore().with_datetime_to_restore(read::time(*ms)?),
        At::Ref(_) => return Err(Stop::unsupported("refs")),
    };
    restore.with_commit_properties(commit).await?;
    Ok(())
}
