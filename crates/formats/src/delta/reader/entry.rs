//! What one log entry does to the state before it, and the protocol's rules for it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::actions::{Actions, Add};
use super::state::State;

/// The paths of the files that it names, each with its latest tombstone's time.
pub(super) fn touched(actions: &Actions) -> BTreeMap<String, Option<i64>> {
    let mut touched: BTreeMap<_, Option<i64>> =
        actions.adds.iter().map(|add| (add.path.clone(), None)).collect();
    for remove in &actions.removes {
        let latest = touched.entry(remove.path.clone()).or_default();
        *latest = remove.deletion_timestamp.max(*latest);
    }
    touched
}

/// The data files and the files of vectors that it presents as new.
pub(super) fn files_added(actions: &Actions, before: &State) -> Vec<String> {
    let removed: HashSet<_> = actions.removes.iter().map(|remove| &remove.path).collect();
    let is_restated = |add: &Add| {
        let live = before.files.get(&add.id()).filter(|_| add.data_change == Some(false));
        live.is_some_and(|live| {
            live.stats != add.stats || (live.base_row_id.is_none() && add.base_row_id.is_some())
        })
    };
    let adds = || actions.adds.iter().filter(|add| !is_restated(add));
    let vectors: BTreeSet<_> = adds().filter_map(|add| add.vector_file.as_ref()).collect();
    let data = adds().map(|add| &add.path).filter(|path| !removed.contains(path));
    data.chain(vectors).cloned().collect()
}

/// Whether it removes only live files and adds none, as a writer that saw the state would.
pub(super) fn fits(actions: &Actions, before: &State) -> bool {
    actions.removes.iter().all(|remove| before.files.contains_key(&remove.id()))
        && !actions.adds.iter().any(|add| before.files.contains_key(&add.id()))
}

/// `earlier_ms` is the in-commit timestamp of the entry before.
pub(super) fn breaches(actions: &Actions, after: &State, earlier_ms: Option<i64>) -> Vec<String> {
    let mut found = Vec::new();
    if after.entries == 1 && (actions.metadata.is_none() || actions.protocol.is_none()) {
        found.push("The first entry lacks the table's metadata or its protocol.".into());
    }
    let removed: HashSet<_> = actions.removes.iter().map(|remove| remove.id()).collect();
    if let Some(id) = actions.adds.iter().map(|add| add.id()).find(|id| removed.contains(id)) {
        found.push(format!("The entry both adds and removes {id}."));
    }
    if after.incomplete {
        return found;
    }
    if let Some(add) = actions.adds.iter().find(|add| add.deletion_vector.is_some())
        && !after.supports("deletionVectors")
    {
        found.push(format!(
            "{} has a deletion vector, which the protocol does not allow.",
            add.path
        ));
    }
    if after.supports("inCommitTimestamp") && after.enables("delta.enableInCommitTimestamps") {
        match (actions.timestamp_ms, earlier_ms) {
            (None, _) => found.push("The entry does not begin with an in-commit timestamp.".into()),
            (Some(now), Some(earlier)) if now <= earlier => {
                found.push(format!("The in-commit timestamp is {now}, after {earlier}."));
            }
            _ => {}
        }
    }
    found
}

pub(super) fn features_written(actions: &Actions, after: &State) -> BTreeSet<String> {
    let any = |has: fn(&Add) -> bool| actions.adds.iter().any(|add| has(add));
    let metadata = after.metadata.as_ref().filter(|_| !actions.adds.is_empty());
    let has_vector = any(|add| add.deletion_vector.is_some());
    let used = [
        ("partitioned", metadata.is_some_and(|it| !it.partition_columns.is_empty())),
        ("column_mapping", metadata.is_some_and(|it| it.is_mapped())),
        ("type_widening", actions.metadata.as_ref().is_some_and(|it| !it.type_changes.is_empty())),
        ("deletion_vector", has_vector),
        ("merge_on_read", has_vector),
        ("row_tracking", any(|add| add.base_row_id.is_some())),
        ("change_data", !actions.change_data.is_empty()),
        ("in_commit_timestamp", actions.timestamp_ms.is_some()),
        ("txn", !actions.txns.is_empty()),
        ("domain_metadata", !actions.domains.is_empty()),
    ];
    used.into_iter().filter(|(_, used)| *used).map(|(name, _)| name.to_owned()).collect()
}
