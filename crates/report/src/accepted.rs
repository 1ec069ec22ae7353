//! A baseline that a team can review: a YAML file with one entry a finding.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chrono::NaiveDate;
use lakequake_history::text::{counted, printable};
use lakequake_scenario::{library, read_data};
use serde::Deserialize;

use crate::{Recurrence, Reported, RunFolder, RunResult, family};

const OPENING: &str = "\
# These findings do not fail a run that is given this file as its --baseline.
# `lakequake accept` adds and removes entries. Each `reason`, and each date as in 2027-03-31, is yours.
findings:
";
/// The spellings of a date that have one meaning.
const DATES: [&str; 7] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y", "%d-%B-%Y"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    findings: Vec<Entry>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub id: Id,
    /// Its name without a release.
    pub client: Option<String>,
    title: Option<String>,
    pub reason: Option<String>,
    /// The last day on which it holds.
    pub expires: Option<Day>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Id(pub String);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Day(pub NaiveDate);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let id = text.trim().to_lowercase();
        let is_id = id.len() == 12 && id.chars().all(|c| c.is_ascii_hexdigit());
        is_id
            .then_some(Self(id))
            .ok_or_else(|| format!("`{text}` is no finding's id, which has 12 hex digits"))
    }
}

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let read = |form: &&str| {
            let (day, rest) = NaiveDate::parse_and_remainder(text.trim(), form).ok()?;
            // A year of two digits could stand first or last. A time of day may follow.
            let is_whole = chrono::Datelike::year(&day) >= 1000
                && (rest.is_empty() || rest.starts_with(['T', ' ']));
            is_whole.then_some(Self(day))
        };
        let unclear = || {
            format!(
                "`{text}` is no date, or could mean two; write the year first, as in 2027-03-31"
            )
        };
        DATES.iter().find_map(read).ok_or_else(unclear)
    }
}

pub(crate) fn is_such_a_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<Entry>> {
    let file: File =
        read_data(&library::read(path)?.bytes).map_err(|it| it.in_file(path.display()))?;
    Ok(file.findings)
}

/// Where a finding's reproducer is kept.
pub(crate) fn reproducer(baseline: &Path, id: &str) -> PathBuf {
    baseline.with_extension("reproducers").join(format!("{id}.yaml"))
}

/// Adds a run's failing findings to the file, and removes those that the run showed to be gone.
/// Returns what it did, in lines for the user.
pub fn accept(run: &Path, path: &Path) -> anyhow::Result<String> {
    ensure!(is_such_a_file(path), "{} must end in .yaml", path.display());
    let (folder, mut result) = RunFolder::open(run)?;
    ensure!(
        result.findings.iter().all(|it| it.finding.symptom.is_some()),
        "{} has ids that several bugs may share; accept what `lakequake check` makes of it",
        run.display()
    );
    crate::causes::arrange(&mut result);
    let (text, entries) = match path.exists() {
        true => (lakequake_record::read_text(path)?, read(path)?),
        false => (OPENING.to_owned(), Vec::new()),
    };
    let is_gone = |entry: &Entry| is_gone(&entry.id.0, &result);
    let mut ids = BTreeSet::from_iter(entries.iter().map(|entry| &entry.id.0));
    let new = Vec::from_iter(
        result.findings.iter().filter(|it| it.fails() && ids.insert(&it.finding.id)),
    );

    let updated = updated(&text, |at| entries.get(at).is_some_and(is_gone), &new);
    let kept = Vec::from_iter(entries.iter().filter(|entry| !is_gone(entry)).cloned());
    let is_right = read_data::<File>(updated.as_bytes()).is_ok_and(|it| {
        it.findings.starts_with(&kept) && it.findings.len() == kept.len() + new.len()
    });
    ensure!(
        is_right,
        "cannot update {}: begin each of its entries with `- ` on a line of its own",
        path.display()
    );

    let mut lines = Vec::new();
    for reported @ Reported { finding, title, .. } in new.iter().copied() {
        lines.push(format!("added    {} {}", finding.id, printable(title)));
        if let Some(scenario) = folder.reproducer_to_retry(reported, &result) {
            replace(
                &reproducer(path, &Id::try_from(finding.id.clone()).map_err(anyhow::Error::msg)?.0),
                &scenario,
            )?;
        }
    }
    replace(path, &updated)?;
    for Entry { id: Id(id), title, .. } in entries.iter().filter(|entry| is_gone(entry)) {
        lines.push(format!("removed  {id} {}", printable(title.as_deref().unwrap_or_default())));
        let _ = std::fs::remove_file(reproducer(path, id));
    }
    lines.push(format!("{} has {}.\n", path.display(), counted(kept.len() + new.len(), "finding")));
    Ok(lines.join("\n"))
}

/// Only a reproducer that has passed as it is says so. A finding that merely did not come may be rare.
fn is_gone(id: &str, result: &RunResult) -> bool {
    let mut retrials = result.retrials.iter().filter(|it| it.id == id).peekable();
    retrials.peek().is_some()
        && retrials.all(|it| it.outcome == Recurrence::Absent && it.reason.is_none())
        && result.findings.iter().all(|it| !it.has_id(id))
}

/// Works on the lines, so that the user's comments and layout stay.
fn updated(text: &str, is_dropped: impl Fn(usize) -> bool, new: &[&Reported]) -> String {
    let first = text.lines().find(|line| line.trim_start().starts_with("- "));
    let indent = first.map_or("  ", |line| &line[..line.len() - line.trim_start().len()]);
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut lines, mut count) = (Vec::new(), 0);
    for line in text.lines() {
        count += usize::from(line.starts_with(&format!("{indent}- ")));
        let is_kept = count == 0 || !is_dropped(count - 1) || line.trim_start().starts_with('#');
        let is_empty_list = line.trim_end() == "findings: []" && !new.is_empty();
        lines.extend(is_kept.then(|| if is_empty_list { "findings:" } else { line }.to_owned()));
    }
    for Reported { finding, title, .. } in new {
        let quoted = |text: &str| serde_json::Value::from(printable(text));
        let (id, client, title) =
            (quoted(&finding.id), quoted(family(&finding.client)), quoted(title));
        lines.push(format!("{indent}- id: {id}"));
        let fields = [
            format!("client: {client}"),
            format!("title: {title}"),
            "reason:".into(),
            "expires:".into(),
        ];
        lines.extend(fields.map(|field| format!("{indent}  {field}")));
    }
    lines.join(ending) + ending
}

/// In one step, so that the file is whole whenever the command ends.
fn replace(path: &Path, content: &str) -> anyhow::Result<()> {
    let write = || -> std::io::Result<()> {
        let whole = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = whole.parent().unwrap_or(&whole);
        std::fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        draft.write_all(content.as_bytes())?;
        whole
            .metadata()
            .iter()
            .try_for_each(|old| draft.as_file().set_permissions(old.permissions()))?;
        draft.persist(&whole).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
