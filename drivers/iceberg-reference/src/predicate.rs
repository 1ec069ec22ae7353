//! Tests of the core columns, applied to rows and to the descriptions of files.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch};
use iceberg::spec::{DataFile, Datum, PrimitiveLiteral, Schema, Transform};
use lakequake_history::{Comparison, Condition, Filter};

use crate::columns::column;
use crate::manifests::LiveFile;
use crate::partition::{apply, datum};

/// A filter bound to a schema.
pub(crate) struct Predicate(Vec<Term>);

struct Term {
    column: String,
    field_id: i32,
    test: Test,
}

enum Test {
    In(BTreeSet<Value>),
    AtLeast(Value),
    Below(Value),
    Null,
}

/// What filters compare. Integers have one width here, so that promotion changes nothing.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    Integer(i64),
    Text(String),
}

impl Value {
    fn of(literal: &PrimitiveLiteral) -> Option<Self> {
        match literal {
            PrimitiveLiteral::Int(value) => Some(Self::Integer((*value).into())),
            PrimitiveLiteral::Long(value) => Some(Self::Integer(*value)),
            PrimitiveLiteral::String(value) => Some(Self::Text(value.clone())),
            _ => None,
        }
    }

    pub(crate) fn at(array: &ArrayRef, row: usize) -> Result<Option<Self>> {
        Ok(datum(array, row)?.and_then(|datum| Self::of(datum.literal())))
    }

    fn transformed(&self, transform: Transform) -> Option<Self> {
        let datum = match self {
            Self::Integer(value) => Datum::long(*value),
            Self::Text(value) => Datum::string(value),
        };
        Self::of(&apply(transform, &datum).ok()??)
    }
}

impl Predicate {
    /// The filter's own tests of `key`, `part` and `origin`, which every selected row passes.
    pub(crate) fn bind(filter: &Filter, schema: &Schema) -> Result<Self> {
        let terms = filter.0.iter().filter_map(|condition| {
            let Condition::Test(test) = condition else { return None };
            let mut values =
                test.comparison.literals().iter().filter_map(|literal| match literal {
                    lakequake_history::Value::Integer(value) => Some(Value::Integer(*value)),
                    lakequake_history::Value::Text(value) => Some(Value::Text(value.to_string())),
                    _ => None,
                });
            let own = match test.comparison {
                _ if !Filter(vec![condition.clone()]).is_basic() => return None,
                Comparison::AtLeast(_) => Test::AtLeast(values.next()?),
                Comparison::Below(_) => Test::Below(values.next()?),
                Comparison::Null => Test::Null,
                _ => Test::In(values.collect()),
            };
            Some(Term::bind(test.column.clone(), own, schema))
        });
        Ok(Self(terms.collect::<Result<_>>()?))
    }

    /// Selects the rows that share a key with one of these.
    pub(crate) fn same_keys(rows: &RecordBatch, schema: &Schema) -> Result<Self> {
        let keys = column(rows, "key")?;
        let keys = (0..rows.num_rows()).filter_map(|row| Value::at(keys, row).transpose());
        Ok(Self(vec![Term::bind("key".into(), Test::In(keys.collect::<Result<_>>()?), schema)?]))
    }

    pub(crate) fn mask(&self, rows: &RecordBatch) -> Result<Vec<bool>> {
        let mut mask = vec![true; rows.num_rows()];
        for term in &self.0 {
            let values = column(rows, &term.column)?;
            for (row, selected) in mask.iter_mut().enumerate() {
                *selected = *selected && term.test.holds(Value::at(values, row)?.as_ref());
            }
        }
        Ok(mask)
    }

    /// False only if the file's partition or bounds rule out every row.
    pub(crate) fn may_match(&self, file: &LiveFile) -> bool {
        self.0.iter().all(|term| term.fits_partition(file) && term.fits_bounds(file.data()))
    }
}

impl Test {
    fn holds(&self, value: Option<&Value>) -> bool {
        match (self, value) {
            (Self::Null, _) | (_, None) => matches!(self, Self::Null) && value.is_none(),
            (Self::In(values), Some(value)) => values.contains(value),
            (Self::AtLeast(least), Some(value)) => value >= least,
            (Self::Below(limit), Some(value)) => value < limit,
        }
    }
}

impl Term {
    fn bind(column: String, test: Test, schema: &Schema) -> Result<Self> {
        let field_id = schema.field_id_by_name(&column);
        let field_id = field_id.with_context(|| format!("there is no column {column:?}"))?;
        Ok(Self { column, field_id, test })
    }

    fn fits_partition(&self, file: &LiveFile) -> bool {
        let fields = file.layout.spec.fields().iter().zip(file.data().partition().iter());
        fields.filter(|(field, _)| field.source_id == self.field_id).all(|(field, value)| {
            let value = value.and_then(|value| Value::of(&value.as_primitive_literal()?));
            match (field.transform, &self.test, &value) {
                (Transform::Void | Transform::Unknown, ..) => true,
                // Every other transform maps null, and only null, to null.
                (Transform::Identity, ..) | (_, Test::Null, _) | (.., None) => {
                    self.test.holds(value.as_ref())
                }
                (transform, Test::In(wanted), Some(value)) => {
                    wanted.iter().any(|w| w.transformed(transform).is_none_or(|w| w == *value))
                }
                _ => true,
            }
        })
    }

    fn fits_bounds(&self, file: &DataFile) -> bool {
        let lower = file.lower_bounds().get(&self.field_id).and_then(|d| Value::of(d.literal()));
        let upper = file.upper_bounds().get(&self.field_id).and_then(|d| Value::of(d.literal()));
        let reaches = |value: &Value| upper.as_ref().is_none_or(|upper| upper >= value);
        match &self.test {
            Test::In(values) => match &lower {
                Some(lower) => values.range(lower..).next().is_some_and(reaches),
                None => values.first().is_some_and(reaches),
            },
            Test::AtLeast(least) => reaches(least),
            Test::Below(limit) => lower.is_none_or(|lower| lower < *limit),
            Test::Null => file.null_value_counts().get(&self.field_id) != Some(&0),
        }
    }
}
