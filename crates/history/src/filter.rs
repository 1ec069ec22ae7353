//! Row predicates, with SQL's three truth values.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnType, Departure, Logic, Row, Schema, Value};

/// Conditions that must all hold. The empty filter selects every row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Filter(pub Vec<Condition>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// One of the filters holds.
    Any(Vec<Filter>),
    Not(Filter),
    /// The filter is neither true nor false, as in `(x < 1) IS NULL`.
    Unknown(Filter),
    #[serde(untagged)]
    Test(Test),
}

/// A test of one column. For a null, all but `null` and `not_null` are unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Test {
    pub column: String,
    /// The names that lead from the column to a field within its structs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// The type of what is tested, which its values have too. Absent for the six core columns.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ColumnType>,
    #[serde(flatten)]
    pub comparison: Comparison,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "is", content = "value", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Comparison {
    Equal(Value),
    NotEqual(Value),
    Below(Value),
    AtMost(Value),
    Above(Value),
    AtLeast(Value),
    /// The list is never empty, and has no null.
    In(Vec<Value>),
    NotIn(Vec<Value>),
    /// The text begins with this one.
    Prefix(Value),
    Null,
    NotNull,
    Nan,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// With a test of a core column.
    pub fn and(mut self, column: &str, comparison: Comparison) -> Self {
        let test = Test { column: column.to_owned(), fields: Vec::new(), kind: None, comparison };
        self.0.push(Condition::Test(test));
        self
    }

    /// Whether it is a conjunction that every driver takes, with no option declared.
    pub fn is_basic(&self) -> bool {
        use Comparison as C;
        self.0.iter().all(|condition| {
            matches!(condition, Condition::Test(test)
                if ["key", "part", "origin"].contains(&test.column.as_str())
                    && matches!(test.comparison, C::Equal(_) | C::AtLeast(_) | C::Below(_) | C::In(_) | C::Null))
        })
    }

    /// Every condition at any depth, in the order of writing.
    pub fn conditions(&self) -> Vec<&Condition> {
        fn with_parts(condition: &Condition) -> impl Iterator<Item = &Condition> {
            std::iter::once(condition)
                .chain(condition.filters().iter().flat_map(Filter::conditions))
        }
        self.0.iter().flat_map(with_parts).collect()
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.conditions().into_iter().filter_map(|condition| match condition {
            Condition::Test(test) => Some(test),
            Condition::Any(_) | Condition::Not(_) | Condition::Unknown(_) => None,
        })
    }

    pub fn tests_mut(&mut self) -> Vec<&mut Test> {
        let tests = self.0.iter_mut().flat_map(|condition| match condition {
            Condition::Test(test) => vec![test],
            Condition::Any(filters) => filters.iter_mut().flat_map(Self::tests_mut).collect(),
            Condition::Not(filter) | Condition::Unknown(filter) => filter.tests_mut(),
        });
        tests.collect()
    }

    /// The filter for rows that are labelled by the schema's ids.
    pub fn by_ids(&self, schema: &Schema) -> Self {
        let mut filter = self.clone();
        for test in filter.tests_mut() {
            (test.column, test.fields) = schema.ids(&test.column, &test.fields);
        }
        filter
    }

    /// The departures that can change what it selects.
    pub fn departures(&self) -> Logic {
        let is_negated = |it: &&Condition| matches!(it, Condition::Not(_) | Condition::Unknown(_));
        let negates = self.conditions().iter().any(is_negated);
        self.tests().flat_map(|test| test.departures(negates)).collect()
    }

    pub fn selects(&self, row: &Row, logic: Logic) -> bool {
        self.truth(row, logic) == Some(true)
    }

    /// `None` is SQL's unknown.
    pub fn truth(&self, row: &Row, logic: Logic) -> Option<bool> {
        decided_by(false, self.0.iter().map(|condition| condition.truth(row, logic)))
    }

    /// A range that holds the key of every selected row.
    pub fn key_bounds(&self) -> RangeInclusive<i64> {
        let (mut low, mut high) = (i64::MIN, i64::MAX);
        for condition in &self.0 {
            let Condition::Test(Test { column, comparison, .. }) = condition else { continue };
            match *comparison {
                _ if column != "key" => {}
                Comparison::Equal(Value::Integer(key)) => {
                    (low, high) = (low.max(key), high.min(key))
                }
                Comparison::AtLeast(Value::Integer(key)) => low = low.max(key),
                Comparison::Below(Value::Integer(key)) => high = high.min(key.saturating_sub(1)),
                _ => {}
            }
        }
        low..=high
    }
}

/// AND if `decisive` is false, and OR if it is true.
fn decided_by(decisive: bool, truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(!decisive);
    for truth in truths {
        match truth {
            None => result = None,
            Some(truth) if truth == decisive => return Some(decisive),
            Some(_) => {}
        }
    }
    result
}

