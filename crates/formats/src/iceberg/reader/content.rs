//! What one snapshot holds, and in which files two snapshots differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::deletes::Deletes;
use super::manifest::{Entry, Inherited, Kind, Listed, Partition};
use crate::data::{Checked, Extent};

pub(super) const UNNUMBERED: &str =
    "An existing file has no sequence number, which only an added one may inherit.";

#[derive(Default)]
pub(super) struct Content {
    pub(super) list: Option<String>,
    pub(super) manifests: Vec<(Arc<Manifest>, Inherited)>,
    /// The manifest list could not be read.
    pub(super) unknown: bool,
}

pub(super) struct Manifest {
    pub(super) path: String,
    pub(super) size: Option<u64>,
    /// Each with what it deletes, if it is a delete file that could be read.
    pub(super) entries: Vec<(Arc<Entry>, Option<Arc<Deletes>>)>,
    /// The manifest could not be read.
    pub(super) unknown: bool,
    /// The entries' values of each partition field. `None` if we cannot decode them.
    pub(super) partitions: Vec<Option<Extent>>,
    /// An existing entry has no sequence number of its own.
    pub(super) has_unnumbered: bool,
    pub(super) data_files: u64,
    pub(super) data_bytes: u64,
}

/// An entry with the numbers that it has in one snapshot.
#[derive(Clone)]
pub(super) struct Live {
    pub(super) entry: Arc<Entry>,
    pub(super) deletes: Option<Arc<Deletes>>,
    pub(super) sequence: i64,
    pub(super) first_row_id: Option<i64>,
}

pub(super) struct Changes {
    /// With how many copies of each come, or go if that is negative.
    pub(super) files: Vec<(Live, i64)>,
    /// Whether all could be read that only the one snapshot has, and all that only the other has.
    pub(super) known: [bool; 2],
}

impl Live {
    /// All that decides its effect on the rows.
    pub(super) fn id(&self) -> (&str, &Kind, &Partition, i64, Option<i64>) {
        let Entry { path, kind, partition, .. } = &*self.entry;
        (path, kind, partition, self.sequence, self.first_row_id)
    }

    /// The data files in which it deletes positions.
    pub(super) fn targets(&self) -> impl Iterator<Item = &String> {
        self.deletes.iter().flat_map(|deletes| deletes.positions.keys())
    }
}

impl Manifest {
    /// Holds what a manifest list says of it against its entries.
    pub(super) fn check(&self, listed: &Listed) -> Checked {
        let mut checked = Checked::default();
        for (range, truth) in listed.ranges.iter().zip(&self.partitions) {
            range.check(truth.as_ref(), &mut checked);
        }
        // In format 1 every number is zero, and none is written.
        if self.has_unnumbered && listed.inherited.sequence != 0 {
            checked.breaches.push(UNNUMBERED.to_owned());
        }
        checked
    }

    fn live(&self, inherited: Inherited) -> impl Iterator<Item = Live> {
        let mut next_row_id = inherited.first_row_id;
        self.entries.iter().map(move |(entry, deletes)| {
            let first_row_id = entry.first_row_id.or(next_row_id);
            if entry.first_row_id.is_none() {
                next_row_id =
                    next_row_id.map(|id| id.saturating_add(entry.claims.rows.unwrap_or(0)));
            }
            Live {
                entry: entry.clone(),
                deletes: deletes.clone(),
                sequence: entry.sequence.unwrap_or(inherited.sequence),
                first_row_id: first_row_id.filter(|_| entry.kind == Kind::Data),
            }
        })
    }
}

impl Content {
    pub(super) fn live_files(&self) -> u64 {
        self.manifests.iter().map(|(manifest, _)| manifest.data_files).sum()
    }

    pub(super) fn live_bytes(&self) -> u64 {
        self.manifests.iter().map(|(manifest, _)| manifest.data_bytes).fold(0, u64::saturating_add)
    }

    pub(super) fn changes_to(&self, other: &Self) -> Changes {
        let mut manifests: BTreeMap<_, (&Manifest, i64)> = BTreeMap::new();
        for (content, sign) in [(self, -1), (other, 1)] {
            for (manifest, inherited) in &content.manifests {
                manifests.entry((&manifest.path, *inherited)).or_insert((manifest, 0)).1 += sign;
            }
        }
        let (mut known, mut files) = ([!self.unknown, !other.unknown], Vec::new());
        for ((_, inherited), (manifest, copies)) in manifests {
            if copies != 0 {
                known[usize::from(copies > 0)] &= !manifest.unknown;
                files.extend(manifest.live(inherited).map(|live| (live, copies)));
            }
        }
        files.sort_by(|(a, _), (b, _)| a.id().cmp(&b.id()));
        let net = files
            .chunk_by(|(a, _), (b, _)| a.id() == b.id())
            .map(|same| (same[0].0.clone(), same.iter().map(|(_, copies)| copies).sum::<i64>()));
        Changes { files: net.filter(|(_, copies)| *copies != 0).collect(), known }
    }
}

impl Changes {
    /// An existing file must keep its sequence number, which decides the deletes that apply.
    pub(super) fn renumbered(&self) -> Option<String> {
        let is_same = |a: &(Live, i64), b: &(Live, i64)| {
            (&a.0.entry.path, &a.0.entry.kind) == (&b.0.entry.path, &b.0.entry.kind)
        };
        self.files.chunk_by(is_same).find_map(|copies| {
            let (old, _) = copies.iter().find(|(_, change)| *change < 0)?;
            let (new, _) = copies.iter().find(|(_, change)| *change > 0)?;
            let number =
                new.entry.sequence.filter(|&it| it != old.sequence && new.entry.is_existing)?;
            let (path, was) = (&new.entry.path, old.sequence);
            Some(format!("The existing file `{path}` has sequence number {number}, and had {was}."))
        })
    }

    /// The entries that are new, and not just moved or renumbered, once for each new copy.
    pub(super) fn added(&self) -> Vec<&Entry> {
        let mut copies: BTreeMap<_, (&Entry, i64)> = BTreeMap::new();
        // A file that seems new may be in what we could not read of the parent.
        for (Live { entry, .. }, change) in self.files.iter().filter(|_| self.known[0]) {
            copies.entry((&entry.path, &entry.kind)).or_insert((entry, 0)).1 += change;
        }
        copies.into_values().flat_map(|(entry, copies)| (0..copies).map(move |_| entry)).collect()
    }
}
