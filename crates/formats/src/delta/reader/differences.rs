//! Holds a checkpoint, or a log compaction file, against the replay of the log.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};

use serde_json::Value;

use super::actions::{Actions, Add, Partition};
use super::state::State;
use super::statistics::check_restated;

/// A sentence for each way in which it differs.
#[derive(Default)]
pub(super) struct Differences {
    /// A reader that starts from it sees another table.
    pub(super) misleading: Vec<String>,
    /// It lacks what writers or vacuum need, and no reader of rows.
    pub(super) omissions: Vec<String>,
    /// What it claims, and the log neither confirms nor refutes.
    pub(super) doubts: BTreeSet<String>,
}

impl Differences {
    /// `written_ms` is no earlier than the time at which its writer read the clock.
    pub(super) fn of_checkpoint(checkpoint: &Actions, log: &State, written_ms: i64) -> Self {
        let mut stated = State::default();
        stated.apply(Some(checkpoint));
        let mut found = Self::between(&stated, log);

        let mut seen = BTreeSet::new();
        let adds = checkpoint.adds.iter().map(|add| add.id());
        found.misleading.extend(files("lists twice", adds.filter(|id| !seen.insert(id.clone()))));
        // A reader may let the tombstone win.
        let buried = checkpoint.removes.iter().map(|remove| remove.id());
        let buried = buried.filter(|id| stated.files.contains_key(id));
        found.misleading.extend(files("has both an add and a tombstone for", buried));

        let is_gone = |path: &&String| [log, &stated].iter().all(|it| it.copies(path).count() == 0);
        let forgotten = log.tombstones.lacking_in(&stated.tombstones, written_ms).filter(is_gone);
        found.omissions.extend(files("lacks the unexpired tombstone of", forgotten));
        found
    }

    /// `stated` is the state that the compaction file gives.
    pub(super) fn of_compaction(stated: &State, log: &State) -> Self {
        let mut found = Self::between(stated, log);
        for sentence in found.misleading.iter_mut().chain(&mut found.omissions) {
            *sentence = sentence.replacen("checkpoint", "compacted log", 1);
        }
        found
    }

    fn between(stated: &State, log: &State) -> Self {
        let mut all = Self::default();
        let found = &mut all.misleading;
        let lacking = log.files.keys().filter(|id| !stated.files.contains_key(*id));
        found.extend(files("lacks", lacking));
        let dead = stated.files.keys().filter(|id| !log.files.contains_key(*id));
        found.extend(files("wrongly lists", dead));
        let both = || log.files.iter().filter_map(|(id, add)| Some((add, stated.files.get(id)?)));
        let sizes = both().filter(|(ours, theirs)| ours.size != theirs.size);
        found.extend(files("gives another size for", sizes.map(|(add, _)| add.id())));
        let moved = both().filter(|(ours, theirs)| !same_partition(ours, theirs, log));
        found.extend(files("gives other partition values for", moved.map(|(add, _)| add.id())));

        if let Some(metadata) = &log.metadata {
            let mut is_told = false;
            for (ours, theirs) in both() {
                let checked = check_restated(theirs, ours, metadata);
                all.doubts.extend(checked.doubts);
                // One file speaks for all.
                if !checked.breaches.is_empty() && !std::mem::replace(&mut is_told, true) {
                    let about = |breach| format!("{breach} That is of the file `{}`.", ours.path);
                    found.extend(checked.breaches.iter().map(about));
                }
            }
        }

        let (theirs, ours) = (stated.definition(), log.definition());
        found.extend(value("schema", theirs.schema, ours.schema));
        found.extend(value("partitioning", theirs.partition_by, ours.partition_by));
        found.extend(value("protocol", theirs.protocol, ours.protocol));
        found.extend(value("properties", theirs.properties, ours.properties));
        if !log.txns_expire {
            let applications: BTreeSet<_> = log.txns.keys().chain(stated.txns.keys()).collect();
            found.extend(applications.into_iter().find_map(|id| {
                value(&format!("transaction `{id}`"), stated.txns.get(id), log.txns.get(id))
            }));
        }
        let domains: BTreeSet<_> = log.domains.keys().chain(stated.domains.keys()).collect();
        all.omissions.extend(domains.into_iter().find_map(|name| {
            let [theirs, ours] = [stated, log].map(|state| state.domains.get(name));
            value(&format!("metadata domain `{name}`"), theirs, ours)
        }));
        all
    }
}

/// A writer may spell a value anew, such as a timestamp with or without its fraction.
fn same_partition(ours: &Add, theirs: &Add, log: &State) -> bool {
    let Some(metadata) = &log.metadata else { return true };
    let is_same = |stated: &Partition| {
        ours.partition_values == *stated || {
            let [ours, theirs] = [&ours.partition_values, stated].map(|it| metadata.partition(it));
            ours.iter().zip(theirs).all(|(ours, theirs)| ours.value == theirs.value)
        }
    };
    let text = |(name, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        (!value.is_null() && !text.is_empty()).then(|| (name.clone(), text))
    };
    let parsed = theirs.partition_values_parsed.as_ref();
    is_same(&theirs.partition_values)
        && parsed.is_none_or(|parsed| is_same(&parsed.iter().filter_map(text).collect()))
}

fn files(fault: &str, mut paths: impl Iterator<Item = impl Display>) -> Option<String> {
    let first = paths.next()?;
    Some(match paths.count() {
        0 => format!("The checkpoint {fault} the file `{first}`."),
        more => format!("The checkpoint {fault} the file `{first}` (and {more} more)."),
    })
}

fn value<T: PartialEq + Debug>(what: &str, theirs: Option<T>, ours: Option<T>) -> Option<String> {
    (theirs != ours).then(|| {
        let [theirs, ours] =
            [theirs, ours].map(|value| value.map_or("none".into(), |value| format!("{value:?}")));
        format!("As its {what} the checkpoint has {theirs}, and the log has {ours}.")
    })
}
