//! The `remove` actions that a table must remember, so that vacuum spares and later finds their files.

use std::collections::BTreeMap;

use super::actions::{Actions, Metadata};

const DAY_MS: i64 = 86_400_000;

#[derive(Clone, Default)]
pub(super) struct Tombstones {
    /// When each data file was last removed.
    removed_ms: BTreeMap<String, i64>,
    /// What a checkpoint dropped under an earlier, shorter retention does not come back.
    least_retention_ms: Option<i64>,
}

impl Tombstones {
    pub(super) fn apply(&mut self, actions: &Actions) {
        for remove in &actions.removes {
            let latest = self.removed_ms.entry(remove.path.clone()).or_default();
            *latest = remove.deletion_timestamp.unwrap_or(0).max(*latest);
        }
        if let Some(metadata) = &actions.metadata {
            let retention_ms = retention_ms(metadata).unwrap_or(0);
            self.least_retention_ms =
                Some(self.least_retention_ms.map_or(retention_ms, |it| it.min(retention_ms)));
        }
    }

    /// The files whose tombstones are unexpired at this time, and that `stated` has none such for.
    pub(super) fn lacking_in<'a>(
        &'a self,
        stated: &'a Self,
        now_ms: i64,
    ) -> impl Iterator<Item = &'a String> {
        let horizon_ms = now_ms.saturating_sub(self.least_retention_ms.unwrap_or(0));
        let unexpired = self.removed_ms.iter().filter(move |(_, at_ms)| **at_ms > horizon_ms);
        let is_lacking = move |path: &&String| stated.removed_ms.get(*path) <= Some(&horizon_ms);
        unexpired.map(|(path, _)| path).filter(is_lacking)
    }
}

/// How long the table promises to keep a removed file. `None` if it says so in an unknown way.
pub(super) fn retention_ms(metadata: &Metadata) -> Option<i64> {
    let Some(interval) = metadata.configuration.get("delta.deletedFileRetentionDuration") else {
        return Some(7 * DAY_MS);
    };
    let interval = interval.to_lowercase();
    let words: Vec<_> = interval.split_whitespace().skip_while(|it| *it == "interval").collect();
    words.chunks(2).try_fold(0_i64, |sum, pair| {
        let unit_ms = match pair.get(1)?.trim_end_matches('s') {
            "millisecond" => 1,
            "second" => 1000,
            "minute" => 60_000,
            "hour" => 3_600_000,
            "day" => DAY_MS,
            "week" => 7 * DAY_MS,
            _ => return None,
        };
        sum.checked_add(i64::from(pair[0].parse::<u32>().ok()?) * unit_ms)
    })
}
