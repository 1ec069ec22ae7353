//! A metadata file, with the parts that only an audit needs.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::audit::{METADATA_LIMIT_BYTES, Survey, Unread, below};
use crate::iceberg::reader::metadata::Metadata;
use crate::report::{Failure, Stop};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// Format 3 adds deletion vectors, which are delete files like any other to an audit.
const NEWEST_FORMAT: u32 = 3;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Document {
    #[serde(flatten)]
    pub(super) metadata: Metadata,
    pub(super) location: String,
    pub(super) last_updated_ms: Option<i64>,
    pub(super) statistics: Option<Vec<Statistics>>,
    pub(super) partition_statistics: Option<Vec<Statistics>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Statistics {
    pub(super) statistics_path: String,
    pub(super) file_size_in_bytes: u64,
}

/// What decides whether the rest can be understood.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Preamble {
    format_version: u32,
    view_uuid: Option<IgnoredAny>,
    encryption_keys: Option<Vec<IgnoredAny>>,
    properties: Option<BTreeMap<String, IgnoredAny>>,
}

impl Document {
    pub(super) fn read(survey: &Survey, name: &str) -> Result<Result<Self, Unread>, Stop> {
        survey.decode(name, |content| {
            if !content.starts_with(GZIP_MAGIC) {
                return Self::parse(&content);
            }
            // It is measured first, so that a file past the limit takes no memory.
            let unpacked = || MultiGzDecoder::new(&*content).take(METADATA_LIMIT_BYTES);
            if std::io::copy(&mut unpacked(), &mut std::io::sink())? == METADATA_LIMIT_BYTES {
                return Err(Failure::unknown(format!("metadata of 2 GiB or more, as in {name}")));
            }
            let mut json = Vec::new();
            unpacked().read_to_end(&mut json)?;
            Self::parse(&json)
        })
    }

    fn parse(json: &[u8]) -> Result<Self, Failure> {
        let Preamble { format_version, view_uuid, encryption_keys, properties } =
            serde_json::from_slice(json)?;
        if view_uuid.is_some() {
            return Err(Failure::unknown("an Iceberg view"));
        }
        if !(1..=NEWEST_FORMAT).contains(&format_version) {
            return Err(Failure::unknown(format!("Iceberg format {format_version}")));
        }
        if encryption_keys.is_some_and(|keys| !keys.is_empty())
            || properties.is_some_and(|all| all.contains_key("encryption.key-id"))
        {
            return Err(Failure::unknown("an encrypted table"));
        }
        let mut document: Self = serde_json::from_slice(json).map_err(|error| {
            // Our types are those of formats 1 and 2, which a later table need not fit.
            match format_version {
                NEWEST_FORMAT => Failure::unknown(format!("this format 3 metadata ({error})")),
                _ => error.into(),
            }
        })?;
        document.metadata.normalize();
        Ok(document)
    }

    /// Where metadata is written, if the table says so.
    pub(super) fn metadata_folder(&self) -> Option<&str> {
        self.metadata.property("write.metadata.path")
    }

    /// Whatever lies in the recorded location is sought in the folder that is being audited.
    pub(super) fn name(&self, survey: &Survey, path: &str) -> String {
        below(&self.location, path).unwrap_or_else(|| survey.absolute_name(path))
    }
}
