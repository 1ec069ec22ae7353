//! The health of a table that exists already, whatever its schema and its writers.
//!
//! A format's own `audit` module reads the metadata and says which files it wants. The [`Survey`]
//! holds those against the store, and accounts for the files that nothing wants.

mod names;
mod outcome;
mod space;
mod survey;
mod wants;

use std::collections::HashSet;
use std::io;
use std::ops::Range;

use bytes::Bytes;
use lakequake_history::Format;

pub(crate) use names::{below, segments};
pub(crate) use outcome::Version;
pub use outcome::{Audit, Defect, DefectKind, Facts, Moment, TimeTravel};
pub use space::{Amount, Orphans, SmallFiles};
pub(crate) use survey::{METADATA_LIMIT_BYTES, Survey, Unread, in_parallel};
pub(crate) use wants::{Ending, Need, Size, Want, Wants};

use crate::report::Stop;
use crate::{delta, iceberg};

/// A file system or a bucket. This is all that an audit can do to it, so an audit cannot write.
///
/// A key is a path from the root of the file system or the bucket, with no leading slash.
pub trait Source: Sync {
    /// `None` for the local file system.
    fn bucket(&self) -> Option<&str>;

    /// Every object below a folder, at any depth. The folder is empty or ends with a slash.
    fn list(&self, folder: &str) -> io::Result<Vec<Object>>;

    /// `None` if there is no such object.
    fn size(&self, key: &str) -> io::Result<Option<u64>>;

    /// `None` if there is no such object. The range is not empty.
    fn read(&self, key: &str, range: Range<u64>) -> io::Result<Option<Bytes>>;

    /// The key with symbolic links resolved.
    fn canonical(&self, key: &str) -> String {
        key.to_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub key: String,
    pub size: u64,
    pub modified_ms: i64,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub now_ms: i64,
    /// A data file below this size is small.
    pub small_bytes: u64,
    /// Read the end of each file of the current version, even if its size is right.
    pub footers: bool,
}

/// Audits the table whose folder or metadata file is at `key`. `None` if no table is there.
pub fn audit(source: &dyn Source, key: &str, options: Options) -> io::Result<Option<Audit>> {
    let Some((first, before)) = once(source, key, options)? else { return Ok(None) };
    if first.defects.is_empty() || before.is_unchanged(source)? {
        return Ok(Some(first));
    }
    // A commit and a cleanup in the middle of an audit look like damage. Real damage stays.
    let Some((mut second, _)) = once(source, key, options)? else { return Ok(None) };
    // A failure's words name the current version, which has moved on.
    let identity = |it: &Defect| (it.kind, it.path.clone(), (!it.fails).then(|| it.detail.clone()));
    let known: HashSet<_> = first.defects.iter().map(identity).collect();
    let (twice, once): (Vec<_>, Vec<_>) =
        second.defects.into_iter().partition(|it| known.contains(&identity(it)));
    second.defects = twice;
    if once.iter().any(|defect| defect.fails) {
        second.unchecked.push("the table changed too fast to tell damage from cleanup".into());
    }
    Ok(Some(second))
}

fn once(
    source: &dyn Source,
    key: &str,
    options: Options,
) -> io::Result<Option<(Audit, survey::LogListing)>> {
    let mut survey = Survey::new(source, options);
    let (format, outcome) =
        if iceberg::reader::audit::is_metadata(key) && source.size(key)?.is_some() {
            (Format::Iceberg, iceberg::reader::audit::file(&mut survey, key))
        } else {
            survey.enter(
                delta::reader::audit::root_of(key)
                    .or(iceberg::reader::audit::root_of(key))
                    .unwrap_or(key),
            )?;
            if delta::reader::audit::is_table(&survey, "")
                && iceberg::reader::audit::root_of(key).is_none()
            {
                (Format::Delta, delta::reader::audit::folder(&mut survey))
            } else if iceberg::reader::audit::is_table(&survey, "") {
                (Format::Iceberg, iceberg::reader::audit::folder(&mut survey))
            } else {
                return Ok(None);
            }
        };
    match outcome {
        Ok(()) => {}
        Err(Stop::Io(error)) => return Err(error),
        Err(Stop::Unknown(reason)) => survey.abstain(reason),
    }
    Ok(Some(survey.finish(format)))
}
