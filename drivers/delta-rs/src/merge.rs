//! Upserts and other merges.

use std::path::Path;

use datafusion::common::{Column, ScalarValue};
use datafusion::prelude::{Expr, lit};
use deltalake_core::DeltaTable;
use deltalake_core::delta_datafusion::create_session;
use deltalake_core::kernel::transaction::CommitProperties;
use deltalake_core::operations::merge::{DeleteBuilder, InsertBuilder, UpdateBuilder};
use lakequake_history::protocol::SqlClause;
use lakequake_history::{Case, Consequent, Dialect, Merge};

use crate::failure::Result;
use crate::rows;
use crate::schema::GENERATED;

pub(crate) async fn merge(
    table: DeltaTable,
    rows: &Path,
    merge: &Merge,
    sql: &[SqlClause],
    commit: CommitProperties,
) -> Result {
    let source = create_session().into_inner().read_batches(rows::load(rows)?)?;
    let given = source.schema().fields().iter().map(|field| field.name().clone());
    let mut whole: Vec<(Column, Expr)> = given
        .map(|name| (Column::from_name(&name), Column::new(Some("source"), name).into()))
        .collect();
    // The row is replaced whole, so a column that was added meanwhile keeps no old value.
    for field in table.snapshot()?.schema().fields() {
        if !source.schema().has_column_with_unqualified_name(field.name())
            && !field.metadata().contains_key(GENERATED)
        {
            whole.push((Column::from_name(field.name()), lit(ScalarValue::Null)));
        }
    }
    let keys = merge.on.iter().map(|name| Dialect::Datafusion.identifier(name));
    let on = Vec::from_iter(keys.map(|key| format!("target.{key} = source.{key}"))).join(" AND ");
    let mut builder =
        table.merge(source, on).with_source_alias("source").with_target_alias("target");
    for (at, clause) in merge.clauses.iter().enumerate() {
        let SqlClause { condition, set } = sql.get(at).cloned().unwrap_or_default();
        let values = || whole.iter().filter(|_| clause.then == Consequent::Write).cloned();
        let update = |update: UpdateBuilder| {
            let update = values().fold(update, |all, (to, value)| all.update(to, value));
            let update = set
                .iter()
                .fold(update, |all, (to, sql)| all.update(Column::from_name(to), sql.as_str()));
            condition.iter().cloned().fold(update, UpdateBuilder::predicate)
        };
        let insert = |insert: InsertBuilder| {
            let insert = values().fold(insert, |all, (to, value)| all.set(to, value));
            condition.iter().cloned().fold(insert, InsertBuilder::predicate)
        };
        let delete = |delete| condition.iter().cloned().fold(delete, DeleteBuilder::predicate);
        builder = match (clause.when, clause.then == Consequent::Delete) {
            (Case::Matched, false) => builder.when_matched_update(update),
            (Case::Matched, true) => builder.when_matched_delete(delete),
            (Case::NotMatched, _) => builder.when_not_matched_insert(insert),
            (Case::NotMatchedBySource, false) => builder.when_not_matched_by_source_update(update),
            (Case::NotMatchedBySource, true) => builder.when_not_matched_by_source_delete(delete),
        }?;
    }
    builder.with_commit_properties(commit).await?;
    Ok(())
}
