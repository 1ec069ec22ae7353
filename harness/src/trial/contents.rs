//! A table's objects as they were written. Reading them from the store would race with cleanups.

use std::collections::{HashMap, VecDeque};
use std::io;

use bytes::Bytes;
use lakequake_formats::{Files, Follower};
use lakequake_gateway::Blob;
use lakequake_history::{Class, Filter};

/// How much of what was deleted stays at hand, for a commit that names a file after its deletion.
const DELETED_BYTES_KEPT: u64 = 32 << 20;

#[derive(Clone, Default)]
pub(super) struct Contents {
    live: HashMap<String, (Class, Blob)>,
    deleted: VecDeque<(String, Blob)>,
    deleted_bytes: u64,
}

impl Contents {
    pub(super) fn store(&mut self, path: &str, class: Class, content: Blob) {
        self.live.insert(path.to_owned(), (class, content));
    }

    pub(super) fn delete(&mut self, path: &str) {
        let Some((path, (_, content))) = self.live.remove_entry(path) else { return };
        // An empty object takes room too.
        let room = |(path, content): &(String, Blob)| path.len() as u64 + content.len();
        let deleted = (path, content);
        self.deleted_bytes += room(&deleted);
        self.deleted.push_back(deleted);
        while self.deleted_bytes > DELETED_BYTES_KEPT {
            self.deleted_bytes -=
                self.deleted.pop_front().as_ref().map_or(self.deleted_bytes, room);
        }
    }

    /// The files that still exist and hold rows that the filter on keys selects, with how many.
    pub(super) fn holding(
        &self,
        filter: &Filter,
        reader: &dyn Follower,
    ) -> anyhow::Result<Vec<(String, u64)>> {
        let mut found = Vec::new();
        for (path, (_, content)) in self
            .live
            .iter()
            .filter(|(_, (class, content))| *class == Class::Data && !content.is_empty())
        {
            let rows = reader
                .rows_in(content.read()?)
                .ok_or_else(|| anyhow::anyhow!("cannot search {path} for erased rows"))?;
            let count = rows.iter().filter(|row| filter.selects(row)).count() as u64;
            found.extend((count > 0).then(|| (path.clone(), count)));
        }
        found.sort();
        Ok(found)
    }
}

impl Files for Contents {
    fn get(&self, path: &str) -> io::Result<Option<Bytes>> {
        let deleted =
            || self.deleted.iter().rfind(|(known, _)| known == path).map(|(_, content)| content);
        self.live.get(path).map(|(_, content)| content).or_else(deleted).map(Blob::read).transpose()
    }
}
