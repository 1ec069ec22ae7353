//! Hudi's schemas, which are Avro's.

use apache_avro::Schema as Avro;
use arrow::datatypes::DataType;
use lakequake_history::{Column, ColumnType, Schema};

use super::values;
use crate::report::{Failure, Stop};

pub(super) const RECORD_KEY: &str = "_hoodie_record_key";

/// The columns that Hudi adds to every record.
pub(super) const META: [&str; 5] = [
    "_hoodie_commit_time",
    "_hoodie_commit_seqno",
    RECORD_KEY,
    "_hoodie_partition_path",
    "_hoodie_file_name",
];

/// Whether a column is the user's. Hudi's other columns mark records as deleted or changed.
pub(super) fn is_users(column: &str) -> Result<bool, Failure> {
    match column {
        _ if META.contains(&column) => Ok(false),
        _ if column.starts_with("_hoodie_") => {
            Err(Failure::unknown(format!("the column {column}")))
        }
        _ => Ok(true),
    }
}

/// The user's columns, in the writer's order.
pub(super) fn decode(json: &str) -> Result<Vec<Column>, Failure> {
    let Avro::Record(record) = Avro::parse_str(json)? else {
        return Err(Failure::unparsable("the schema is not a record"));
    };
    let mut columns = Vec::new();
    for field in &record.fields {
        if is_users(&field.name)? {
            columns.push(column(&field.name, values::column(&field.schema, &[])?.data_type()));
        }
    }
    Ok(columns)
}

/// Stops at a change of type after which a reader gives the values of older files in another form.
pub(super) fn check_promotions(before: &Schema, after: &Schema) -> Result<(), Stop> {
    let widest = |column: &Column| {
        let wider = column.column_type().and_then(|kind| kind.wider());
        wider.map_or_else(|| column.kind.clone(), |kind| kind.to_string())
    };
    for old in &before.0 {
        if let Some(new) = after.0.iter().find(|new| new.id == old.id && widest(new) != widest(old))
        {
            return Err(Stop::unknown(format!(
                "a column that went from {} to {}",
                old.kind, new.kind
            )));
        }
    }
    Ok(())
}

fn column(name: &str, kind: &DataType) -> Column {
    match ColumnType::of_arrow(kind) {
        Some(kind) => Column::by_name(name, &kind),
        None => Column {
            name: name.to_owned(),
            id: name.to_owned(),
            kind: kind.to_string(),
            ..Column::default()
        },
    }
}
