//! `result.json`. Fields may be added; none is ever removed or given another meaning.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{Format, Isolation, Name, OperationKind};
use lakequake_oracles::{Finding, OracleName, TableFacts, Verdict};
use serde::{Deserialize, Serialize};

use super::measurements::Measurements;
use super::{Overlapped, Replayed, Reproduction, Swept};

pub(super) const RESULT_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunResult {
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
    pub matrix: Vec<Cell>,
    pub findings: Vec<Reported>,
    /// The figures of `lakequake audit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<serde_json::Value>,
    #[serde(default)]
    pub sweeps: Vec<Swept>,
    #[serde(default)]
    pub overlap: Vec<Overlapped>,
    pub replay: Option<Replayed>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Environment {
    pub harness: String,
    pub clients: Vec<ClientFacts>,
    pub store: Service,
    pub catalog: Service,
    pub skipped_oracles: BTreeSet<OracleName>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientFacts {
    /// As the matrix and the findings name it.
    pub client: Name,
    pub name: String,
    pub version: String,
    pub format: Format,
    pub packages: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Service {
    pub kind: String,
    pub version: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct TrialCounts {
    pub total: u64,
    pub pass: u64,
    pub fail: u64,
    pub inconclusive: u64,
    pub unsupported: u64,
    pub error: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct FaultCounts {
    /// The fault rules and pauses of all trials.
    pub planned: u64,
    /// Those of them that took effect at least once.
    pub fired: u64,
    /// The requests that they struck.
    pub strikes: u64,
}

/// One scenario on one client.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub scenario: String,
    pub client: Name,
    pub verdict: Verdict,
    pub reason: String,
    pub claim: String,
    pub table: Option<TableFacts>,
    pub trials: TrialCounts,
    /// The folders of the trials that were kept, relative to the run's.
    pub histories: Vec<String>,
    /// The ids of the findings that it gave.
    pub findings: BTreeSet<String>,
    pub isolation: Option<Isolation>,
    pub situations: BTreeMap<String, u64>,
    /// The operations that our own client performed in place of the one under test.
    pub stand_ins: BTreeMap<Name, BTreeSet<OperationKind>>,
    /// The client settings that the scenario changed.
    pub settings: BTreeMap<Name, BTreeMap<String, String>>,
    /// One process at a time wrote, since a client is safe only so.
    #[serde(default)]
    pub writers_took_turns: bool,
    pub measurements: Measurements,
    /// Every figure that a threshold can bound. Of several trials, the worst value.
    pub figures: BTreeMap<String, f64>,
    /// The figures that the scenario is about.
    pub report: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reported {
    #[serde(flatten)]
    pub finding: Finding,
    pub scenario: String,
    /// The folder of the trial that the evidence is from, relative to the run's.
    pub history: String,
    /// An ordinary scenario that gives the finding, relative to the run's folder.
    pub reproducer: Option<String>,
    /// How long a search had run when it first saw the finding.
    pub found_after_s: Option<f64>,
    /// Present if a search has reduced the reproducer.
    pub reproduction: Option<Reproduction>,
}

impl Reported {
    pub(super) fn is(&self, finding: &Finding) -> bool {
        self.finding.id == finding.id && self.finding.client == finding.client
    }
}

impl TrialCounts {
    pub(super) fn count(&mut self, verdict: Verdict) {
        self.total += 1;
        *self.of(verdict) += 1;
    }

    pub(super) fn of(&mut self, verdict: Verdict) -> &mut u64 {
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
    pub(crate) fn exit_code(&self) -> u8 {
        match self.verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            Verdict::Inconclusive | Verdict::Unsupported => 3,
            Verdict::Error => 4,
        }
    }
}
