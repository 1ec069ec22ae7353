//! Where engines may rightly differ on a filter, each answer passes, and a client is held to one.

use std::collections::HashMap;

use lakequake_history::{AttemptId, Departure, Logic, Name, Operation, ReadPath};
use strum::VariantArray;

use crate::Kind;
use crate::charge::{Charge, Scope};
use crate::effect::departures;
use crate::model::{Attempt, Table, World};

/// By client, and by whether the engine is one that only reads.
#[derive(Default)]
pub(crate) struct Logics(HashMap<(Name, bool), Engine>);

struct Engine {
    /// The logics that explain all that it has done.
    left: Vec<Logic>,
    /// The attempts that ruled out the others, each with the departures that mattered to it.
    witnesses: Vec<(AttemptId, Logic)>,
}

/// The departures that matter to the attempt, and that its client may make.
fn open(world: &World, table: &Table, attempt: &Attempt) -> Logic {
    let is_sql = !table.rules.has_two_valued_filters()
        || world.promises(attempt).is_some_and(|it| it.sql_nulls);
    departures(&attempt.operation)
        .departures()
        .filter(|it| !(is_sql && it.is_two_valued()))
        .collect()
}

/// The logics under which the attempt may be right, SQL's first.
pub(crate) fn allowed(world: &World, table: &Table, attempt: &Attempt) -> Vec<Logic> {
    open(world, table, attempt).subsets().collect()
}

impl Logics {
    /// Notes which of the allowed logics explain an attempt. Returns a charge if each of them has
    /// been ruled out.
    pub(crate) fn hold(
        &mut self,
        world: &World,
        table: &Table,
        attempt: &Attempt,
        fitting: &[Logic],
    ) -> Option<Charge> {
        let open = open(world, table, attempt);
        if fitting.len() == open.subsets().count() || fitting.is_empty() {
            return None;
        }
        let is_apart = matches!(&attempt.operation, Operation::Read { scan, .. } if scan.via != Some(ReadPath::Sql))
            && !world.promises(attempt).is_some_and(|promises| promises.one_engine);
        let engine = self.0.entry((attempt.client.clone(), is_apart)).or_insert_with(|| Engine {
            left: Logic::from_iter(Departure::VARIANTS.iter().copied()).subsets().collect(),
            witnesses: Vec::new(),
        });
        let fits = |logic: &Logic| fitting.contains(&logic.shared(open));
        if engine.left.iter().any(fits) {
            engine.witnesses.extend((!engine.left.iter().all(fits)).then_some((attempt.id, open)));
            engine.left.retain(fits);
            return None;
        }
        let disputes = engine.left.iter().flat_map(|held| {
            fitting.iter().map(|own| {
                Vec::from_iter(open.departures().filter(|&it| held.has(it) != own.has(it)))
            })
        });
        let disputed = *disputes.min_by_key(Vec::len)?.first()?;
        let witness = engine.witnesses.iter().find(|(_, open)| open.has(disputed));
        let earlier = world.attempt(witness.map(|(id, _)| *id))?;
        let filter =
            |it: &Attempt| it.operation.filter().map_or(String::new(), |it| format!(" where {it}"));
        let subject = disputed.subject();
        let summary = format!(
            "chose rows{} by another rule for {subject} than {earlier}{} had. Either would be right alone.",
            filter(attempt),
            filter(earlier),
        );
        let charge = Charge::new(Kind::InconsistentFilter, Some(attempt.id), summary);
        Some(charge.shape(subject).scope(Scope::Shape).formerly(None))
    }
}