impl Condition {
    /// The filters that it is made of.
    pub fn filters(&self) -> &[Filter] {
        match self {
            Self::Any(filters) => filters,
            Self::Not(filter) | Self::Unknown(filter) => std::slice::from_ref(filter),
            Self::Test(_) => &[],
        }
    }

    fn truth(&self, row: &Row, logic: Logic) -> Option<bool> {
        match self {
            Self::Any(filters) => decided_by(true, filters.iter().map(|it| it.truth(row, logic))),
            Self::Not(filter) => filter.truth(row, logic).map(|truth| !truth),
            Self::Unknown(filter) => Some(filter.truth(row, logic).is_none()),
            Self::Test(test) => test.comparison.truth(&test.value(row), logic),
        }
    }
}

impl Test {
    /// What it tests of the row.
    pub fn value(&self, row: &Row) -> Value {
        self.fields.iter().fold(row.value(&self.column), |value, name| value.field(name).clone())
    }

    fn departures(&self, is_negated: bool) -> Vec<Departure> {
        use {Comparison as C, Departure as D};
        let (of_floats, of_nulls): (&[D], _) = match self.comparison {
            C::Null | C::NotNull => (&[], None),
            C::Nan => (&[], is_negated.then_some(D::NullIsNotNan)),
            C::In(_) => (&[D::ZerosHashApart], is_negated.then_some(D::NullFailsList)),
            C::NotIn(_) => (&[D::ZerosHashApart], Some(D::NullFailsList)),
            C::NotEqual(_) => (&[D::ZerosDiffer], Some(D::NullFailsEquality)),
            C::Equal(_) | C::Prefix(_) => {
                (&[D::NanIsUnordered, D::ZerosDiffer], is_negated.then_some(D::NullFailsEquality))
            }
            C::Below(_) | C::AtMost(_) | C::Above(_) | C::AtLeast(_) => {
                (&[D::NanIsUnordered, D::ZerosDiffer], is_negated.then_some(D::NullFailsOrder))
            }
        };
        let is_floating = self.kind.as_ref().is_some_and(ColumnType::is_floating);
        of_floats.iter().copied().filter(|_| is_floating).chain(of_nulls).collect()
    }
}

impl Comparison {
    pub fn literals(&self) -> &[Value] {
        match self {
            Self::Equal(it)
            | Self::NotEqual(it)
            | Self::Below(it)
            | Self::AtMost(it)
            | Self::Above(it)
            | Self::AtLeast(it)
            | Self::Prefix(it) => std::slice::from_ref(it),
            Self::In(all) | Self::NotIn(all) => all,
            Self::Null | Self::NotNull | Self::Nan => &[],
        }
    }

    pub fn literals_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Equal(it)
            | Self::NotEqual(it)
            | Self::Below(it)
            | Self::AtMost(it)
            | Self::Above(it)
            | Self::AtLeast(it)
            | Self::Prefix(it) => std::slice::from_mut(it),
            Self::In(all) | Self::NotIn(all) => all,
            Self::Null | Self::NotNull | Self::Nan => &mut [],
        }
    }

    fn truth(&self, value: &Value, logic: Logic) -> Option<bool> {
        let unless_null = |departure, test: &dyn Fn() -> bool| match value.is_null() {
            true => logic.has(departure).then_some(false),
            false => Some(test()),
        };
        let compared = |departure, literal, holds: fn(Ordering) -> bool| {
            unless_null(departure, &|| logic.compare(value, literal).is_some_and(holds))
        };
        let equal = |literal| compared(Departure::NullFailsEquality, literal, Ordering::is_eq);
        let ordered = |literal, holds| compared(Departure::NullFailsOrder, literal, holds);
        let listed = |all: &[Value]| {
            let is_it = |it: &Value| {
                it == value || (it.is_zero_float() && logic.key(it) == logic.key(value))
            };
            unless_null(Departure::NullFailsList, &|| all.iter().any(is_it))
        };
        match self {
            Self::Equal(literal) => equal(literal),
            Self::NotEqual(literal) => equal(literal).map(|truth| !truth),
            Self::Below(literal) => ordered(literal, Ordering::is_lt),
            Self::AtMost(literal) => ordered(literal, Ordering::is_le),
            Self::Above(literal) => ordered(literal, Ordering::is_gt),
            Self::AtLeast(literal) => ordered(literal, Ordering::is_ge),
            Self::In(all) => listed(all),
            Self::NotIn(all) => listed(all).map(|truth| !truth),
            Self::Prefix(start) => unless_null(
                Departure::NullFailsEquality,
                &|| matches!((value, start), (Value::Text(text), Value::Text(start)) if text.starts_with(&**start)),
            ),
            Self::Null => Some(value.is_null()),
            Self::NotNull => Some(!value.is_null()),
            Self::Nan => unless_null(Departure::NullIsNotNan, &|| value.is_nan()),
        }
    }
}
