//! Where a table's bytes are: in live files, small ones, and orphans.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::Survey;
use crate::{delta, iceberg};

const HOUR_MS: i64 = 3_600_000;
const SAMPLE: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    pub files: u64,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct SmallFiles {
    pub below_bytes: u64,
    #[serde(flatten)]
    pub amount: Amount,
    /// How many fewer files there would be if each partition's small files were merged.
    pub surplus: u64,
}

#[derive(Default, Serialize)]
pub struct Orphans {
    #[serde(flatten)]
    pub amount: Amount,
    /// These may belong to a write that is still under way.
    pub under_an_hour: Amount,
    pub under_a_day: Amount,
    pub under_a_week: Amount,
    pub older: Amount,
    pub largest: Vec<String>,
}

impl Amount {
    pub(super) fn of(sizes: impl Iterator<Item = u64>) -> Self {
        let mut amount = Self::default();
        sizes.for_each(|size| amount.add(size));
        amount
    }

    fn add(&mut self, size: u64) {
        (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(size));
    }
}

impl Survey<'_> {
    /// Takes the partition and the size of each data file of the current version.
    pub(crate) fn measure(&mut self, files: impl Iterator<Item = (String, u64)>) {
        let below_bytes = self.options.small_bytes;
        let (mut live, mut amount) = (Amount::default(), Amount::default());
        let mut partitions = HashMap::<_, Amount>::new();
        for (partition, size) in files {
            live.add(size);
            if size < below_bytes {
                amount.add(size);
                partitions.entry(partition).or_default().add(size);
            }
        }
        let surplus = |small: &Amount| small.files - small.bytes.div_ceil(below_bytes).max(1);
        let surplus = partitions.values().map(surplus).sum();
        self.facts.live = Some(live);
        self.facts.small_files = Some(SmallFiles { below_bytes, amount, surplus });
    }

    /// Counts what no metadata has mentioned. `is_own` tells the hidden folders that hold data, and
    /// `is_foreign` the visible files that are not this format's to account for.
    pub(crate) fn count_orphans(
        &mut self,
        is_own: impl Fn(&str) -> bool,
        is_foreign: impl Fn(&str) -> bool,
    ) {
        if self.is_log_damaged() {
            return self.skip_orphans("files that the damaged metadata lost would pass for them");
        }
        // A partition's folder is no hidden one, even if its column begins with an underscore.
        let is_hidden = |it: &str| it.starts_with(['_', '.']) && !it.contains('=') && !is_own(it);
        let unused = self.objects.iter().filter(|(name, object)| {
            let last = name.rsplit('/').next().unwrap_or(name);
            let is_folder_marker = object.size == 0 && (last.contains('=') || !last.contains('.'));
            !(self.used.contains(*name)
                || is_folder_marker
                || is_foreign(name)
                || last.starts_with('.')
                || name.split('/').any(is_hidden))
        });
        let mut unused: Vec<_> = unused.collect();
        let mut nested: BTreeSet<&str> = unused.iter().flat_map(|it| folders_of(it.0)).collect();
        nested.retain(|it| {
            delta::reader::audit::is_table(self, it) || iceberg::reader::audit::is_table(self, it)
        });
        unused.retain(|(name, _)| !folders_of(name).any(|folder| nested.contains(folder)));
        unused.sort_by_key(|(_, object)| std::cmp::Reverse(object.size));

        let mut orphans = Orphans::default();
        for (_, object) in &unused {
            orphans.amount.add(object.size);
            match self.options.now_ms.saturating_sub(object.modified_ms) / HOUR_MS {
                ..1 => &mut orphans.under_an_hour,
                1..24 => &mut orphans.under_a_day,
                24..168 => &mut orphans.under_a_week,
                _ => &mut orphans.older,
            }
            .add(object.size);
        }
        orphans.largest = unused.iter().take(SAMPLE).map(|(name, _)| (*name).clone()).collect();
        let notes =
            nested.iter().map(|it| format!("{it} holds another table, which was left out."));
        self.facts.notes.extend(notes);
        self.facts.orphans = Some(orphans);
    }

    pub(crate) fn skip_orphans(&mut self, reason: &str) {
        self.facts.notes.push(format!("Orphans were not counted, since {reason}."));
    }
}

/// The folders around a file, each with its closing slash.
fn folders_of(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..=at])
}
