//! The small ways to make a scenario smaller. Those that take out most come first.

use lakequake_history::{ColumnType, OperationKind, PartitionField};
use lakequake_scenario::{
    Action, Append, ColumnChange, Compact, Keys, LONGEST_REAL_RETENTION, PartitionSpec, Read,
    Scenario, Step, TableSpec,
};

use crate::data_edits;
use crate::script::{fingerprint, is_about_data, kind_of};

/// An operation with no more rows than this is small enough.
const FEW_ROWS: u64 = 4;

pub(crate) struct Edit {
    /// The same for the same change to another scenario, so that a refuted one is not tried again.
    pub name: String,
    pub scenario: Scenario,
}

type Section = fn(&mut Scenario) -> &mut Vec<Step>;

pub(crate) struct Edits<'a>(pub &'a Scenario, Vec<Edit>);

pub(crate) fn edits(scenario: &Scenario) -> Vec<Edit> {
    let mut edits = Edits(scenario, Vec::new());
    edits.of_actors();
    let sections: [(&[Step], Section); 3] = [
        (&scenario.finally, |scenario| &mut scenario.finally),
        (&scenario.script, |scenario| &mut scenario.script),
        (&scenario.setup, |scenario| &mut scenario.setup),
    ];
    for (number, (steps, section)) in sections.into_iter().enumerate() {
        edits.of_lists(number, steps, section);
    }
    if is_about_data(scenario) {
        edits.add("no variations", data_edits::without_variations);
    }
    data_edits::of_columns(&mut edits);
    edits.of_tables();
    for (at, rule) in scenario.faults.iter().enumerate() {
        edits.add(("no rule", rule), |edited| drop(edited.faults.remove(at)));
    }
    for (steps, section) in sections {
        steps.iter().enumerate().for_each(|(at, step)| edits.of_step(step, at, section));
    }
    data_edits::of_steps(&mut edits);
    edits.1
}

/// Tables with every default, apart from the retention that ageing rests on.
pub(crate) fn with_plain_tables(scenario: &Scenario) -> Scenario {
    let mut plain = scenario.clone();
    let ages = scenario.steps().any(|step| matches!(step.action, Some(Action::Age(_))));
    for table in plain.tables_mut() {
        *table = TableSpec { retention: table.retention.filter(|_| ages), ..TableSpec::default() };
    }
    plain
}

