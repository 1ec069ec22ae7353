//! The live files of one snapshot, and the specification's rules for which deletes apply to which.
//!
//! It is an index that moves from snapshot to snapshot, so that a commit costs only what it changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::content::{Content, Live};
use super::manifest::Kind;
use crate::data::{DataFile, Positions};

#[derive(Clone, Default)]
pub(super) struct Scan {
    content: Arc<Content>,
    /// Each copy of a data file, by its path.
    data: BTreeMap<String, Vec<Live>>,
    /// Position deletes and vectors, by the path of their data file.
    positional: BTreeMap<String, Vec<Live>>,
    equality: Vec<Live>,
    /// What an equality delete file matches in a data file, by the data file's path and then its own.
    matches: HashMap<String, HashMap<String, Positions>>,
}

/// A data file as a reader sees it.
pub(super) struct Visible {
    pub(super) live: Live,
    pub(super) deleted: Positions,
    /// How many deletion vectors apply. The specification allows one.
    pub(super) vectors: usize,
}

impl Scan {
    pub(super) fn seek(&mut self, content: &Arc<Content>) {
        if !Arc::ptr_eq(&self.content, content) {
            let changes = self.content.changes_to(content).files;
            self.apply(content, &changes);
        }
    }

    /// Moves to `content`, which differs by these files.
    pub(super) fn apply(&mut self, content: &Arc<Content>, changes: &[(Live, i64)]) {
        self.content = content.clone();
        for (live, copies) in changes {
            let change = |listed: &mut Vec<Live>| {
                for _ in *copies..0 {
                    let at = listed.iter().position(|other| other.id() == live.id());
                    at.map(|at| listed.swap_remove(at));
                }
                listed.extend((0..*copies).map(|_| live.clone()));
            };
            let under = |index: &mut BTreeMap<String, Vec<Live>>, path: &String| {
                change(index.entry(path.clone()).or_default());
                if index[path].is_empty() {
                    index.remove(path);
                }
            };
            match live.entry.kind {
                Kind::Data => under(&mut self.data, &live.entry.path),
                Kind::Equality { .. } => change(&mut self.equality),
                _ => live.targets().for_each(|path| under(&mut self.positional, path)),
            }
        }
    }

    /// The data files whose rows may change with these files.
    pub(super) fn touched(&self, changes: &[(Live, i64)]) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for (live, _) in changes {
            match live.entry.kind {
                Kind::Data => paths.extend([live.entry.path.clone()]),
                Kind::Equality { .. } => {
                    let reached = self.data.values().flatten().filter(|data| applies(live, data));
                    paths.extend(reached.map(|data| data.entry.path.clone()));
                }
                _ => paths.extend(live.targets().cloned()),
            }
        }
        paths
    }

    pub(super) fn forget(&mut self, path: &str) {
        self.matches.remove(path);
    }

    pub(super) fn copies(&self, path: &str) -> &[Live] {
        self.data.get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn visible(&mut self, path: &str, file: Option<&DataFile>) -> Vec<Visible> {
        self.copies(path).to_vec().into_iter().map(|live| self.resolve(live, file)).collect()
    }

    fn resolve(&mut self, live: Live, file: Option<&DataFile>) -> Visible {
        let path = &live.entry.path;
        let positional = self.positional.get(path).into_iter().flatten();
        let (vectors, files): (Vec<_>, Vec<_>) = positional
            .filter(|delete| applies(delete, &live))
            .partition(|delete| matches!(delete.entry.kind, Kind::Vector { .. }));
        let mut deleted = Positions::new();
        // A vector replaces the file's position deletes.
        for delete in if vectors.is_empty() { &files } else { &vectors } {
            if let Some(positions) = delete.deletes.as_ref().and_then(|it| it.positions.get(path)) {
                deleted |= positions;
            }
        }
        for delete in self.equality.iter().filter(|delete| applies(delete, &live)) {
            let equality = delete.deletes.as_ref().and_then(|it| it.equality.as_ref());
            if let Some((equality, file)) = equality.zip(file) {
                let known = self.matches.entry(path.clone()).or_default();
                deleted |= &*known
                    .entry(delete.entry.path.clone())
                    .or_insert_with(|| equality.matches(file));
            }
        }
        Visible { vectors: vectors.len(), live, deleted }
    }
}

fn applies(delete: &Live, data: &Live) -> bool {
    let partition = &delete.entry.partition;
    match delete.entry.kind {
        Kind::Equality { .. } => {
            data.sequence < delete.sequence
                && (delete.entry.is_unpartitioned || *partition == data.entry.partition)
        }
        _ => data.sequence <= delete.sequence && *partition == data.entry.partition,
    }
}
