//! From judged trials to what the user gets: `result.json`, progress and a closing summary.

mod folder;
mod measurements;
mod progress;
mod result;
mod summary;
mod tally;

use std::collections::BTreeSet;

use lakequake_history::Event;
use lakequake_oracles::{Judge, Judgement, OracleName};

pub(crate) use folder::RunFolder;
pub(crate) use progress::Progress;
pub(crate) use result::{ClientFacts, Environment, RunResult, Service};
pub(crate) use summary::summary;
pub(crate) use tally::Tally;

use measurements::{Measurements, Meter};

/// Judges and measures one trial's history, as it is written or as it is read back.
pub(crate) struct Assessor {
    judge: Judge,
    meter: Meter,
}

pub(crate) struct Assessment {
    pub judgement: Judgement,
    measurements: Measurements,
}

impl Assessor {
    pub(crate) fn new(skipped: &BTreeSet<OracleName>) -> Self {
        Self { judge: Judge::new(skipped), meter: Meter::default() }
    }

    pub(crate) fn step(&mut self, event: &Event) {
        self.judge.step(event);
        self.meter.step(event);
    }

    pub(crate) fn finish(self) -> Assessment {
        let judgement = self.judge.finish();
        Assessment { measurements: self.meter.finish(&judgement.coverage), judgement }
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
