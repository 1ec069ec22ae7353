//! Rows that were deleted, and cleaned up after, are in no object any more.

use std::collections::BTreeMap;

use lakequake_history::text::counted;
use lakequake_history::{Body, MAIN};

use super::Oracle;
use crate::charge::{Charge, Charges};
use crate::cleanup::Cleanup;
use crate::model::{Table, Use, World};
use crate::selector::Selector;
use crate::{Blame, Kind};

#[derive(Default)]
pub(super) struct Erasure;

impl Oracle for Erasure {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Remnants { filter, files } = event else { return };
        if files.is_empty() || charges.is_unfounded(world, "the search for erased rows") {
            return;
        }
        // Cleanups commonly log a deletion that failed and go on.
        let mut cleaners = world.attempts.values().filter(|it| it.kind().is_cleanup());
        if let Some(cleaner) = cleaners.find(|it| it.table == table.name && it.was_starved()) {
            let reason = format!(
                "the search for erased rows proves nothing, since the store failed {cleaner}"
            );
            charges.unfounded.get_or_insert(reason);
            return;
        }
        let refs = table.versions.last().into_iter().flat_map(|version| &version.refs);
        let holding = refs.filter(|(_, held)| {
            !table.ledger.select(Some(held.snapshot), &Selector::Filter(filter)).is_empty()
        });
        let holding: Vec<_> = holding.collect();
        let is_live = holding.iter().any(|(name, _)| *name == MAIN);
        let named: Vec<String> =
            holding.iter().map(|(name, held)| format!("the {} `{name}`", held.kind)).collect();

        let cleanups = world.attempts.values().filter_map(|it| Cleanup::of(world, table, it));
        let cleanups = Vec::from_iter(cleanups);
        let debtor = |path: &String| {
            let object = table.objects.get(path)?;
            let stored = object.stored.as_ref()?;
            let owes =
                |it: &&Cleanup| it.owes_released(object, stored) || it.owes_orphan(object, stored);
            cleanups.iter().rfind(owes).map(|cleanup| cleanup.cleaner.id)
        };
        let mut by_holder: BTreeMap<_, (u64, Vec<&String>)> = BTreeMap::new();
        for (path, rows) in files {
            let holder = match table.objects.get(path).map(|object| object.current_use()) {
                Some(Use::Needed) if is_live => "head",
                Some(Use::Needed) if !holding.is_empty() => "ref",
                Some(Use::Needed) => "retained_version",
                Some(Use::Released(_)) => "released_file",
                Some(Use::Never) | None => "unlisted_file",
            };
            let (count, paths) = by_holder.entry((holder, debtor(path))).or_default();
            *count += rows;
            paths.push(path);
        }
        for ((holder, debtor), (rows, paths)) in by_holder {
            let what = match holder {
                "head" | "ref" => format!("held by {}", named.join(" and ")),
                "retained_version" => "held by a version that is still retained".to_owned(),
                "released_file" => {
                    "that the table has let go of, and no cleanup has deleted".to_owned()
                }
                _ => "that no version lists: an orphan, or change data".to_owned(),
            };
            let (rows, files) = (counted(rows as usize, "row"), counted(paths.len(), "file"));
            let left = format!("{rows} where {filter}, in {files}");
            let charge = if debtor.is_some() {
                let summary = format!("reported success, but left {left} past retention.");
                Charge::new(Kind::UnerasedRows, debtor, summary)
            } else {
                // Keeping rows is what a legal hold is for.
                Charge::new(Kind::UnerasedRows, None, format!("still has {left} {what}."))
                    .blame(Blame::Configuration)
                    .warn_if(holder == "ref")
            };
            charges.file(world, table, charge.cause(holder.to_owned()).files(paths));
        }
    }
}
