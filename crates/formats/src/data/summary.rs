//! The truth about a data file's columns, so that a claim is checked without another pass over them.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, max, min};
use arrow::datatypes::{
    DataType, Decimal128Type, Field, Float64Type, Int32Type, Int64Type, TimeUnit,
};
use arrow::error::ArrowError;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use super::{Domain, Value};

/// How metadata names a column, or a field within one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Address {
    /// The column's label, then the names of the struct fields on the way.
    Path(Vec<String>),
    Id(i32),
}

/// What some values come to. NaN is in neither bound.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extent {
    /// Absent for a type that has no bounds.
    pub(crate) domain: Option<Domain>,
    pub(crate) least: Option<Value>,
    pub(crate) most: Option<Value>,
    pub(crate) nulls: i64,
    pub(crate) nans: i64,
}

pub(super) struct Column {
    path: Vec<String>,
    id: Option<i32>,
    /// It is within a list or a map, where a row has any number of values.
    pub(super) is_repeated: bool,
    pub(super) extent: Extent,
}

#[derive(Default)]
pub(super) struct Summary {
    pub(super) rows: i64,
    columns: Vec<Column>,
    /// The rows' values of each partition field, by its name. `None` if we cannot compute them.
    pub(super) partitions: BTreeMap<String, Option<Extent>>,
}

impl Extent {
    pub(crate) fn of(values: &dyn Array) -> Result<Self, ArrowError> {
        let mut extent = Self::default();
        extent.include(values)?;
        Ok(extent)
    }

    pub(crate) fn include(&mut self, values: &dyn Array) -> Result<(), ArrowError> {
        self.nulls += values.logical_null_count() as i64;
        let Some(domain) = Domain::of(values.data_type()) else { return Ok(()) };
        self.domain = Some(domain);
        let integers = |values: &dyn Array| -> Result<_, ArrowError> {
            let values = cast(values, &DataType::Int64)?;
            let values = values.as_primitive::<Int64Type>();
            Ok([min(values), max(values)].map(|it| Some(Value::Integer(it?.into()))))
        };
        let [least, most] = match (domain, values.data_type()) {
            (_, DataType::Timestamp(_, zone)) => {
                integers(&cast(values, &DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))?)?
            }
            // A cast would take longer than the search does.
            (Domain::Integer, DataType::Int32) => {
                let values = values.as_primitive::<Int32Type>();
                [min(values), max(values)].map(|it| Some(Value::Integer(it?.into())))
            }
            (Domain::Boolean | Domain::Integer | Domain::Date | Domain::Timestamp, _) => {
                integers(values)?
            }
            (Domain::Float | Domain::Double, _) => {
                let values = cast(values, &DataType::Float64)?;
                let all = || values.as_primitive::<Float64Type>().iter().flatten();
                self.nans += all().filter(|value| value.is_nan()).count() as i64;
                let numbers = || all().filter(|value| !value.is_nan());
                [f64::min, f64::max].map(|pick| numbers().reduce(pick).map(Value::Float))
            }
            (Domain::Decimal(scale), _) => {
                let values = cast(values, &DataType::Decimal128(38, scale))?;
                let values = values.as_primitive::<Decimal128Type>();
                [min(values), max(values)].map(|it| it.map(Value::Integer))
            }
            (Domain::Text | Domain::Binary, _) => {
                let values = cast(values, &DataType::Binary)?;
                byte_bounds(values.as_binary()).map(|it| Some(Value::Bytes(it?.into())))
            }
        };
        if least.is_some() && (self.least.is_none() || least < self.least) {
            self.least = least;
        }
        if most > self.most {
            self.most = most;
        }
        Ok(())
    }

    pub(crate) fn show(&self, value: &Value) -> String {
        self.domain.unwrap_or(Domain::Binary).show(value)
    }
}

/// Arrow's kernels call `memcmp` twice for each value, which takes longer than decoding it. Most
/// texts differ from a bound in their first byte, or are short.
fn byte_bounds(values: &BinaryArray) -> [Option<&[u8]>; 2] {
    fn is_below(one: &[u8], other: &[u8]) -> bool {
        let mut at = 0;
        while at < one.len() && at < other.len() && one[at] == other[at] {
            at += 1;
        }
        at < other.len() && (at == one.len() || one[at] < other[at])
    }
    let mut values = values.iter().flatten();
    let Some(first) = values.next() else { return [None; 2] };
    let (mut least, mut most) = (first, first);
    for value in values {
        if is_below(value, least) {
            least = value;
        } else if is_below(most, value) {
            most = value;
        }
    }
    [Some(least), Some(most)]
}

impl Summary {
    pub(super) fn column(&self, address: &Address) -> Option<&Column> {
        self.columns.iter().find(|column| match address {
            Address::Path(path) => column.path == *path,
            Address::Id(id) => column.id == Some(*id),
        })
    }

    pub(super) fn include(
        &mut self,
        label: &str,
        field: &Field,
        values: &ArrayRef,
    ) -> Result<(), ArrowError> {
        self.descend(vec![label.to_owned()], field, values, false)
    }

    fn descend(
        &mut self,
        path: Vec<String>,
        field: &Field,
        values: &dyn Array,
        is_repeated: bool,
    ) -> Result<(), ArrowError> {
        let below = |field: &Field| [&path[..], &[field.name().clone()]].concat();
        match values.data_type() {
            DataType::Struct(fields) => {
                for (field, inner) in fields.iter().zip(values.as_struct().columns()) {
                    // The fields of a null struct are null, whatever their slots hold.
                    let nulls = NullBuffer::union(values.nulls(), inner.nulls());
                    let inner = match inner.data_type() {
                        DataType::Null => inner.clone(),
                        _ => arrow::array::make_array(
                            inner.to_data().into_builder().nulls(nulls).build()?,
                        ),
                    };
                    self.descend(below(field), field, &inner, is_repeated)?;
                }
            }
            DataType::List(item) => {
                self.descend(below(item), item, values.as_list::<i32>().values(), true)?
            }
            DataType::Map(pair, _) => {
                self.descend(below(pair), pair, values.as_map().entries(), true)?
            }
            _ => {}
        }
        let at = self.columns.iter().position(|known| known.path == path).unwrap_or_else(|| {
            let id = field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok());
            self.columns.push(Column { path, id, is_repeated, extent: Extent::default() });
            self.columns.len() - 1
        });
        self.columns[at].extent.include(values)
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::BinaryArray;

    #[test]
    fn bytes_have_the_bounds_of_their_plain_order() {
        let all: [&[u8]; 6] = [b"", b"a", b"ab", b"aa", b"b", &[0xff]];
        for (one, other) in all.into_iter().flat_map(|one| all.map(|other| (one, other))) {
            let values = BinaryArray::from(vec![None, Some(one), Some(other)]);
            assert_eq!(super::byte_bounds(&values), [Some(one.min(other)), Some(one.max(other))]);
        }
    }
}