impl Edits<'_> {
    pub(crate) fn add(&mut self, name: impl std::fmt::Debug, change: impl FnOnce(&mut Scenario)) {
        let mut scenario = self.0.clone();
        change(&mut scenario);
        self.1.push(Edit { name: fingerprint(&name), scenario });
    }

    fn of_actors(&mut self) {
        for name in self.0.actors.keys() {
            self.add(("own client", name), |edited| {
                edited.actors[name].client = Default::default()
            });
        }
        for (name, actor) in self.0.actors.iter().filter(|(_, actor)| !actor.steps.is_empty()) {
            self.add(("no actor", name), |edited| drop(edited.actors.shift_remove(name)));
            let half = |number: Option<u32>| number.map(|number| number.div_ceil(2));
            self.add(("fewer rounds", name), |edited| {
                edited.actors[name].repeat = half(actor.repeat)
            });
            self.add(("fewer copies", name), |edited| {
                edited.actors[name].count = half(actor.count)
            });
            for (at, step) in actor.steps.iter().enumerate() {
                self.add(("no step", name, step), |edited| {
                    drop(edited.actors[name].steps.remove(at))
                });
            }
        }
    }

    /// Takes out runs of steps, from halves down to single ones. A resume goes with its pause.
    fn of_lists(&mut self, number: usize, steps: &[Step], section: Section) {
        let may_go = |&at: &usize| steps[at].action.is_some() && !self.is_a_wait(&steps[at..]);
        let actions: Vec<usize> = (0..steps.len()).filter(may_go).collect();
        let lengths = std::iter::successors(Some(actions.len() / 2), |length| Some(length / 2));
        for length in lengths.take_while(|&length| length > 1).chain([1]) {
            for run in actions.rchunks(length) {
                let name: Vec<_> =
                    run.iter().map(|&at| (&steps[at].actor, &steps[at].action)).collect();
                self.add((number, name), |edited| {
                    run.iter().rev().for_each(|&at| drop(section(edited).remove(at)))
                });
            }
        }
    }

    /// Whether the first step lets a short retention pass before a cleanup. A slow trial outlasts
    /// that retention without it, and would leave a reproducer that needs a slow machine.
    fn is_a_wait(&self, steps: &[Step]) -> bool {
        let is_short = |table: &TableSpec| table.retention() <= LONGEST_REAL_RETENTION;
        matches!(steps[0].action, Some(Action::Age(_)))
            && steps.iter().filter_map(kind_of).any(OperationKind::is_cleanup)
            && self.0.all_tables().values().any(is_short)
    }

    fn of_tables(&mut self) {
        self.add("plain tables", |edited| *edited = with_plain_tables(edited));
        // A table's traits may serve only to give it a second file.
        self.add("plain tables, and more files", |edited| {
            *edited = with_plain_tables(edited);
            let is_append = |step: &&Step| kind_of(step) == Some(OperationKind::Append);
            let second = self.0.setup.iter().filter(is_append).count() < 2
                && fingerprint(&edited.all_tables()) != fingerprint(&self.0.all_tables());
            edited.setup.extend(
                second
                    .then(|| Step::of(Action::Append(Append::default())))
                    .filter(|_| !self.0.setup.is_empty()),
            );
        });
        for (at, table) in self.0.all_tables().values().enumerate() {
            let mut add = |name: &str, change: &dyn Fn(&mut TableSpec)| {
                self.add((at, name), |edited| change(edited.tables_mut()[at]))
            };
            for name in table.columns.keys() {
                add(&format!("column {name}"), &|table| {
                    table.columns.retain(|other, _| other != name)
                });
                add(&format!("type of {name}"), &|table| {
                    table.columns[name].kind.0 = ColumnType::Long
                });
            }
            for name in table.properties.keys() {
                add(&format!("property {name}"), &|table| drop(table.properties.remove(name)));
            }
            add("partitioning", &|table| table.partition_by.clear());
            add("plain partitioning", &|table| {
                table.partition_by.truncate(1);
                table.partition_by.fill(PartitionSpec(PartitionField::by("part")));
            });
            add("parts", &|table| table.parts.clear());
            add("features", &|table| table.features.clear());
            for name in &table.features {
                add(&format!("feature {name}"), &|table| {
                    table.features.retain(|other| other != name)
                });
            }
            for field in &table.partition_by {
                add(&format!("field {field}"), &|table| {
                    table.partition_by.retain(|other| other != field)
                });
            }
            add("version", &|table| table.format_version = Default::default());
            add("payload", &|table| table.payload_bytes = None);
            add("retention", &|table| table.retention = None);
        }
    }

    fn of_step(&mut self, step: &Step, at: usize, section: Section) {
        let mut add = |name: &str, change: &dyn Fn(&mut Vec<Step>)| {
            self.add((name, &step.actor, &step.resume, &step.action), |edited| {
                change(section(edited))
            })
        };
        add("no fault", &|steps| (steps[at].inject, steps[at].at) = (None, None));
        add("no pause", &|steps| unpause(steps, at));
        add("no retry", &|steps| steps[at].retry = None);
        add("no options", &|steps| steps[at].action.iter_mut().for_each(drop_options));
        add("no version", &|steps| {
            if let Some(Action::Read(read)) = &mut steps[at].action {
                read.at = None;
            }
        });
        add("no filter", &|steps| {
            if let Some(Action::Read(read)) = &mut steps[at].action {
                (read.keys, read.part, read.filter) = (None, None, None);
            }
        });
        add("few rows", &|steps| {
            steps[at].action.iter_mut().for_each(|each| shorten(each, |_| FEW_ROWS))
        });
        add("half the rows", &|steps| {
            steps[at].action.iter_mut().for_each(|each| shorten(each, |rows| rows / 2))
        });
    }
}

/// The step takes over what its resume would have done.
fn unpause(steps: &mut Vec<Step>, at: usize) {
    let Some(pause) = steps[at].pause.take() else { return };
    let name = Some(steps[at].actor_name());
    let Some(later) = (at + 1..steps.len()).find(|&later| steps[later].resume.as_deref() == name)
    else {
        return;
    };
    let resume = steps.remove(later);
    steps[at].pause = resume.pause;
    if steps[at].inject.is_none() && resume.inject.is_some() {
        (steps[at].inject, steps[at].at) =
            (resume.inject, resume.at.or(pause.before).or(pause.after));
    }
}

