//! Changes to what a table defines: its refs and its columns.

use lakequake_history::{ColumnType, OperationKind};
use lakequake_scenario::{Action, ColumnChange, NamedColumn, RefSpec, Renaming, TypedColumn};

use super::Maker;
use crate::subject::back;

impl Maker<'_> {
    pub(super) fn reference(&mut self, kind: OperationKind) -> (Action, &'static str) {
        let is_tag = kind == OperationKind::Tag;
        let known = self.dice.any(if is_tag { &self.model.tags } else { &self.model.branches });
        let known = known.filter(|_| self.dice.chance(0.4));
        let remove = known.is_some() && self.uses(kind, "remove", 0.6);
        let word = if remove {
            "remove"
        } else if known.is_some() {
            "move"
        } else {
            "new"
        };
        let name = known.unwrap_or_else(|| self.model.new_name(if is_tag { "t" } else { "b" }));
        let names = if is_tag { &mut self.model.tags } else { &mut self.model.branches };
        names.retain(|other| *other != name);
        names.extend((!remove).then(|| name.clone()));
        let at = (!remove && self.dice.chance(0.7)).then(|| back(self.dice.between(1..=2)));
        let spec = RefSpec { name, at, remove };
        (if is_tag { Action::Tag(spec) } else { Action::Branch(spec) }, word)
    }

    pub(super) fn evolve_schema(&mut self) -> (Action, &'static str) {
        let kind = OperationKind::EvolveSchema;
        let table = &self.model.table;
        let is_free =
            |name: &String| table.partition_by.iter().all(|field| field.0.column != *name);
        let free: Vec<_> =
            table.own_columns().into_iter().filter(|(name, _)| is_free(name)).collect();
        let typed = |column: &String, kind| TypedColumn::new(column, Some(kind));
        let again = self.model.dropped.pop();
        let (change, word) = match self.dice.any(&free).filter(|_| again.is_none()) {
            Some((name, old))
                if let Some(new) = old.wider()
                    && self.uses(kind, "widen", 0.6) =>
            {
                self.model.table.columns.insert(name.clone(), new.clone().into());
                (ColumnChange::Widen(typed(&name, new)), "widen")
            }
            Some((name, old)) if self.uses(kind, "drop", 0.5) => {
                self.model.table.columns.shift_remove(&name);
                self.model.dropped.push((name.clone(), old));
                (ColumnChange::Drop(NamedColumn { column: name, within: Vec::new() }), "drop")
            }
            Some((column, old)) if self.uses(kind, "rename", 0.6) => {
                let to = self.model.new_name("n");
                self.model.table.columns.shift_remove(&column);
                self.model.table.columns.insert(to.clone(), old.clone().into());
                // The old name is free now, and a client may confuse its next bearer with this one.
                self.model.dropped.extend(self.dice.chance(0.5).then(|| (column.clone(), old)));
                (ColumnChange::Rename(Renaming { column, to, within: Vec::new() }), "rename")
            }
            _ => {
                let word = if again.is_some() { "add again" } else { "add" };
                let new = self.dice.one_of(ColumnType::named());
                let (name, new) = again.unwrap_or_else(|| (self.model.new_name("n"), new));
                self.model.table.columns.insert(name.clone(), new.clone().into());
                (ColumnChange::Add(typed(&name, new)), word)
            }
        };
        (Action::EvolveSchema(change), word)
    }
}
