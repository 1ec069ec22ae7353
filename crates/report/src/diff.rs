//! What got better or worse between two runs.

use std::collections::BTreeSet;
use std::fmt;

use lakequake_history::text::{printable, shortened};
use lakequake_oracles::{Severity, Verdict};

use crate::result::Reported;
use crate::{Baseline, Cell, RunResult, words};

pub struct Diff<'a> {
    new: Vec<&'a Reported>,
    fixed: Vec<&'a Reported>,
    unchanged: Vec<&'a Reported>,
    /// The later run lacks them, and did not do what would have shown them.
    untested: Vec<&'a Reported>,
    /// Why a comparison with nothing new would still prove nothing.
    shortfall: Option<String>,
}

impl<'a> Diff<'a> {
    pub fn new(earlier: &'a RunResult, later: &'a RunResult) -> Self {
        let known = Baseline::of(&earlier.findings, earlier);
        let (unchanged, new) = distinct(later).into_iter().partition(|it| known.holds(it, later));
        let is_gone = |it: &&Reported| {
            let alone = Baseline::of([*it], earlier);
            later.findings.iter().all(|now| alone.severity(now, later).is_none())
        };
        let (fixed, untested) = distinct(earlier)
            .into_iter()
            .filter(is_gone)
            .partition(|it| was_tested_again(&it.finding.id, earlier, later));
        Self { new, fixed, unchanged, untested, shortfall: shortfall(earlier, later) }
    }

    /// A failure if a failing finding is new.
    pub fn verdict(&self) -> Verdict {
        let fails = |it: &&Reported| it.finding.severity == Severity::Fail && !it.finding.expected;
        match &self.shortfall {
            _ if self.new.iter().any(fails) => Verdict::Fail,
            Some(_) => Verdict::Inconclusive,
            None => Verdict::Pass,
        }
    }
}

fn shortfall(earlier: &RunResult, later: &RunResult) -> Option<String> {
    let runs = [("earlier", earlier), ("later", later)];
    if let Some((which, _)) = runs.iter().find(|(_, run)| run.trials.pass + run.trials.fail == 0) {
        return Some(format!("the {which} run has no conclusive trial"));
    }
    // Its failures may hide that it fell short elsewhere.
    let is_short = |cell: &&Cell| match cell.otherwise {
        Verdict::Inconclusive => later.scorecard.is_none(),
        verdict => verdict == Verdict::Error,
    };
    let cell = later.matrix.iter().find(is_short);
    let unmet = || later.scorecard.as_ref()?.unmet_requirement();
    let reason = later.reason.clone().or_else(unmet).or_else(|| {
        cell.map(|it| format!("{} on {} is {}", it.scenario, it.client, it.otherwise))
    })?;
    Some(format!("the later run fell short: {reason}"))
}

/// Two releases in one run may give one id. The weightiest sighting stands for it.
fn distinct(result: &RunResult) -> Vec<&Reported> {
    let mut findings: Vec<&Reported> = result.findings.iter().collect();
    findings.sort_by_key(|it| (it.finding.expected, std::cmp::Reverse(it.finding.severity)));
    let mut ids = BTreeSet::new();
    findings.retain(|it| ids.insert(&it.finding.id));
    findings
}

/// Every written scenario that gave the finding must have run to its end again. If only searches
/// gave it, a whole sweep or matrix will do; `explore` never tries the same twice.
fn was_tested_again(id: &str, earlier: &RunResult, later: &RunResult) -> bool {
    let (searches, written): (Vec<&Cell>, Vec<&Cell>) = earlier
        .matrix
        .iter()
        .filter(|cell| cell.findings.contains(id))
        .partition(|it| it.generated);
    let name = |result: &RunResult, cell: &Cell| {
        let facts = result.environment.clients.iter().find(|it| it.client == cell.client);
        facts.map_or(cell.client.to_string(), |it| it.name.clone())
    };
    let ran_again = |old: &&Cell| {
        let is_again = |new: &&Cell| {
            (&new.scenario, new.generated) == (&old.scenario, old.generated)
                && name(later, new) == name(earlier, old)
                && matches!(new.otherwise, Verdict::Pass | Verdict::Fail)
                && !later.left_out.iter().any(|work| work.is(&new.scenario, &new.client))
        };
        let mut again = later.matrix.iter().filter(is_again);
        again.any(|new| !old.generated || covers(id, (earlier, old), (later, new)))
    };
    later.environment.skipped_oracles.is_subset(&earlier.environment.skipped_oracles)
        && match &written[..] {
            [] => searches.iter().any(ran_again),
            _ => written.iter().all(ran_again),
        }
}

/// Whether the later search tried what gave the finding in the earlier one.
fn covers(
    id: &str,
    (earlier, old): (&RunResult, &Cell),
    (later, new): (&RunResult, &Cell),
) -> bool {
    let sweep = |result: &RunResult, cell: &Cell| {
        let swept = result.sweeps.iter().find(|it| cell.is(&it.scenario, &it.client));
        swept.map(|swept| swept.options.clone())
    };
    if let Some(options) = sweep(earlier, old) {
        return later.shard.is_none() && sweep(later, new) == Some(options);
    }
    let of_old = earlier.overlap.iter().filter(|it| old.is(&it.scenario, &it.client));
    let mut pairs = of_old.filter(|it| it.findings.contains_key(id)).peekable();
    let of_new = || later.overlap.iter().filter(|it| new.is(&it.scenario, &it.client));
    pairs.peek().is_some() && pairs.all(|pair| of_new().any(|it| it.place() == pair.place()))
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = [
            ("new", &self.new),
            ("fixed", &self.fixed),
            ("unchanged", &self.unchanged),
            ("not rerun", &self.untested),
        ];
        for (state, findings) in groups {
            for Reported { finding, scenario, .. } in findings.iter().copied() {
                let line = format!(
                    "{state:<10} {} {} ({}) in {scenario} on {}: {}",
                    finding.id,
                    finding.kind,
                    words::weight(finding),
                    finding.client,
                    words::conditions(finding),
                );
                writeln!(f, "{}", shortened(&printable(&line), 300))?;
            }
        }
        let counts = groups.map(|(state, findings)| format!("{} {state}", findings.len()));
        writeln!(f, "Findings: {}", counts.join(", "))?;
        let Some(reason) = &self.shortfall else { return Ok(()) };
        writeln!(f, "Inconclusive: {}.", shortened(&printable(reason), 300))
    }
}
