//! Changes of columns, at the top and within nested types, and of partitioning.

use lakequake_history::{ColumnType, Comparison, Condition, Filter, OperationKind, Test, Value};
use lakequake_scenario::{
    Action, Append, Check, ColumnChange, Columns, NamedColumn, Predicate, Renaming, TypeSpec,
    TypedColumn,
};

use super::Author;
use super::table::Column;
use super::values::pool;

const KIND: OperationKind = OperationKind::EvolveSchema;

/// The way to each struct within a type, with its fields.
fn structs(path: Vec<String>, kind: &ColumnType) -> Vec<(Vec<String>, Columns)> {
    let within = kind
        .parts()
        .into_iter()
        .flat_map(|(name, part)| structs([&path[..], &[name.to_owned()]].concat(), part));
    let own = if let ColumnType::Struct(fields) = kind {
        Some((path.clone(), fields.clone()))
    } else {
        None
    };
    within.chain(own).collect()
}

impl Author<'_> {
    pub(super) fn change_columns(&mut self) -> Action {
        if self.uses(KIND, "constrain", 0.25) {
            // A check that is unknown may fail, and the table would then take few rows.
            let (test, name) = (self.test(KIND, |_| true), self.new_name());
            let is_null = Test { comparison: Comparison::Null, ..test.clone() };
            let either = [test, is_null].map(|test| Filter(vec![Condition::Test(test)]));
            let check = Predicate::of(&Filter(vec![Condition::Any(either.into())]));
            return Action::EvolveSchema(ColumnChange::Constrain(Check { name, check }));
        }
        let nested = Vec::from_iter(
            self.columns.iter().flat_map(|it| structs(vec![it.name.clone()], &it.kind)),
        );
        let own = Vec::from_iter(self.columns.iter().map(|it| (it.name.clone(), it.kind.clone())));
        let nested = self.dice().any(&nested).filter(|_| self.uses(KIND, "nested", 0.7));
        let (within, fields) = nested.unwrap_or((Vec::new(), own.clone()));
        let change = self.change(within, &fields);
        let made = change.made_of(&own);
        let old = match &change {
            _ if !change.within().is_empty() => change.within().first(),
            ColumnChange::Widen(TypedColumn { column, .. })
            | ColumnChange::Drop(NamedColumn { column, .. })
            | ColumnChange::Rename(Renaming { column, .. }) => Some(column),
            ColumnChange::Add(_) | ColumnChange::Constrain(_) => None,
        };
        let old = self
            .columns
            .iter()
            .position(|it| Some(&it.name) == old)
            .map(|at| self.columns.remove(at));
        let Some((name, kind)) = made else { return Action::EvolveSchema(change) };
        let mut column = old
            .unwrap_or_else(|| Column { pool: Vec::new(), ..self.design.column(String::new(), 0) });
        column.pool.retain(|value| value.fits(&kind));
        if column.kind != kind || column.pool.is_empty() {
            column.pool.extend(pool(self.design.dice, &kind, self.design.wildness));
        }
        (column.name, column.kind) = (name.clone(), kind.clone());
        self.columns.push(column);
        self.warm(&name);
        self.written.iter_mut().for_each(|row| row.set(&name, Value::Null));
        if matches!(change, ColumnChange::Add(_))
            && self.uses(OperationKind::Append, "merge_schema", 0.5)
        {
            let values = self.rows(2).iter().map(|row| self.literals(row)).collect();
            let types = [(name, TypeSpec(kind))].into();
            return Action::Append(Append {
                values,
                types,
                merge_schema: true,
                ..Append::default()
            });
        }
        Action::EvolveSchema(change)
    }

    fn change(&mut self, within: Vec<String>, fields: &[(String, ColumnType)]) -> ColumnChange {
        let (plain, way) =
            (self.former.pop().unwrap_or_else(|| self.new_name()), self.dice().between(0..=3));
        let is_taken = |name: &str| fields.iter().any(|it| it.0 == name);
        let name =
            if is_taken(&plain) { self.new_name() } else { self.design.name(&plain, is_taken) };
        let typed = |column: &str, kind| TypedColumn {
            within: within.clone(),
            ..TypedColumn::new(column, Some(kind))
        };
        match self.dice().any(fields) {
            Some((column, kind))
                if let Some(wider) = kind.wider()
                    && self.uses(KIND, "widen", 0.7) =>
            {
                ColumnChange::Widen(typed(&column, wider))
            }
            Some((column, _)) if self.is_pinned(&column) => {
                ColumnChange::Add(typed(&name, self.design.kind(0)))
            }
            Some((column, _))
                if way == 0 && fields.len() > 1 && self.subject().has(KIND, "drop") =>
            {
                self.former.push(column.clone());
                ColumnChange::Drop(NamedColumn { column, within })
            }
            Some((column, _)) if way <= 1 && self.subject().has(KIND, "rename") => {
                self.former.push(column.clone());
                ColumnChange::Rename(Renaming { column, to: name, within })
            }
            _ => ColumnChange::Add(typed(&name, self.design.kind(1))),
        }
    }

    /// Whether the table's partitioning, or another column, rests on it.
    fn is_pinned(&self, name: &str) -> bool {
        self.table.partition_by.iter().any(|field| field.0.column == name)
            || self.table.columns.values().any(|column| column.generated.is_some())
    }

    /// Only the columns that a table begins with can be named.
    pub(super) fn change_partitioning(&mut self) -> Action {
        let has_transforms = self.subject().has(OperationKind::EvolvePartitioning, "transforms");
        let mut fields = self.design.partitioning(&mut self.columns, has_transforms);
        let first = |name: &String| self.table.columns.get(name).map(|it| &it.kind.0);
        fields.retain(|it| first(&it.0.column).is_some_and(|kind| it.0.transform.takes(kind)));
        Action::EvolvePartitioning(fields)
    }

    pub(super) fn new_name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }
}
