//! Python clients: a cached environment for each release, made with `uv` on first use.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use include_dir::{Dir, include_dir};
use tokio::process::Command;
use twox_hash::XxHash3_64;

use super::spec::{PythonSpec, Release};
use crate::reaper::Reaper;

/// The packages that have a driver, with the oldest release that it drives.
pub(super) const PACKAGES: [(&str, [u32; 2]); 2] = [("deltalake", [0, 16]), ("pyiceberg", [0, 7])];

static DRIVERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../drivers/python/lakequake_drivers");

/// The releases of Python for which the oldest and the newest clients both have wheels.
const PYTHONS: &str = ">=3.10,<3.13";
const STEP_DEADLINE: Duration = Duration::from_secs(20 * 60);

pub(super) struct Installed {
    /// With `latest` resolved.
    pub spec: PythonSpec,
    /// Runs the driver. A socket's path may follow.
    pub command: Vec<OsString>,
}

pub(super) async fn install(spec: &PythonSpec, reaper: &Arc<Reaper>) -> anyhow::Result<Installed> {
    let uv = which::which("uv").context(
        "Python clients are installed with `uv`, which is not on PATH; `pip install uv` gets it",
    )?;
    let uv = |arguments: &[&str]| {
        let mut command = Command::new(&uv);
        command.arg("--quiet").args(arguments);
        command
    };
    let sources = tempfile::tempdir_in(reaper.scratch())?.keep();
    let package = sources.join("lakequake_drivers");
    std::fs::create_dir(&package)
        .and_then(|()| DRIVERS.extract(&package))
        .context("cannot unpack the drivers")?;

    let name = spec.name;
    let (release, version) = match &spec.release {
        Release::Version(version) => (spec.release.clone(), version.clone()),
        Release::Wheel(path) => {
            let version =
                path.file_name().and_then(OsStr::to_str).and_then(|file| file.split('-').nth(1));
            (spec.release.clone(), version.context("the wheel's name holds no version")?.to_owned())
        }
        Release::Latest => {
            let wanted = sources.join("latest.in");
            std::fs::write(&wanted, name)?;
            let pinned = output(
                uv(&[
                    "pip",
                    "compile",
                    "--no-deps",
                    "--no-header",
                    "--no-annotate",
                    "--upgrade",
                    "--python-version",
                    "3.12",
                ])
                .arg(wanted),
                reaper,
            )
            .await;
            let pinned =
                pinned.with_context(|| format!("cannot find the latest release of {name}"))?;
            let version = pinned
                .trim()
                .strip_prefix(&format!("{name}=="))
                .context("uv named no latest release")?;
            (Release::Version(version.to_owned()), version.to_owned())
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
    let key = XxHash3_64::oneshot(&[wanted.join("\n").into_bytes(), content].concat());
    let folder = cache()?.join(format!("{name}-{version}-{key:016x}"));
    let (python, ready) = (folder.join("bin/python"), folder.join("lakequake-ready"));

    let _turn = lock(&folder).await?;
    if !(ready.exists() && python.exists()) {
        if folder.exists() {
            std::fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot clear {}", folder.display()))?;
        }
        let made = async {
            output(uv(&["venv", "--no-project", "--python", PYTHONS]).arg(&folder), reaper).await?;
            output(
                uv(&["pip", "install", "--python"])
                    .arg(&python)
                    .arg("--")
                    .arg(requirement)
                    .args(&wanted),
                reaper,
            )
            .await
        };
        if let Err(error) = made.await {
            let _ = std::fs::remove_dir_all(&folder);
            return Err(error.context(format!("cannot install {name} {version}")));
        }
        File::create(ready)?;
    }
    // Isolated mode keeps the working folder off the path, so the drivers' folder is put there by hand.
    let start = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('lakequake_drivers', run_name='__main__')";
    let command =
        vec![python.into(), "-I".into(), "-c".into(), start.into(), sources.into(), name.into()];
    Ok(Installed { spec: PythonSpec { release, ..spec.clone() }, command })
}

/// What a release needs beside itself. A driver's `companions.ini` has a line `[1.1]` before the
/// requirements of the releases from 1.1 on. The user's pin of a package replaces ours.
fn requirements(file: &str, version: &str, pins: &[String]) -> Vec<String> {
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

/// The numbers at the start of a version, as 1 and 7 and 0 of `1.7.0rc1`.
pub(super) fn release_numbers(version: &str) -> Vec<u32> {
    let numeric =
        version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    numeric.split('.').map_while(|number| number.parse().ok()).collect()
}

fn cache() -> anyhow::Result<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = set("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let root = set("LAKEQUAKE_CACHE")
        .or(shared.map(|shared| shared.join("lakequake")))
        .context("set LAKEQUAKE_CACHE to a folder")?;
    let folder = std::path::absolute(root)?.join("python");
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Waits for any other run that is making the same environment. The lock goes with its process.
async fn lock(folder: &Path) -> anyhow::Result<File> {
    let file = File::create(folder.with_added_extension("lock"))?;
    Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
}

/// Runs a tool with the user's own environment, which holds their index and its credentials.
async fn output(command: &mut Command, reaper: &Arc<Reaper>) -> anyhow::Result<String> {
    let child = command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _group = child.id().map(|leader| reaper.adopt(leader));
    let output = tokio::time::timeout(STEP_DEADLINE, child.wait_with_output())
        .await
        .context("uv took more than 20 minutes")??;
    let complaint =
        String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(output.status.success(), "{}", crate::report::shortened(&complaint, 1000));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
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
