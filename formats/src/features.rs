//! Format versions, and table features by a name that is the same for every format.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lakequake_history::Format;

pub const FEATURES: [&str; 8] = [
    "change_feed",
    "merge_on_read",
    "copy_on_write",
    "column_mapping",
    "type_widening",
    "v2_checkpoints",
    "in_commit_timestamps",
    "row_tracking",
];

/// The table properties that switch a feature on, or `None` if the format lacks it.
pub fn feature_properties(format: Format, feature: &str) -> Option<BTreeMap<String, String>> {
    let modes = |mode| {
        ["write.delete.mode", "write.update.mode", "write.merge.mode"].map(|key| (key, mode))
    };
    let properties: &[(&str, &str)] = match (format, feature) {
        (Format::Delta, "change_feed") => &[("delta.enableChangeDataFeed", "true")],
        (Format::Delta, "merge_on_read") => &[("delta.enableDeletionVectors", "true")],
        (Format::Delta, "copy_on_write") => &[("delta.enableDeletionVectors", "false")],
        (Format::Delta, "column_mapping") => &[("delta.columnMapping.mode", "name")],
        (Format::Delta, "type_widening") => &[("delta.enableTypeWidening", "true")],
        (Format::Delta, "v2_checkpoints") => &[("delta.checkpointPolicy", "v2")],
        (Format::Delta, "in_commit_timestamps") => &[("delta.enableInCommitTimestamps", "true")],
        (Format::Delta, "row_tracking") => &[("delta.enableRowTracking", "true")],
        (Format::Iceberg, "merge_on_read") => &modes("merge-on-read"),
        (Format::Iceberg, "copy_on_write") => &modes("copy-on-write"),
        // Iceberg's changes follow from its snapshots, and its columns always go by id.
        (Format::Iceberg, "change_feed" | "column_mapping" | "type_widening") => &[],
        (Format::Hudi, "change_feed") => &[("hoodie.table.cdc.enabled", "true")],
        (Format::Hudi, "merge_on_read") => &[("hoodie.table.type", "MERGE_ON_READ")],
        (Format::Hudi, "copy_on_write") => &[("hoodie.table.type", "COPY_ON_WRITE")],
        _ => return None,
    };
    Some(properties.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect())
}

/// Delta and Iceberg keep any property, another format's too. Hudi has room only for its own.
pub fn keeps_property(format: Format, key: &str) -> bool {
    format != Format::Hudi || key.starts_with("hoodie.")
}

/// What `features_written` holds once a client has really used a feature. `None` for a feature that
/// leaves no such mark in this format.
pub fn feature_mark(format: Format, feature: &str) -> Option<&'static str> {
    match (format, feature) {
        (_, "merge_on_read") => Some("merge_on_read"),
        (Format::Delta, "column_mapping") => Some("column_mapping"),
        (Format::Delta, "v2_checkpoints") => Some("v2_checkpoint"),
        (Format::Delta, "in_commit_timestamps") => Some("in_commit_timestamp"),
        (Format::Delta, "row_tracking") => Some("row_tracking"),
        _ => None,
    }
}

/// The format versions that a generated trial may use unasked. Few clients write Iceberg's format 3 yet.
pub fn common_versions(format: Format) -> RangeInclusive<u32> {
    if format == Format::Iceberg { 1..=2 } else { format.versions() }
}

/// Sets of table properties that send a writer down other paths, and change no promise.
pub fn tunings(format: Format) -> &'static [&'static [(&'static str, &'static str)]] {
    match format {
        // What tunes a Hudi writer is a setting of that writer, and not of the table.
        Format::Hudi => &[],
        Format::Delta => &[
            &[("delta.checkpointInterval", "1")],
            &[("delta.checkpointInterval", "2")],
            &[("delta.checkpointInterval", "3")],
            &[("delta.enableExpiredLogCleanup", "false")],
            &[("delta.dataSkippingNumIndexedCols", "0")],
            &[("delta.dataSkippingNumIndexedCols", "1")],
            &[("delta.dataSkippingNumIndexedCols", "-1")],
            &[("delta.dataSkippingStatsColumns", "origin")],
            &[("delta.checkpoint.writeStatsAsStruct", "true")],
            &[
                ("delta.checkpoint.writeStatsAsStruct", "true"),
                ("delta.checkpoint.writeStatsAsJson", "false"),
            ],
            &[("delta.targetFileSize", "5000")],
        ],
        Format::Iceberg => &[
            &[
                ("commit.manifest-merge.enabled", "true"),
                ("commit.manifest.min-count-to-merge", "1"),
            ],
            &[
                ("commit.manifest-merge.enabled", "true"),
                ("commit.manifest.min-count-to-merge", "3"),
            ],
            &[("commit.retry.num-retries", "0")],
            &[("write.target-file-size-bytes", "5000")],
            &[("write.parquet.row-group-limit", "2")],
            &[("write.parquet.compression-codec", "snappy")],
            &[("write.metadata.metrics.default", "none")],
            &[("write.metadata.metrics.default", "truncate(1)")],
            &[("write.metadata.metrics.default", "full")],
            &[
                ("write.metadata.delete-after-commit.enabled", "true"),
                ("write.metadata.previous-versions-max", "1"),
            ],
            &[("write.object-storage.enabled", "true")],
            &[("write.summary.partition-limit", "10")],
        ],
    }
}
