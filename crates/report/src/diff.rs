//! What got better or worse between two runs.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use lakequake_history::text::{printable, shortened};
use lakequake_oracles::Verdict;

use crate::result::Reported;
use crate::{Baseline, Cell, Harm, Recurrence, RunFolder, RunResult, family, words};

type Run = (RunFolder, RunResult);

pub struct Diff<'a> {
    runs: [&'a Run; 2],
    new: Vec<&'a Reported>,
    fixed: Vec<&'a Reported>,
    unchanged: Vec<&'a Reported>,
    /// One fault, as the earlier and the later run have it.
    changed: Vec<[&'a Reported; 2]>,
    /// Only the later run has them, and the earlier one may have missed them by chance.
    unchecked: Vec<&'a Reported>,
    /// The later run lacks them, and did not do what would have shown them.
    untested: Vec<&'a Reported>,
    /// Why a comparison with nothing new would still prove nothing.
    shortfall: Option<String>,
}

impl<'a> Diff<'a> {
    pub fn new(runs: [&'a Run; 2]) -> Self {
        let [(_, earlier), (_, later)] = runs;
        let known = Baseline::of(&earlier.findings, earlier);
        let (unchanged, mut added): (_, Vec<_>) =
            distinct(later).into_iter().partition(|it| known.holds(it, later));
        let is_gone = |it: &&Reported| {
            let alone = Baseline::of([*it], earlier);
            later.findings.iter().all(|now| alone.severity(now, later).is_none())
        };
        let (mut gone, mut changed) =
            (Vec::from_iter(distinct(earlier).into_iter().filter(is_gone)), Vec::new());
        gone.retain(|&old| {
            let successor = added.iter().position(|new| is_successor((earlier, old), (later, new)));
            successor.map(|at| changed.push([old, added.remove(at)])).is_none()
        });
        let (fixed, untested) = gone.into_iter().partition(|it| is_absent(it, earlier, later));
        let (unchecked, new) = added.into_iter().partition(|it| {
            let has_its_client = |label: &str| family(label) == family(&it.finding.client);
            let mut cells = later
                .matrix
                .iter()
                .filter(|cell| cell.findings.contains(&it.finding.id))
                .peekable();
            let is_searched = cells.peek().is_some() && cells.all(|cell| cell.generated);
            is_searched
                && earlier.matrix.iter().any(|cell| has_its_client(&cell.client))
                && known.severity(it, later).is_none()
                && !is_absent(it, later, earlier)
        });
        Self {
            runs,
            new,
            fixed,
            unchanged,
            changed,
            unchecked,
            untested,
            shortfall: shortfall(earlier, later),
        }
    }

    /// A failure if a failing finding is new, or if a fault does more harm than it did.
    pub fn verdict(&self) -> Verdict {
        let is_worse = |[old, new]: &[&Reported; 2]| {
            new.fails() && (!old.fails() || Harm::of(&new.finding) < Harm::of(&old.finding))
        };
        if self.new.iter().any(|it| it.fails()) || self.changed.iter().any(is_worse) {
            Verdict::Fail
        } else if self.shortfall.is_some() || self.unchecked.iter().any(|it| it.fails()) {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    /// The command that tries a finding of one run on the other's client.
    fn cross_check(&self, reported: &Reported, own: usize) -> Option<String> {
        let (folder, (_, other)) = (&self.runs[own].0.path, self.runs[1 - own]);
        let mut clients = other.matrix.iter().map(|cell| &cell.client);
        let client = clients.find(|it| family(it) == family(&reported.finding.client))?;
        let path = folder.join(Path::new(reported.reproducer.as_ref()?)).display().to_string();
        shlex::try_join(["lakequake", "run", &path, "--client", client]).ok()
    }
}

/// Whether the later run did what would have shown a finding of the earlier one, beyond chance.
fn is_absent(reported: &Reported, earlier: &RunResult, later: &RunResult) -> bool {
    let is_theirs = |client: &str| later.matrix.iter().any(|cell| *cell.client == *client);
    // The run that has the finding may have tried the other's release too.
    let crossed = earlier.retrials.iter().filter(|it| it.is_cross_check && is_theirs(&it.client));
    let retrials = later.retrials.iter().filter(|it| !it.is_cross_check).chain(crossed);
    let own = retrials.filter(|it| reported.has_id(&it.id) && it.outcome != Recurrence::Unsettled);
    let is_certain = reported.reproduction.is_none_or(|it| it.reproduced == it.tries);
    match own.min_by_key(|it| it.outcome as u8) {
        Some(retrial) => retrial.outcome == Recurrence::Absent,
        None => is_certain && was_tested_again(&reported.finding.id, earlier, later),
    }
}

/// Whether what gave the old finding now gives the new one.
fn is_successor(
    (earlier, old): (&RunResult, &Reported),
    (later, new): (&RunResult, &Reported),
) -> bool {
    let (then, now) = (&old.finding, &new.finding);
    let written = |result: &RunResult, id: &String| {
        let cells = result.matrix.iter().filter(|it| !it.generated && it.findings.contains(id));
        BTreeSet::from_iter(cells.map(|cell| cell.scenario.clone()))
    };
    let is_upgraded = then.client != now.client && family(&then.client) == family(&now.client);
    later
        .retrials
        .iter()
        .any(|it| old.has_id(&it.id) && it.shown_as.as_ref().is_some_and(|id| new.has_id(id)))
        || (is_upgraded
            && (then.operations.first(), &then.cause) == (now.operations.first(), &now.cause)
            && !written(earlier, &then.id).is_disjoint(&written(later, &now.id)))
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
        let changed = Vec::from_iter(self.changed.iter().map(|[_, new]| *new));
        let groups = [
            ("new", &self.new, 1),
            ("fixed", &self.fixed, 0),
            ("unchanged", &self.unchanged, 1),
            ("not rerun", &self.untested, 0),
            ("changed", &changed, 1),
            ("unchecked", &self.unchecked, 1),
        ];
        for (state, findings, run) in groups {
            for (at, reported) in findings.iter().enumerate() {
                let Reported { finding, scenario, .. } = reported;
                let line = format!(
                    "{state:<10} {} {} ({}) in {scenario} on {}: {}",
                    finding.id,
                    finding.kind,
                    words::weight(finding),
                    finding.client,
                    words::conditions(finding, &self.runs[run].1),
                );
                writeln!(f, "{}", shortened(&printable(&line), 300))?;
                let remark = match state {
                    "changed" => self
                        .changed
                        .get(at)
                        .map(|[old, _]| format!("it was {} {}", old.finding.id, old.finding.kind)),
                    "not rerun" | "unchecked" => self
                        .cross_check(reported, run)
                        .map(|command| format!("needs a cross-check: {command}")),
                    _ => None,
                };
                remark
                    .iter()
                    .try_for_each(|remark| writeln!(f, "{:<10} {}", "", printable(remark)))?;
            }
        }
        let counts = groups.iter().enumerate().filter(|(at, it)| *at < 4 || !it.1.is_empty());
        let counts = counts.map(|(_, (state, findings, _))| format!("{} {state}", findings.len()));
        writeln!(f, "Findings: {}", words::listed(counts))?;
        let is_open = self.verdict() == Verdict::Inconclusive;
        let luck =
            is_open.then_some("a search may have missed the unchecked findings in the earlier run");
        let Some(reason) = self.shortfall.as_deref().or(luck) else { return Ok(()) };
        writeln!(f, "Inconclusive: {}.", shortened(&printable(reason), 300))
    }
}
