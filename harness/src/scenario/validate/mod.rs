//! Refuses a scenario that parses but cannot mean anything, before any process starts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lakequake_history::{Step as UploadStep, Transform, rows};

use super::*;
use crate::client::ClientSpec;

const MOST_ACTORS: u32 = 256;
const MOST_TABLES: usize = 16;
const PLAIN_NAME: &str = "a lowercase letter, then lowercase letters, digits and underscores";
const MOST_ROWS: u64 = 10_000_000;
const MOST_PAYLOAD_BYTES: u64 = 1 << 30;
const MOST_TRIALS: u32 = 100_000;
pub(crate) const SEED_LIMIT: u64 = 1 << 53;

/// The keys and list positions that lead to the mistake, and a sentence about it.
type Checked = Result<(), (Vec<String>, String)>;

macro_rules! ensure {
    ($holds:expr, [$($path:expr),*], $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err((vec![$($path.to_string()),*], format!($($message)+)));
        }
    };
}

mod confinement;
mod queries;

fn under(prefix: &[&dyn ToString], checked: Checked) -> Checked {
    checked.map_err(|(path, message)| {
        (prefix.iter().map(|step| step.to_string()).chain(path).collect(), message)
    })
}

fn known<S: AsRef<str>>(
    key: &str,
    what: &str,
    name: &str,
    valid: impl IntoIterator<Item = S> + Clone,
) -> Checked {
    let is_known = valid.clone().into_iter().any(|valid| valid.as_ref() == name);
    ensure!(is_known, [key], "unknown {what} `{name}`; {}", nearest(name, valid));
    Ok(())
}

pub(super) fn validate(scenario: &Scenario) -> Checked {
    ensure!(scenario.version == 1, ["version"], "this lakequake reads scenarios of version 1 only");
    ensure!(!scenario.name.trim().is_empty(), ["name"], "the name is empty");
    ensure!(scenario.seed < Some(SEED_LIMIT), ["seed"], "a seed is below 2^53");
    for (key, count) in [("trials", scenario.trials), ("tries", scenario.tries)] {
        ensure!(
            (1..=MOST_TRIALS).contains(&count.unwrap_or(1)),
            [key],
            "`{key}` is from 1 to {MOST_TRIALS}"
        );
    }
    ensure!(!scenario.deadline().is_zero(), ["deadline"], "the deadline is zero");
    let has_work = !scenario.script.is_empty()
        || scenario.actors.values().any(|actor| !actor.steps.is_empty());
    ensure!(
        has_work,
        ["actors"],
        "there is nothing to run: give a `script`, or `actors` with `do`"
    );
    let clients = scenario
        .clients
        .iter()
        .chain(scenario.actors.values().flat_map(|actor| actor.client.values()));
    ensure!(
        !clients.into_iter().any(ClientSpec::runs_users_code),
        ["clients", "actors"],
        "a scenario cannot name a command or a local package; give it with --client"
    );

    // Anyone's driver may have any name, so only a near miss of one of ours is surely a mistake.
    for (name, settings) in &scenario.settings {
        under(&[&"settings", name], confinement::settings(settings))?;
        let is_near = |ours: &str| {
            ours != name
                && strsim::osa_distance(
                    ours,
                    name.to_lowercase().split('@').next().unwrap_or_default(),
                ) <= 2
        };
        ensure!(
            !ClientSpec::names().any(is_near),
            ["settings", name],
            "unknown client `{name}`; {}",
            nearest(name, ClientSpec::names())
        );
    }

    ensure!(
        scenario.table.is_none() || scenario.tables.is_empty(),
        ["tables"],
        "give `table` or `tables`, not both"
    );
    ensure!(
        scenario.tables.len() <= MOST_TABLES,
        ["tables"],
        "a scenario has at most {MOST_TABLES} tables"
    );
    for (name, spec) in &scenario.all_tables() {
        let is_free = ![SOURCE, "input", "target"].contains(&name.as_str());
        ensure!(
            is_plain_name(name) && is_free,
            ["tables", name],
            "a table's name is {PLAIN_NAME}, and is not `source`, `input` or `target`"
        );
        under(&[&"table", &"tables", name], table(spec))?;
    }
    scenario.source.iter().try_for_each(|spec| under(&[&"source"], queries::source(spec)))?;
    queries::figures(scenario)?;
    for (section, steps) in [("setup", &scenario.setup), ("finally", &scenario.finally)] {
        for (at, step) in steps.iter().enumerate() {
            under(&[&section, &at], plain_step(scenario, step))?;
        }
    }
    under(&[&"actors"], actors(scenario))?;
    under(&[&"script"], script(scenario))?;
    for (at, rule) in scenario.faults.iter().enumerate() {
        under(&[&"faults", &at], fault_rule(scenario, rule))?;
    }
    let situations = lakequake_oracles::situations();
    for (at, situation) in
        scenario.require.iter().enumerate().filter(|(_, name)| !name.starts_with("wrote_"))
    {
        under(&[&"require"], known(&at.to_string(), "situation", situation, &situations))?;
    }
    Ok(())
}