fn drop_options(action: &mut Action) {
    match action {
        Action::Append(append) => {
            *append = Append {
                rows: append.rows,
                keys: append.keys.take(),
                values: std::mem::take(&mut append.values),
                ..Append::default()
            }
        }
        Action::Compact(compact) => *compact = Compact::default(),
        Action::Read(read) => *read = Read::default(),
        Action::Delete(rows) | Action::Update(rows) => *rows = Default::default(),
        Action::Overwrite(overwrite) => *overwrite = Default::default(),
        Action::Upsert(upsert) => (upsert.part, upsert.branch) = (None, None),
        Action::EvolveSchema(ColumnChange::Add(column)) => column.kind = None,
        Action::Restore(version) => version.by_time = false,
        Action::Create
        | Action::Load
        | Action::ReadChanges(_)
        | Action::Transaction(_)
        | Action::History
        | Action::Checkpoint
        | Action::RewriteManifests
        | Action::Expire
        | Action::Vacuum
        | Action::RemoveOrphans
        | Action::Tag(_)
        | Action::Branch(_)
        | Action::SetProperties(_)
        | Action::EvolveSchema(_)
        | Action::EvolvePartitioning(_)
        | Action::Upgrade(_)
        | Action::Age(_)
        | Action::Mark(_)
        | Action::Wait(_)
        | Action::Derive(_)
        | Action::Gate(_)
        | Action::Erasure(_)
        | Action::LoseCatalog
        | Action::Register
        | Action::Backup
        | Action::RestoreBackup => {}
    }
}

fn shorten(action: &mut Action, shorter: impl Fn(u64) -> u64) {
    let (rows, keys) = match action {
        Action::Append(append) => (&mut append.rows, &mut append.keys),
        Action::Overwrite(overwrite) => (&mut overwrite.rows, &mut overwrite.keys),
        Action::Upsert(upsert) => (&mut upsert.rows, &mut upsert.keys),
        Action::Create
        | Action::Load
        | Action::Delete(_)
        | Action::Update(_)
        | Action::Read(_)
        | Action::ReadChanges(_)
        | Action::Transaction(_)
        | Action::History
        | Action::Compact(_)
        | Action::Checkpoint
        | Action::RewriteManifests
        | Action::Expire
        | Action::Vacuum
        | Action::RemoveOrphans
        | Action::Restore(_)
        | Action::Tag(_)
        | Action::Branch(_)
        | Action::SetProperties(_)
        | Action::EvolveSchema(_)
        | Action::EvolvePartitioning(_)
        | Action::Upgrade(_)
        | Action::Age(_)
        | Action::Mark(_)
        | Action::Wait(_)
        | Action::Derive(_)
        | Action::Gate(_)
        | Action::Erasure(_)
        | Action::LoseCatalog
        | Action::Register
        | Action::Backup
        | Action::RestoreBackup => return,
    };
    // Ten rows are the default, and as easy to read as four.
    let shorter = |count: u64| if count > 10 { shorter(count) } else { count };
    rows.iter_mut().for_each(|rows| *rows = shorter(u64::from(*rows)) as u32);
    if let Some(Keys::Range(low, high)) = keys {
        *high = *low + shorter(high.abs_diff(*low)) as i64;
    }
}

#[cfg(test)]
mod tests {
    use lakequake_scenario::{Action, Scenario, read_data};

    use super::edits;

    #[test]
    fn the_wait_for_a_short_retention_stays_while_a_cleanup_follows() {
        let can_lose_its_age = |retention: &str, last: &str| {
            let text = format!(
                "{{version: 1, name: a, claim: b, table: {{retention: {retention}}}, \
                 script: [append, age: 2h, {last}]}}"
            );
            let Ok(scenario) = read_data::<Scenario>(text.as_bytes()) else { panic!("{text}") };
            let ages = |scenario: &Scenario| {
                scenario.steps().any(|step| matches!(step.action, Some(Action::Age(_))))
            };
            edits(&scenario).iter().any(|edit| !ages(&edit.scenario))
        };
        assert!(!can_lose_its_age("1s", "vacuum"));
        assert!(can_lose_its_age("1s", "read"));
        assert!(can_lose_its_age("1h", "vacuum"));
    }
}
