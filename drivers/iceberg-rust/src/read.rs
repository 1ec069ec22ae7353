//! Operations that only read.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use futures::TryStreamExt;
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::expr::{Predicate, Reference};
use iceberg::spec::Datum;
use iceberg::table::Table;
use lakequake_driver_kit::Failure;
use lakequake_history::{At, Comparison, Condition, Filter, FilterColumn, Literal};

use crate::failure::{Result, Stop};
use crate::rows::Output;

pub(crate) async fn scan(table: &Table, filter: &Filter, at: Option<&At>, output: &Path) -> Result {
    let mut scan = table.scan().select_all();
    if let Some(at) = at {
        scan = scan.snapshot_id(snapshot_id(table, at)?);
    }
    let conditions = filter.0.iter().map(predicate).collect::<anyhow::Result<Vec<_>>>()?;
    if let Some(all) = conditions.into_iter().reduce(Predicate::and) {
        scan = scan.with_filter(all);
    }
    let scan = scan.build()?;

    // Even a scan of the head has the columns of its snapshot, whatever was added or dropped since.
    let schema = match scan.snapshot() {
        Some(snapshot) => snapshot.schema(table.metadata())?,
        None => table.current_schema_ref(),
    };
    let mut output = Output::create(output, Arc::new(schema_to_arrow_schema(&schema)?))?;
    let mut batches = scan.to_arrow().await?;
    while let Some(batch) = batches.try_next().await? {
        output.write(&batch)?;
    }
    Ok(output.finish()?)
}

pub(crate) fn history(table: &Table) -> Vec<i64> {
    table.metadata().snapshots().map(|snapshot| snapshot.snapshot_id()).collect()
}

fn snapshot_id(table: &Table, at: &At) -> Result<i64> {
    match at {
        At::Version(id) => Ok(*id),
        At::Ref(name) => match table.metadata().snapshot_for_ref(name) {
            Some(snapshot) => Ok(snapshot.snapshot_id()),
            None => Err(Stop(Failure::Unknown(format!("the table has no ref `{name}`")))),
        },
        At::Timestamp(_) => Err(Stop::unsupported("read by time")),
    }
}

fn predicate(condition: &Condition) -> anyhow::Result<Predicate> {
    let datum = |literal: &Literal| -> anyhow::Result<Datum> {
        Ok(match (condition.column, literal) {
            (_, Literal::Text(text)) => Datum::string(text),
            (FilterColumn::Origin, &Literal::Integer(number)) => {
                Datum::int(i32::try_from(number).context("`origin` has 32 bits")?)
            }
            (_, &Literal::Integer(number)) => Datum::long(number),
        })
    };
    let column = Reference::new(condition.column.to_string());
    Ok(match &condition.comparison {
        Comparison::Equal(value) => column.equal_to(datum(value)?),
        Comparison::AtLeast(value) => column.greater_than_or_equal_to(datum(value)?),
        Comparison::Below(value) => column.less_than(datum(value)?),
        Comparison::In(values) => {
            column.is_in(values.iter().map(datum).collect::<anyhow::Result<Vec<_>>>()?)
        }
        Comparison::Null => column.is_null(),
    })
}
