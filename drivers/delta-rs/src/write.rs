//! Operations that change rows.

use std::path::Path;

use datafusion::common::Column;
use deltalake_core::DeltaTable;
use deltalake_core::kernel::Transaction;
use deltalake_core::kernel::transaction::CommitProperties;
use deltalake_core::operations::write::SchemaMode;
use deltalake_core::protocol::SaveMode;
use lakequake_history::protocol::SqlClause;
use lakequake_history::{At, Dialect, Txn};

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
    predicate: Option<&str>,
    commit: CommitProperties,
) -> Result {
    let write = table.write(rows::load(rows)?).with_save_mode(SaveMode::Overwrite);
    let write = predicate.into_iter().fold(write, |write, sql| write.with_replace_where(sql));
    write.with_commit_properties(commit).await?;
    Ok(())
}

pub(crate) async fn delete(
    table: DeltaTable,
    predicate: Option<&str>,
    commit: CommitProperties,
) -> Result {
    let delete =
        predicate.into_iter().fold(table.delete(), |delete, sql| delete.with_predicate(sql));
    delete.with_commit_properties(commit).await?;
    Ok(())
}

pub(crate) async fn update(
    table: DeltaTable,
    predicate: Option<&str>,
    suffix: &str,
    others: &[SqlClause],
    commit: CommitProperties,
) -> Result {
    // Unlike `||`, `concat` takes a null trail for an empty one.
    let trail = format!("concat(trail, {})", Dialect::Datafusion.text(suffix));
    let mut update = table.update().with_update("trail", trail);
    for (name, sql) in others.iter().flat_map(|clause| &clause.set) {
        update = update.with_update(Column::from_name(name), sql.as_str());
    }
    let update = predicate.into_iter().fold(update, |update, sql| update.with_predicate(sql));
    update.with_commit_properties(commit).await?;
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
