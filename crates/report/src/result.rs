//! `result.json`. Fields may be added; none is ever removed or given another meaning.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_formats::rules;
use lakequake_history::{Format, Name};
use lakequake_oracles::{Finding, Operations, OracleName, Severity, Verdict};
use lakequake_record::{Replayed, Service};
use serde::{Deserialize, Serialize};

use crate::known::Known;
use crate::scorecard::Scorecard;
use crate::{Bisection, Cell, Explored, Overlapped, Reproduction, Retrial, Shard, Swept, Upgrade};

pub(crate) const RESULT_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct RunResult {
    pub result_version: u32,
    pub verdict: Verdict,
    /// Why the run as a whole fell short, where no cell of the matrix says so.
    pub reason: Option<String>,
    pub seed: u64,
    pub elapsed_s: f64,
    /// The most memory that the harness's own process has held, without its clients or MinIO.
    pub peak_rss_bytes: Option<u64>,
    pub environment: Environment,
    pub trials: TrialCounts,
    pub faults: FaultCounts,
    #[serde(default)]
    pub operations: Operations,
    pub matrix: Vec<Cell>,
    pub findings: Vec<Reported>,
    /// What was planned and did not run to its end.
    pub left_out: Vec<Work>,
    pub scorecard: Option<Scorecard>,
    pub shard: Option<Part>,
    /// The figures of `lakequake audit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<serde_json::Value>,
    /// What `lakequake job` learnt of its job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<JobFacts>,
    /// One for each release of a client that follows another in the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upgrades: Vec<Upgrade>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retrials: Vec<Retrial>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bisect: Option<Bisection>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explored: Vec<Explored>,
    pub sweeps: Vec<Swept>,
    pub overlap: Vec<Overlapped>,
    pub replay: Option<Replayed>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobFacts {
    /// The command that tests it.
    pub command: String,
    pub tables: Vec<JobTable>,
}

/// With what a run without a fault does to it. A row that changes is both removed and added.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobTable {
    pub name: Name,
    pub rows_added: u64,
    pub rows_removed: u64,
    pub ignored_columns: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub scenario: String,
    pub client: Name,
    /// How many trials. A search counts as one.
    pub parts: u32,
    /// What is left would only deepen a rating, since a certificate's first pass does not need it.
    #[serde(default)]
    pub only_deepens: bool,
}

/// What `merge` needs to know of a shard.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    #[serde(flatten)]
    pub shard: Shard,
    /// What all shards were asked to do, beyond the environment.
    pub work: BTreeMap<String, String>,
    /// The best verdict that the whole run can get, if this shard broke off.
    pub shortfall: Option<Verdict>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    pub harness: String,
    pub clients: Vec<ClientFacts>,
    pub store: Service,
    pub catalog: Service,
    /// Those of `--feature`.
    pub features: Vec<String>,
    pub skipped_oracles: BTreeSet<OracleName>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ClientFacts {
    /// As the matrix and the findings name it.
    pub client: Name,
    pub name: String,
    pub version: String,
    pub format: Format,
    pub packages: BTreeMap<String, String>,
    /// The library's own call for an operation, or for one with the options that follow it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub calls: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TrialCounts {
    pub total: u64,
    pub pass: u64,
    pub fail: u64,
    pub inconclusive: u64,
    pub unsupported: u64,
    pub error: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct FaultCounts {
    /// The fault rules and pauses of all trials.
    pub planned: u64,
    /// Those of them that took effect at least once.
    pub fired: u64,
    /// The requests that they struck.
    pub strikes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reported {
    #[serde(flatten)]
    pub finding: Finding,
    /// The harm, the library's call, and what it takes.
    #[serde(default)]
    pub title: String,
    /// The number of the first finding that has the same cause.
    #[serde(default)]
    pub group: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
    pub in_baseline: bool,
    /// Its entry's reason, or that the entry has expired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_note: Option<String>,
    pub scenario: String,
    /// The folder of the trial that the evidence is from, relative to the run's.
    pub history: String,
    /// An ordinary scenario that gives the finding, relative to the run's folder.
    pub reproducer: Option<String>,
    /// Its `repro.py`, and the folder of its tables' metadata, in the same way.
    #[serde(default)]
    pub script: Option<String>,
    #[serde(default)]
    pub tables: Option<String>,
    /// How long a search had run when it first saw the finding.
    pub found_after_s: Option<f64>,
    /// Present if a search has reduced the reproducer.
    pub reproduction: Option<Reproduction>,
    /// The ids that it has in the kept trials that were not reduced.
    #[serde(default)]
    pub sighted_as: BTreeSet<String>,
    /// The same for the trials that were not kept.
    #[serde(skip)]
    pub aliases: BTreeSet<String>,
}

/// A client's name without its release.
pub fn family(client: &str) -> &str {
    if client.starts_with("exec:") { client } else { client.split('@').next().unwrap_or(client) }
}

impl Work {
    pub(crate) fn is(&self, scenario: &str, client: &str) -> bool {
        self.scenario == scenario && *self.client == *client
    }
}

impl Environment {
    pub(crate) fn client(&self, label: &str) -> Option<&ClientFacts> {
        self.clients.iter().find(|it| *it.client == *label)
    }

    /// A run with a feature says nothing about it where these cells never wrote it.
    pub(crate) fn unwritten_feature<'a>(
        &self,
        cells: impl Iterator<Item = &'a Cell>,
    ) -> Option<&'static str> {
        let tables = Vec::from_iter(cells.filter_map(|cell| cell.table.as_ref()));
        let format = tables.first()?.format;
        let mut marks =
            self.features.iter().filter_map(|feature| rules(format).feature(feature)?.mark);
        marks.find(|&mark| !tables.iter().any(|table| table.features_written.contains(mark)))
    }
}

