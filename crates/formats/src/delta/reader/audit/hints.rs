//! The files beside the log that say what it should hold: `_last_checkpoint` and checksums.

use serde::Deserialize;

use super::listing::Listing;
use super::lost;
use crate::audit::{DefectKind, Survey};
use crate::delta::reader::paths::entry_path;
use crate::delta::reader::state::State;
use crate::report::Stop;

#[derive(Deserialize)]
struct Pointer {
    version: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checksum {
    num_files: Option<u64>,
    table_size_bytes: Option<u64>,
}

pub(super) fn check(
    survey: &mut Survey,
    listing: &Listing,
    head: Option<&State>,
) -> Result<(), Stop> {
    let next = listing.head().map_or(0, |head| head + 1);
    let mut witness = listing.witnesses().max();
    if let Some(name) = &listing.pointer {
        match survey.decode(name, |json| Ok(serde_json::from_slice(&json)?))? {
            Ok(Pointer { version }) if version >= next => {
                witness = witness.max(Some((version, name)))
            }
            Ok(Pointer { version }) if listing.checkpoints.contains_key(&version) => {}
            Ok(Pointer { version }) => {
                let detail = format!("It names version {version}, which has no whole checkpoint.");
                survey.warn(DefectKind::BadCheckpoint, name, detail);
            }
            // Readers fall back on a listing.
            Err(_) => {
                survey.report(DefectKind::BadCheckpoint, next == 0, name, "It cannot be decoded.");
            }
        }
    }
    // The entry exists if it was committed after the listing.
    if let Some((version, name)) = witness.filter(|(version, _)| *version >= next)
        && survey.size(&entry_path(version))?.is_none()
    {
        lost(survey, next, version, true, &format!("{name} shows that the table got that far."));
    }

    let checksum = listing.head().and_then(|version| listing.checksums.get(&version));
    let (Some(name), Some(head)) = (checksum, head) else { return Ok(()) };
    let files = head.files.len() as u64;
    let bytes = head.files.values().fold(0_u64, |sum, add| sum.saturating_add(add.size));
    match survey.decode(name, |json| Ok(serde_json::from_slice(&json)?))? {
        Ok(Checksum { num_files, table_size_bytes }) => {
            let stated = (num_files.unwrap_or(files), table_size_bytes.unwrap_or(bytes));
            if stated != (files, bytes) {
                let detail = format!(
                    "It counts {} files of {} bytes, and the log gives {files} of {bytes}.",
                    stated.0, stated.1
                );
                survey.fail(DefectKind::BadMetadata, name, detail);
            }
        }
        Err(_) => survey.warn(DefectKind::BadMetadata, name, "It cannot be decoded."),
    }
    Ok(())
}
