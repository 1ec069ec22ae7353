//! From judged trials to what the user gets: `result.json`, the reports that are made from it,
//! progress and a closing summary.

mod assessor;
pub(crate) mod audit;
mod baseline;
mod cell;
mod diff;
mod figures;
mod folder;
mod former;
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

use lakequake_history::Assumes;
use lakequake_oracles::{Blame, Evidence, Finding, Kind, Severity};
use twox_hash::XxHash3_64;

pub(crate) use assessor::{Assessment, Assessor};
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
        symptom: Some(kind.to_string()),
        needs: Default::default(),
        former_ids: Default::default(),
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
