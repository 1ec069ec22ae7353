//! A pair is one operation and a single rival. With more rivals, a conflict that the client
//! notices hides one that it overlooks. There are few enough pairs to seek out the untried ones.

use lakequake_history::OperationKind;

use super::experience::Goal;
use super::outline::Outline;
use super::swarm::worth;

/// The two operations, whatever their options.
pub(super) fn goal(held: OperationKind, rival: OperationKind, outline: Outline) -> Goal {
    let setting = (outline.is_pairwise(), outline.has_fault);
    Goal(format!("{held} against {rival}, {setting:?}"), pair_worth(held, rival))
}

/// An operation's form without options comes first, as it is the one that most users run.
pub(super) fn variant(held: OperationKind, word: &str, rival: OperationKind) -> Goal {
    let share = if ["", "all"].contains(&word) { 1.0 } else { 0.45 };
    Goal(format!("{held} {word} against {rival}"), pair_worth(held, rival) * share)
}

pub(super) fn pair_worth(held: OperationKind, rival: OperationKind) -> f64 {
    worth(held) * worth(rival) / 3.0
}

/// A holder's own commit is a second rival to its later calls. So those that change least go first.
pub(super) fn place(kind: OperationKind) -> u8 {
    match kind {
        OperationKind::Load
        | OperationKind::Read
        | OperationKind::ReadChanges
        | OperationKind::History
        | OperationKind::Expire
        | OperationKind::Vacuum
        | OperationKind::RemoveOrphans => 0,
        OperationKind::Delete | OperationKind::Update | OperationKind::Compact => 1,
        OperationKind::Overwrite | OperationKind::Upsert => 2,
        OperationKind::Create
        | OperationKind::Append
        | OperationKind::Transaction
        | OperationKind::Checkpoint
        | OperationKind::RewriteManifests
        | OperationKind::Restore
        | OperationKind::Tag
        | OperationKind::Branch
        | OperationKind::SetProperties
        | OperationKind::EvolveSchema
        | OperationKind::EvolvePartitioning
        | OperationKind::Upgrade => 3,
    }
}

pub(super) fn commits_mostly(kind: OperationKind) -> bool {
    place(kind) > 1
}
