//! The time that trials may take.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Budget {
    /// Cancelled when the time is up, and by an interrupt.
    pub over: CancellationToken,
    started: Instant,
    length: Option<Duration>,
}

impl Budget {
    /// With no length, it lasts until `stop` is cancelled.
    pub fn start(length: Option<Duration>, stop: &CancellationToken) -> Self {
        let (over, started) = (stop.child_token(), Instant::now());
        if let Some(length) = length {
            let over = over.clone();
            tokio::spawn(async move {
                tokio::time::sleep_until(started + length).await;
                over.cancel();
            });
        }
        Self { over, started, length }
    }

    /// The first of this many equal parts of what is left.
    pub fn share(&self, parts: usize) -> Self {
        Self::start(self.left().map(|left| left / parts as u32), &self.over)
    }

    /// All but this share of what is left.
    pub fn sparing(&self, share: f64) -> Self {
        Self::start(self.left().map(|left| left.mul_f64(1.0 - share)), &self.over)
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn left(&self) -> Option<Duration> {
        self.length.map(|length| length.saturating_sub(self.elapsed()))
    }

    pub fn is_over(&self) -> bool {
        self.over.is_cancelled()
    }
}
