//! Plans and runs queries over tables in memory.

use arrow::array::{RecordBatch, new_empty_array};
use arrow::compute::concat_batches;
use async_trait::async_trait;
use datafusion::prelude::{DataFrame, SQLOptions, SessionConfig, SessionContext};
use datafusion::sql::parser::DFParser;
use lakequake_scenario::{Columns, Sql};

pub struct DataFusion;

#[async_trait]
impl Sql for DataFusion {
    fn tables_in(&self, sql: &str) -> anyhow::Result<Vec<String>> {
        let statements = DFParser::parse_sql(sql)?;
        anyhow::ensure!(statements.len() == 1, "write exactly one query");
        let (tables, _) = datafusion::sql::resolve::resolve_table_references(&statements[0], true)?;
        Ok(tables.iter().map(|table| table.table().to_owned()).collect())
    }

    fn columns_given(
        &self,
        tables: &[(String, Columns)],
        sql: &str,
    ) -> anyhow::Result<Vec<String>> {
        let context = SessionContext::new();
        for (name, columns) in tables {
            let empty =
                columns.iter().map(|(name, kind)| (name, new_empty_array(&kind.arrow()), true));
            context.register_batch(name, RecordBatch::try_from_iter_with_nullable(empty)?)?;
        }
        // Planning over tables in memory never waits.
        let frame = futures::executor::block_on(plan(&context, sql))?;
        Ok(frame.schema().fields().iter().map(|field| field.name().clone()).collect())
    }

    async fn run(
        &self,
        tables: Vec<(String, RecordBatch)>,
        sql: &str,
    ) -> anyhow::Result<RecordBatch> {
        let context =
            SessionContext::new_with_config(SessionConfig::new().with_target_partitions(1));
        for (name, batch) in tables {
            context.register_batch(&name, batch)?;
        }
        let frame = plan(&context, sql).await?;
        let planned = frame.schema().inner().clone();
        let batches = frame.collect().await?;
        Ok(concat_batches(&batches.first().map_or(planned, RecordBatch::schema), &batches)?)
    }
}

async fn plan(context: &SessionContext, sql: &str) -> anyhow::Result<DataFrame> {
    let only_queries =
        SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    Ok(context.sql_with_options(sql, only_queries).await?)
}
