//! What the oracles and the search must know of Iceberg.

use std::time::Duration;

use lakequake_history::{Operation, OperationKind, Protocol};

use crate::rules::{
    Cleanups, Commits, Feature, Feeds, FileRelease, Properties, Rules, Settings, Travel, Versions,
};

pub(crate) struct Iceberg;

impl Rules for Iceberg {
    fn commits(&self) -> Commits {
        Commits {
            go_through_catalog: true,
            always_move_main: false,
            take_lock: false,
            begin_with_plan: false,
        }
    }

    fn cleanups(&self) -> Cleanups {
        Cleanups { release: FileRelease::ByExpiry, follow_each_commit: false }
    }

    fn travel(&self) -> Travel {
        Travel {
            goes_by_file_time: false,
            goes_by_commit_start: false,
            restores_schema: false,
            restores_properties: false,
            restores_in_steps: false,
        }
    }

    fn feeds(&self) -> Feeds {
        Feeds { switch: None, give_end_state: false, have_exact_types: false }
    }

    fn versions(&self) -> Versions {
        // Few clients write format 3 yet.
        Versions { known: 1..=3, common: 1..=2, are_least: false }
    }

    fn version_name(&self, protocol: &Protocol) -> String {
        protocol.writer.to_string()
    }

    fn stores_empty_partition_as_null(&self) -> bool {
        false
    }

    fn has_two_valued_filters(&self) -> bool {
        true
    }

    fn check_property(&self, _: &str) -> Option<String> {
        None
    }

    fn foreign_operation(&self) -> Operation<()> {
        Operation::Checkpoint
    }

    fn may_forbid(&self, _: OperationKind, _: &Properties) -> bool {
        false
    }

    fn keeps_property(&self, _: &str) -> bool {
        true
    }

    fn retention_properties(&self, retention: Duration) -> Properties {
        [("history.expire.max-snapshot-age-ms".to_owned(), retention.as_millis().to_string())]
            .into()
    }

    fn feature(&self, name: &str) -> Option<Feature> {
        let (properties, mark): (Settings, _) = match name {
            "merge_on_read" => (
                &[
                    ("write.delete.mode", "merge-on-read"),
                    ("write.update.mode", "merge-on-read"),
                    ("write.merge.mode", "merge-on-read"),
                ],
                Some("merge_on_read"),
            ),
            "copy_on_write" => (
                &[
                    ("write.delete.mode", "copy-on-write"),
                    ("write.update.mode", "copy-on-write"),
                    ("write.merge.mode", "copy-on-write"),
                ],
                None,
            ),
            // Its changes follow from its snapshots, and its columns always go by id.
            "change_feed" | "column_mapping" | "type_widening" => (&[], None),
            _ => return None,
        };
        Some(Feature { properties, mark })
    }

    fn tunings(&self) -> &'static [Settings] {
        &[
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
        ]
    }
}
