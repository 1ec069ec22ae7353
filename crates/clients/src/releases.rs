//! The releases of a client, as its own index lists them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use pep440_rs::Version;

use crate::manifest::Source;
use crate::python::Python;
use crate::{Manifest, Reaper, maven};

const INDEX_DEADLINE: Duration = Duration::from_secs(120);

/// False if either is no version.
pub fn is_older(one: &str, other: &str) -> bool {
    matches!((one.parse::<Version>(), other.parse::<Version>()), (Ok(one), Ok(other)) if one < other)
}

/// Those after `first` and before `last`, oldest first, without candidates. A release that has been
/// yanked is among them, since a bug is the usual reason for that.
pub async fn releases_between(
    manifest: &Manifest,
    (first, last): (&str, &str),
    reaper: &Arc<Reaper>,
) -> anyhow::Result<Vec<String>> {
    let listed = match &manifest.source {
        Source::Builtin => Ok(Vec::new()),
        Source::Pypi => of_python_index(&manifest.name, reaper).await,
        Source::Maven { index, .. } => maven::versions(index, last, reaper).await,
    };
    let listed =
        listed.with_context(|| format!("cannot list the releases of {}", manifest.name))?;
    let between = listed.into_iter().filter(|it| is_older(first, it) && is_older(it, last));
    let ordered = between.filter_map(|text| Some((text.parse::<Version>().ok()?, text)));
    let releases = ordered.filter(|(version, _)| !version.any_prerelease() && !version.is_local());
    Ok(BTreeMap::from_iter(releases).into_values().collect())
}

/// uv itself would leave out what is yanked. Like it, this goes by the first index that has the name.
async fn of_python_index(name: &str, reaper: &Arc<Reaper>) -> anyhow::Result<Vec<String>> {
    let client = reqwest::Client::builder().timeout(INDEX_DEADLINE).build()?;
    for index in Python::find(reaper)?.indexes().await? {
        let page = async {
            let reply =
                client.get(format!("{}/{name}/", index.trim_end_matches('/'))).send().await?;
            match reply.status() {
                reqwest::StatusCode::NOT_FOUND => Ok(None),
                _ => reply.error_for_status()?.text().await.map(Some),
            }
        };
        // The index's URL may hold a password.
        if let Some(page) = page.await.map_err(reqwest::Error::without_url)? {
            return Ok(versions_on(&page, name));
        }
    }
    bail!("no index has it")
}

/// The versions in the names of the wheels and source archives that a page lists.
fn versions_on(page: &str, name: &str) -> Vec<String> {
    let start = format!("{}-", name.replace('-', "_"));
    let files =
        page.split(['"', '/', '<', '>', '#']).filter_map(|it| it.trim().strip_prefix(&start));
    let version =
        |rest: &str| Some(rest.strip_suffix(".tar.gz").or(rest.split('-').next())?.to_owned());
    files.filter_map(version).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_gives_the_version_of_each_file_even_if_it_is_yanked() {
        let page = r#"<a href="../lake-1.0.tar.gz#sha256=1">lake-1.0.tar.gz</a><a href="x/other-3.tar.gz">
            <a href="y" data-yanked="">lake-1.10.0-cp310-abi3-linux.whl</a>"#;
        assert_eq!(versions_on(page, "lake"), ["1.0", "1.0", "1.10.0"]);
        assert!(is_older("1.9", "1.10.0") && !is_older("1.0", "1.0.0") && !is_older("x", "1"));
    }
}
