//! Progress on standard error: a bar on a terminal, and plain lines anywhere else.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use lakequake_history::text::{abridged, printable};
use lakequake_run::Progress;

pub(crate) struct Terminal(ProgressBar);

impl Terminal {
    pub(crate) fn new() -> Self {
        let bar = if std::env::var_os("CI").is_some() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(0)
        };
        bar.set_style(style(None));
        Self(bar)
    }
}

/// With the time until the budget's `end`, if there is one.
fn style(end: Option<Instant>) -> ProgressStyle {
    let template = "{spinner} {bar:30} {pos}/{len} {elapsed}{left} {wide_msg}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    style.with_key("left", move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        if let Some(end) = end {
            let _ = write!(out, ", {} s left", end.duration_since(Instant::now()).as_secs());
        }
    })
}

impl Progress for Terminal {
    fn warn(&self, line: &str) {
        self.0.suspend(|| drop(writeln!(std::io::stderr(), "warning: {line}")));
    }

    fn working_on(&self, what: &str) {
        self.0.set_message(printable(what));
    }

    fn count_down(&self, length: Duration) {
        self.0.set_style(style(Instant::now().checked_add(length)));
    }

    fn stand_at(&self, done: u64, of: u64) {
        self.0.set_length(of);
        self.0.set_position(done);
    }

    fn advance(&self) {
        self.0.inc(1);
    }

    fn say(&self, line: &str) {
        self.0.enable_steady_tick(Duration::from_millis(200));
        // A closed pipe must not end the run.
        self.0.suspend(|| drop(writeln!(std::io::stderr(), "{}", abridged(&printable(line), 300))));
    }

    fn finish(&self) {
        self.0.finish_and_clear();
    }
}
