//! Each commit changes the rows as its operation says, at an isolation level that is acceptable.
//!
//! With `f` the operation, `P` the rows before its commit and `B` any version that it may have read:
//!
//! | Level | The commit's change equals that of `f` on |
//! |---|---|
//! | commit order | `P` |
//! | write-serializable | `P` without what plain appends added since `B` |
//! | snapshot | `B` |

use std::collections::{HashMap, HashSet};

use lakequake_history::{
    AttemptId, Body, Isolation, Labels, Logic, MAIN, OperationKind, Outcome, Row, RowSet,
};

use super::Oracle;
use crate::charge::{Charge, Charges, Scope};
use crate::constraints::breaches;
use crate::damage::{Damage, is_its_own};
use crate::effect::Effect;
use crate::model::{Attempt, Diff, Table, World};
use crate::selector::Selector;
use crate::{Kind, logics};

#[derive(Default)]
pub(super) struct Rows {
    /// Charges against commits that changed no row. The attempt's next commit may be the real one.
    pending: HashMap<AttemptId, Vec<Charge>>,
}

impl Oracle for Rows {
    fn step(&mut self, world: &World, table: &Table, event: &Body, charges: &mut Charges) {
        match event {
            Body::Published(publication) => {
                if let Some(attempt) = world.attempt(publication.attempt) {
                    self.judge(world, table, attempt, charges);
                }
            }
            Body::Returned(returned) => {
                let pending = self
                    .pending
                    .remove(&returned.attempt)
                    .filter(|_| returned.outcome == Outcome::Ok);
                pending.into_iter().flatten().for_each(|charge| charges.file(world, table, charge));
            }
            _ => {}
        }
    }
}

impl Rows {
    fn judge(&mut self, world: &World, table: &Table, attempt: &Attempt, charges: &mut Charges) {
        let branch = attempt.operation.branch();
        // A branch that appears or vanishes is the business of the oracle for refs.
        let steady = match table.last_step() {
            Some((before, after)) if before.head(branch).is_some() => after.head(branch).is_some(),
            Some(_) => branch == MAIN,
            None => table.newest() == 0,
        };
        if !steady || !table.knows_rows_since(world.oldest_seen(attempt)) {
            return;
        }
        let actual = table.change_at(table.newest(), branch);
        let is_spent = attempt.changed_rows_at.is_some_and(|at| at < table.newest());
        let right = if attempt.kind().writes_rows() && !is_spent {
            let (mut fitting, mut levels, mut others) = (Vec::new(), Vec::new(), Vec::new());
            for logic in logics::allowed(world, table, attempt) {
                match explain(world, table, attempt, &actual, logic) {
                    Ok(level) => {
                        fitting.push(logic);
                        levels.push(level);
                    }
                    Err(right) => others.extend(right),
                }
            }
            let nearest = others.into_iter().min_by_key(|right| actual.beyond(right).len());
            match (levels.into_iter().max(), nearest) {
                (Some((level, read)), _) => {
                    // A commit that changes no row may come before the real one.
                    if !actual.is_empty() {
                        charges.hold(world, table, attempt, &fitting);
                    }
                    self.pending.remove(&attempt.id);
                    // What changes nothing fits into any serial order, at the version that it read.
                    let level = if actual.is_empty() { Isolation::CommitOrder } else { level };
                    charges.isolation =
                        Some(charges.isolation.map_or(level, |weakest| weakest.min(level)));
                    if level < Isolation::CommitOrder {
                        charges.file(
                            world,
                            table,
                            reordered(world, table, attempt, &actual, level, read),
                        );
                    }
                    return;
                }
                (None, Some(right))
                    if let Some(charge) = forbidden(table, attempt, &right, &actual) =>
                {
                    charges.harmful.insert(attempt.id);
                    return charges.file(world, table, charge);
                }
                (None, Some(right)) => right,
                (None, None)
                    if attempt
                        .operation
                        .options()
                        .iter()
                        .any(|it| ["repeats", "fast_forward"].contains(it)) =>
                {
                    charges.harmful.insert(attempt.id);
                    return charges.file(world, table, undue(table, attempt, &actual));
                }
                (None, None) => Diff::default(),
            }
        } else if is_spent {
            Diff::new(&latecomers(table, attempt, &actual), &RowSet::default())
        } else {
            Diff::default()
        };
        let harm = Damage::new(&actual, &right).charges(world, table, attempt, &actual);
        charges.harmful.extend((!harm.is_empty()).then_some(attempt.id));
        if actual.is_empty() && !is_spent {
            self.pending.insert(attempt.id, harm);
        } else {
            self.pending.remove(&attempt.id);
            harm.into_iter().for_each(|charge| charges.file(world, table, charge));
        }
    }
}

/// The attempt's own rows that its earlier commits left out. Their absence was the harm, so their
/// arrival is none.
fn latecomers(table: &Table, attempt: &Attempt, actual: &Diff) -> RowSet {
    let mut arrived = HashSet::new();
    for &at in attempt.published.iter().filter(|&&at| at < table.newest()) {
        let change = table.change_at(at, attempt.operation.branch());
        arrived.extend(change.added.iter().map(Row::identity));
    }
    actual.added.filtered(|row| is_its_own(attempt, row) && !arrived.contains(&row.identity()))
}