impl Reported {
    /// `history` is empty if no trial was kept for it.
    pub fn new(finding: Finding, scenario: &str, history: &str) -> Self {
        Self {
            finding,
            title: String::new(),
            group: 0,
            known: None,
            in_baseline: false,
            baseline_note: None,
            script: None,
            tables: None,
            scenario: scenario.to_owned(),
            history: history.to_owned(),
            reproducer: None,
            found_after_s: None,
            reproduction: None,
            sighted_as: BTreeSet::new(),
            aliases: BTreeSet::new(),
        }
    }

    /// Whether it fails a run that has no baseline.
    pub fn fails(&self) -> bool {
        self.finding.severity == Severity::Fail && !self.finding.expected
    }

    /// Whether a search made the trial that gave it.
    pub fn is_from_search(&self) -> bool {
        self.found_after_s.is_some()
    }

    pub(crate) fn is(&self, finding: &Finding) -> bool {
        self.has_id(&finding.id) && self.finding.client == finding.client
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.finding.id == id || self.sighted_as.contains(id) || self.aliases.contains(id)
    }

    /// Counts the other's sightings as its own, under whichever ids they had.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.finding.absorb(&other.finding);
        self.aliases.extend(other.aliases);
        self.sighted_as.extend(other.sighted_as);
        let ids = if other.history.is_empty() { &mut self.aliases } else { &mut self.sighted_as };
        ids.insert(other.finding.id);
        self.aliases.remove(&self.finding.id);
        self.sighted_as.remove(&self.finding.id);
    }
}

impl TrialCounts {
    pub fn count(&mut self, verdict: Verdict) {
        self.total += 1;
        *self.of(verdict) += 1;
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.total += other.total;
        self.pass += other.pass;
        self.fail += other.fail;
        self.inconclusive += other.inconclusive;
        self.unsupported += other.unsupported;
        self.error += other.error;
    }

    pub(crate) fn of(&mut self, verdict: Verdict) -> &mut u64 {
        match verdict {
            Verdict::Pass => &mut self.pass,
            Verdict::Fail => &mut self.fail,
            Verdict::Inconclusive => &mut self.inconclusive,
            Verdict::Unsupported => &mut self.unsupported,
            Verdict::Error => &mut self.error,
        }
    }
}

impl RunResult {
    /// Of a run in which nothing has happened.
    pub fn new(seed: u64, environment: Environment) -> Self {
        Self {
            result_version: RESULT_VERSION,
            verdict: Verdict::Inconclusive,
            reason: None,
            seed,
            elapsed_s: 0.0,
            peak_rss_bytes: None,
            environment,
            trials: TrialCounts::default(),
            faults: FaultCounts::default(),
            operations: Operations::default(),
            matrix: Vec::new(),
            findings: Vec::new(),
            left_out: Vec::new(),
            scorecard: None,
            shard: None,
            audit: None,
            job: None,
            upgrades: Vec::new(),
            retrials: Vec::new(),
            bisect: None,
            explored: Vec::new(),
            sweeps: Vec::new(),
            overlap: Vec::new(),
            replay: None,
        }
    }

    /// The folders of all the trials that it names.
    pub fn histories(&self) -> impl Iterator<Item = &String> {
        let of_findings = self.findings.iter().map(|reported| &reported.history);
        let of_cells = self.matrix.iter().flat_map(|cell| &cell.histories);
        of_cells.chain(of_findings.filter(|history| !history.is_empty()))
    }

    /// Without those of earlier findings' reproducers, which prove nothing about what was asked.
    pub(crate) fn own_cells(&self) -> impl Iterator<Item = &Cell> {
        let earlier =
            BTreeSet::from_iter(self.retrials.iter().map(|it| Retrial::scenario_of(&it.id)));
        self.matrix.iter().filter(move |cell| !earlier.contains(&cell.scenario))
    }

    /// The findings of each cause, with their numbers.
    pub(crate) fn groups(&self) -> Vec<Vec<(usize, &Reported)>> {
        let numbered = Vec::from_iter((1..).zip(&self.findings));
        numbered.chunk_by(|a, b| a.1.group == b.1.group).map(<[_]>::to_vec).collect()
    }

    /// Gives the cells and the overlaps each finding's own id, in place of those of its sightings.
    pub(crate) fn resolve_ids(&mut self) {
        let own = |id: &String, client: &Name| {
            let alike = self.findings.iter().filter(|it| it.has_id(id));
            let best = alike.min_by_key(|it| (it.finding.client != *client, it.finding.id != *id));
            best.map_or(id, |it| &it.finding.id).clone()
        };
        for Cell { client, findings, failing, warnings, .. } in &mut self.matrix {
            for ids in [findings, failing, warnings] {
                *ids = ids.iter().map(|id| own(id, client)).collect();
            }
        }
        for Overlapped { client, findings, .. } in &mut self.overlap {
            *findings = findings.iter().map(|(id, kind)| (own(id, client), kind.clone())).collect();
        }
    }

    /// With their numbers. Two releases may give one id, and a rival or a stand-in may be at fault.
    pub(crate) fn findings_of(&self, cell: &Cell) -> Vec<(usize, &Reported)> {
        let best = |id: &String| {
            let alike = (1..).zip(&self.findings).filter(|(_, it)| it.finding.id == *id);
            alike.min_by_key(|(_, it)| it.finding.client != cell.client)
        };
        cell.findings.iter().filter_map(best).collect()
    }
}
