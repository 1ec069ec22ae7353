//! What the oracles and the search must know of Hudi.

use std::time::Duration;

use lakequake_history::{Operation, OperationKind, Protocol};

use crate::rules::{
    Cleanups, Commits, Feature, Feeds, FileRelease, Properties, Rules, Settings, Travel, Versions,
};

pub(crate) struct Hudi;

impl Rules for Hudi {
    fn commits(&self) -> Commits {
        Commits {
            go_through_catalog: false,
            always_move_main: true,
            take_lock: true,
            begin_with_plan: true,
        }
    }

    fn cleanups(&self) -> Cleanups {
        Cleanups { release: FileRelease::ByCount, follow_each_commit: true }
    }

    fn travel(&self) -> Travel {
        Travel {
            goes_by_file_time: false,
            goes_by_commit_start: true,
            restores_schema: true,
            restores_properties: false,
            restores_in_steps: true,
        }
    }

    fn feeds(&self) -> Feeds {
        Feeds {
            switch: Some("hoodie.table.cdc.enabled"),
            give_end_state: true,
            have_exact_types: false,
        }
    }

    fn versions(&self) -> Versions {
        Versions { known: 6..=9, common: 6..=9, are_least: false }
    }

    fn version_name(&self, protocol: &Protocol) -> String {
        protocol.writer.to_string()
    }

    fn stores_empty_partition_as_null(&self) -> bool {
        false
    }

    fn has_two_valued_filters(&self) -> bool {
        false
    }

    fn check_property(&self, _: &str) -> Option<String> {
        None
    }

    fn foreign_operation(&self) -> Operation<()> {
        Operation::RewriteManifests
    }

    fn may_forbid(&self, _: OperationKind, _: &Properties) -> bool {
        false
    }

    fn keeps_property(&self, key: &str) -> bool {
        key.starts_with("hoodie.")
    }

    fn retention_properties(&self, _: Duration) -> Properties {
        // A table stores no retention. Each cleaner is told one.
        Properties::new()
    }

    fn feature(&self, name: &str) -> Option<Feature> {
        let (properties, mark): (Settings, _) = match name {
            "change_feed" => (&[("hoodie.table.cdc.enabled", "true")], None),
            "merge_on_read" => (&[("hoodie.table.type", "MERGE_ON_READ")], Some("merge_on_read")),
            "copy_on_write" => (&[("hoodie.table.type", "COPY_ON_WRITE")], None),
            _ => return None,
        };
        Some(Feature { properties, mark })
    }

    fn tunings(&self) -> &'static [Settings] {
        // What tunes a writer is a setting of that writer, and not of the table.
        &[]
    }
}
