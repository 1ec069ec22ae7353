//! Updates to snapshots and refs, and the snapshot log that follows from them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::builder::{Builder, remove};
use super::metadata::{MAIN, Ref, RefKind, Snapshot, SnapshotLogEntry};
use super::refusal::{Refusal, Result, require};

/// Readers refuse a snapshot log that goes back in time by this much.
const TOLERATED_SKEW_MS: i64 = 60_000;

impl Builder {
    pub(super) fn add_snapshot(&mut self, mut snapshot: Snapshot) -> Result<()> {
        let id = snapshot.snapshot_id;
        snapshot.rest.retain(|_, value| !value.is_null());
        require!(self.table.snapshot(id).is_none(), "Snapshot already exists for id: {id}");
        require!(
            ["manifest-list", "manifests"].iter().any(|name| snapshot.rest.contains_key(*name)),
            "Snapshot {id} has no manifest list"
        );
        self.take_sequence_number(&snapshot)?;
        if self.table.format_version >= 3 {
            self.take_row_ids(&snapshot)?;
        }
        self.table.snapshots.push(Arc::new(snapshot));
        self.added_snapshots.insert(id);
        Ok(())
    }

    fn take_sequence_number(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (table, number) = (&mut self.table, snapshot.sequence_number);
        if table.format_version == 1 {
            require!(number == 0, "Format 1 has no sequence numbers, and got {number}");
            return Ok(());
        }
        let last = table.last_sequence_number.unwrap_or(0);
        // Java lets a snapshot without a parent repeat a number, so long as none kept is higher.
        let may_repeat = snapshot.parent_snapshot_id.is_none()
            && table.snapshots.iter().all(|kept| kept.sequence_number <= number);
        if number <= last && !may_repeat {
            return Err(Refusal::conflict(format!(
                "Cannot add snapshot with sequence number {number}: the last one is {last}"
            )));
        }
        table.last_sequence_number = Some(number.max(last));
        Ok(())
    }

    fn take_row_ids(&mut self, snapshot: &Snapshot) -> Result<()> {
        let number = |name| {
            let number = snapshot.rest.get(name).and_then(Value::as_i64).filter(|n| *n >= 0);
            number.ok_or_else(|| Refusal::invalid(format!("A format 3 snapshot needs {name}")))
        };
        let (first, count) = (number("first-row-id")?, number("added-rows")?);
        let next = self.table.next_row_id.unwrap_or(0);
        if first < next {
            return Err(Refusal::conflict(format!(
                "Cannot add snapshot with first-row-id {first}: next-row-id is {next}"
            )));
        }
        self.table.next_row_id = Some(next.saturating_add(count));
        Ok(())
    }

    /// A ref to a removed snapshot goes with it. That holds for `main` too, so an expiry that
    /// races with a rollback can leave a table with no current snapshot.
    pub(super) fn remove_snapshots(&mut self, ids: &BTreeSet<i64>) -> bool {
        let table = &mut self.table;
        if !remove(&mut table.snapshots, |snapshot| ids.contains(&snapshot.snapshot_id)) {
            return false;
        }
        table.refs.retain(|_, target| !ids.contains(&target.snapshot_id));
        table.statistics.retain(|file| !ids.contains(&file.snapshot_id));
        table.partition_statistics.retain(|file| !ids.contains(&file.snapshot_id));
        self.removed_snapshots = true;
        true
    }

    pub(super) fn set_ref(&mut self, name: String, target: Ref) -> Result<bool> {
        let (table, snapshot_id) = (&mut self.table, target.snapshot_id);
        if table.refs.get(&name) == Some(&target) {
            return Ok(false);
        }
        let snapshot = table.snapshot(snapshot_id).ok_or_else(|| {
            Refusal::invalid(format!("Cannot set {name} to unknown snapshot: {snapshot_id}"))
        })?;
        if name == MAIN {
            require!(target.kind == RefKind::Branch, "main must be a branch");
            let is_new = self.added_snapshots.contains(&snapshot_id);
            let mut timestamp_ms = if is_new { snapshot.timestamp_ms } else { self.now_ms };
            if let Some(last) = table.snapshot_log.last()
                && last.timestamp_ms.saturating_sub(timestamp_ms) >= TOLERATED_SKEW_MS
            {
                timestamp_ms = last.timestamp_ms;
            }
            table.snapshot_log.push(SnapshotLogEntry { timestamp_ms, snapshot_id });
        }
        table.refs.insert(name, target);
        Ok(true)
    }

    pub(super) fn tidy_snapshot_log(&mut self) {
        let head = self.table.head();
        let log = &mut self.table.snapshot_log;
        if self.removed_snapshots {
            // With a gap in the log, time travel into the gap would find the wrong snapshot.
            let kept: BTreeSet<_> = self.table.snapshots.iter().map(|s| s.snapshot_id).collect();
            let last_gap = log.iter().rposition(|entry| !kept.contains(&entry.snapshot_id));
            log.drain(..last_gap.map_or(0, |at| at + 1));
        }
        // The inner snapshots of a transaction were never current.
        log.retain(|entry| {
            Some(entry.snapshot_id) == head || !self.added_snapshots.contains(&entry.snapshot_id)
        });
    }
}
