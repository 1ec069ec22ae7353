//! What a scenario names, and the grammar does not define: clients, figures and SQL.

use arrow::array::RecordBatch;
use async_trait::async_trait;
use lakequake_history::{ClientSpec, ColumnType};

pub type Columns = Vec<(String, ColumnType)>;

/// Without these, only a scenario's grammar is checked.
#[derive(Clone, Copy)]
pub struct Lookups {
    /// Says why there is no such client.
    pub check_client: fn(&ClientSpec) -> Result<(), String>,
    pub client_names: fn() -> Vec<&'static str>,
    /// For a scenario with these tables and actors, and with or without rates.
    pub figure_names: fn(&[&str], &[&str], bool) -> Vec<String>,
    pub sql: &'static dyn Sql,
}

/// Users' SQL, which may read the tables that it is given and do nothing else.
#[async_trait]
pub trait Sql: Sync {
    /// The names of the tables that a query reads. Fails unless it is one statement.
    fn tables_in(&self, sql: &str) -> anyhow::Result<Vec<String>>;

    /// The names of the columns that a query gives on such tables. It is planned, and not run.
    fn columns_given(&self, tables: &[(String, Columns)], sql: &str)
    -> anyhow::Result<Vec<String>>;

    async fn run(
        &self,
        tables: Vec<(String, RecordBatch)>,
        sql: &str,
    ) -> anyhow::Result<RecordBatch>;
}
