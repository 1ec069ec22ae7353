//! A record on this machine of the folders that runs have made in a user's own bucket.
//!
//! A run notes each folder before it writes there, and holds a lock on its notes while it lives. The
//! kernel frees that lock however the run ends, so whoever gets it knows that the folders are dead.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const PLACE_FILE: &str = "place.json";

/// Where a run's trials work.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The URL of the folder in which they make theirs.
    pub store: String,
    /// The URL and the warehouse of a catalog that outlives the run.
    pub catalog: Option<(String, Option<String>)>,
}

/// One run's notes: an empty file for each trial's id.
pub(crate) struct Claims {
    pub place: Place,
    folder: PathBuf,
    _lock: File,
}

impl Claims {
    pub(crate) fn open(run: &str, place: Place) -> anyhow::Result<Self> {
        let folder = lakequake_clients::cache_folder("claims")?.join(run);
        fs::create_dir(&folder)?;
        // It is locked before it says anything, so nobody takes a run that is starting for dead.
        let mut lock = File::create_new(folder.join(PLACE_FILE))?;
        lock.lock()?;
        lock.write_all(&serde_json::to_vec(&place)?)?;
        Ok(Self { place, folder, _lock: lock })
    }

    /// The notes of each run on this store that is no longer alive.
    pub(crate) fn abandoned(store: &str) -> anyhow::Result<Vec<Self>> {
        let adopt = |folder: PathBuf| {
            let lock = File::open(folder.join(PLACE_FILE)).ok()?;
            let place: Place = serde_json::from_reader(&lock).ok()?;
            (place.store == store && lock.try_lock().is_ok()).then_some(Self {
                place,
                folder,
                _lock: lock,
            })
        };
        let runs = fs::read_dir(lakequake_clients::cache_folder("claims")?)?;
        Ok(runs.filter_map(|run| adopt(run.ok()?.path())).collect())
    }

    /// Waits until the run that keeps its notes in this folder is gone.
    pub(crate) fn outlive(folder: &Path) -> io::Result<()> {
        File::open(folder.join(PLACE_FILE))?.lock()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn add(&self, id: &str) -> io::Result<()> {
        File::create(self.folder.join(id)).map(drop)
    }

    /// A note that stays only costs a later run a listing.
    pub(crate) fn release(&self, id: &str) {
        let _ = fs::remove_file(self.folder.join(id));
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        names.filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit())).collect()
    }

    /// Removes the notes if nothing is left in them.
    pub(crate) fn close(&self) {
        if self.ids().is_empty() {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