fn table(table: &TableSpec) -> Checked {
    let whole_seconds = table.retention().subsec_nanos() == 0 && !table.retention().is_zero();
    ensure!(
        whole_seconds,
        ["retention"],
        "a retention is a whole number of seconds, and at least one"
    );
    for (at, feature) in table.features.iter().enumerate() {
        under(
            &[&"features"],
            known(&at.to_string(), "feature", feature, lakequake_formats::FEATURES),
        )?;
    }
    let retention_keys = [Format::Delta, Format::Iceberg]
        .map(|format| lakequake_formats::retention_properties(format, table.retention()));
    for key in table.properties.keys() {
        ensure!(
            !retention_keys.iter().any(|keys| keys.contains_key(key)),
            ["properties", key],
            "set `{key}` with `retention`, so that the oracles know it too"
        );
    }
    under(&[&"properties"], confinement::properties(&table.properties))?;
    for name in table.columns.keys() {
        under(&[&"columns", name], own_column(name))?;
    }
    under(&[&"partition_by"], partitioning(table, &table.partition_by))
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

fn own_column(name: &str) -> Checked {
    ensure!(
        !rows::is_core(name),
        [],
        "`{name}` is one of the six columns that the oracles rely on"
    );
    ensure!(is_plain_name(name), [], "a column's name is {PLAIN_NAME}");
    Ok(())
}

fn partitioning(table: &TableSpec, fields: &[PartitionSpec]) -> Checked {
    let columns: Vec<&str> = ["key", "part", "origin"]
        .into_iter()
        .chain(table.columns.keys().map(String::as_str))
        .collect();
    fields.iter().enumerate().try_for_each(|(at, field)| {
        known(&at.to_string(), "partition column", &field.0.column, &columns)
    })
}

fn actors(scenario: &Scenario) -> Checked {
    let mut total: u32 = 0;
    for (name, actor) in &scenario.actors {
        total = total.saturating_add(actor.count.unwrap_or(1));
        ensure!(
            actor.count != Some(0) && total <= MOST_ACTORS,
            [name, "count"],
            "a scenario has from 1 to {MOST_ACTORS} actors"
        );
        ensure!(actor.repeat != Some(0), [name, "repeat"], "`repeat` is at least 1");
        let is_scripted = scenario.script.iter().any(|step| step.actor_name() == name);
        let has_rounds = actor.count.is_some() || actor.repeat.is_some() || actor.every.is_some();
        ensure!(
            actor.steps.is_empty() == is_scripted,
            [name],
            "an actor either has `do` or takes steps of the script"
        );
        ensure!(
            !(is_scripted && has_rounds),
            [name],
            "an actor of the script has no `count`, `repeat` or `every`"
        );
        for (at, step) in actor.steps.iter().enumerate() {
            ensure!(
                step.actor.is_none(),
                [name, "do", at, "actor"],
                "a step under an actor belongs to that actor"
            );
            under(&[name, &"do", &at], plain_step(scenario, step))?;
        }
    }
    let ends = !scenario.script.is_empty()
        || scenario.actors.values().any(|actor| actor.repeat.is_some() || actor.every.is_none());
    ensure!(ends, [], "every actor has `every`, so none would end the trial; give one a `repeat`");
    Ok(())
}

/// A step outside the script.
fn plain_step(scenario: &Scenario, step: &Step) -> Checked {
    let is_plain =
        step.resume.is_none() && step.pause.is_none() && step.inject.is_none() && step.at.is_none();
    ensure!(
        is_plain,
        [],
        "`pause`, `resume`, `at` and `inject` belong in the script; other faults go under `faults`"
    );
    let Some(action) = &step.action else {
        return Err((Vec::new(), "the key `do` is missing".to_owned()));
    };
    step_action(scenario, step, action)
}

fn script(scenario: &Scenario) -> Checked {
    let mut paused: BTreeMap<&str, Pause> = BTreeMap::new();
    let names: BTreeSet<&str> = scenario.script.iter().map(Step::actor_name).collect();
    ensure!(
        names.len() <= MOST_ACTORS as usize,
        [],
        "a scenario has from 1 to {MOST_ACTORS} actors"
    );
    for (at, step) in scenario.script.iter().enumerate() {
        let name = step.actor_name();
        let mut struck = step.at;
        match (&step.action, &step.resume) {
            (Some(action), None) => {
                let is_clients = action.needs_client();
                ensure!(
                    !is_clients || !paused.contains_key(name),
                    [at],
                    "`{name}` is paused here; resume it first"
                );
                ensure!(
                    is_clients || (step.pause.is_none() && step.inject.is_none()),
                    [at],
                    "`{}` makes no requests",
                    action.name()
                );
                under(&[&at], step_action(scenario, step, action))?;
            }
            (None, Some(_)) => {
                under(&[&at], known("resume", "paused actor", name, paused.keys()))?;
                ensure!(step.actor.is_none(), [at, "actor"], "`resume` names the actor already");
                let pause = paused.remove(name).unwrap_or_default();
                if let (Some(inject), None) = (step.inject, step.at) {
                    ensure!(
                        pause.after.is_none() || inject.fault.follows_request(),
                        [at, "inject"],
                        "`{}` cannot strike a request that is applied already",
                        inject.fault
                    );
                    struck = pause.before.or(pause.after);
                }
            }
            _ => {
                return Err((
                    vec![at.to_string()],
                    "a step has either `do` or `resume`".to_owned(),
                ));
            }
        }
        match (step.inject, struck) {
            (Some(inject), Some(point)) => under(&[&at], strike(inject, point))?,
            (None, None) => {}
            _ => return Err((vec![at.to_string()], "`inject` and `at` go together".to_owned())),
        }
        if let Some(pause) = step.pause {
            ensure!(
                pause.before.is_some() != pause.after.is_some(),
                [at, "pause"],
                "a pause is either `before` or `after` a request"
            );
            paused.insert(name, pause);
        }
    }
    Ok(())
}

fn fault_rule(scenario: &Scenario, rule: &FaultRule) -> Checked {
    if let Some(actor) = &rule.actor {
        let names: BTreeSet<&str> = scenario
            .actors
            .keys()
            .map(String::as_str)
            .chain(scenario.script.iter().map(Step::actor_name))
            .collect();
        known("actor", "actor", actor, &names)?;
    }
    ensure!(
        rule.chance.is_none_or(|chance| (0.0..=1.0).contains(&chance)),
        ["chance"],
        "`chance` is from 0 to 1"
    );
    rule.table
        .iter()
        .try_for_each(|name| known("table", "table", name, scenario.all_tables().keys()))?;
    ensure!(rule.times != Some(0), ["times"], "`times` is at least 1");
    strike(rule.inject, rule.at)
}

fn strike(inject: Inject, at: PointSpec) -> Checked {
    let fault = inject.fault;
    ensure!(at.occurrence != Some(0), ["at", "occurrence"], "occurrences count from 1");
    ensure!(
        fault.applies_to(at.class, at.access(), at.step.unwrap_or(UploadStep::Whole)),
        ["inject"],
        "`{fault}` cannot strike a {at}"
    );
    ensure!(
        inject.status.is_none() || inject.takes_status(),
        ["inject", "status"],
        "`{fault}` has no status"
    );
    ensure!(
        inject.status.is_none_or(|status| [500, 502, 503, 504].contains(&status)),
        ["inject", "status"],
        "the status is 500, 502, 503 or 504"
    );
    ensure!(
        inject.lasts.is_none() || inject.takes_time(),
        ["inject", "for"],
        "`{fault}` does not last"
    );
    Ok(())
}

fn step_action(scenario: &Scenario, step: &Step, action: &Action) -> Checked {
    let tables = scenario.all_tables();
    step.table.iter().try_for_each(|name| known("table", "table", name, tables.keys()))?;
    let table = step.table.as_ref().map_or(&tables[0], |name| &tables[name]);
    under(&[&"do", &action.name()], self::action(scenario, table, action))
}

fn action(scenario: &Scenario, table: &TableSpec, action: &Action) -> Checked {
    if let Some(version) = action.version() {
        let ways = [
            version.mark.is_some(),
            version.back.is_some(),
            version.reference.is_some(),
            version.oldest,
        ];
        ensure!(
            ways.into_iter().filter(|&given| given).count() <= 1,
            [],
            "a version has one of `mark`, `back`, `ref` and `oldest`"
        );
        let marks = scenario.steps().filter_map(|step| {
            if let Some(Action::Mark(name)) = &step.action { Some(name) } else { None }
        });
        let marks: Vec<&String> = version.mark.iter().flat_map(|_| marks.clone()).collect();
        version.mark.iter().try_for_each(|mark| known("mark", "mark", mark, &marks))?;
    }
    let written = |rows: Option<u32>, keys: &Option<Keys>| -> Checked {
        let count = rows.map(u64::from).or(keys.as_ref().map(Keys::count)).unwrap_or(10);
        ensure!(
            count <= MOST_ROWS,
            ["rows", "keys"],
            "one operation writes at most {MOST_ROWS} rows"
        );
        ensure!(
            count * u64::from(table.payload_bytes.unwrap_or(16)) <= MOST_PAYLOAD_BYTES,
            ["rows"],
            "one operation writes at most 1 GiB of payload"
        );
        Ok(())
    };
    match action {
        Action::Append(Append { rows: Some(_), keys: Some(_), .. })
        | Action::Upsert(Upsert { rows: Some(_), keys: Some(_), .. }) => {
            return Err((vec!["keys".to_owned()], "give `rows` or `keys`, not both".to_owned()));
        }
        Action::Append(Append { rows, keys, new_column, .. }) => {
            written(*rows, keys)?;
            new_column.iter().try_for_each(|name| under(&[&"new_column"], own_column(name)))?;
        }
        Action::Upsert(Upsert { rows, keys, .. }) => written(*rows, keys)?,
        Action::Overwrite(overwrite) => {
            written(overwrite.rows, &overwrite.keys)?;
            let by_part = matches!(&table.partition_by[..], [only] if only.0.column == "part" && only.0.transform == Transform::Identity)
                && !scenario
                    .steps()
                    .any(|step| matches!(step.action, Some(Action::EvolvePartitioning(_))));
            ensure!(
                !overwrite.dynamic || by_part,
                ["dynamic"],
                "a dynamic overwrite needs a table that stays partitioned by `part` alone"
            );
        }
        Action::Tag(RefSpec { name, .. }) | Action::Branch(RefSpec { name, .. }) => {
            ensure!(name != lakequake_history::MAIN, ["name"], "`main` is moved with `restore`");
        }
        Action::EvolveSchema(
            ColumnChange::Add(TypedColumn { column, .. })
            | ColumnChange::Widen(TypedColumn { column, .. })
            | ColumnChange::Drop(column),
        ) => own_column(column)?,
        Action::EvolveSchema(ColumnChange::Rename(Renaming { column, to })) => {
            own_column(column).and(own_column(to))?
        }
        Action::SetProperties(properties) => confinement::properties(properties)?,
        Action::EvolvePartitioning(fields) => partitioning(table, fields)?,
        Action::Upgrade(to) => {
            ensure!(
                to.values().next().is_some(),
                [],
                "give the version to upgrade to, as in `{{iceberg: 2, delta: 7}}`"
            );
        }
        Action::Derive(derive) => queries::derive(scenario, derive)?,
        Action::Gate(gate) => queries::gate(scenario, gate)?,
        Action::Erasure(keys) => {
            ensure!(
                matches!(keys, Keys::Range(..) | Keys::List(_)),
                [],
                "name the erased keys as a range or a list"
            );
        }
        Action::Backup | Action::RestoreBackup => {
            let is_quiet = scenario.actors.values().all(|actor| actor.steps.is_empty());
            ensure!(
                is_quiet,
                [],
                "a backup is taken and restored with no other actor running, so use a script alone"
            );
        }
        Action::Age(by) => {
            // Without a setting, Delta keeps its log for thirty days.
            let retention =
                |table: &TableSpec| table.retention.unwrap_or(Span(Duration::from_hours(30 * 24)));
            let longest =
                scenario.all_tables().values().map(retention).max().unwrap_or(retention(table));
            ensure!(
                *by > longest,
                [],
                "`age` makes everything old, so it must be longer than the table's retention of {longest}"
            );
        }
        _ => {}
    }
    Ok(())
}