/// The strongest level that explains the newest version, with the version that the attempt then
/// read. If none does, the change that commit order calls for, if there is one.
fn explain(
    world: &World,
    table: &Table,
    attempt: &Attempt,
    actual: &Diff,
    logic: Logic,
) -> Result<(Isolation, usize), Option<Diff>> {
    let (branch, previous) = (attempt.operation.branch(), table.newest().saturating_sub(1));
    let head = table.last_step().and_then(|(before, _)| before.head(branch));
    let schema = &table.versions[table.newest()].schema;
    let mut best: Option<(Isolation, usize)> = None;
    let mut in_commit_order = None;
    for effect in Effect::readings(world, table, attempt, logic) {
        let selector = effect.selector();
        let fits = |selected: &RowSet| {
            effect
                .right_changes(selected)
                .iter()
                .any(|change| table.visible_diff(change, schema) == *actual)
        };
        let at_previous = table.ledger.select(head, &selector);
        if fits(&at_previous) {
            return Ok((Isolation::CommitOrder, previous));
        }
        in_commit_order = in_commit_order.or_else(|| {
            Some(table.visible_diff(effect.right_changes(&at_previous).first()?, schema))
        });

        let (mut at_read, mut without_appends) = (at_previous.clone(), at_previous);
        for read in (world.oldest_seen(attempt)..previous).rev() {
            let (older, newer) = (&table.versions[read], &table.versions[read + 1]);
            let undo =
                table.ledger.between(newer.head(branch), older.head(branch)).within(&selector);
            if undo.is_empty() {
                continue;
            }
            at_read = undo.applied_to(&at_read);
            if world
                .attempt(newer.attempt)
                .is_some_and(|rival| rival.kind() == OperationKind::Append)
            {
                without_appends = without_appends.minus(&undo.removed);
                if fits(&without_appends) {
                    best = best.max(Some((Isolation::WriteSerializable, read)));
                }
            }
            if fits(&at_read) {
                best = best.max(Some((Isolation::Snapshot, read)));
            }
        }
    }
    best.ok_or(in_commit_order)
}

/// For a commit that changed a value which the table cannot take, in place of refusing it.
fn forbidden(table: &Table, attempt: &Attempt, right: &Diff, actual: &Diff) -> Option<Charge> {
    let version = table.versions.last().filter(|_| attempt.is_refusable && !actual.is_empty())?;
    let named = |rows| version.schema.relabel(rows, Labels::Ids, Labels::Names);
    let breach =
        breaches(table, version, &named(&right.added.minus(&actual.added))).into_iter().next()?;
    let summary = format!(
        "committed {}, though it was given {} for {}.",
        version.path, breach.what, breach.place
    );
    let charge = Charge::new(Kind::InvalidWrite, Some(attempt.id), summary)
        .rows(&actual.added.minus(&right.added), &breach.rows);
    Some(charge.shape(breach.what).scope(Scope::Operation).formerly(None))
}

/// For a commit of what had to be refused.
fn undue(table: &Table, attempt: &Attempt, actual: &Diff) -> Charge {
    let why = match attempt.kind() == OperationKind::Restore {
        true => "the branch does not descend from main",
        false => "several incoming rows match one of the table's",
    };
    let summary = format!("committed {}, though {why}.", table.versions[table.newest()].path);
    let charge = Charge::new(Kind::InvalidWrite, Some(attempt.id), summary);
    charge.rows(&actual.added, &actual.removed).shape(why).scope(Scope::Operation).formerly(None)
}

fn reordered(
    world: &World,
    table: &Table,
    attempt: &Attempt,
    actual: &Diff,
    level: Isolation,
    read: usize,
) -> Charge {
    let branch = attempt.operation.branch();
    let rivals: Vec<(&Attempt, Diff)> = (read + 1..table.newest())
        .filter_map(|at| {
            Some((world.attempt(table.versions[at].attempt)?, table.change_at(at, branch)))
        })
        .filter(|(_, change)| !change.is_empty())
        .collect();
    // Running it right after the version that it read is a valid order unless a rival would then
    // have met its rows.
    let would_notice = |(rival, change): &(&Attempt, Diff)| {
        let selector = Selector::of(&rival.operation, &change.added);
        let filter = rival
            .operation
            .filter()
            .map(|it| it.by_ids(&table.versions[read].schema))
            .unwrap_or_default();
        actual.rows().any(|row| selector.selects(row) && filter.selects(row, Logic::SQL))
    };
    let is_serial = level == Isolation::WriteSerializable || !rivals.iter().any(would_notice);
    let promised = world
        .promises(attempt)
        .and_then(|promises| promises.isolation.get(&attempt.kind()).copied());
    let fails = Some(level) < world.terms.isolation || (Some(level) < promised && !is_serial);

    let order = if is_serial {
        "A valid serial order exists."
    } else {
        "No serial order gives these rows."
    };
    let rival = rivals.first().map(|(rival, _)| *rival);
    let overlooked = rival.map_or("a concurrent commit".to_owned(), Attempt::to_string);
    let standard = match (world.terms.isolation.filter(|&demanded| level < demanded), promised) {
        (Some(demanded), _) => format!("the scenario demands {demanded}"),
        (None, Some(promised)) => format!("the client promises {promised}"),
        (None, None) => "the client promises no level for it".to_owned(),
    };
    let summary = format!(
        "committed after {overlooked} as if it had run before. Only {level} isolation held; {standard}. {order}"
    );
    Charge::new(Kind::Isolation, Some(attempt.id), summary)
        .rival(rival.map(|rival| rival.id))
        .warn_if(!fails)
}
