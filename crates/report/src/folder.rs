//! A run's folder: `result.json`, the reports, `trials/N/` and `findings/N/`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use lakequake_record::archive::EVENTS_FILE;
use lakequake_record::metadata;

use crate::html::Histories;
use crate::result::{RESULT_VERSION, Reported, RunResult};
use crate::{Reproduction, Retrial, html, junit, markdown};

pub(crate) const RESULT_FILE: &str = "result.json";
pub(crate) const PAGE_FILE: &str = "report.html";
const SCENARIO_FILE: &str = "scenario.yaml";
const SCRIPT_FILE: &str = "repro.py";
const DRAFT_FILE: &str = ".result.json";
/// Every name that a run may write in its folder.
const NAMES: [&str; 9] = [
    RESULT_FILE,
    "trials",
    "findings",
    DRAFT_FILE,
    PAGE_FILE,
    "summary.md",
    "junit.xml",
    "scorecard.md",
    "overlap.md",
];

pub struct RunFolder {
    pub path: PathBuf,
}

impl RunFolder {
    /// Claims a folder for a new run. One in which the run would replace anything is refused.
    pub fn create(wanted: Option<&Path>) -> anyhow::Result<Self> {
        let path = wanted.map(Path::to_owned).unwrap_or_else(|| {
            let unique = &uuid::Uuid::new_v4().simple().to_string()[..4];
            Path::new("results")
                .join(format!("{}-{unique}", chrono::Utc::now().format("%Y-%m-%dT%H-%M-%SZ")))
        });
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Self::ensure_free(&path)?;
        match std::fs::create_dir(path.join("trials")) {
            Ok(()) => Ok(Self { path }),
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                bail!("{} holds a run already; name a new folder", path.display())
            }
            Err(error) => Err(error).with_context(|| format!("cannot write to {}", path.display())),
        }
    }

    /// A link counts as it is, even if it leads nowhere.
    pub fn ensure_free(path: &Path) -> anyhow::Result<()> {
        match NAMES.into_iter().find(|name| path.join(name).symlink_metadata().is_ok()) {
            None => Ok(()),
            Some(RESULT_FILE | "trials") => {
                bail!("{} holds a run already; name a new folder", path.display())
            }
            Some(name) => {
                bail!(
                    "{} holds a `{name}`, which a run would replace; name a new folder",
                    path.display()
                )
            }
        }
    }

    /// Takes back what a run that has had no trial has written.
    pub fn give_up(&self) {
        let _ = std::fs::remove_file(self.path.join(RESULT_FILE));
        let _ = std::fs::remove_dir(self.path.join("trials"));
    }

    /// Opens a stored run, given as its folder or as its `result.json`.
    pub fn open(path: &Path) -> anyhow::Result<(Self, RunResult)> {
        let file = if path.is_dir() { path.join(RESULT_FILE) } else { path.to_owned() };
        let text = lakequake_record::read_text(&file)
            .with_context(|| format!("{} is no run", path.display()))?;
        #[derive(serde::Deserialize)]
        struct Versioned {
            result_version: u32,
        }
        // A later version may not fit our types, so its number is read first.
        let foreign = || format!("{} is no result of lakequake", file.display());
        let Versioned { result_version } = serde_json::from_str(&text).with_context(foreign)?;
        ensure!(result_version <= RESULT_VERSION, "{} is from a newer lakequake", file.display());
        let result = serde_json::from_str(&text).with_context(foreign)?;
        Ok((Self { path: file.parent().unwrap_or(Path::new("")).to_owned() }, result))
    }

    /// The name of a trial's folder, relative to the run's.
    pub fn trial_name(number: u64) -> String {
        format!("trials/{number:06}")
    }

    /// Every trial that left a history, even one that a killed run could not list.
    pub fn trials(&self) -> anyhow::Result<Vec<String>> {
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
    pub fn write_scenario(&self, trial: &str, yaml: &str) -> anyhow::Result<()> {
        self.write(&format!("{trial}/{SCENARIO_FILE}"), yaml)
    }

    /// The file that `write_scenario` wrote in a trial's folder.
    pub fn scenario_of(trial: &Path) -> PathBuf {
        trial.join(SCENARIO_FILE)
    }

    /// Where a trial keeps the script of one of its findings.
    pub fn script_of(&self, reported: &Reported) -> PathBuf {
        self.path.join(&reported.history).join(format!("repro-{}.py", reported.finding.id))
    }

    /// A file that a stored result names. `None` if it is not there, or would lie outside the folder.
    fn read(&self, name: &str) -> Option<String> {
        is_within(name).then(|| lakequake_record::read_text(&self.path.join(name)).ok())?
    }

    /// A stored finding's scenario, with enough `trials` that a pass of them all means something.
    pub(crate) fn reproducer_to_retry(
        &self,
        reported: &Reported,
        result: &RunResult,
    ) -> Option<String> {
        let yaml = self.read(reported.reproducer.as_ref()?)?;
        let cell = result
            .matrix
            .iter()
            .find(|it| it.histories.contains(&reported.history) && !it.generated);
        let (shown, tries) = match (reported.reproduction, cell.map(|it| it.trials)) {
            (_, Some(it)) => {
                (it.fail.min(reported.finding.count) as u32, (it.pass + it.fail) as u32)
            }
            (Some(it), _) => (it.reproduced + 1, it.tries + 1),
            (None, None) => (1, 1),
        };
        let lines = yaml.lines().filter(|line| !line.starts_with("trials:"));
        let trials = format!("trials: {}\n", Retrial::passes_to_trust(shown, tries));
        Some(Vec::from_iter(lines.chain([&*trials])).join("\n"))
    }

    /// Copies one of the folders that `trials` lists in another run.
    pub fn copy_trial(&self, source: &Self, trial: &str) -> anyhow::Result<()> {
        copy_folder(&source.path.join(trial), &self.path.join(trial))
    }

    /// Writes the result of a finished run, whose trials are in `source`, and all its reports.
    pub fn write_all(&self, result: &mut RunResult, source: &Self) -> anyhow::Result<()> {
        let mut contents = Vec::new();
        for (number, reported) in (1..).zip(&mut result.findings) {
            let scenario = source.reproducer(reported);
            let script = scenario
                .as_ref()
                .and_then(|_| std::fs::read_to_string(source.script_of(reported)).ok());
            let tables = source.path.join(&reported.history).join(metadata::FOLDER);
            let path = |is_there: bool, name| is_there.then(|| format!("findings/{number}/{name}"));
            reported.reproducer = path(scenario.is_some(), SCENARIO_FILE);
            reported.script = path(script.is_some(), SCRIPT_FILE);
            reported.tables =
                path(is_within(&reported.history) && tables.is_dir(), metadata::FOLDER);
            contents.push(([script, scenario], tables));
        }
        self.write_result(result)?;

        for ((number, reported), (texts, tables)) in (1..).zip(&result.findings).zip(&contents) {
            let texts = texts.each_ref().map(Option::as_deref);
            self.write(
                &format!("findings/{number}/report.md"),
                &markdown::finding(reported, result, texts),
            )?;
            for (path, text) in [&reported.script, &reported.reproducer].into_iter().zip(texts) {
                path.iter().zip(text).try_for_each(|(path, text)| self.write(path, text))?;
            }
            reported
                .tables
                .iter()
                .try_for_each(|path| copy_folder(tables, &self.path.join(path)))?;
        }
        if !result.overlap.is_empty() {
            self.write("overlap.md", &super::searches::overlap_page(&result.overlap))?;
        }
        let path = std::path::absolute(source.path.join("."))?;
        let url = url::Url::from_directory_path(&path).ok().filter(|_| source.path != self.path);
        let histories = Histories { path: &path, url: url.as_ref().map_or("", url::Url::as_str) };
        if let Some(scorecard) = &result.scorecard {
            self.write("scorecard.md", &markdown::scorecard(scorecard, result, histories.url))?;
        }
        self.write("summary.md", &markdown::summary(result))?;
        self.write("junit.xml", &junit::report(result)?)?;
        self.write(PAGE_FILE, &html::page(result, histories))
    }

    /// The scenario of a finding's trial in this folder.
    pub fn reproducer(&self, reported: &Reported) -> Option<String> {
        let trial = Some(&reported.history).filter(|history| !history.is_empty())?;
        let yaml = std::fs::read_to_string(Self::scenario_of(&self.path.join(trial))).ok()?;
        let trials = reported.reproduction.and_then(Reproduction::trials_needed);
        Some(yaml + &trials.map(|trials| format!("trials: {trials}\n")).unwrap_or_default())
    }

    fn write(&self, name: &str, content: &str) -> anyhow::Result<()> {
        let path = self.path.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.path))
            .and_then(|()| write_new(&path, |file| file.write_all(content.as_bytes())))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Replaces `result.json` in one step, so that it is whole whenever the run ends.
    pub fn write_result(&self, result: &RunResult) -> anyhow::Result<()> {
        let (draft, target) = (self.path.join(DRAFT_FILE), self.path.join(RESULT_FILE));
        let written = write_new(&draft, |file| {
            serde_json::to_writer_pretty(&mut *file, result)?;
            writeln!(file)
        });
        (written.and_then(|()| std::fs::rename(&draft, &target)))
            .with_context(|| format!("cannot write {}", target.display()))
    }
}

fn is_within(name: &str) -> bool {
    !name.is_empty() && Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
}

/// It follows no link.
fn copy_folder(from: &Path, to: &Path) -> anyhow::Result<()> {
    let copy = || -> anyhow::Result<()> {
        std::fs::create_dir(to)?;
        for entry in walkdir::WalkDir::new(from).follow_root_links(false).min_depth(1) {
            let entry = entry?;
            let target = to.join(entry.path().strip_prefix(from)?);
            if entry.file_type().is_dir() {
                std::fs::create_dir(target)?;
            } else if entry.file_type().is_file() {
                std::fs::copy(entry.path(), target)?;
            }
        }
        Ok(())
    };
    copy().with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Makes a file whole or not at all. It replaces none and follows no link, even one that is new.
fn write_new(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create_new(path)?);
    fill(&mut file).and_then(|()| file.flush()).inspect_err(|_| drop(std::fs::remove_file(path)))
}
