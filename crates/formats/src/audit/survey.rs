//! One pass over a table: what its folder holds, and what has been found so far.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use lakequake_history::Format;

use super::{Amount, Audit, Defect, DefectKind, Facts, Object, Options, Source, names};
use crate::report::{Failure, Stop, guarded};

const PARALLEL_REQUESTS: usize = 16;
/// A file of metadata is decoded whole.
pub(crate) const METADATA_LIMIT_BYTES: u64 = 2 << 30;

pub(crate) struct Survey<'a> {
    pub(super) source: &'a dyn Source,
    pub(crate) options: Options,
    /// The key of the table's folder, with its closing slash.
    root: String,
    /// By name.
    pub(super) objects: BTreeMap<String, Object>,
    /// The names that some metadata mentions.
    pub(super) used: HashSet<String>,
    defects: BTreeMap<(DefectKind, String), Defect>,
    unchecked: BTreeSet<String>,
    out_of_reach: BTreeSet<String>,
    /// The folder that every commit changes, relative to the table.
    pub(crate) log_folder: &'static str,
    /// The table is not where its metadata says, so an absolute path may mean another machine.
    pub(crate) is_copy: bool,
    pub(crate) format_version: Option<String>,
    pub(crate) features: BTreeSet<String>,
    pub(crate) facts: Facts,
}

/// Why a file of metadata gave nothing.
pub(crate) enum Unread {
    Missing,
    Damaged(String),
    OutOfReach,
}

/// The log's folder as a survey saw it.
pub(super) struct LogListing {
    folder: String,
    keys: BTreeSet<String>,
}

