//! Filters and assignments on rows, with Arrow's kernels. The oracles share none of this.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, Scalar};
use arrow::compute::kernels::cmp;
use arrow::compute::{and_kleene, cast, is_not_null, is_null, not, nullif, or_kleene, starts_with};
use arrow::datatypes::{DataType, Float64Type};
use lakequake_history::value::array;
use lakequake_history::{
    Assignment, ColumnType, Comparison, Condition, Filter, Source, Test, Value,
};

use crate::columns::column;
use crate::defect::Defect;
use crate::session::Session;

impl Session<'_> {
    pub(crate) fn selects(&self, filter: &Filter, rows: &RecordBatch) -> Result<Vec<bool>> {
        Ok(self.truth(filter, rows)?.iter().map(|truth| truth == Some(true)).collect())
    }

    pub(crate) fn truth(&self, filter: &Filter, rows: &RecordBatch) -> Result<BooleanArray> {
        let constant = |truth| BooleanArray::from(vec![truth; rows.num_rows()]);
        filter.0.iter().try_fold(constant(true), |all, condition| {
            let one = match condition {
                Condition::Test(test) => self.test(test, rows)?,
                Condition::Any(filters) => {
                    filters.iter().try_fold(constant(false), |any, it| {
                        anyhow::Ok(or_kleene(&any, &self.truth(it, rows)?)?)
                    })?
                }
                Condition::Not(filter) => not(&self.truth(filter, rows)?)?,
                Condition::Unknown(filter) => is_null(&self.truth(filter, rows)?)?,
            };
            Ok(and_kleene(&all, &one)?)
        })
    }

    fn test(&self, test: &Test, rows: &RecordBatch) -> Result<BooleanArray> {
        let mut values = column(rows, &test.column)?.clone();
        for name in &test.fields {
            let field = values.as_struct_opt().and_then(|it| it.column_by_name(name));
            values = nullif(
                field.with_context(|| format!("there is no field {name:?}"))?,
                &is_null(&values)?,
            )?;
        }
        if self.has(Defect::FilterTakesNanForZero) && values.data_type().is_floating() {
            let numbers = cast(&values, &DataType::Float64)?;
            let numbers = numbers
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|it| if it.is_nan() { 0.0 } else { it });
            values = cast(&numbers, values.data_type())?;
        }
        let kind =
            ColumnType::of_arrow(values.data_type()).context("a filter on an unknown type")?;
        let literal = |value: &Value| anyhow::Ok(Scalar::new(array(&kind, &[value])?));
        let listed = |all: &[Value]| {
            let none = BooleanArray::from(vec![false; values.len()]);
            all.iter().try_fold(none, |any, it| {
                anyhow::Ok(or_kleene(&any, &cmp::eq(&values, &literal(it)?)?)?)
            })
        };
        Ok(match &test.comparison {
            Comparison::Equal(it) => cmp::eq(&values, &literal(it)?)?,
            Comparison::NotEqual(it) => cmp::neq(&values, &literal(it)?)?,
            Comparison::Below(it) => cmp::lt(&values, &literal(it)?)?,
            Comparison::AtMost(it) => cmp::lt_eq(&values, &literal(it)?)?,
            Comparison::Above(it) => cmp::gt(&values, &literal(it)?)?,
            Comparison::AtLeast(it) => cmp::gt_eq(&values, &literal(it)?)?,
            Comparison::In(all) => listed(all)?,
            Comparison::NotIn(all) => not(&listed(all)?)?,
            Comparison::Prefix(it) => starts_with(&values, &literal(it)?)?,
            Comparison::Null => is_null(&values)?,
            Comparison::NotNull => is_not_null(&values)?,
            Comparison::Nan => BooleanArray::from_unary(
                cast(&values, &DataType::Float64)?.as_primitive::<Float64Type>(),
                f64::is_nan,
            ),
        })
    }

    pub(crate) fn assign(&self, rows: &RecordBatch, set: &[Assignment]) -> Result<RecordBatch> {
        set.iter().try_fold(rows.clone(), |so_far, Assignment { column: name, kind, to }| {
            let before = if self.has(Defect::UpdateSeesOwnValues) { &so_far } else { rows };
            let values = match to {
                Source::Value(value) => array(kind, &vec![value; rows.num_rows()])?,
                Source::Column(other) => column(before, other)?.clone(),
            };
            with_column(&so_far, name, &values)
        })
    }
}

pub(crate) fn with_column(
    rows: &RecordBatch,
    name: &str,
    values: &ArrayRef,
) -> Result<RecordBatch> {
    let (at, mut columns) = (rows.schema_ref().index_of(name)?, rows.columns().to_vec());
    let kind = columns[at].data_type();
    columns[at] = match values.logical_null_count() == values.len() {
        true => arrow::array::new_null_array(kind, values.len()),
        false => cast(values, kind)?,
    };
    Ok(RecordBatch::try_new(Arc::clone(rows.schema_ref()), columns)?)
}
