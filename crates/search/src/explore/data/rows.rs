//! Rows that are written out, and the writes that take them.

use indexmap::IndexMap;
use lakequake_history::{ColumnType, Filter, Logic, OperationKind, Row, Value};
use lakequake_scenario::{
    Action, Append, BatchForm, Literal, Literals, Overwrite, Predicate, Rows, TypeSpec, Upsert,
};

use super::Author;
use super::table::Column;
use super::values::misfit;

/// A write's rows, with the form in which a client gets them.
#[derive(Default)]
pub(super) struct Batch {
    pub values: Vec<Literals>,
    pub types: IndexMap<String, TypeSpec>,
    pub forms: Vec<BatchForm>,
}

impl Author<'_> {
    pub(super) fn pick(&mut self, column: &Column) -> Value {
        let is_null = !column.required && self.dice().chance(column.null_share);
        let any = self.dice().any(&column.pool);
        let other = || super::values::value(self.design.dice, &column.kind, 0.0);
        if is_null { Value::Null } else { any.unwrap_or_else(other) }
    }

    /// New rows for one file. In some columns they have one value, which may be null, or that and
    /// what statistics leave out.
    pub(super) fn rows(&mut self, count: u32) -> Vec<Row> {
        let first = self.next_key;
        self.next_key += i64::from(count);
        let mut rows =
            Vec::from_iter((first..self.next_key).map(|key| Row { key, ..Row::default() }));
        for column in self.columns.clone().iter().filter(|column| !column.generated) {
            let (only, way) = (self.pick(column), self.dice().between(0..=9));
            let nan = column.pool.iter().find(|it| it.is_nan()).cloned();
            let unbounded =
                nan.or((!column.required).then_some(Value::Null)).unwrap_or(only.clone());
            for (at, row) in rows.iter_mut().enumerate() {
                let value = match way {
                    0 | 1 if at == 1 => unbounded.clone(),
                    0..=3 => only.clone(),
                    _ => self.pick(column),
                };
                row.set(&column.name, value);
            }
        }
        rows
    }

    pub(super) fn literals(&self, row: &Row) -> Literals {
        let key = ("key".to_owned(), Literal::Text(row.key.to_string()));
        let own = self
            .columns
            .iter()
            .map(|it| (it.name.clone(), Literal::of(&row.value(&it.name), &it.kind)));
        std::iter::once(key).chain(own.filter(|(_, it)| *it != Literal::Null)).collect()
    }

    /// Sometimes in another form, and sometimes with a value that the table must refuse.
    pub(super) fn batch(&mut self, kind: OperationKind, rows: Vec<Row>) -> Batch {
        use BatchForm as F;
        let mut batch = Batch {
            values: rows.iter().map(|row| self.literals(row)).collect(),
            ..Batch::default()
        };
        let is_free = self.subject().has(kind, "any_batch");
        let has_structs =
            self.columns.iter().any(|column| column.kind.to_string().contains("struct"));
        let (dice, columns) = (&mut *self.design.dice, &self.columns);
        if is_free && dice.chance(if has_structs { 0.5 } else { 0.25 }) {
            batch
                .forms
                .extend(dice.chance(if has_structs { 0.7 } else { 0.3 }).then_some(F::Reordered));
            batch.forms.extend(dice.some(&[F::Chunked, F::Zoned], 0.3));
            for rivals in
                [[F::Dictionary, F::Large, F::View], [F::Seconds, F::Milliseconds, F::Nanoseconds]]
            {
                batch.forms.extend(dice.chance(0.35).then(|| dice.one_of(rivals)));
            }
        }
        let is_due = !self.written.is_empty()
            && dice.chance(if kind == OperationKind::Upsert { 0.4 } else { 0.15 });
        let ruled = columns
            .iter()
            .filter(|it| it.required || it.generated || misfit(dice, &it.kind).is_some());
        let ruled = Vec::from_iter(ruled);
        let column = dice.any(&ruled);
        let Some((column, last)) = column.zip(batch.values.last_mut()).filter(|_| is_due) else {
            self.files.push(self.written.len()..self.written.len() + rows.len());
            self.written.extend(rows);
            return batch;
        };
        if column.generated {
            last.extend(
                dice.any(&column.pool)
                    .map(|it| (column.name.clone(), Literal::of(&it, &column.kind))),
            );
        } else if column.required {
            last.insert(column.name.clone(), Literal::Null);
        } else if let Some((other, [fitting, unfit])) =
            misfit(dice, &column.kind).filter(|_| is_free)
        {
            let (count, is_refused) = (batch.values.len(), dice.chance(0.7));
            for (at, row) in batch.values.iter_mut().enumerate() {
                let value = if is_refused && at + 1 == count { &unfit } else { &fitting };
                row.insert(column.name.clone(), Literal::of(value, &other));
            }
            batch.types.insert(column.name.clone(), TypeSpec(other));
        }
        batch
    }

    pub(super) fn append(&mut self) -> Append {
        let (kind, count) = (OperationKind::Append, self.dice().one_of([1, 2, 3, 3, 4, 5]));
        let rows = self.rows(count);
        let Batch { values, types, forms } = self.batch(kind, rows);
        let is_flat = self.columns.iter().all(|column| !column.kind.is_nested());
        let as_file =
            is_flat && forms.is_empty() && types.is_empty() && self.uses(kind, "as_file", 0.1);
        let merge_schema = !as_file
            && types.is_empty()
            && self.uses(kind, "merge_schema", if forms.is_empty() { 0.1 } else { 0.45 });
        Append { values, types, batch: forms, as_file, merge_schema, ..Append::default() }
    }

    /// Some clients take only rows that the filter selects.
    pub(super) fn overwrite(&mut self) -> Overwrite {
        let filter = self
            .uses(OperationKind::Overwrite, "predicates", 0.9)
            .then(|| self.filter(OperationKind::Overwrite));
        let mut rows = self.rows(5);
        if self.dice().chance(0.85) {
            rows.retain(|row| filter.as_ref().is_none_or(|it| it.selects(row, Logic::SQL)));
        }
        rows.truncate(2);
        let Batch { values, types, forms } = self.batch(OperationKind::Overwrite, rows);
        let rows = values.is_empty().then_some(0);
        Overwrite {
            values,
            types,
            batch: forms,
            rows,
            filter: filter.as_ref().map(Predicate::of),
            ..Overwrite::default()
        }
    }

    pub(super) fn selection(filter: &Filter) -> Rows {
        Rows { filter: Some(Predicate::of(filter)), ..Rows::default() }
    }

    /// One or two columns, each with a value or with another column's.
    pub(super) fn assignments(&mut self) -> Literals {
        let (mut set, mut columns) = (Literals::new(), self.columns.clone());
        columns.retain(|column| !column.generated);
        for _ in 0..self.dice().one_of([1, 1, 2]) {
            let Some(column) = self.dice().any(&columns) else { break };
            let is_alike = |other: &&Column| other.kind == column.kind && other.name != column.name;
            let named = |other: &Column| {
                Literal::Map([("column".into(), Literal::Text(other.name.clone()))].into())
            };
            if let Some(other) = columns.iter().find(is_alike).filter(|_| self.dice().chance(0.6)) {
                set.extend([
                    (column.name.clone(), named(other)),
                    (other.name.clone(), named(&column)),
                ]);
            } else {
                let is_null =
                    column.kind.is_nested() || (column.required && self.dice().chance(0.3));
                let value = if is_null { Value::Null } else { self.pick(&column) };
                set.insert(column.name.clone(), Literal::of(&value, &column.kind));
            }
        }
        set.keys().for_each(|name| self.warm(name));
        set
    }

    pub(super) fn transaction(&mut self) -> Vec<Action> {
        let part = |_| {
            let (rows, filter) = (self.rows(2), self.filter(OperationKind::Transaction));
            let mut values = Vec::from_iter(rows.iter().map(|row| self.literals(row)));
            match self.dice().between(0..=4) {
                0 | 1 => Action::Append(Append { values, ..Append::default() }),
                2 => Action::Delete(Self::selection(&filter)),
                3 => Action::Overwrite(Overwrite {
                    values,
                    filter: Some(Predicate::of(&filter)),
                    ..Overwrite::default()
                }),
                _ => {
                    let recent =
                        Value::Integer((rows[0].key - self.dice().one_of([1, 1, 3])).max(0));
                    values.truncate(1);
                    values[0].insert("key".into(), Literal::of(&recent, &ColumnType::Long));
                    Action::Upsert(Upsert { values, ..Upsert::default() })
                }
            }
        };
        [(); 3].map(part).to_vec()
    }
}