impl LogListing {
    pub(super) fn is_unchanged(&self, source: &dyn Source) -> io::Result<bool> {
        let now = source.list(&self.folder)?.into_iter().map(|object| object.key);
        Ok(now.collect::<BTreeSet<_>>() == self.keys)
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(source: &'a dyn Source, options: Options) -> Self {
        Self {
            source,
            options,
            root: String::new(),
            objects: BTreeMap::new(),
            used: HashSet::new(),
            defects: BTreeMap::new(),
            unchecked: BTreeSet::new(),
            out_of_reach: BTreeSet::new(),
            log_folder: "",
            is_copy: false,
            format_version: None,
            features: BTreeSet::new(),
            facts: Facts::default(),
        }
    }

    /// Takes the folder at `key` for the table's, and lists it.
    pub(crate) fn enter(&mut self, key: &str) -> io::Result<()> {
        let key = self.source.canonical(key.trim_matches('/'));
        self.root = if key.is_empty() { key } else { format!("{key}/") };
        let named = |it: Object| Some((it.key.strip_prefix(&self.root)?.to_owned(), it));
        self.objects = self.source.list(&self.root)?.into_iter().filter_map(named).collect();
        self.facts.stored = Amount::of(self.objects.values().map(|object| object.size));
        Ok(())
    }

    /// The objects whose names begin so.
    pub(crate) fn under(&self, prefix: &str) -> impl Iterator<Item = (&str, &Object)> {
        let from = self.objects.range(prefix.to_owned()..);
        from.take_while(move |(name, _)| name.starts_with(prefix)).map(|(name, it)| (&**name, it))
    }

    /// The key of an absolute path or a URL, if it is in this store.
    pub(crate) fn locate(&self, path: &str) -> Option<String> {
        names::key_of(self.source, path).map(|key| self.source.canonical(&key))
    }

    pub(crate) fn root(&self) -> &str {
        self.root.trim_end_matches('/')
    }

    /// The name of a path that is absolute, or relative to the table.
    pub(crate) fn name(&self, path: &str) -> String {
        if names::is_relative(path) {
            return self.absolute_name(&format!("/{}{path}", self.root));
        }
        self.absolute_name(path)
    }

    /// The name of a path that should be absolute. A relative one is out of reach.
    pub(crate) fn absolute_name(&self, path: &str) -> String {
        let Some(mut key) = names::key_of(self.source, path) else { return names::foreign(path) };
        if !key.starts_with(&self.root) {
            key = self.source.canonical(&key);
        }
        key.strip_prefix(&self.root).map_or_else(|| format!("/{key}"), str::to_owned)
    }

    /// `None` for a file out of reach.
    pub(super) fn key(&self, name: &str) -> Option<String> {
        (!names::is_foreign(name)).then(|| match name.strip_prefix('/') {
            Some(key) => key.to_owned(),
            None => format!("{}{name}", self.root),
        })
    }

    /// Asks the store about what the listing lacks, since a listing is no snapshot.
    pub(crate) fn size(&self, name: &str) -> Result<Option<u64>, Stop> {
        match (self.objects.get(name), self.key(name)) {
            (Some(object), _) => Ok(Some(object.size)),
            (None, Some(key)) => self.source.size(&key).map_err(Stop::Io),
            (None, None) => Ok(None),
        }
    }

    /// Whether it proves nothing that a file was not found.
    pub(crate) fn is_out_of_reach(&self, name: &str) -> bool {
        names::is_foreign(name) || (self.is_copy && name.starts_with('/'))
    }

    pub(crate) fn decode<T>(
        &self,
        name: &str,
        decode: impl FnOnce(Bytes) -> Result<T, Failure>,
    ) -> Result<Result<T, Unread>, Stop> {
        let content = match (self.size(name)?, self.key(name)) {
            (Some(0), _) => return Ok(Err(Unread::Damaged("it is empty".into()))),
            (Some(METADATA_LIMIT_BYTES..), _) => {
                return Err(Stop::unknown(format!("metadata of 2 GiB or more, as in {name}")));
            }
            (Some(size), Some(key)) => self.source.read(&key, 0..size).map_err(Stop::Io)?,
            _ => None,
        };
        Ok(match content {
            Some(content) => guarded(|| decode(content))?.map_err(Unread::Damaged),
            None if self.is_out_of_reach(name) => Err(Unread::OutOfReach),
            None => Err(Unread::Missing),
        })
    }

    /// Reports a file of metadata that `user` needs. Gives the trouble of a version that needs it.
    pub(crate) fn unread(&mut self, name: &str, user: &str, unread: &Unread) -> String {
        match unread {
            Unread::Missing => {
                self.fail(
                    DefectKind::Missing,
                    name,
                    format!("It is missing, and {user} needs it."),
                );
                format!("lacks {name}")
            }
            Unread::Damaged(reason) => {
                let detail = format!("It cannot be decoded, and {user} needs it: {reason}.");
                self.fail(DefectKind::Unreadable, name, detail);
                format!("needs the damaged {name}")
            }
            Unread::OutOfReach => {
                self.out_of_reach.insert(name.to_owned());
                format!("needs {name}, which is out of reach")
            }
        }
    }

    pub(crate) fn mention(&mut self, name: &str) {
        if !self.used.contains(name) {
            self.used.insert(name.to_owned());
        }
    }

    pub(crate) fn fail(&mut self, kind: DefectKind, name: &str, detail: impl Into<String>) {
        self.report(kind, true, name, detail);
    }

    pub(crate) fn warn(&mut self, kind: DefectKind, name: &str, detail: impl Into<String>) {
        self.report(kind, false, name, detail);
    }

    /// A file has one defect of a kind: the first that fails, or else the first.
    pub(crate) fn report(
        &mut self,
        kind: DefectKind,
        fails: bool,
        name: &str,
        detail: impl Into<String>,
    ) {
        let key = (kind, name.to_owned());
        if self.defects.get(&key).is_none_or(|known| fails && !known.fails) {
            let defect = Defect { kind, fails, path: name.to_owned(), detail: detail.into() };
            self.defects.insert(key, defect);
        }
    }

    pub(super) fn is_log_damaged(&self) -> bool {
        self.defects.values().any(|it| it.fails && it.path.starts_with(self.log_folder))
    }

    pub(crate) fn leave_unchecked(&mut self, reason: String) {
        self.unchecked.insert(reason);
    }

    /// What we do not understand may explain anything that was found, so nothing is kept.
    pub(super) fn abstain(&mut self, reason: String) {
        self.defects.clear();
        self.facts = Facts { stored: self.facts.stored, ..Facts::default() };
        self.leave_unchecked(format!("lakequake cannot judge {reason}"));
    }

    pub(super) fn finish(mut self, format: Format) -> (Audit, LogListing) {
        if let Some(first) = self.out_of_reach.first() {
            let count = self.out_of_reach.len();
            self.unchecked
                .insert(format!("{count} of its files are out of reach, such as {first}"));
        }
        let log = LogListing {
            folder: format!("{}{}", self.root, self.log_folder),
            keys: self.under(self.log_folder).map(|(_, object)| object.key.clone()).collect(),
        };
        let audit = Audit {
            format,
            root: self.root,
            format_version: self.format_version,
            features: self.features,
            defects: self.defects.into_values().collect(),
            unchecked: self.unchecked.into_iter().collect(),
            facts: self.facts,
        };
        (audit, log)
    }
}

/// Maps items in their order, with several requests under way at once.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, Stop> + Sync,
) -> Result<Vec<R>, Stop> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    std::thread::scope(|scope| {
        for _ in 0..PARALLEL_REQUESTS.min(items.len()) {
            scope.spawn(|| {
                loop {
                    let at = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(at) else { break };
                    let outcome = work(item);
                    if outcome.is_err() {
                        next.store(items.len(), Ordering::Relaxed);
                    }
                    done.lock().expect("no holder panics").insert(at, outcome);
                }
            });
        }
    });
    done.into_inner().expect("no holder panics").into_values().collect()
}
