//! From judged trials to what the user gets: `result.json`, the reports that are made from it,
//! progress and a closing summary.

pub(crate) mod audit;
mod baseline;
mod cell;
mod diff;
mod figures;
mod folder;
mod growth;
mod html;
mod junit;
mod markdown;
mod measurements;
mod merge;
mod meter;
mod progress;
mod result;
pub(crate) mod scorecard;
mod searches;
mod summary;
mod tally;
mod trace;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{Assumes, Body, Event, Terms};
use lakequake_oracles::{Blame, Evidence, Finding, Judge, Judgement, Kind, OracleName, Severity};
use twox_hash::XxHash3_64;

pub(crate) use baseline::Baseline;
pub(crate) use cell::Cell;
pub(crate) use diff::Diff;
pub(crate) use figures::{figure_names, number};
pub(crate) use folder::RunFolder;
pub(crate) use merge::merge;
pub(crate) use progress::Progress;
pub(crate) use result::{ClientFacts, Environment, Part, Reported, RunResult, Service};
pub(crate) use searches::{
    Ending, Overlapped, Replayed, Reproduction, Scope, SweepOptions, Swept, SweptPoint,
};
pub(crate) use summary::summary;
pub(crate) use tally::Tally;
pub(crate) use trace::{Trace, Traced};

use measurements::Measurements;
use meter::Meter;

/// Judges and measures one trial's history, as it is written or as it is read back.
pub(crate) struct Assessor {
    judge: Judge,
    meter: Meter,
    terms: Terms,
    trace: Trace,
}

pub(crate) struct Assessment {
    pub judgement: Judgement,
    /// Empty unless the trial was generated.
    pub trace: Trace,
    measurements: Measurements,
    figures: BTreeMap<String, f64>,
}

impl Assessor {
    pub(crate) fn new(skipped: &BTreeSet<OracleName>) -> Self {
        let (meter, terms, trace) = Default::default();
        Self { judge: Judge::new(skipped), meter, terms, trace }
    }

    pub(crate) fn step(&mut self, event: &Event) {
        if let Body::Begun(terms) = &event.body {
            self.terms = (**terms).clone();
        }
        self.judge.step(event);
        self.meter.step(event);
        if self.terms.generated {
            self.trace.step(event);
        }
    }

    pub(crate) fn judge(&self) -> &Judge {
        &self.judge
    }

    pub(crate) fn finish(mut self) -> Assessment {
        let (mut measurements, mut figures) = self.meter.finish();
        measurements.orphans = self.judge.orphans();
        figures.extend(self.judge.figures());
        figures.extend(figures::of(&measurements, self.terms.rates));
        // The figures of a trial that was cut short describe nothing, and break no bound.
        figures.retain(|_, _| self.judge.has_ended());
        // Nor is a bound meant for a trial that missed what its scenario requires.
        let is_bounded = self.judge.has_ended()
            && (self.terms.thresholds.is_empty() || self.judge.has_reached_required());
        let table = self.terms.tables.keys().next().filter(|_| is_bounded);
        for body in table.iter().flat_map(|_| figures::check(&self.terms, &figures)) {
            self.judge.step(&Event { t_us: 0, table: table.cloned(), body });
        }
        Assessment { judgement: self.judge.finish(), trace: self.trace, measurements, figures }
    }
}

/// A finding that comes from no history, for its caller to describe. Its id covers the arguments.
pub(crate) fn direct_finding(subject: &str, kind: Kind, severity: Severity) -> Finding {
    let fingerprint = XxHash3_64::oneshot(format!("{subject} {kind} {severity}").as_bytes());
    Finding {
        id: format!("{:012x}", fingerprint >> 16),
        kind,
        severity,
        count: 1,
        client: subject.into(),
        blame: Blame::Undetermined,
        assumes: Assumes::Ordinary,
        operations: Vec::new(),
        faults: Vec::new(),
        cause: "none".to_owned(),
        summary: String::new(),
        promise: kind.promise().to_owned(),
        expected: false,
        evidence: Evidence::default(),
    }
}

/// The start of a long text.
pub(crate) fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// A text of a user's or a client's, on one line and unable to command a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}
