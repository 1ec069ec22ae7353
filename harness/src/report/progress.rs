//! Progress on standard error: a bar on a terminal, and plain lines anywhere else.

use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{printable, shortened};

pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new() -> Self {
        let bar = if std::env::var_os("CI").is_some() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(0)
        };
        if let Ok(style) =
            ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} {elapsed} {wide_msg}")
        {
            bar.set_style(style);
        }
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }

    pub(crate) fn expect(&self, steps: u64) {
        self.0.set_length(steps);
    }

    pub(crate) fn working_on(&self, what: &str) {
        self.0.set_message(printable(what));
    }

    pub(crate) fn stand_at(&self, done: u64, of: u64) {
        self.0.set_length(of);
        self.0.set_position(done);
    }

    pub(crate) fn advance(&self) {
        self.0.inc(1);
    }

    pub(crate) fn say(&self, line: &str) {
        // A closed pipe must not end the run.
        self.0
            .suspend(|| drop(writeln!(std::io::stderr(), "{}", shortened(&printable(line), 300))));
    }

    pub(crate) fn finish(&self) {
        self.0.finish_and_clear();
    }
}
