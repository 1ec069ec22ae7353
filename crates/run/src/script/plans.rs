//! The steps of a script, and the check with which it ends. `drivers/repro` tries the plans in turn.

use std::collections::BTreeSet;
use std::path::Path;

use lakequake_history::protocol::{CUTOFF, Greeting, TableAddress, Task};
use lakequake_history::rows::is_core;
use lakequake_history::{
    At, AttemptId, Column, Comparison, Condition, Filter, Logic, MAIN, Observed, Operation,
    OperationKind, Outcome, RowSet, Test, Value,
};
use lakequake_oracles::{Correction, Finding, Kind};
use lakequake_scenario::LONGEST_REAL_RETENTION;
use serde::Serialize;
use serde_json::json;

use super::story::{Call, Story, What};

const MOST_PLANS: usize = 12;
/// A script has names for so many answers.
const MOST_LOOKS: usize = 4;

type Json = serde_json::Value;

#[derive(Serialize)]
pub(super) struct Plan {
    steps: Vec<Step>,
    expected: Expected,
    /// What each look gave in the trial. The script must see the same. Empty if that is not known.
    seen: Vec<Json>,
}

#[derive(Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
enum Step {
    Call {
        actor: String,
        task: Box<Task>,
        look: Option<Look>,
        may_refuse: bool,
    },
    Age {
        by_s: u64,
        wait_s: Option<f64>,
    },
    /// Now is what later tasks mean by this time.
    Moment {
        ms: i64,
    },
    /// The newest version is what they mean by this one.
    Version {
        version: i64,
    },
    /// Counts the data files.
    Files {
        look: Look,
    },
    /// Adds up the nulls that the log states for a column.
    Nulls {
        column: String,
        look: Look,
    },
}

#[derive(Clone, Serialize)]
#[serde(tag = "look", rename_all = "snake_case")]
enum Look {
    /// With `keys`, only the rows that have one of them.
    Rows {
        columns: Vec<Column>,
        only_added: bool,
        keys: Option<BTreeSet<i64>>,
    },
    Count,
    Versions,
    Outcome,
}

#[derive(Serialize)]
#[serde(tag = "is", rename_all = "snake_case")]
enum Expected {
    Answer {
        right: Json,
        if_refused: Option<Json>,
    },
    Success,
    Refusal,
    /// More than one answer is right, so the script checks only that it does not get the trial's.
    Rule {
        rule: &'static str,
    },
}

/// What a plan does at the story's calls, and after them.
struct Ending {
    looks: Vec<(AttemptId, Look)>,
    may_refuse: bool,
    then: Option<Step>,
    expected: Expected,
    seen: Vec<Json>,
}

struct Planner<'a> {
    story: &'a Story,
    finding: &'a Finding,
    offender: &'a Call,
    greeting: &'a Greeting,
    inputs: &'a Path,
}

pub(super) fn plans(
    story: &Story,
    finding: &Finding,
    greeting: &Greeting,
    inputs: &Path,
) -> Vec<Plan> {
    let Some(offender) = story.calls().next_back() else { return Vec::new() };
    let planner = Planner { story, finding, offender, greeting, inputs };
    planner.endings().into_iter().take(MOST_PLANS).map(|ending| planner.plan(ending)).collect()
}

impl Ending {
    fn new(expected: Expected, seen: impl IntoIterator<Item = Json>) -> Self {
        Self {
            looks: Vec::new(),
            may_refuse: false,
            then: None,
            expected,
            seen: Vec::from_iter(seen),
        }
    }

    fn at(self, call: &Call, look: Look) -> Self {
        Self { looks: vec![(call.invoked.attempt, look)], ..self }
    }

    fn then(self, step: Step) -> Self {
        Self { then: Some(step), ..self }
    }
}

fn answer(right: impl Serialize) -> Expected {
    Expected::Answer { right: json!(right), if_refused: None }
}

