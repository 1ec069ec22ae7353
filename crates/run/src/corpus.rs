//! The folder in which `explore` keeps coverage and reproducers between runs.
//!
//! Each file appears whole, under a name that no other content has. So runs can share the folder
//! with no lock, and two copies of it can be poured together.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use lakequake_report::Reproducer;
use lakequake_scenario::seeds;
use lakequake_search::Coverage;
use parking_lot::Mutex;

use crate::Progress;

/// For each client. Those that have not shown a finding for the longest time go first.
const MOST_REPRODUCERS: usize = 200;
const COVERAGE: (&str, &str) = ("coverage-", ".json");
const REPRODUCER: (&str, &str) = ("finding-", ".yaml");
const DRAFT: (&str, &str) = (".draft-", "");
/// An older draft is that of a run that was killed.
const LONGEST_DRAFT: Duration = Duration::from_mins(10);

pub(crate) struct Corpus {
    path: PathBuf,
    /// For each client, the files of coverage that this run's next one replaces, and their sum.
    absorbed: Mutex<BTreeMap<String, (Vec<PathBuf>, Coverage)>>,
}

impl Corpus {
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        std::fs::create_dir_all(path)
            .and_then(|()| tempfile::tempfile_in(path))
            .with_context(|| format!("--corpus: cannot write to {}", path.display()))?;
        Ok(Self { path: path.to_owned(), absorbed: Mutex::default() })
    }

    fn folder(&self, family: &str) -> PathBuf {
        let is_plain = family.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
        self.path.join(if is_plain {
            family.to_owned()
        } else {
            format!("exec-{:x}", seeds::derive(0, family))
        })
    }

    /// The client's files of one kind, the newest first, each with the middle of its name.
    fn files(
        &self,
        family: &str,
        (start, end): (&str, &str),
    ) -> anyhow::Result<Vec<(SystemTime, String, PathBuf)>> {
        let folder = self.folder(family);
        let entries = std::fs::create_dir_all(&folder).and_then(|()| std::fs::read_dir(&folder));
        let entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
        let file = |entry: std::fs::DirEntry| {
            let middle =
                entry.file_name().to_str()?.strip_prefix(start)?.strip_suffix(end)?.to_owned();
            Some((entry.metadata().ok()?.modified().ok()?, middle, entry.path()))
        };
        let mut files = Vec::from_iter(entries.flatten().filter_map(file));
        files.sort_by(|a, b| b.cmp(a));
        Ok(files)
    }

    pub(crate) fn coverage(
        &self,
        family: &str,
        progress: &dyn Progress,
    ) -> anyhow::Result<Coverage> {
        let (mut seen, mut paths, mut sum) = (Vec::new(), Vec::new(), Coverage::default());
        // Another run may replace a file before it is read, and the next listing then has the new one.
        while let Some((.., path)) =
            self.files(family, COVERAGE)?.into_iter().find(|it| !seen.contains(&it.2))
        {
            match std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
                Ok(coverage) => {
                    sum.merge(coverage);
                    paths.push(path.clone());
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => progress.warn(&format!(
                    "{} cannot be read, and is left alone: {error}",
                    path.display()
                )),
            }
            seen.push(path);
        }
        self.absorbed.lock().insert(family.to_owned(), (paths, sum.clone()));
        Ok(sum)
    }

    pub(crate) fn keep_coverage(&self, family: &str, coverage: &Coverage) -> anyhow::Result<()> {
        let mut absorbed = self.absorbed.lock();
        let (paths, sum) = absorbed.entry(family.to_owned()).or_default();
        sum.merge(coverage.clone());
        let name = format!("{}{:016x}{}", COVERAGE.0, rand::random::<u64>(), COVERAGE.1);
        let new = self.write(family, &name, &serde_json::to_vec(&sum.clone().bounded())?)?;
        let is_left_over = |time: &SystemTime| time.elapsed().is_ok_and(|age| age > LONGEST_DRAFT);
        let drafts = self.files(family, DRAFT)?.into_iter().filter(|it| is_left_over(&it.0));
        let surplus = self.files(family, REPRODUCER)?.into_iter().skip(MOST_REPRODUCERS);
        for path in std::mem::replace(paths, vec![new])
            .into_iter()
            .chain(drafts.chain(surplus).map(|it| it.2))
        {
            let _ = std::fs::remove_file(path);
        }
        Ok(())
    }

    pub(crate) fn reproducers(&self, family: &str) -> anyhow::Result<Vec<Reproducer>> {
        let read = |(_, id, path): (_, String, PathBuf)| {
            Some(Reproducer {
                id,
                family: family.to_owned(),
                yaml: lakequake_record::read_text(&path).ok()?,
            })
        };
        Ok(self.files(family, REPRODUCER)?.into_iter().filter_map(read).collect())
    }

    /// One that is there already stays as it is, and counts as new.
    pub(crate) fn keep_reproducer(&self, family: &str, id: &str, yaml: &str) -> anyhow::Result<()> {
        let name = format!("{}{id}{}", REPRODUCER.0, REPRODUCER.1);
        let known = std::fs::File::open(self.folder(family).join(&name));
        match known.and_then(|file| file.set_modified(SystemTime::now())) {
            Ok(()) => Ok(()),
            Err(_) => self.write(family, &name, yaml.as_bytes()).map(drop),
        }
    }

    fn write(&self, family: &str, name: &str, content: &[u8]) -> anyhow::Result<PathBuf> {
        let (folder, path) = (self.folder(family), self.folder(family).join(name));
        let write = || -> std::io::Result<()> {
            let mut draft = tempfile::Builder::new()
                .prefix(DRAFT.0)
                .make_in(&folder, |it| std::fs::File::create_new(it))?;
            draft.write_all(content)?;
            draft.persist(&path).map(drop).map_err(|error| error.error)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_bounded_and_leaves_other_files_alone() {
        let folder = tempfile::tempdir().unwrap();
        let corpus = Corpus::open(folder.path()).unwrap();
        assert!(corpus.reproducers("lake").unwrap().is_empty());
        std::fs::write(folder.path().join("lake/notes.yaml"), "mine").unwrap();
        for id in 0..MOST_REPRODUCERS + 20 {
            corpus.keep_reproducer("lake", &id.to_string(), "text").unwrap();
        }
        (0..3).for_each(|_| corpus.keep_coverage("lake", &Coverage::default()).unwrap());
        assert_eq!(corpus.reproducers("lake").unwrap().len(), MOST_REPRODUCERS);
        assert_eq!(
            std::fs::read_dir(folder.path().join("lake")).unwrap().count(),
            MOST_REPRODUCERS + 2
        );
        assert_eq!(corpus.folder("exec:../../x").parent(), Some(folder.path()));
    }
}
