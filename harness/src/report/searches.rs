//! What sweeps, the overlap matrix and replays add to a result, and how that reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use lakequake_history::{Isolation, Name, OperationKind};
use lakequake_oracles::Verdict;
use serde::{Deserialize, Serialize};

use super::RunResult;

/// How well a finding's reproducer works.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reproduction {
    /// Those of setup and of `finally` included.
    pub steps: usize,
    /// How many of the `tries` gave the finding again.
    pub reproduced: u32,
    pub tries: u32,
}

/// The sweep of one scenario on one client.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Swept {
    pub scenario: String,
    pub client: Name,
    /// The requests that exist, and those at which every applicable fault fired.
    pub points: usize,
    pub points_covered: usize,
    /// Of the points, those that exist only after a first fault.
    pub points_after_a_fault: usize,
    /// A case is one fault at one point, or with `--depth 2` a pair.
    pub cases: usize,
    pub cases_covered: usize,
    /// The first few cases that were not covered.
    pub uncovered: Vec<String>,
}

/// One trial of the overlap matrix: `a` was held while `b` ran to its end.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Overlapped {
    pub client: Name,
    pub a: OperationKind,
    pub b: OperationKind,
    /// Absent unless both operations can be aimed at rows.
    pub scope: Option<Scope>,
    pub hold: String,
    pub a_ending: Ending,
    pub b_ending: Ending,
    pub isolation: Option<Isolation>,
    pub verdict: Verdict,
    /// Kinds, by id.
    pub findings: BTreeMap<String, String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Scope {
    SameRows,
    SamePartition,
    Disjoint,
    /// Both insert one key that the table has never had, and touch no file.
    SameNewKey,
}

/// In the order of how much an overlap cost the operation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Ending {
    /// It succeeded with no commit, as a read does.
    Succeeded,
    Committed,
    /// It succeeded after its commit had met a conflict.
    Retried,
    Refused,
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Replayed {
    /// The steps of the recorded order, and those that took place in that order again.
    pub recorded: usize,
    pub followed: usize,
    pub departure: Option<String>,
}

impl Reproduction {
    /// For a finding that rests on a race inside the client: how many trials make it all but sure.
    pub(super) fn trials_needed(self) -> Option<u32> {
        let misses = f64::from(self.tries - self.reproduced.min(self.tries));
        let missing = (misses + 1.0) / (f64::from(self.tries) + 2.0);
        (misses > 0.0).then(|| 0.01_f64.log(missing).ceil() as u32)
    }
}

const LEGEND: &str = ". both succeeded, r one retried, R one was refused, e one failed, \
                      w a warning, X a failing finding";

pub(super) fn describe(result: &RunResult, lines: &mut Vec<String>) {
    for swept in &result.sweeps {
        lines.push(format!(
            "Sweep of {} on {}: {} of {} points covered ({} appear only after a fault), in {} of {} cases",
            swept.scenario,
            swept.client,
            swept.points_covered,
            swept.points,
            swept.points_after_a_fault,
            swept.cases_covered,
            swept.cases,
        ));
        lines.extend(swept.uncovered.iter().take(3).map(|case| format!("  not covered: {case}")));
    }
    for trials in result.overlap.chunk_by(|a, b| a.client == b.client) {
        lines.push(String::new());
        lines.push(format!("On {}, a row is held while a column runs:", trials[0].client));
        lines.extend(grid(trials));
        lines.push(format!("  {LEGEND}. overlap.md has each pair."));
    }
    lines.extend(result.replay.iter().map(|replay| {
        let (followed, recorded) = (replay.followed, replay.recorded);
        match &replay.departure {
            Some(how) => format!(
                "Replay: the client DEPARTED from the recorded order after {followed} of {recorded} steps: {how}"
            ),
            None => format!("Replay: the client followed {followed} of {recorded} recorded steps"),
        }
    }));
}

/// The worst that happened to each pair. Columns have the numbers of the rows.
fn grid(trials: &[Overlapped]) -> Vec<String> {
    let mut worst = BTreeMap::new();
    for trial in trials {
        let mark = match (trial.verdict, trial.a_ending.max(trial.b_ending)) {
            (Verdict::Fail, _) => (5, 'X'),
            _ if !trial.findings.is_empty() => (4, 'w'),
            (_, Ending::Failed) => (3, 'e'),
            (_, Ending::Refused) => (2, 'R'),
            (_, Ending::Retried) => (1, 'r'),
            _ => (0, '.'),
        };
        let known = worst.entry((trial.a, trial.b)).or_insert(mark);
        *known = mark.max(*known);
    }
    let kinds: BTreeSet<OperationKind> = worst.keys().flat_map(|&(a, b)| [a, b]).collect();
    let numbers: String = (1..=kinds.len()).map(|number| format!("{number:>3}")).collect();
    let rows = (1..).zip(&kinds).map(|(number, &a)| {
        let mark = |&b| format!("{:>3}", worst.get(&(a, b)).map_or(' ', |(_, mark)| *mark));
        format!("  {number:>2} {a:<20}{}", kinds.iter().map(mark).collect::<String>())
    });
    std::iter::once(format!("{:25}{numbers}", "")).chain(rows).collect()
}

/// The matrix as Markdown: for each pair, the holds grouped by what came of them.
pub(super) fn overlap_page(trials: &[Overlapped]) -> String {
    let mut page = "# What happens when two operations overlap\n\n\
                    A was held while B ran to its end.\n"
        .to_owned();
    for trials in trials.chunk_by(|a, b| a.client == b.client) {
        // In an indented block, a client's name stays text.
        let _ = writeln!(page, "\n    {}\n", super::printable(&trials[0].client));
        let _ = grid(trials).iter().try_for_each(|line| writeln!(page, "    {line}"));
        let _ = writeln!(page, "\n{LEGEND}.\n");
        page += "| A | B | Scope | A was held | A | B | Isolation | Findings |\n";
        page += "|---|---|---|---|---|---|---|---|\n";
        let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for trial in trials {
            let outcome = (trial.a_ending, trial.b_ending, trial.isolation, &trial.findings);
            groups.entry((trial.a, trial.b, trial.scope, outcome)).or_default().push(&trial.hold);
        }
        for ((a, b, scope, (a_ending, b_ending, isolation, findings)), holds) in groups {
            let findings: Vec<_> =
                findings.iter().map(|(id, kind)| format!("{kind} {id}")).collect();
            let _ = writeln!(
                page,
                "| {a} | {b} | {} | {} | {a_ending} | {b_ending} | {} | {} |",
                scope.map(|scope| scope.to_string()).unwrap_or_default(),
                holds.join("; "),
                isolation.map(|level| level.to_string()).unwrap_or_default(),
                findings.join(", "),
            );
        }
    }
    page
}
