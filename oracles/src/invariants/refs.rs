//! A branch or a tag changes only when an operation names it.

use lakequake_history::{Body, MAIN, Operation, OperationKind};

use super::Oracle;
use crate::charge::{Charge, Charges};
use crate::model::{Table, World};
use crate::{Blame, Kind};

#[derive(Default)]
pub(super) struct Refs;

impl Oracle for Refs {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        let Body::Published(publication) = event else { return };
        let (Some((before, after)), Some(attempt)) =
            (table.last_step(), world.attempt(publication.attempt))
        else {
            return;
        };
        let kind = attempt.kind();
        let rewrites = kind.writes_rows()
            || matches!(kind, OperationKind::Compact | OperationKind::RewriteManifests);
        let may_move = (rewrites || table.rules.commits().always_move_main)
            .then(|| attempt.operation.branch());
        let named = match &attempt.operation {
            Operation::Tag { name, .. } | Operation::Branch { name, .. } => Some(&**name),
            Operation::Create(_)
            | Operation::Load
            | Operation::Append { .. }
            | Operation::Overwrite { .. }
            | Operation::Delete { .. }
            | Operation::Update { .. }
            | Operation::Upsert { .. }
            | Operation::Read { .. }
            | Operation::ReadChanges { .. }
            | Operation::Transaction { .. }
            | Operation::History
            | Operation::Compact { .. }
            | Operation::Checkpoint
            | Operation::RewriteManifests
            | Operation::Expire(_)
            | Operation::Vacuum(_)
            | Operation::RemoveOrphans(_)
            | Operation::Restore { .. }
            | Operation::SetProperties { .. }
            | Operation::EvolveSchema { .. }
            | Operation::EvolvePartitioning { .. }
            | Operation::Upgrade { .. } => None,
        };
        for (name, new) in &after.refs {
            if !before.refs.contains_key(name) && ![named, may_move].contains(&Some(name)) {
                let summary = format!("made the {} `{name}` in {}.", new.kind, publication.path);
                let charge = Charge::new(Kind::BadMetadata, Some(attempt.id), summary);
                charges.file(world, table, charge.cause("unasked_ref".to_owned()));
            }
        }
        for (name, old) in &before.refs {
            let new = after.refs.get(name);
            if new == Some(old) || named == Some(name) || (may_move == Some(name) && new.is_some())
            {
                continue;
            }
            // The version that last set the ref, if the attempt may not have seen it.
            let first = world.oldest_seen(attempt);
            let set_at = (first + 1..table.newest())
                .rfind(|&at| table.versions[at - 1].refs.get(name) != Some(old));
            let rival = set_at.and_then(|at| world.attempt(table.versions[at].attempt));
            // A REST commit can assert only the refs that it knows by name.
            let was_unknown = name != MAIN
                && (first..table.newest()).any(|at| !table.versions[at].refs.contains_key(name));
            let blame = if kind == OperationKind::Expire && was_unknown {
                Blame::Protocol
            } else {
                Blame::Client
            };
            let verb = if new.is_some() { "moved" } else { "dropped" };
            let overlooked =
                rival.map(|rival| format!(" It overlooked {rival}.")).unwrap_or_default();
            let summary =
                format!("{verb} the {} `{name}` in {}.{overlooked}", old.kind, publication.path);
            let lost = table.change_at(table.newest(), name).removed;
            let lost = if name == MAIN { &lost[..] } else { &[] };
            let charge = Charge::new(Kind::LostRef, Some(attempt.id), summary)
                .rival(rival.map(|rival| rival.id));
            charges.file(world, table, charge.blame(blame).rows(&[], lost));
        }
    }
}