/// The rows' values in the columns of a look.
fn cells(rows: &RowSet, look: &Look) -> Vec<Vec<Value>> {
    let Look::Rows { columns, keys, .. } = look else { return Vec::new() };
    let rows = rows.filtered(|row| keys.as_ref().is_none_or(|keys| keys.contains(&row.key)));
    let mut cells = Vec::from_iter(
        rows.iter().map(|row| columns.iter().map(|it| row.value(&it.name)).collect()),
    );
    cells.sort();
    cells
}

impl Planner<'_> {
    fn endings(&self) -> Vec<Ending> {
        let (offender, returned) = (self.offender, self.offender.returned.as_ref());
        let error =
            returned.filter(|it| it.outcome != Outcome::Ok).and_then(|it| it.error.as_ref());
        match (self.finding.kind, error) {
            (Kind::UnprovokedFailure | Kind::UnreadableVersion | Kind::NoRecovery, Some(error)) => {
                vec![Ending::new(Expected::Success, [json!(error)]).at(offender, Look::Outcome)]
            }
            (_, Some(_)) => Vec::new(),
            (Kind::InvalidWrite, _) => {
                vec![Ending::new(Expected::Refusal, []).at(offender, Look::Outcome)]
            }
            (Kind::InconsistentFilter, _) => self.of_two_rules(),
            (Kind::MissingFile | Kind::UnreadableVersion | Kind::TruncatedFile, _) => {
                self.of_lost_versions()
            }
            (Kind::BadMetadata | Kind::BadCheckpoint, _) => self.of_metadata(),
            (Kind::OrphanLeak, _) => {
                let (all, leaked) =
                    (self.story.data_files.len(), self.finding.evidence.files.len());
                vec![
                    Ending::new(answer(all.saturating_sub(leaked)), [json!(all)])
                        .then(Step::Files { look: Look::Count }),
                ]
            }
            (Kind::OrphanFiles | Kind::SmallFiles | Kind::GateFailed | Kind::UnerasedRows, _) => {
                Vec::new()
            }
            _ => match returned.and_then(|it| it.observed.as_ref()) {
                Some(observed) => Vec::from_iter(self.of_read(observed)),
                None => Vec::from_iter(self.of_write()),
            },
        }
    }

    /// The fewest of these columns in which two sets of rows differ, with `key` if it is among them.
    fn telling(
        &self,
        [wrong, right]: [&RowSet; 2],
        has: impl Fn(&str) -> bool,
        only_added: bool,
    ) -> Option<Look> {
        let mut columns = Vec::from_iter(
            self.story.schema.0.iter().filter(|it| has(&it.name) && it.name != "payload"),
        );
        columns.sort_by_key(|it| {
            (it.name != "key", is_core(&it.name), ["origin", "ordinal"].contains(&&*it.name))
        });
        let key = columns.first().copied().filter(|it| it.name == "key");
        // Where engines may rightly differ on a filter, a fix may treat the other rows otherwise.
        let filter = self.offender.invoked.operation.filter();
        let is_open =
            key.is_some() && filter.is_some_and(|it| it.departures().departures().next().is_some());
        let (extra, missing) = RowSet::net(wrong, right);
        let keys = is_open.then(|| extra.iter().chain(missing.iter()).map(|row| row.key).collect());
        let look = |column: &&Column| {
            let columns =
                key.filter(|key| key != column).into_iter().chain([*column]).cloned().collect();
            Look::Rows { columns, only_added, keys: keys.clone() }
        };
        columns.iter().map(look).find(|look| cells(wrong, look) != cells(right, look))
    }

    fn keys(&self) -> Look {
        Look::Rows {
            columns: Vec::from_iter(self.story.schema.column("key").cloned()),
            only_added: false,
            keys: None,
        }
    }

    fn corrected(&self, wrong: &RowSet) -> Option<RowSet> {
        let Correction::Rows { extra, missing } = self.story.correction.as_ref()? else {
            return None;
        };
        // What the answer lacks cannot be taken out of it.
        extra.minus(wrong).is_empty().then(|| wrong.minus(extra).plus(missing))
    }

    /// A read by a process that has taken no part.
    fn fresh_read(&self, filter: Filter, at: Option<At>, look: Look) -> Step {
        let branch = Some(self.offender.invoked.operation.branch()).filter(|it| *it != MAIN);
        let read = Operation::read(filter, at.or(branch.map(|it| At::Ref(it.to_owned()))));
        Step::Call {
            actor: "fresh reader".into(),
            task: self.task(AttemptId(0), read, false),
            look: Some(look),
            may_refuse: false,
        }
    }

    fn of_write(&self) -> Option<Ending> {
        let (invoked, [before, wrong]) = (&self.offender.invoked, &self.offender.rows);
        let is_maintenance = !invoked.operation.kind().writes_rows();
        let Some(right) = self.corrected(wrong).or(is_maintenance.then(|| before.clone())) else {
            let seen = json!(cells(wrong, &self.keys()));
            let ending = Ending::new(Expected::Rule { rule: self.finding.kind.promise() }, [seen]);
            return Some(ending.then(self.fresh_read(Filter::default(), None, self.keys())));
        };
        let look = self.telling([wrong, &right], |_| true, false)?;
        // A release may mend it by refusing what is stale or odd.
        let may_refuse = invoked.handle.is_some() || !invoked.batch.is_empty();
        let if_refused = may_refuse.then(|| json!(cells(before, &look)));
        let expected = Expected::Answer { right: json!(cells(&right, &look)), if_refused };
        let ending = Ending { may_refuse, ..Ending::new(expected, [json!(cells(wrong, &look))]) };
        Some(ending.then(self.fresh_read(Filter::default(), None, look)))
    }

    fn of_read(&self, observed: &Observed) -> Option<Ending> {
        let by_rule = |seen, look| {
            Ending::new(Expected::Rule { rule: self.finding.kind.promise() }, [seen])
                .at(self.offender, look)
        };
        let (wrong, shown) = match (observed, &self.story.correction) {
            (Observed::Count(count), Some(Correction::Number(right))) => {
                return Some(
                    Ending::new(answer(right), [json!(count)]).at(self.offender, Look::Count),
                );
            }
            (Observed::Rows { rows, .. }, Some(Correction::Number(right))) => {
                return Some(
                    Ending::new(answer(right), [json!(rows.len())]).at(self.offender, Look::Count),
                );
            }
            (Observed::Count(count), _) => return Some(by_rule(json!(count), Look::Count)),
            (Observed::Versions(listed), _) => {
                let mut listed = listed.clone();
                listed.sort_unstable();
                return Some(by_rule(json!(listed), Look::Versions));
            }
            (Observed::Rows { rows, columns }, _) => (rows, Some(columns)),
            (Observed::Changes { added, .. }, _) => (added, None),
        };
        let operation = &self.offender.invoked.operation;
        let only_added = matches!(operation, Operation::ReadChanges { appends_only: false, .. });
        let wrong = self.story.schema.relabel(
            wrong,
            lakequake_history::Labels::Names,
            lakequake_history::Labels::Names,
        );
        let right = self.corrected(&wrong)?;
        let look = self.telling(
            [&wrong, &right],
            |name| shown.is_none_or(|it| it.iter().any(|it| it == name)),
            only_added,
        )?;
        // A feed is judged by its net effect, and several lists of changes have the right one.
        if matches!(observed, Observed::Changes { removed, .. } if !removed.is_empty()) {
            return Some(by_rule(json!(cells(&wrong, &look)), look));
        }
        // A version that is past its retention need not be readable.
        let is_aged = self.story.episodes.iter().any(|it| matches!(it.what, What::Aged { .. }));
        let may_refuse = is_aged && matches!(operation, Operation::Read { at: Some(_), .. });
        let ending = Ending::new(answer(cells(&right, &look)), [json!(cells(&wrong, &look))]);
        Some(Ending { may_refuse, ..ending.at(self.offender, look) })
    }

    /// The keys that each filtered read gave, and those that a filtered write left.
    fn of_two_rules(&self) -> Vec<Ending> {
        let mut ending = Ending::new(Expected::Rule { rule: self.finding.kind.promise() }, []);
        for call in self
            .story
            .calls()
            .filter(|it| it.invoked.operation.filter().is_some_and(|it| !it.is_basic()))
        {
            if let Some(Observed::Rows { rows, .. }) =
                call.returned.as_ref().and_then(|it| it.observed.as_ref())
            {
                ending.looks.push((call.invoked.attempt, self.keys()));
                ending.seen.push(json!(cells(rows, &self.keys())));
            }
        }
        let written = self
            .story
            .calls()
            .rfind(|it| it.invoked.operation.filter().is_some() && it.version.is_some());
        let written =
            written.or(Some(self.offender).filter(|it| it.invoked.operation.kind().writes_rows()));
        if written.is_some() {
            // An update leaves its mark in the trail.
            let (is_update, rows) = (
                |it: &Call| it.invoked.operation.kind() == OperationKind::Update,
                &self.offender.rows[1],
            );
            let names =
                if self.story.calls().any(is_update) { &["key", "trail"][..] } else { &["key"] };
            let columns =
                names.iter().filter_map(|it| self.story.schema.column(it)).cloned().collect();
            let look = Look::Rows { columns, only_added: false, keys: None };
            ending.seen.push(json!(cells(rows, &look)));
            ending.then = Some(self.fresh_read(Filter::default(), None, look));
        }
        Vec::from_iter((1..=MOST_LOOKS).contains(&ending.seen.len()).then_some(ending))
    }

    /// Of the versions that cannot be read, the newest is the one that should be kept most surely.
    fn of_lost_versions(&self) -> Vec<Ending> {
        let earlier =
            self.story.calls().rev().filter_map(|it| it.version).map(|it| Some(At::Version(it)));
        let read = |at| {
            Ending::new(Expected::Success, []).then(self.fresh_read(
                Filter::default(),
                at,
                Look::Outcome,
            ))
        };
        [None].into_iter().chain(earlier).map(read).collect()
    }

    /// Wrong metadata shows in a read that trusts it, or else in the log itself.
    fn of_metadata(&self) -> Vec<Ending> {
        let ([before, rows], mut endings) = (&self.offender.rows, Vec::new());
        let suspects =
            Some(rows.minus(before)).filter(|new| !new.is_empty()).unwrap_or(rows.clone());
        let is_named =
            |column: &&Column| self.finding.summary.contains(&format!("`{}`", column.name));
        let partitions =
            |column: &&Column| self.story.partition_by.iter().any(|it| it.column == column.name);
        for column in self.story.schema.0.iter().filter(|it| is_named(it) || partitions(it)) {
            let values = BTreeSet::from_iter(suspects.iter().map(|row| row.value(&column.name)));
            if is_named(&column) && self.finding.summary.contains(" nulls in ") {
                let nulls = rows.iter().filter(|row| row.value(&column.name).is_null()).count();
                let step = Step::Nulls { column: column.name.clone(), look: Look::Count };
                endings.push(Ending::new(answer(nulls), []).then(step));
            }
            // Engines may rightly differ on these, and no filter takes a nested value.
            let is_plain =
                |it: &Value| !it.is_nan() && !it.is_zero_float() && column.parts.is_empty();
            for value in values.into_iter().filter(is_plain).take(MOST_PLANS / 2) {
                let comparison =
                    if value.is_null() { Comparison::Null } else { Comparison::Equal(value) };
                let kind = column.column_type().filter(|_| !is_core(&column.name));
                let test =
                    Test { column: column.name.clone(), fields: Vec::new(), kind, comparison };
                let filter = Filter(vec![Condition::Test(test)]);
                let right =
                    cells(&rows.filtered(|row| filter.selects(row, Logic::SQL)), &self.keys());
                endings.push(Ending::new(answer(right), []).then(self.fresh_read(
                    filter,
                    None,
                    self.keys(),
                )));
            }
        }
        endings
    }

    fn task(
        &self,
        id: AttemptId,
        operation: Operation<std::path::PathBuf>,
        held: bool,
    ) -> Box<Task> {
        let (location, namespace, name, output) = Default::default();
        let table = TableAddress { location, namespace, name };
        let task =
            Task { id, table, held, operation, output, predicate: None, clauses: Vec::new() };
        Box::new(self.greeting.dialect.into_iter().fold(task, Task::in_dialect))
    }

    /// `None` for a call that changes nothing, and that no look is at.
    fn step(&self, call: &Call, ending: &Ending) -> Option<Step> {
        let (invoked, is_offender) = (&call.invoked, std::ptr::eq(call, self.offender));
        let look = ending.looks.iter().find(|it| it.0 == invoked.attempt).map(|it| it.1.clone());
        let is_ok = call.returned.as_ref().is_some_and(|it| it.outcome == Outcome::Ok);
        let is_handle = self.story.calls().any(|it| it.invoked.handle == Some(invoked.attempt));
        let has_effect = is_ok && (is_handle || !invoked.operation.kind().is_read_only());
        let operation = invoked
            .operation
            .clone()
            .map_rows(|_| lakequake_trial::input_file(self.inputs, invoked.id));
        (look.is_some() || has_effect).then(|| Step::Call {
            actor: invoked.actor.to_string(),
            task: self.task(invoked.attempt, operation, invoked.handle.is_some()),
            look,
            may_refuse: is_offender && ending.may_refuse,
        })
    }

    fn age(&self, by_ms: u64) -> Step {
        let terms = self.story.terms.tables.get(&self.finding.evidence.table);
        let retention_s = terms.map_or(f64::MAX, |it| it.retention_ms as f64 / 1e3);
        let is_short = retention_s <= LONGEST_REAL_RETENTION.as_secs_f64();
        Step::Age { by_s: by_ms / 1000, wait_s: is_short.then_some(retention_s + 0.5) }
    }

    /// The versions and the times that a step names.
    fn named(&self, step: &Step) -> Vec<At> {
        let Step::Call { task, .. } = step else { return Vec::new() };
        let operation = &task.operation;
        let takes_cutoff = self.greeting.lacks(operation.kind(), &[CUTOFF]).is_none();
        let cutoff =
            operation.retention().filter(|_| takes_cutoff).map(|it| At::Timestamp(it.cutoff_ms));
        if let Operation::Read { at: Some(at), .. } | Operation::Restore { to: at, .. } = operation
        {
            vec![at.clone()]
        } else if let Operation::ReadChanges { times: Some((first, last)), .. } = operation {
            vec![At::Timestamp(*first), At::Timestamp(*last)]
        } else if let Operation::ReadChanges { after, through, .. } = operation {
            vec![At::Version(*after), At::Version(*through)]
        } else if let Operation::Tag { version, .. } | Operation::Branch { version, .. } = operation
        {
            Vec::from_iter(version.map(At::Version))
        } else {
            Vec::from_iter(cutoff)
        }
    }

    fn plan(&self, ending: Ending) -> Plan {
        let episodes = &self.story.episodes;
        let step = |what: &What| match what {
            What::Call(call) => self.step(call, &ending),
            &What::Aged { by_ms } => Some(self.age(by_ms)),
        };
        let own = Vec::from_iter(episodes.iter().map(|it| step(&it.what)));
        let named =
            Vec::from_iter(own.iter().flatten().chain(&ending.then).flat_map(|it| self.named(it)));
        let times = BTreeSet::from_iter(
            named.iter().filter_map(|it| if let At::Timestamp(ms) = it { Some(*ms) } else { None }),
        );
        let place = |ms: i64| {
            episodes.iter().rposition(|it| it.wall_ms.is_some_and(|at| at <= ms)).unwrap_or(0)
        };
        let mut steps = Vec::new();
        for (at, step) in own.into_iter().enumerate() {
            steps.extend(step);
            let made = if let What::Call(call) = &episodes[at].what { call.version } else { None };
            steps.extend(
                made.filter(|&it| named.contains(&At::Version(it)))
                    .map(|version| Step::Version { version }),
            );
            steps
                .extend(times.iter().filter(|&&ms| place(ms) == at).map(|&ms| Step::Moment { ms }));
        }
        steps.extend(ending.then);
        Plan { steps, expected: ending.expected, seen: ending.seen }
    }
}
