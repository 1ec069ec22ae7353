//! Finds the scenarios that the command line names: files, folders, and the shipped ones.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use include_dir::{Dir, DirEntry, include_dir};
use lakequake_history::text::nearest;

use crate::{Loader, Mistakes, Scenario, load};

static SHIPPED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../scenarios");

/// A scenario file's name for messages, and its content.
pub struct Source {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    is_shipped: bool,
}

/// Every scenario that the arguments name, in order and once each.
pub fn resolve(arguments: &[String], loader: &mut Loader) -> anyhow::Result<Vec<Scenario>> {
    let (mut found, mut mistakes) = (Vec::<(PathBuf, Scenario)>::new(), Vec::new());
    for source in arguments
        .iter()
        .map(|argument| sources(argument))
        .collect::<anyhow::Result<Vec<_>>>()?
        .into_iter()
        .flatten()
    {
        if found.iter().any(|(path, _)| *path == source.path) {
            continue;
        }
        let loaded = load(&source.bytes, loader);
        mistakes
            .extend(loaded.as_ref().err().iter().flat_map(|it| it.lines(source.path.display())));
        for scenario in loaded.unwrap_or_default() {
            if let Some((other, _)) = found.iter().find(|(_, other)| other.name == scenario.name) {
                bail!(
                    "{} and {} both give a scenario the name `{}`",
                    other.display(),
                    source.path.display(),
                    scenario.name
                );
            }
            let file = (!source.is_shipped).then(|| source.path.clone());
            found.push((source.path.clone(), Scenario { file, ..scenario }));
        }
    }
    anyhow::ensure!(mistakes.is_empty(), Mistakes(mistakes));
    loader.check_all_used()?;
    Ok(found.into_iter().map(|(_, scenario)| scenario).collect())
}

/// A shipped suite, whatever files of that name the working folder holds.
pub fn suite(name: &str, loader: &mut Loader) -> anyhow::Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    for Source { path, bytes, .. } in shipped_as(name)? {
        scenarios.extend(load(&bytes, loader).map_err(|bad| bad.in_file(path.display()))?);
    }
    Ok(scenarios)
}

fn sources(argument: &str) -> anyhow::Result<Vec<Source>> {
    let path = Path::new(argument);
    if path.exists() && !path.is_dir() {
        return Ok(vec![read(path)?]);
    }
    // A folder that only shares a suite's name, such as one for its results, does not hide the suite.
    let in_folder = if path.is_dir() { folder(path, 0)? } else { Vec::new() };
    let found = if in_folder.is_empty() { shipped(argument) } else { in_folder };
    match (found.is_empty(), path.is_dir()) {
        (false, _) => Ok(found),
        (true, true) => bail!("the folder {argument} holds no .yaml or .yml file"),
        (true, false) => bail!(
            "`{argument}` is no file, folder or shipped scenario; {}",
            nearest(argument, shipped_names())
        ),
    }
}

pub fn read(path: &Path) -> anyhow::Result<Source> {
    let mut bytes = Vec::new();
    // Enough for the parser to see that a file is past its limit, and no more.
    let read =
        std::fs::File::open(path).and_then(|file| file.take(2 << 20).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Source { path: path.to_owned(), bytes, is_shipped: false })
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
    })
}

fn folder(path: &Path, depth: u32) -> anyhow::Result<Vec<Source>> {
    let entries = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> =
        entries.with_context(|| format!("cannot list {}", path.display()))?;
    entries.sort();
    let mut found = Vec::new();
    for entry in entries.iter().filter(|entry| {
        !entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }) {
        if entry.is_dir() {
            anyhow::ensure!(depth < 16, "{} lies more than 16 folders deep", entry.display());
            // A run's folder holds copies of the scenarios that it ran.
            if !entry.join("result.json").exists() {
                found.extend(folder(entry, depth + 1)?);
            }
        } else if is_yaml(entry) && !path.join("result.json").exists() {
            found.push(read(entry)?);
        }
    }
    Ok(found)
}

/// Every shipped scenario file, by its path under `scenarios/`.
pub fn shipped_files() -> Vec<Source> {
    let mut pending = vec![&SHIPPED];
    let mut files = Vec::new();
    while let Some(folder) = pending.pop() {
        for entry in folder.entries() {
            match entry {
                DirEntry::Dir(inner) => pending.push(inner),
                DirEntry::File(file) if is_yaml(file.path()) => {
                    files.push(Source {
                        path: file.path().to_owned(),
                        bytes: file.contents().to_vec(),
                        is_shipped: true,
                    });
                }
                DirEntry::File(_) => {}
            }
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// The names that reach a shipped file: its own, and those of the folders above it.
fn names_of(path: &Path) -> Vec<String> {
    let path = path.with_extension("");
    let folders = path.ancestors().filter(|folder| folder.file_name().is_some());
    let names =
        folders.flat_map(|folder| [folder.as_os_str(), folder.file_name().unwrap_or_default()]);
    names.map(|name| name.to_string_lossy().into_owned()).collect()
}

fn shipped(name: &str) -> Vec<Source> {
    let is_named = |source: &Source| {
        names_of(&source.path).iter().any(|known| super::yaml::same_name(known, name))
    };
    shipped_files().into_iter().filter(is_named).collect()
}

/// The shipped files that a name reaches, of which there must be one.
pub fn shipped_as(name: &str) -> anyhow::Result<Vec<Source>> {
    let found = shipped(name);
    if found.is_empty() {
        bail!("`{name}` is no shipped scenario or suite; {}", nearest(name, shipped_names()));
    }
    Ok(found)
}

fn shipped_names() -> Vec<String> {
    shipped_files()
        .iter()
        .flat_map(|source| names_of(&source.path))
        .filter(|name| !name.contains('/'))
        .collect()
}
