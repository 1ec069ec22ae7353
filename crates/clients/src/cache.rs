//! The folder in which clients are installed, and the running of the tools that install them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::process::Command;

use crate::reaper::Reaper;

pub(crate) const STEP_DEADLINE: Duration = Duration::from_secs(20 * 60);

pub fn folder(kind: &str) -> anyhow::Result<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = set("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let root = set("LAKEQUAKE_CACHE")
        .or(shared.map(|shared| shared.join("lakequake")))
        .context("set LAKEQUAKE_CACHE to a folder")?;
    let folder = std::path::absolute(root)?.join(kind);
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Waits for any other run that is making the same thing. The lock goes with its process.
pub(crate) async fn lock(path: &Path) -> anyhow::Result<File> {
    let file = File::create(path.with_added_extension("lock"))?;
    Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
}

/// Runs a tool with the user's own environment, which holds their index and its credentials.
pub(crate) async fn output(command: &mut Command, reaper: &Arc<Reaper>) -> anyhow::Result<String> {
    let child = command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _group = child.id().map(|leader| reaper.adopt(leader));
    let output = tokio::time::timeout(STEP_DEADLINE, child.wait_with_output())
        .await
        .context("the installer took more than 20 minutes")??;
    // Maven complains on its standard output, and resets the colour even where it has set none.
    let said = String::from_utf8_lossy(&[&output.stderr[..], b" ", &output.stdout].concat())
        .replace("\x1b[0m", "");
    let complaint = said.split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(output.status.success(), "{}", lakequake_history::text::shortened(&complaint, 1000));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
