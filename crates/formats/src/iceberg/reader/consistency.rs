//! What the specification demands of table metadata. Each breach is a sentence.

use std::collections::{HashMap, HashSet};

use lakequake_history::{MAIN, RefKind};

use super::metadata::{Metadata, Snapshot};
use super::schema::{Field, Type};

/// Breaches within one metadata file.
pub(super) fn within(metadata: &Metadata) -> Vec<String> {
    let mut found = Vec::new();
    let mut ids = HashSet::new();
    for Snapshot { snapshot_id: id, manifest_list, manifests, .. } in metadata.snapshots() {
        if !ids.insert(*id) {
            found.push(format!("Snapshot {id} is listed twice."));
        }
        if manifest_list.is_none() && manifests.is_none() {
            found.push(format!("Snapshot {id} has no manifest list."));
        }
    }
    for (name, target) in metadata.refs() {
        let id = target.snapshot_id;
        if !ids.contains(&id) {
            found.push(format!("The ref `{name}` names snapshot {id}, which the table lacks."));
        }
        if name == MAIN && target.kind == RefKind::Tag {
            found.push("The ref `main` is a tag.".into());
        }
        if let Some(current) = metadata.current_snapshot_id.filter(|&it| name == MAIN && it != id) {
            found.push(format!("The current snapshot is {current}, but `main` names {id}."));
        }
    }
    if metadata.default_spec().is_none() {
        found.push("The default partition spec is not among the table's specs.".into());
    }
    let Some(schema) = metadata.schema() else {
        found.push("The current schema is not among the table's schemas.".into());
        return found;
    };
    let mut ids = HashSet::new();
    for id in schema.ids() {
        if !ids.insert(id) {
            found.push(format!("Two fields of the schema have the id {id}."));
        }
        if let Some(last) = metadata.last_column_id.filter(|&last| last < id) {
            found.push(format!("Field id {id} is above the last one assigned, {last}."));
        }
    }
    found
}

/// Checks the sequence numbers of the snapshots that a commit adds, which come parents first.
pub(super) fn sequence(before: &Metadata, after: &Metadata, added: &[&Snapshot]) -> Vec<String> {
    let mut found = Vec::new();
    let mut numbers = HashMap::new();
    for snapshot in added.iter().filter(|_| before.format_version > 1) {
        let (id, number) = (snapshot.snapshot_id, snapshot.sequence_number.unwrap_or(0));
        numbers.insert(id, number);
        // Catalogs let a snapshot with no parent have any number, for the sake of `REPLACE TABLE`.
        let Some(parent) = snapshot.parent_snapshot_id else { continue };
        let floor = before.last_sequence_number.max(numbers.get(&parent).copied());
        if let Some(floor) = floor.filter(|&floor| number <= floor) {
            found.push(format!("Snapshot {id} has sequence number {number}, after {floor}."));
        }
        if let Some(last) = after.last_sequence_number.filter(|&last| last < number) {
            found.push(format!(
                "Snapshot {id} has sequence number {number}, above the last, {last}."
            ));
        }
    }
    found
}

/// Checks the row ids that the snapshots of one commit reserve.
pub(super) fn row_ids(before: &Metadata, after: &Metadata, added: &[&Snapshot]) -> Vec<String> {
    let mut found = Vec::new();
    let Some(mut free) = before.next_row_id else { return found };
    for Snapshot { snapshot_id: id, first_row_id, added_rows, .. } in added {
        let Some((first, count)) = first_row_id.zip(*added_rows) else {
            found.push(format!("Snapshot {id} lacks `first-row-id` or `added-rows`."));
            continue;
        };
        if first < free {
            found.push(format!("Snapshot {id} has the first row id {first}, below {free}."));
        }
        free = free.max(first.saturating_add(count));
    }
    if let Some(next) = after.next_row_id.filter(|&next| next < free) {
        found.push(format!("The next row id is {next}, but those below {free} are taken."));
    }
    found
}

/// The names that each top-level field id has had.
#[derive(Clone, Default)]
pub(super) struct FieldIds {
    names: HashMap<i32, HashSet<String>>,
}

impl FieldIds {
    /// Finds ids that pass to another column, whose readers then see the old column's values. A new
    /// name alone is a rename, and an old name is a return to an earlier schema.
    pub(super) fn reused(&mut self, before: Option<&Metadata>, after: &Metadata) -> Vec<String> {
        let previous = before.and_then(Metadata::schema);
        let mut found = Vec::new();
        for field @ Field { id, name, .. } in after.schema().iter().flat_map(|it| &it.fields) {
            let names = self.names.entry(*id).or_default();
            if names.insert(name.clone())
                && names.len() > 1
                && let Some(previous) = previous
                && !previous.fields.iter().any(|old| old.id == *id && may_become(old, field))
            {
                found.push(format!("The column `{name}` has id {id}, which was another column's."));
            }
        }
        found
    }
}

fn may_become(old: &Field, new: &Field) -> bool {
    match (&old.kind, &new.kind) {
        (Type::Primitive(old), Type::Primitive(new)) => {
            old == new
                || matches!((old.as_str(), new.as_str()), ("int", "long") | ("float", "double"))
                || (old.starts_with("decimal") && new.starts_with("decimal"))
        }
        (old, new) => std::mem::discriminant(old) == std::mem::discriminant(new),
    }
}
