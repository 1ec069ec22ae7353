//! File groups, and the rows of each one's latest slice.
//!
//! A slice is a base file with the log files that came after it. The latest is that of the base
//! file whose instant was *requested* last, whatever the order in which the instants completed. So
//! two writers that rewrite one group unchecked lose one's change, here as in any reader.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use lakequake_history::{Row, RowSet};

use super::log::Edit;
use super::paths::Time;
use super::records::Record;
use crate::report::Stop;

#[derive(Clone)]
pub(super) struct File<T> {
    pub(super) path: String,
    pub(super) size: Option<u64>,
    /// Absent if the file could not be read.
    pub(super) content: Option<Arc<Vec<T>>>,
}

/// The order in which log files apply: the time, version and write token in their names.
pub(super) type LogOrder = (Time, i64, String);

#[derive(Clone, Default)]
pub(super) struct Group {
    base: Option<(Time, File<Record>)>,
    /// Each with a time, such that a base file requested after it holds the log's changes.
    logs: BTreeMap<LogOrder, (Time, File<Edit>)>,
    /// A replace commit ended the group. Files that come later are never read.
    is_replaced: bool,
}

impl Group {
    pub(super) fn add_base(&mut self, time: Time, file: File<Record>) {
        if !self.is_replaced && self.base_time() <= Some(time) {
            self.base = Some((time, file));
            self.logs.retain(|_, (until, _)| *until >= time);
        }
    }

    pub(super) fn add_log(&mut self, order: LogOrder, until: Time, file: File<Edit>) {
        if !self.is_replaced && self.base_time() <= Some(until) {
            self.logs.insert(order, (until, file));
        }
    }

    pub(super) fn replace(&mut self) {
        *self = Self { is_replaced: true, ..Self::default() };
    }

    fn base_time(&self) -> Option<Time> {
        self.base.as_ref().map(|(time, _)| *time)
    }

    /// The slice's files, with their sizes.
    pub(super) fn files(&self) -> BTreeMap<&String, Option<u64>> {
        let base = self.base.iter().map(|(_, file)| (&file.path, file.size));
        base.chain(self.logs.values().map(|(_, file)| (&file.path, file.size))).collect()
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.base.iter().any(|(_, file)| file.content.is_none())
            || self.logs.values().any(|(_, file)| file.content.is_none())
    }

    pub(super) fn rows(&self) -> Result<RowSet, Stop> {
        let logs = self.logs.values().filter_map(|(_, file)| file.content.as_deref());
        let edits: HashMap<&str, Option<&Row>> =
            logs.flatten().map(|(key, row)| (key.as_str(), row.as_ref())).collect();
        let mut rows: Vec<Row> = edits.values().flatten().copied().cloned().collect();
        let mut edited = HashSet::new();
        for record in self.base.iter().filter_map(|(_, file)| file.content.as_deref()).flatten() {
            match record.key.as_deref() {
                None if !edits.is_empty() => {
                    return Err(Stop::unknown("log files over records without keys"));
                }
                // Readers that merge by key and readers that merge by position differ on these.
                Some(key) if edits.contains_key(key) => {
                    if !edited.insert(key) {
                        return Err(Stop::unknown("a log record whose key a base file repeats"));
                    }
                }
                _ => rows.push(record.row.clone()),
            }
        }
        Ok(RowSet::new(rows))
    }
}
