//! What a client may mean when it names a version.

use lakequake_history::{At, MAIN};

use super::{Head, Table, World};

impl Table {
    /// Every state that a client whose handle is at least at version `first` may take `at` to mean.
    pub(crate) fn resolve(&self, world: &World, at: &At, first: usize) -> Vec<Head> {
        let mut heads: Vec<Head> = match at {
            At::Version(version) => {
                self.ledger.numbered(*version).iter().copied().map(Some).collect()
            }
            At::Ref(name) => {
                self.since(first).iter().map(|v| v.head(name)).filter(Head::is_some).collect()
            }
            At::Timestamp(ms) => {
                // A version's own time lies between the start of its attempt and its answer. Ageing puts a
                // file's time far in the past, and S3's `Last-Modified` cuts it to the second.
                let by_file = self.rules.travel().goes_by_file_time;
                let grain_ms = if by_file { 1000 } else { 1 };
                let surely = self
                    .versions
                    .iter()
                    .rposition(|v| world.wall_ms(v.answered_us) < *ms)
                    .unwrap_or(0);
                let aged_us = world.last_aged_us(u64::MAX).filter(|_| by_file);
                let possibly = self.versions.iter().rposition(|version| {
                    let started_us =
                        world.attempt(version.attempt).map_or(0, |attempt| attempt.started_us);
                    let started_ms = world.wall_ms(started_us) / grain_ms * grain_ms;
                    started_ms <= *ms || Some(version.answered_us) <= aged_us
                });
                let span = self.versions.get(surely.min(first)..=possibly.unwrap_or(0).max(surely));
                span.unwrap_or_default().iter().map(|version| version.head(MAIN)).collect()
            }
        };
        heads.dedup();
        heads
    }
}
