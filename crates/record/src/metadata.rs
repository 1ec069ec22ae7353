//! A table's metadata files as its trial left them, for whoever looks into a finding.

use std::path::{Component, Path};

/// Its name in a trial's folder, and in a finding's.
pub const FOLDER: &str = "tables";
const MOST_FILES: usize = 500;
const MOST_BYTES: usize = 16 << 20;

/// Keeps the first files that fit. `catalog_reply` is a REST catalog's last answer to a commit.
///
/// They only add to the evidence, so one that cannot be written is left out.
pub fn keep<'a>(
    trial: &Path,
    table: &str,
    files: impl Iterator<Item = (&'a str, impl AsRef<[u8]>)>,
    catalog_reply: Option<&[u8]>,
) {
    let write = |path: &str, content: &[u8]| {
        // A client chooses its keys, and a job its tables' names.
        let path = Path::new(table).join(path);
        if path.components().all(|part| matches!(part, Component::Normal(_))) {
            let path = trial.join(FOLDER).join(path);
            let _ = std::fs::create_dir_all(path.parent().unwrap_or(trial))
                .and_then(|()| std::fs::write(path, content));
        }
    };
    let mut bytes = 0;
    for (path, content) in files.take(MOST_FILES) {
        bytes += content.as_ref().len();
        if bytes > MOST_BYTES {
            break;
        }
        write(path, content.as_ref());
    }
    // The rest of the answer may hold credentials.
    let reply = catalog_reply.and_then(|it| serde_json::from_slice::<serde_json::Value>(it).ok());
    if let Some(metadata) = reply.as_ref().and_then(|reply| reply.get("metadata")) {
        write("metadata/current.metadata.json", format!("{metadata:#}\n").as_bytes());
    }
}
