//! `lakequake scenarios`: lists the shipped scenarios, or copies them out to be edited.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use lakequake_run::Failure;
use lakequake_scenario::library::Source;
use lakequake_scenario::{Loader, library, load};

pub(super) fn scenarios(names: &[String], copy_to: Option<&Path>) -> Result<String, Failure> {
    let mut sources = if names.is_empty() { library::shipped_files() } else { Vec::new() };
    for name in names {
        sources.extend(library::shipped_as(name).map_err(Failure::usage)?);
    }
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    sources.dedup_by(|a, b| a.path == b.path);
    match copy_to {
        Some(folder) => copy(&sources, folder).map_err(Failure::usage),
        None => list(&sources).map_err(Failure::broke),
    }
}

fn list(sources: &[Source]) -> anyhow::Result<String> {
    let mut listing = String::new();
    for Source { path, bytes, .. } in sources {
        let loaded = load(bytes, &mut Loader::default());
        let claim = &loaded.map_err(|problem| problem.in_file(path.display()))?[0].claim;
        listing += &format!("{}: {claim}\n", path.with_extension("").display());
    }
    Ok(listing)
}

fn copy(sources: &[Source], folder: &Path) -> anyhow::Result<String> {
    let targets: Vec<_> = sources.iter().map(|source| folder.join(&source.path)).collect();
    for target in &targets {
        ensure!(
            target.symlink_metadata().is_err(),
            "{} exists already, so nothing was copied",
            target.display()
        );
    }
    for (target, source) in targets.iter().zip(sources) {
        std::fs::create_dir_all(target.parent().unwrap_or(folder))
            .and_then(|()| std::fs::File::create_new(target)?.write_all(&source.bytes))
            .with_context(|| format!("cannot write {}", target.display()))?;
    }
    Ok(targets.iter().map(|target| format!("{}\n", target.display())).collect())
}
