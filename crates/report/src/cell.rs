//! A cell of the result's matrix: the trials of one scenario on one client.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::text::counted;
use lakequake_history::{Isolation, Name, OperationKind};
use lakequake_oracles::{Operations, Severity, TableFacts, Verdict};
use lakequake_record::Assessment;
use lakequake_record::measurements::{Measurements, add_counts};
use serde::{Deserialize, Serialize};

use crate::result::TrialCounts;

#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    pub scenario: String,
    pub client: Name,
    pub verdict: Verdict,
    pub reason: String,
    /// The verdict that it gets if the baseline holds all of `failing`.
    pub otherwise: Verdict,
    pub claim: String,
    /// A search made its trials.
    pub generated: bool,
    pub table: Option<TableFacts>,
    pub trials: TrialCounts,
    #[serde(default)]
    pub operations: Operations,
    /// The folders of the trials that were kept, relative to the run's.
    pub histories: Vec<String>,
    /// The ids of the findings that it gave.
    pub findings: BTreeSet<String>,
    /// Those of them that its scenario did not expect, by their severity here.
    pub failing: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
    pub isolation: Option<Isolation>,
    pub situations: BTreeMap<String, u64>,
    /// The operations that our own client performed in place of the one under test.
    pub stand_ins: BTreeMap<Name, BTreeSet<OperationKind>>,
    /// The client settings that the scenario changed.
    pub settings: BTreeMap<Name, BTreeMap<String, String>>,
    /// One process at a time wrote, since a client is safe only so.
    pub writers_took_turns: bool,
    pub measurements: Measurements,
    /// Every figure that a threshold can bound. Of several trials, the worst value.
    pub figures: BTreeMap<String, f64>,
    /// The figures that the scenario is about.
    pub report: Vec<String>,
}

impl Cell {
    /// With one trial, of which only the verdict is known.
    pub fn new(scenario: &str, client: Name, claim: &str, end: (Verdict, String)) -> Self {
        let (verdict, reason) = end;
        let mut trials = TrialCounts::default();
        trials.count(verdict);
        Self {
            scenario: scenario.to_owned(),
            client,
            verdict,
            reason,
            otherwise: verdict,
            claim: claim.to_owned(),
            generated: false,
            table: None,
            trials,
            operations: Operations::default(),
            histories: Vec::new(),
            findings: BTreeSet::new(),
            failing: BTreeSet::new(),
            warnings: BTreeSet::new(),
            isolation: None,
            situations: BTreeMap::new(),
            stand_ins: BTreeMap::new(),
            settings: BTreeMap::new(),
            writers_took_turns: false,
            measurements: Measurements::default(),
            figures: BTreeMap::new(),
            report: Vec::new(),
        }
    }

    pub(crate) fn of_trial(history: Option<&str>, trial: &Assessment) -> Self {
        let Assessment { judgement, measurements, figures, .. } = trial;
        let (terms, findings) = (&judgement.terms, judgement.findings.iter());
        let unexpected = |severity| -> BTreeSet<String> {
            let alike = findings.clone().filter(|it| it.severity == severity && !it.expected);
            alike.map(|finding| finding.id.clone()).collect()
        };
        let failing = unexpected(Severity::Fail);
        // A bug that shows again has proved as much as it can, whatever its damage then prevents.
        let otherwise = match judgement.otherwise.0 {
            Verdict::Inconclusive | Verdict::Unsupported if !failing.is_empty() => Verdict::Pass,
            verdict => verdict,
        };
        let changed = terms.clients.iter().filter(|(_, client)| !client.settings.is_empty());
        let mut cell = Self {
            otherwise,
            generated: terms.generated,
            operations: judgement.operations.clone(),
            histories: Vec::from_iter(history.map(str::to_owned)),
            findings: findings.clone().map(|finding| finding.id.clone()).collect(),
            failing,
            warnings: unexpected(Severity::Warn),
            isolation: judgement.isolation,
            situations: judgement.coverage.situations.clone(),
            stand_ins: measurements.stand_ins.clone(),
            settings: changed.map(|(name, it)| (name.clone(), it.settings.clone())).collect(),
            writers_took_turns: terms.writers_take_turns,
            measurements: measurements.clone(),
            figures: figures.clone(),
            report: terms.report.clone(),
            ..Self::new(
                &terms.scenario,
                judgement.client().clone(),
                &terms.claim,
                judgement.verdict(),
            )
        };
        judgement.tables.values().for_each(|table| cell.add_table(table.clone()));
        cell
    }

    pub fn is(&self, scenario: &str, client: &str) -> bool {
        self.scenario == scenario && *self.client == *client
    }

    /// Takes in further trials of the same scenario and client.
    pub(crate) fn add(&mut self, other: Self) {
        if rank(other.verdict) > rank(self.verdict) {
            (self.verdict, self.reason) = (other.verdict, other.reason);
        }
        self.otherwise = std::cmp::max_by_key(self.otherwise, other.otherwise, |&it| rank(it));
        self.trials.add(other.trials);
        self.operations += &other.operations;
        self.histories.extend(other.histories);
        self.findings.extend(other.findings);
        self.failing.extend(other.failing);
        self.warnings.extend(other.warnings);
        self.isolation = self.isolation.into_iter().chain(other.isolation).min();
        add_counts(&mut self.situations, &other.situations);
        self.measurements.add(&other.measurements);
        for (name, value) in other.figures {
            let known = self.figures.get(&name).copied().unwrap_or(value);
            let worse = lakequake_record::figures::worse(&name, known, value);
            self.figures.insert(name, worse);
        }
        for (client, operations) in other.stand_ins {
            self.stand_ins.entry(client).or_default().extend(operations);
        }
        other.table.into_iter().for_each(|table| self.add_table(table));
    }

    /// What was planned and never ran cannot have passed.
    pub(crate) fn leave_unfinished(&mut self) {
        if self.otherwise == Verdict::Pass {
            self.otherwise = Verdict::Inconclusive;
        }
        if self.verdict == Verdict::Pass {
            let passed = counted(self.trials.pass as usize, "trial");
            self.verdict = Verdict::Inconclusive;
            self.reason = format!("it did not run to the end; {passed} passed");
        }
    }

    fn add_table(&mut self, other: TableFacts) {
        let table = self.table.get_or_insert_with(|| other.clone());
        table.version = table.version.take().max(other.version);
        table.features_written.extend(other.features_written);
    }
}

/// Among the trials of one cell, a pass makes up for a try that fell short.
fn rank(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Unsupported => 0,
        Verdict::Inconclusive => 1,
        Verdict::Pass => 2,
        Verdict::Error => 3,
        Verdict::Fail => 4,
    }
}
