//! Python clients: a cached environment for each release, made with `uv` on first use.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use include_dir::{Dir, include_dir};
use tokio::process::Command;
use twox_hash::XxHash3_64;

use super::cache::{self, output};
use super::spec::{PythonSpec, Release, release_numbers};
use crate::reaper::Reaper;

/// The packages that have a driver, with the oldest release that it drives.
pub(super) const PACKAGES: [(&str, &str); 2] = [("deltalake", "0.16"), ("pyiceberg", "0.7")];

static DRIVERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../drivers/python/lakequake_drivers");

/// The releases of Python for which the oldest and the newest clients both have wheels.
const PYTHONS: &str = ">=3.10,<3.13";

pub(super) struct Installed {
    /// With `latest` resolved.
    pub spec: PythonSpec,
    /// Runs the driver. A socket's path may follow.
    pub command: Vec<OsString>,
}

pub(super) async fn install(spec: &PythonSpec, reaper: &Arc<Reaper>) -> anyhow::Result<Installed> {
    let (python, name) = (Python::find(reaper)?, spec.name);
    let (release, version) = match &spec.release {
        Release::Version(version) => (spec.release.clone(), version.clone()),
        Release::Wheel(path) => {
            let version =
                path.file_name().and_then(OsStr::to_str).and_then(|file| file.split('-').nth(1));
            (spec.release.clone(), version.context("the wheel's name holds no version")?.to_owned())
        }
        Release::Latest => {
            let version = python.latest(name).await;
            let version =
                version.with_context(|| format!("cannot find the latest release of {name}"))?;
            (Release::Version(version.clone()), version)
        }
    };
    let (requirement, content) = match &release {
        Release::Wheel(path) => (std::path::absolute(path)?.into_os_string(), std::fs::read(path)?),
        _ => (format!("{name}=={version}").into(), Vec::new()),
    };

    let companions = format!("{name}/companions.ini");
    let companions =
        DRIVERS.get_file(&companions).and_then(|file| file.contents_utf8()).unwrap_or_default();
    let wanted = requirements(companions, &version, &spec.pins);
    let title = format!("{name} {version}");
    let environment = python.environment(&title, Some(&requirement), &wanted, &content).await?;
    let command = python.command(&environment, "lakequake_drivers", name);
    Ok(Installed { spec: PythonSpec { release, ..spec.clone() }, command })
}

/// The user's `uv`, and the drivers' source.
pub(super) struct Python {
    uv: PathBuf,
    sources: PathBuf,
    reaper: Arc<Reaper>,
}

impl Python {
    pub(super) fn find(reaper: &Arc<Reaper>) -> anyhow::Result<Self> {
        // The wheel brings its own, which lies beside this program and may not be on PATH.
        let beside = std::env::current_exe()?.with_file_name("uv");
        let uv = which::which("uv").or_else(|_| which::which(beside)).context(
            "Python clients are installed with `uv`, which is not on PATH; `pip install uv` gets it",
        )?;
        let sources = tempfile::tempdir_in(reaper.scratch())?.keep();
        let package = sources.join("lakequake_drivers");
        std::fs::create_dir(&package)
            .and_then(|()| DRIVERS.extract(&package))
            .context("cannot unpack the drivers")?;
        Ok(Self { uv, sources, reaper: reaper.clone() })
    }

    fn uv(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.uv);
        command.arg("--quiet").args(arguments);
        command
    }

    async fn latest(&self, name: &str) -> anyhow::Result<String> {
        let wanted = self.sources.join("latest.in");
        std::fs::write(&wanted, name)?;
        let mut compile = self.uv(&["pip", "compile", "--no-deps", "--no-header", "--no-annotate"]);
        compile.args(["--upgrade", "--python-version", "3.12"]).arg(wanted);
        let pinned = output(&mut compile, &self.reaper).await?;
        let version = pinned.trim().strip_prefix(&format!("{name}=="));
        Ok(version.context("uv named no latest release")?.to_owned())
    }

    /// The folder of an environment that has these requirements. `title` stands for `first`, and
    /// `content` is that of a wheel.
    pub(super) async fn environment(
        &self,
        title: &str,
        first: Option<&OsStr>,
        wanted: &[String],
        content: &[u8],
    ) -> anyhow::Result<PathBuf> {
        let key = XxHash3_64::oneshot(&[wanted.join("\n").as_bytes(), content].concat());
        let folder =
            cache::folder("python")?.join(format!("{}-{key:016x}", title.replace(' ', "-")));
        let (python, ready) = (folder.join("bin/python"), folder.join("lakequake-ready"));

        let _turn = cache::lock(&folder).await?;
        if ready.exists() && python.exists() {
            return Ok(folder);
        }
        if folder.exists() {
            std::fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot clear {}", folder.display()))?;
        }
        let made = async {
            let mut make = self.uv(&["venv", "--no-project", "--python", PYTHONS]);
            output(make.arg(&folder), &self.reaper).await?;
            let mut install = self.uv(&["pip", "install", "--python"]);
            output(install.arg(&python).arg("--").args(first).args(wanted), &self.reaper).await
        };
        if let Err(error) = made.await {
            let _ = std::fs::remove_dir_all(&folder);
            return Err(error.context(format!("cannot install {title}")));
        }
        File::create(ready)?;
        Ok(folder)
    }

    /// Runs one of the drivers' modules in an environment.
    pub(super) fn command(
        &self,
        environment: &Path,
        module: &str,
        argument: &str,
    ) -> Vec<OsString> {
        // Isolated mode keeps the working folder off the path, so the drivers' folder is put there by hand.
        let start = format!(
            "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('{module}', run_name='__main__')"
        );
        let (python, sources) = (environment.join("bin/python"), self.sources.clone());
        vec![python.into(), "-I".into(), "-c".into(), start.into(), sources.into(), argument.into()]
    }
}

/// What a release needs beside itself. A driver's `companions.ini` has a line `[1.1]` before the
/// requirements of the releases from 1.1 on. The user's pin of a package replaces ours.
pub(super) fn requirements(file: &str, version: &str, pins: &[String]) -> Vec<String> {
    let package = |requirement: &str| {
        let name =
            requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
        name.unwrap_or_default().to_lowercase().replace('_', "-")
    };
    let (mut wanted, mut applies) = (Vec::new(), false);
    for line in
        file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line.strip_prefix('[') {
            Some(since) => {
                applies = release_numbers(since) <= release_numbers(version);
                wanted.retain(|_| !applies);
            }
            None if applies && !pins.iter().any(|pin| package(pin) == package(line)) => {
                wanted.push(line.to_owned())
            }
            None => {}
        }
    }
    [wanted, pins.to_vec()].concat()
}

#[cfg(test)]
mod tests {
    use super::requirements;

    const FILE: &str = "# why\n[0.16]\npyarrow==15.0.2\nnumpy<2\n[1.1]\npyarrow>=21\n";

    #[test]
    fn a_release_gets_the_requirements_of_its_age() {
        assert_eq!(requirements(FILE, "1.0.2", &[]), ["pyarrow==15.0.2", "numpy<2"]);
        assert_eq!(requirements(FILE, "1.1.0rc1", &[]), ["pyarrow>=21"]);
        assert_eq!(requirements(FILE, "1.10.0", &[]), ["pyarrow>=21"]);
    }

    #[test]
    fn a_users_pin_replaces_ours() {
        assert_eq!(
            requirements(FILE, "0.16.0", &["PyArrow==16.1.0".into()]),
            ["numpy<2", "PyArrow==16.1.0"]
        );
    }
}
