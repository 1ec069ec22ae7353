//! What the objects in a Delta table are, by their names.

use lakequake_history::Class;

pub(super) const LOG: &str = "_delta_log/";

pub(super) enum LogFile {
    Entry(usize),
    Checkpoint(Part),
    /// A checkpoint that is named by a UUID, or a sidecar.
    CheckpointV2,
    LastCheckpoint,
}

/// One file of a checkpoint.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) version: usize,
    /// From 1.
    pub(super) number: u32,
    /// How many parts there are. Absent for a classic checkpoint, which is one file.
    pub(super) of: Option<u32>,
}

impl LogFile {
    pub(super) fn parse(path: &str) -> Option<Self> {
        let name = path.strip_prefix(LOG)?;
        if name == "_last_checkpoint" {
            return Some(Self::LastCheckpoint);
        }
        if name.starts_with("_sidecars/") {
            return Some(Self::CheckpointV2);
        }
        let (version, rest) = version_in(path)?;
        match rest.split('.').collect::<Vec<_>>()[..] {
            ["json"] => Some(Self::Entry(version)),
            ["checkpoint", "parquet"] => {
                Some(Self::Checkpoint(Part { version, number: 1, of: None }))
            }
            ["checkpoint", number, of, "parquet"] => {
                let (number, of) = (padded(number, 10)?, padded(of, 10)?);
                let part = Part { version, number, of: Some(of) };
                (1..=of).contains(&number).then_some(Self::Checkpoint(part))
            }
            ["checkpoint", _, "json" | "parquet"] => Some(Self::CheckpointV2),
            _ => None,
        }
    }
}

/// The version with which the name of a file in the log begins, and what follows its dot.
pub(super) fn version_in(path: &str) -> Option<(usize, &str)> {
    let (version, rest) = path.strip_prefix(LOG)?.split_once('.')?;
    Some((usize::try_from(padded::<i64>(version, 20)?).ok()?, rest))
}

fn padded<T: std::str::FromStr>(digits: &str, width: usize) -> Option<T> {
    let fits = digits.len() == width && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| fits)
}

pub(super) fn entry_path(version: usize) -> String {
    format!("{LOG}{version:020}.json")
}

pub(crate) fn classify(path: &str) -> Class {
    let name = path.rsplit('/').next().unwrap_or(path);
    match LogFile::parse(path) {
        Some(LogFile::Entry(_)) => Class::Commit,
        Some(LogFile::Checkpoint(_) | LogFile::CheckpointV2) => Class::Checkpoint,
        Some(LogFile::LastCheckpoint) => Class::Pointer,
        None if path.starts_with(LOG) => Class::Other,
        None if name.starts_with("deletion_vector_") && name.ends_with(".bin") => Class::DeleteFile,
        None if name.ends_with(".parquet") => Class::Data,
        None => Class::Other,
    }
}
