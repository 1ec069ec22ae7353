//! Joins the results of shards into the result of the whole run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail, ensure};

use crate::result::{Environment, Part, Work};
use crate::{Baseline, RunResult, Tally};

const MOST_NAMED: usize = 20;

/// Each result comes with the name by which a refusal calls it.
pub fn merge(
    mut shards: Vec<(String, RunResult)>,
    baseline: Baseline,
) -> anyhow::Result<RunResult> {
    check(&shards)?;
    shards.sort_by_key(|(_, result)| result.shard.as_ref().map(|part| part.shard.number));
    let first = &shards[0].1;
    let mut tally = Tally::new(first.seed, first.environment.clone(), baseline);
    tally.result.scorecard.clone_from(&first.scorecard);
    tally.result.upgrades.clone_from(&first.upgrades);
    let elapsed_s = shards.iter().map(|(_, result)| result.elapsed_s).fold(0.0, f64::max);
    let peak_rss_bytes = shards.iter().filter_map(|(_, result)| result.peak_rss_bytes).max();
    shards.into_iter().for_each(|(_, result)| absorb(&mut tally, result));

    for swept in tally.result.sweeps.clone().iter().filter(|swept| swept.cases == 0) {
        tally.plan(&swept.scenario, &swept.client, 1);
        tally.leave_unfinished(swept.shortfall());
    }
    tally
        .result
        .overlap
        .sort_by_cached_key(|it| (it.client.clone(), it.scenario.clone(), it.place()));
    Ok(RunResult { elapsed_s, peak_rss_bytes, ..tally.conclude(true) })
}

fn check(shards: &[(String, RunResult)]) -> anyhow::Result<()> {
    let mut given = BTreeMap::new();
    let (first_name, first) = shards.first().context("name the shards to merge")?;
    let wanted = identity(first, part(first_name, first)?);
    for (name, result) in shards {
        let part = part(name, result)?;
        let found = identity(result, part);
        let aspects: BTreeSet<&String> = wanted.keys().chain(found.keys()).collect();
        if let Some(aspect) = aspects.into_iter().find(|it| wanted.get(*it) != found.get(*it)) {
            let [theirs, ours] =
                [&wanted, &found].map(|it| it.get(aspect).map_or("nothing", String::as_str));
            bail!("{name} does not belong with {first_name}: its {aspect} is {ours}, not {theirs}");
        }
        if let Some(other) = given.insert(part.shard.number, name) {
            bail!("shard {} is given twice, as {other} and as {name}", part.shard);
        }
    }
    let of = part(first_name, first)?.shard.of;
    let missing = (1..=of).filter(|number| !given.contains_key(number));
    let missing: Vec<String> = missing.take(MOST_NAMED).map(|it| format!("{it}/{of}")).collect();
    ensure!(missing.is_empty(), "the run is not whole: missing shard {}", missing.join(", "));
    Ok(())
}

fn part<'a>(name: &str, result: &'a RunResult) -> anyhow::Result<&'a Part> {
    let part = result.shard.as_ref().filter(|part| part.shard.is_valid());
    part.with_context(|| format!("{name} is no shard: it was not run with --shard"))
}

/// All that the shards of one run have in common.
fn identity(result: &RunResult, part: &Part) -> BTreeMap<String, String> {
    let Environment { harness, clients, store, catalog, features, skipped_oracles } =
        &result.environment;
    let names: Vec<&str> = clients.iter().map(|it| &*it.client).collect();
    let mut identity = BTreeMap::from_iter(
        [
            ("seed", result.seed.to_string()),
            ("number of shards", part.shard.of.to_string()),
            ("harness", harness.clone()),
            ("choice of clients", names.join(" and ")),
            ("store", store.to_string()),
            ("catalog", catalog.to_string()),
            ("list of features", format!("{features:?}")),
            ("list of skipped oracles", format!("{skipped_oracles:?}")),
        ]
        .map(|(aspect, value)| (aspect.to_owned(), value)),
    );
    for client in clients {
        let release = [(&client.name, &client.version)].into_iter().chain(&client.packages);
        identity.extend(release.map(|(package, version)| {
            (format!("release of {package} in {}", client.client), version.clone())
        }));
    }
    identity.extend(part.work.clone());
    identity
}

fn absorb(tally: &mut Tally, mut shard: RunResult) {
    tally.baseline.lift_from(&mut shard);
    if let Some(Part { shard: which, shortfall: Some(verdict), .. }) = shard.shard {
        tally.fall_short(verdict, format!("shard {which}: {}", shard.reason.unwrap_or_default()));
    }
    let faults = &mut tally.result.faults;
    faults.planned += shard.faults.planned;
    faults.fired += shard.faults.fired;
    faults.strikes += shard.faults.strikes;
    shard.matrix.into_iter().for_each(|cell| tally.add_cell(cell));
    shard.findings.into_iter().for_each(|reported| tally.add_finding(reported));
    for Work { scenario, client, parts, only_deepens } in &shard.left_out {
        let is_needed = |it: &Work| it.is(scenario, client) && !it.only_deepens;
        let can_wait = *only_deepens && !tally.result.left_out.iter().any(is_needed);
        tally.plan(scenario, client, *parts);
        if can_wait {
            tally.defer(scenario, client);
        }
    }
    tally.result.overlap.append(&mut shard.overlap);
    tally.result.retrials.append(&mut shard.retrials);
    tally.result.explored.append(&mut shard.explored);
    if let Some(theirs) = shard.job {
        let ours = tally.result.job.get_or_insert(theirs.clone());
        for (table, other) in ours.tables.iter_mut().zip(theirs.tables) {
            table.ignored_columns.extend(other.ignored_columns);
        }
    }
    for swept in shard.sweeps {
        let (scenario, client) = (swept.scenario.clone(), swept.client.clone());
        let mut known = tally.result.sweeps.iter_mut();
        let Some(known) = known.find(|it| it.scenario == scenario && it.client == client) else {
            tally.result.sweeps.push(swept);
            continue;
        };
        let is_alike = known.outline == swept.outline;
        known.add(swept);
        if !is_alike {
            tally.plan(&scenario, &client, 1);
            tally.leave_unfinished(format!(
                "the shards saw different requests in {scenario} on {client}, so some may be unswept"
            ));
        }
    }
}
