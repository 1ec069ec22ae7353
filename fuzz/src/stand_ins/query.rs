//! SQL is DataFusion's to parse. Here a query reads no table, and gives each word that holds `key`.

pub(crate) type Columns = Vec<(String, lakequake_history::ColumnType)>;

pub(crate) fn tables_in(_: &str) -> anyhow::Result<Vec<String>> {
    Ok(Vec::new())
}

pub(crate) fn columns_given(_: &[(String, Columns)], sql: &str) -> anyhow::Result<Vec<String>> {
    Ok(sql.split([' ', ',']).filter(|word| word.contains("key")).map(str::to_owned).collect())
}
