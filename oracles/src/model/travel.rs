//! What a client may mean when it names a version.

use lakequake_history::{At, MAIN, Schema, SnapshotId};

use super::ledger::Node;
use super::{Head, Table, World};

impl Table {
    /// Whether a span of time holds these snapshots and no other, whenever within its attempt each
    /// commit took its time.
    pub(crate) fn holds_exactly(
        &self,
        world: &World,
        (first_ms, last_ms): (i64, i64),
        ids: &[SnapshotId],
    ) -> bool {
        let is_placed = |(id, node): (u32, &Node)| {
            let version = &self.versions[node.born];
            let started_us = world.attempt(version.attempt).map_or(0, |attempt| attempt.started_us);
            let [earliest, latest] = [started_us, version.answered_us].map(|it| world.wall_ms(it));
            match ids.contains(&SnapshotId(id)) {
                true => first_ms <= earliest && latest <= last_ms,
                false => latest < first_ms || last_ms < earliest,
            }
        };
        world.last_aged_us(u64::MAX).is_none() && (0..).zip(self.ledger.nodes()).all(is_placed)
    }

    /// The states that a read by a handle at version `first` or later may return, newest first.
    pub(crate) fn readable(
        &self,
        world: &World,
        at: Option<&At>,
        first: usize,
    ) -> Vec<(Head, &Schema)> {
        let mut states: Vec<(Head, &Schema)> = match at {
            None => self.since(first).iter().rev().map(|it| (it.head(MAIN), &*it.schema)).collect(),
            // Formats and clients differ on whether time travel uses the old schema or the new.
            Some(at) => {
                let schemas = self.schemas_since(0);
                let heads = self.resolve(world, at, first).into_iter().rev();
                heads.flat_map(|head| schemas.iter().map(move |&schema| (head, schema))).collect()
            }
        };
        states.dedup();
        states
    }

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
