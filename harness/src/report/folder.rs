//! A run's folder: `result.json`, `trials/N/` and `findings/N/`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::Reproduction;
use super::result::{RESULT_VERSION, RunResult};
use crate::archive::EVENTS_FILE;

const RESULT_FILE: &str = "result.json";
const SCENARIO_FILE: &str = "scenario.yaml";

pub(crate) struct RunFolder {
    pub path: PathBuf,
}

impl RunFolder {
    /// Claims a folder for a new run. One that holds a run already is refused, and left as it is.
    pub(crate) fn create(wanted: Option<&Path>) -> anyhow::Result<Self> {
        let path = wanted.map(Path::to_owned).unwrap_or_else(|| {
            let unique = &uuid::Uuid::new_v4().simple().to_string()[..4];
            Path::new("results")
                .join(format!("{}-{unique}", chrono::Utc::now().format("%Y-%m-%dT%H-%M-%SZ")))
        });
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        let is_taken = [RESULT_FILE, "findings"].iter().any(|name| path.join(name).exists());
        match if is_taken {
            Err(std::io::ErrorKind::AlreadyExists.into())
        } else {
            std::fs::create_dir(path.join("trials"))
        } {
            Ok(()) => Ok(Self { path }),
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                bail!("{} holds a run already; name a new folder", path.display())
            }
            Err(error) => Err(error).with_context(|| format!("cannot write to {}", path.display())),
        }
    }

    /// Opens a stored run, given as its folder or as its `result.json`.
    pub(crate) fn open(path: &Path) -> anyhow::Result<(Self, RunResult)> {
        let file = if path.is_dir() { path.join(RESULT_FILE) } else { path.to_owned() };
        let bytes = std::fs::read(&file).with_context(|| {
            format!("{} is no run: cannot read {}", path.display(), file.display())
        })?;
        let result: RunResult = serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is no result of lakequake", file.display()))?;
        ensure!(
            result.result_version <= RESULT_VERSION,
            "{} is from a newer lakequake",
            file.display()
        );
        Ok((Self { path: file.parent().unwrap_or(Path::new("")).to_owned() }, result))
    }

    /// The name of a trial's folder, relative to the run's.
    pub(crate) fn trial_name(number: u64) -> String {
        format!("trials/{number:06}")
    }

    /// Every trial that left a history, even one that a killed run could not list.
    pub(crate) fn trials(&self) -> anyhow::Result<Vec<String>> {
        let folder = self.path.join("trials");
        let mut names = Vec::new();
        for entry in std::fs::read_dir(&folder)
            .with_context(|| format!("cannot list {}", folder.display()))?
        {
            let entry = entry?;
            if entry.path().join(EVENTS_FILE).metadata().is_ok_and(|file| file.len() > 0) {
                names.push(format!("trials/{}", entry.file_name().display()));
            }
        }
        names.sort();
        Ok(names)
    }

    /// Keeps the scenario as a trial ran it, with its seed and its client.
    pub(crate) fn write_scenario(&self, trial: &str, yaml: &str) -> anyhow::Result<()> {
        std::fs::create_dir_all(self.path.join(trial))?;
        Ok(std::fs::write(self.path.join(trial).join(SCENARIO_FILE), yaml)?)
    }

    /// The file that `write_scenario` wrote in a trial's folder.
    pub(crate) fn scenario_of(trial: &Path) -> PathBuf {
        trial.join(SCENARIO_FILE)
    }

    /// Writes the overlap matrix as a page, if the run has one.
    pub(crate) fn write_overlap(&self, result: &RunResult) -> anyhow::Result<()> {
        if !result.overlap.is_empty() {
            let page = super::searches::overlap_page(&result.overlap);
            std::fs::write(self.path.join("overlap.md"), page)?;
        }
        Ok(())
    }

    /// Gives each finding that has no reproducer the scenario of its trial, which is in `source`.
    pub(crate) fn write_reproducers(
        &self,
        result: &mut RunResult,
        source: &Self,
    ) -> anyhow::Result<()> {
        for (number, reported) in (1..).zip(&mut result.findings) {
            if let Ok(mut yaml) =
                std::fs::read_to_string(source.path.join(&reported.history).join(SCENARIO_FILE))
            {
                if let Some(trials) = reported.reproduction.and_then(Reproduction::trials_needed) {
                    yaml += &format!("trials: {trials}\n");
                }
                let folder = format!("findings/{number}");
                self.write_scenario(&folder, &yaml)?;
                reported.reproducer = Some(format!("{folder}/{SCENARIO_FILE}"));
            }
        }
        Ok(())
    }

    /// Replaces `result.json` in one step, so that it is whole whenever the run ends.
    pub(crate) fn write_result(&self, result: &RunResult) -> anyhow::Result<()> {
        let (draft, target) = (self.path.join(".result.json"), self.path.join(RESULT_FILE));
        let write = || -> anyhow::Result<()> {
            let mut file = std::io::BufWriter::new(std::fs::File::create(&draft)?);
            serde_json::to_writer_pretty(&mut file, result)?;
            writeln!(file)?;
            file.flush()?;
            Ok(std::fs::rename(&draft, &target)?)
        };
        write().with_context(|| format!("cannot write {}", target.display()))
    }
}
