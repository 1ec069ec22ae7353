//! The points on which engines rightly answer a filter differently.

use std::cmp::Ordering;

use strum::VariantArray;

use crate::Value;

/// A way in which an engine departs from SQL as Spark and PostgreSQL have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Departure {
    /// As in IEEE 754: every comparison with NaN is false, except `<>`. Otherwise NaN is the
    /// greatest number.
    NanIsUnordered,
    /// -0.0 is below 0.0.
    ZerosDiffer,
    /// In a list of values or as the key of a merge, where engines go by a hash.
    ZerosHashApart,
    NanKeysDiffer,
    /// As in Iceberg's expressions: the test is false for a null, and so its negation is true.
    NullFailsEquality,
    /// An engine that rewrites `NOT (a < b)` as `a >= b` lacks this one, whatever it makes of `<>`.
    NullFailsOrder,
    NullFailsList,
    NullIsNotNan,
}

/// A set of departures, and so one answer to every filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Logic(u8);

impl Departure {
    pub fn is_two_valued(self) -> bool {
        matches!(
            self,
            Self::NullFailsEquality
                | Self::NullFailsOrder
                | Self::NullFailsList
                | Self::NullIsNotNan
        )
    }

    /// What the departure is about, as a finding names it.
    pub fn subject(self) -> &'static str {
        match self {
            Self::NanIsUnordered => "the order of NaN",
            Self::ZerosDiffer => "the order of -0.0",
            Self::ZerosHashApart => "-0.0 in a list or a key",
            Self::NanKeysDiffer => "NaN as a key",
            Self::NullFailsEquality => "null under <>",
            Self::NullFailsOrder => "null under a negated range",
            Self::NullFailsList => "null under NOT IN",
            Self::NullIsNotNan => "null under IS NOT NAN",
        }
    }
}

impl Logic {
    pub const SQL: Self = Self(0);

    pub fn has(self, departure: Departure) -> bool {
        self.0 & 1 << departure as u8 != 0
    }

    pub fn with(self, departure: Departure) -> Self {
        Self(self.0 | 1 << departure as u8)
    }

    pub fn departures(self) -> impl Iterator<Item = Departure> {
        Departure::VARIANTS.iter().copied().filter(move |&it| self.has(it))
    }

    /// Every logic that has some of its departures and no other, SQL's first.
    pub fn subsets(self) -> impl Iterator<Item = Self> {
        (0..=self.0).filter(move |bits| bits & !self.0 == 0).map(Self)
    }

    /// The departures that both have.
    pub fn shared(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// `None` if the two have no order. Neither is null.
    pub(crate) fn compare(self, one: &Value, other: &Value) -> Option<Ordering> {
        if (one.is_nan() || other.is_nan()) && self.has(Departure::NanIsUnordered) {
            None
        } else if one.is_zero_float() && other.is_zero_float() && !self.has(Departure::ZerosDiffer)
        {
            Some(Ordering::Equal)
        } else {
            Some(one.order(other))
        }
    }

    /// What stands for the value in a list or as a key. `None` if it equals nothing.
    pub fn key(self, value: &Value) -> Option<Value> {
        if value.is_null() || (value.is_nan() && self.has(Departure::NanKeysDiffer)) {
            None
        } else if value.is_zero_float() && !self.has(Departure::ZerosHashApart) {
            Some(Value::float(0.0))
        } else {
            Some(value.clone())
        }
    }
}

impl FromIterator<Departure> for Logic {
    fn from_iter<I: IntoIterator<Item = Departure>>(departures: I) -> Self {
        departures.into_iter().fold(Self::SQL, Self::with)
    }
}
