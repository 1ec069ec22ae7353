//! Which Delta tables we can read.

use lakequake_history::Protocol;

use super::actions::Metadata;
use crate::report::Stop;

/// The newest versions, which are those that list their features.
pub(super) const READER_VERSION: u32 = 3;
pub(super) const WRITER_VERSION: u32 = 7;

/// These change neither the rows of a file nor the replay of the log.
const HARMLESS: &[&str] = &[
    "allowColumnDefaults",
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "checkpointProtection",
    "clustering",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "inCommitTimestamp",
    "invariants",
    "materializePartitionColumns",
    "rowTracking",
    "timestampNtz",
    "vacuumProtocolCheck",
];

/// These are harmless until they are used, and each use is caught where it is read.
const HARMLESS_UNUSED: &[&str] = &[
    "columnMapping",
    "deletionVectors",
    "v2Checkpoint",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// These change how rows are read, but not which files a version needs.
const SAME_FILES: &[&str] = &[
    "collations",
    "collations-preview",
    "geospatial",
    "icebergCompatV1",
    "icebergCompatV2",
    "icebergWriterCompatV1",
    "inCommitTimestamp-preview",
    "liquid",
    "typeWidening",
    "typeWidening-preview",
];

/// Whether an audit knows every file that a table with this feature may have.
pub(super) fn is_auditable(feature: &str) -> bool {
    [HARMLESS, HARMLESS_UNUSED, SAME_FILES].iter().any(|known| known.contains(&feature))
}

pub(super) fn check_versions(Protocol { reader, writer, .. }: &Protocol) -> Result<(), Stop> {
    if *reader > READER_VERSION || *writer > WRITER_VERSION {
        return Err(Stop::unknown(format!("Delta reader version {reader} with writer {writer}")));
    }
    Ok(())
}

pub(super) fn check_protocol(protocol: &Protocol) -> Result<(), Stop> {
    check_versions(protocol)?;
    let known = |feature: &str| HARMLESS.contains(&feature) || HARMLESS_UNUSED.contains(&feature);
    match protocol.features.iter().find(|feature| !known(feature)) {
        Some(feature) => Err(Stop::unknown(format!("the Delta feature `{feature}`"))),
        None => Ok(()),
    }
}

pub(super) fn check_metadata(metadata: &Metadata) -> Result<(), Stop> {
    let mapping = metadata.configuration.get("delta.columnMapping.mode");
    if mapping.is_some_and(|mode| !mode.eq_ignore_ascii_case("none")) {
        return Err(Stop::unknown("column mapping"));
    }
    check_encoding(metadata)
}

pub(super) fn check_encoding(metadata: &Metadata) -> Result<(), Stop> {
    match &metadata.format {
        Some(format) if !format.provider.eq_ignore_ascii_case("parquet") => {
            Err(Stop::unknown(format!("{} data files", format.provider)))
        }
        _ => Ok(()),
    }
}

/// Whether we can read the data files that are written under this metadata.
pub(super) fn check_data(metadata: &Metadata) -> Result<(), Stop> {
    let variant = |kind: &str| kind.split(['<', '>', ',', ':']).any(|word| word == "variant");
    match metadata.schema.0.iter().any(|column| variant(&column.kind)) {
        true => Err(Stop::unknown("variant columns")),
        false => Ok(()),
    }
}
