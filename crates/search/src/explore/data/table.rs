//! A table whose columns have every type, name and rule.

use lakequake_history::{ColumnType, OperationKind, PartitionField, Transform, Value};
use lakequake_scenario::{ColumnSpec, PartitionSpec, TableSpec};

use super::values::pool;
use crate::explore::dice::Dice;
use crate::explore::table::tune;
use crate::subject::Subject;

const ODD_NAMES: [&str; 12] = [
    "Price",
    "userID",
    "TOTAL",
    "unit price",
    "a.b",
    "a-b",
    "it's",
    "a\"b",
    "1st",
    "größe",
    "a:b",
    "50%",
];
/// Plain names that SQL, or a format's own metadata, also uses.
const RESERVED_NAMES: [&str; 8] =
    ["select", "order", "date", "value", "path", "source", "element", "size"];
/// With the core columns, more than Delta keeps statistics for.
const FILLERS: usize = 28;

/// A column that the trial works on.
#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub kind: ColumnType,
    pub pool: Vec<Value>,
    pub null_share: f64,
    pub required: bool,
    pub generated: bool,
    /// How much it draws filters: most if it partitions the table, or has just changed.
    pub heat: f64,
}

pub(super) struct Designer<'a> {
    pub dice: &'a mut Dice,
    pub subject: &'a Subject,
    /// The chance that a value lies at an edge of its type.
    pub wildness: f64,
    /// The chance that a name is unusual.
    pub oddness: f64,
}

impl Designer<'_> {
    fn may(&self, option: &str) -> bool {
        self.subject.has(OperationKind::Create, option)
    }

    pub(super) fn table(&mut self) -> (TableSpec, Vec<Column>) {
        let (mut table, mut columns) = (TableSpec::default(), Vec::<Column>::new());
        let fillers = if self.dice.chance(0.04) { FILLERS } else { 0 };
        table
            .columns
            .extend((0..fillers).map(|at| (format!("filler{at}"), ColumnType::Int.into())));
        let (is_flat, has_rules) = (self.dice.chance(0.5), self.dice.chance(0.25));
        for at in 0..self.dice.one_of([1, 2, 2, 3, 3, 4]) {
            let name = self.name(&format!("c{at}"), |name| table.columns.contains_key(name));
            let mut column = self.column(name, if is_flat { 0 } else { 2 });
            column.required = has_rules && self.may("required") && self.dice.chance(0.6);
            table.columns.insert(
                column.name.clone(),
                ColumnSpec { required: column.required, ..column.kind.clone().into() },
            );
            columns.push(column);
        }
        if !columns[0].kind.is_nested() && self.may("generated") && self.dice.chance(0.08) {
            let copy = Column {
                name: "copy".into(),
                required: false,
                generated: true,
                ..columns[0].clone()
            };
            table.columns.insert(
                copy.name.clone(),
                ColumnSpec { generated: Some(columns[0].name.clone()), ..copy.kind.clone().into() },
            );
            columns.push(copy);
        }
        if self.dice.chance(0.42) {
            table.partition_by = self.partitioning(&mut columns, self.may("transforms"));
        }
        tune(self.dice, self.subject, &mut table);
        (table, columns)
    }

    pub(super) fn name(&mut self, plain: &str, is_taken: impl Fn(&str) -> bool) -> String {
        let odd = if self.may("names") && self.dice.chance(0.7) {
            self.dice.one_of(ODD_NAMES)
        } else {
            self.dice.one_of(RESERVED_NAMES)
        };
        if self.dice.chance(self.oddness) && !is_taken(odd) { odd } else { plain }.to_owned()
    }

    pub(super) fn column(&mut self, name: String, levels: u32) -> Column {
        let kind = Some(self.kind(levels)).filter(|kind| kind.is_named() || self.may("types"));
        let kind = kind.unwrap_or_else(|| self.dice.one_of(ColumnType::named()));
        let (pool, null_share) =
            (pool(self.dice, &kind, self.wildness), self.dice.one_of([0.0, 0.2, 0.3, 0.4]));
        Column { name, kind, pool, null_share, required: false, generated: false, heat: 1.0 }
    }

    pub(super) fn kind(&mut self, levels: u32) -> ColumnType {
        use ColumnType as T;
        if levels == 0 || self.dice.chance(0.45) {
            let precision = self.dice.one_of([1, 4, 9, 10, 18, 19, 28, 38]);
            let scale = self.dice.one_of([0, 2, 2, precision / 2, precision]).min(precision);
            let weights = [
                (T::Double, 3.0),
                (T::Float, 1.0),
                (T::String, 3.0),
                (T::Long, 1.5),
                (T::Int, 1.5),
                (T::Decimal(precision, scale), 2.0),
                (T::Timestamp, 2.0),
                (T::TimestampNtz, 1.0),
                (T::Date, 1.0),
                (T::Binary, 1.0),
                (T::Boolean, 0.6),
            ];
            return self.dice.weighted(&weights, |it| it.1).map_or(T::Long, |it| it.0);
        }
        match self.dice.between(0..=9) {
            0..=1 => T::List(self.kind(levels - 1).into()),
            2..=4 => T::List(self.fields(levels - 1).into()),
            5..=7 => self.fields(levels),
            _ => T::Map(
                self.dice.one_of([T::String, T::String, T::Int]).into(),
                self.kind(levels - 1).into(),
            ),
        }
    }

    /// Fields of one type can change places and go unnoticed.
    fn fields(&mut self, levels: u32) -> ColumnType {
        let mut fields: Vec<(String, ColumnType)> = Vec::new();
        for plain in ["x", "y", "z"].into_iter().take(self.dice.one_of([1, 2, 2, 2, 3])) {
            let name = self.name(plain, |name| fields.iter().any(|it| it.0 == name));
            let same = fields.last().map(|it| it.1.clone()).filter(|_| self.dice.chance(0.5));
            fields.push((name, same.unwrap_or_else(|| self.kind(levels.saturating_sub(1)))));
        }
        ColumnType::Struct(fields)
    }

    pub(super) fn partitioning(
        &mut self,
        columns: &mut [Column],
        has_transforms: bool,
    ) -> Vec<PartitionSpec> {
        use Transform as By;
        let mut fields = Vec::from_iter(self.dice.chance(0.15).then(|| PartitionField::by("part")));
        for column in columns.iter_mut().filter(|column| !column.kind.is_nested()) {
            if fields.len() >= 3 || !self.dice.chance(if fields.is_empty() { 0.7 } else { 0.3 }) {
                continue;
            }
            let all = [
                By::Bucket(3),
                By::Truncate(self.dice.one_of([1, 2, 10])),
                By::Year,
                By::Month,
                By::Day,
                By::Hour,
            ];
            let fitting = Vec::from_iter(
                all.into_iter().filter(|it| has_transforms && it.takes(&column.kind)),
            );
            let transform =
                self.dice.any(&fitting).filter(|_| self.dice.chance(0.55)).unwrap_or(By::Identity);
            // A store limits the length of a path, and a format may store what is empty as null.
            let is_storable = |value: &Value| match value {
                Value::Text(text) => (1..100).contains(&text.len()),
                Value::Binary(bytes) => (1..20).contains(&bytes.len()),
                _ => true,
            };
            if self.subject.rules().stores_empty_partition_as_null() || transform == By::Identity {
                column.pool.retain(is_storable);
            }
            column.heat = 4.0;
            fields.push(PartitionField { column: column.name.clone(), transform });
        }
        fields.into_iter().map(PartitionSpec).collect()
    }
}
