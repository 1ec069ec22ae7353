//! What the oracles and the search must know of Delta.

use std::time::Duration;

use lakequake_history::{Operation, OperationKind, Protocol};

use crate::rules::{
    Cleanups, Commits, Feature, Feeds, FileRelease, Properties, Rules, Settings, Travel, Versions,
};

pub(crate) struct Delta;

impl Rules for Delta {
    fn commits(&self) -> Commits {
        Commits {
            go_through_catalog: false,
            always_move_main: true,
            take_lock: false,
            begin_with_plan: false,
        }
    }

    fn cleanups(&self) -> Cleanups {
        Cleanups { release: FileRelease::ByTombstone, follow_each_commit: false }
    }

    fn travel(&self) -> Travel {
        Travel {
            goes_by_file_time: true,
            goes_by_commit_start: false,
            restores_schema: true,
            restores_properties: true,
            restores_in_steps: false,
        }
    }

    fn feeds(&self) -> Feeds {
        Feeds {
            switch: Some("delta.enableChangeDataFeed"),
            give_end_state: false,
            have_exact_types: true,
        }
    }

    fn versions(&self) -> Versions {
        Versions { known: 2..=7, common: 2..=7, are_least: true }
    }

    fn version_name(&self, protocol: &Protocol) -> String {
        format!("{}/{}", protocol.reader, protocol.writer)
    }

    fn stores_empty_partition_as_null(&self) -> bool {
        true
    }

    fn has_two_valued_filters(&self) -> bool {
        false
    }

    fn check_property(&self, name: &str) -> Option<String> {
        Some(format!("delta.constraints.{name}"))
    }

    fn foreign_operation(&self) -> Operation<()> {
        Operation::RewriteManifests
    }

    fn may_forbid(&self, operation: OperationKind, properties: &Properties) -> bool {
        let is_on = |value: &String| value.eq_ignore_ascii_case("true");
        let is_append_only = properties.get("delta.appendOnly").is_some_and(is_on);
        properties.keys().any(|key| key.starts_with("delta.constraints."))
            || (is_append_only && operation != OperationKind::Append)
    }

    fn keeps_property(&self, _: &str) -> bool {
        true
    }

    fn retention_properties(&self, retention: Duration) -> Properties {
        // Older delta-rs knows only singular units, and silently takes its default for any other.
        let interval = match retention.subsec_millis() {
            0 => format!("interval {} second", retention.as_secs()),
            _ => format!("interval {} millisecond", retention.as_millis()),
        };
        ["delta.logRetentionDuration", "delta.deletedFileRetentionDuration"]
            .map(|name| (name.to_owned(), interval.clone()))
            .into()
    }

    fn feature(&self, name: &str) -> Option<Feature> {
        let (properties, mark): (Settings, _) = match name {
            "change_feed" => (&[("delta.enableChangeDataFeed", "true")], None),
            "merge_on_read" => (&[("delta.enableDeletionVectors", "true")], Some("merge_on_read")),
            "copy_on_write" => (&[("delta.enableDeletionVectors", "false")], None),
            "column_mapping" => (&[("delta.columnMapping.mode", "name")], Some("column_mapping")),
            "type_widening" => (&[("delta.enableTypeWidening", "true")], None),
            "v2_checkpoints" => (&[("delta.checkpointPolicy", "v2")], Some("v2_checkpoint")),
            "in_commit_timestamps" => {
                (&[("delta.enableInCommitTimestamps", "true")], Some("in_commit_timestamp"))
            }
            "row_tracking" => (&[("delta.enableRowTracking", "true")], Some("row_tracking")),
            _ => return None,
        };
        Some(Feature { properties, mark })
    }

    fn tunings(&self) -> &'static [Settings] {
        &[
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
        ]
    }
}
