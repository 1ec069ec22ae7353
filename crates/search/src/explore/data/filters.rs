//! Filters whose values are those of the table, or lie just beside them.

use std::collections::BTreeSet;

use lakequake_history::{ColumnType, Comparison, Condition, Filter, OperationKind, Test, Value};

use super::Author;
use super::values::{class, neighbour, value};
use crate::explore::experience::Goal;

/// A column or a field of its structs, with the values that it has.
#[derive(Clone)]
struct Target {
    test: Test,
    kind: ColumnType,
    pool: Vec<Value>,
    heat: f64,
}

impl Target {
    /// Itself, and each field within it.
    fn with_fields(self) -> Vec<Self> {
        let ColumnType::Struct(fields) = &self.kind else { return vec![self] };
        let field = |(name, kind): &(String, ColumnType)| Self {
            test: Test {
                fields: [&self.test.fields[..], std::slice::from_ref(name)].concat(),
                ..self.test.clone()
            },
            kind: kind.clone(),
            pool: self.pool.iter().map(|value| value.field(name).clone()).collect(),
            heat: self.heat / fields.len() as f64,
        };
        fields.iter().map(field).flat_map(Self::with_fields).chain([self.clone()]).collect()
    }

    /// What a test of it tries. A client skips a file by its bounds, which leave out null and NaN,
    /// so each comparison should meet each kind of file, with a value that the file has.
    fn goals(&self, operation: OperationKind, comparison: &Comparison) -> Vec<Goal> {
        let bounded = BTreeSet::from_iter(self.pool.iter().filter(|it| is_bounded(it))).len();
        let others = BTreeSet::from_iter(self.pool.iter().filter(|it| !is_bounded(it)).map(class));
        let literals = comparison.literals();
        let is_met = literals.is_empty() || literals.iter().any(|it| self.pool.contains(it));
        let aim = format!("{operation} {}", <&str>::from(comparison));
        let worth = if is_met { 1.0 } else { 0.4 };
        vec![
            Goal(format!("{aim} on {} and {others:?}, {is_met}", bounded.min(2)), worth),
            Goal(format!("{aim} of {}, {}", self.kind.family(), self.heat > 1.0), 0.5),
        ]
    }
}

fn is_bounded(value: &Value) -> bool {
    !value.is_null() && !value.is_nan()
}

impl Author<'_> {
    /// Mostly one test, since a client's mistake in one is hidden by another.
    pub(super) fn filter(&mut self, operation: OperationKind) -> Filter {
        self.tree(operation, 2)
    }

    fn tree(&mut self, operation: OperationKind, levels: u32) -> Filter {
        let branching = self.design.oddness.max(0.3);
        if levels == 0 || !self.dice().chance(branching) {
            return Filter(vec![Condition::Test(self.test(operation, |_| true))]);
        }
        let (one, other) = (self.tree(operation, levels - 1), self.tree(operation, levels - 1));
        Filter(match self.dice().between(0..=2) {
            0 => [one.0, other.0].concat(),
            1 => vec![Condition::Any(vec![one, other])],
            _ => vec![Condition::Not(one)],
        })
    }

    /// Of a column that is wanted, or else of `key`.
    pub(super) fn test(
        &mut self,
        operation: OperationKind,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Test {
        self.least_tried(|author| {
            let target = author.target(&is_wanted);
            let comparison = author.comparison(&target);
            let goals = target.goals(operation, &comparison);
            (Test { comparison, kind: Some(target.kind), ..target.test }, goals)
        })
    }

    fn target(&mut self, is_wanted: impl Fn(&str) -> bool) -> Target {
        let test = |column: &str| Test {
            column: column.into(),
            fields: Vec::new(),
            kind: None,
            comparison: Comparison::Null,
        };
        // A file is pruned by its own values, so a filter often aims at those of a recent one.
        let recent = &self.files[self.files.len().saturating_sub(2)..];
        let file = self.design.dice.any(recent).filter(|_| self.dice().chance(0.65));
        let own = self.columns.iter().filter(|it| is_wanted(&it.name)).flat_map(|it| {
            let rows = file.clone().map_or(&[][..], |file| &self.written[file]);
            let held = BTreeSet::from_iter(rows.iter().map(|row| row.value(&it.name)));
            let pool =
                if held.iter().any(is_bounded) { Vec::from_iter(held) } else { it.pool.clone() };
            Target { test: test(&it.name), kind: it.kind.clone(), pool, heat: it.heat }
                .with_fields()
        });
        let pool = (0..self.next_key.max(1)).map(Value::Integer).collect();
        let key = Target {
            test: test("key"),
            kind: ColumnType::Long,
            pool,
            heat: if is_wanted("key") { 0.1 } else { 1e-9 },
        };
        let targets = Vec::from_iter(own.chain([key.clone()]));
        let weight = |it: &Target| if it.kind.is_nested() { it.heat / 6.0 } else { it.heat };
        self.dice().weighted(&targets, weight).unwrap_or(key)
    }

    fn comparison(&mut self, Target { kind, pool, .. }: &Target) -> Comparison {
        use Comparison as C;
        let (dice, wildness) = (&mut *self.design.dice, self.design.wildness);
        if kind.is_nested() || dice.chance(0.1) {
            return dice.one_of([C::Null, C::NotNull]);
        }
        if kind.is_floating() && dice.chance(0.08) {
            return C::Nan;
        }
        let known = Vec::from_iter(pool.iter().filter(|it| is_bounded(it)).cloned());
        let [one, other, third] =
            [(); 3].map(|()| match dice.any(&known).filter(|_| dice.chance(0.85)) {
                Some(known) if dice.chance(0.3) => neighbour(dice, &known, kind),
                Some(known) => known,
                None => value(dice, kind, wildness),
            });
        if let Value::Text(text) = &one
            && dice.chance(0.2)
        {
            let length = dice.one_of([1, 2, 16, 17, 33, usize::MAX]);
            return C::Prefix(Value::text(&String::from_iter(text.chars().take(length))));
        }
        match dice.between(0..=10) {
            0 | 1 => C::Equal(one),
            2 | 3 => C::NotEqual(one),
            4 => C::Below(one),
            5 => C::AtMost(one),
            6 => C::Above(one),
            7 => C::AtLeast(one),
            way => {
                // Engines turn a short list into comparisons, and a long one into a set.
                let mut all = [one, other, third][..dice.one_of([1, 2, 2, 2, 3])].to_vec();
                all.extend((0..dice.one_of([0, 0, 0, 0, 6])).map(|_| value(dice, kind, 0.0)));
                if way == 8 { C::In(all) } else { C::NotIn(all) }
            }
        }
    }
}
