//! What differs between the formats, apart from how their files are read.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use lakequake_history::{Format, Operation, OperationKind, Protocol};

use crate::{delta, hudi, iceberg};

pub type Properties = BTreeMap<String, String>;

/// Table features, by a name that is the same for every format.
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

pub fn rules(format: Format) -> &'static dyn Rules {
    match format {
        Format::Delta => &delta::Delta,
        Format::Iceberg => &iceberg::Iceberg,
        Format::Hudi => &hudi::Hudi,
    }
}

/// No method has a default, so that a new format must answer each question.
pub trait Rules: Sync {
    fn commits(&self) -> Commits;

    fn cleanups(&self) -> Cleanups;

    fn travel(&self) -> Travel;

    fn feeds(&self) -> Feeds;

    fn versions(&self) -> Versions;

    /// A table's format version, as a report gives it.
    fn version_name(&self, protocol: &Protocol) -> String;

    /// Whether the empty text and null are one partition value.
    fn stores_empty_partition_as_null(&self) -> bool;

    /// Whether the format's own expressions take a test of a null for false, so that its negation holds.
    fn has_two_valued_filters(&self) -> bool;

    /// The table property that holds a check of this name, if the format has checks.
    fn check_property(&self, name: &str) -> Option<String>;

    /// An operation that means nothing in this format.
    fn foreign_operation(&self) -> Operation<()>;

    /// Whether a table with these properties may refuse to have its rows changed in this way.
    fn may_forbid(&self, operation: OperationKind, properties: &Properties) -> bool;

    /// Whether a table has room for the property.
    fn keeps_property(&self, key: &str) -> bool;

    fn retention_properties(&self, retention: Duration) -> Properties;

    /// One of [`FEATURES`], or `None` if the format lacks it.
    fn feature(&self, name: &str) -> Option<Feature>;

    /// Sets of table properties that send a writer down other paths, and change no promise.
    fn tunings(&self) -> &'static [Settings];
}

/// Table properties, by name.
pub type Settings = &'static [(&'static str, &'static str)];

pub struct Commits {
    /// A catalog orders them. It names one metadata file, which holds the table's whole state.
    pub go_through_catalog: bool,
    /// Each one moves `main`, whether or not it changes a row or a file.
    pub always_move_main: bool,
    /// Writers commit under a lock. One that was set up to take none must be the only writer.
    pub take_lock: bool,
    /// A writer first stores its plan, which outlives it. The files of a compaction that failed
    /// stay until its plan runs again.
    pub begin_with_plan: bool,
}

pub struct Cleanups {
    pub release: FileRelease,
    /// Every writer also cleans after its commit.
    pub follow_each_commit: bool,
}

/// When a file that has left `main` may be deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileRelease {
    /// Once the tombstone that its removal left is past retention.
    ByTombstone,
    /// Once the last snapshot that has it is expired.
    ByExpiry,
    /// After a number of later commits. The table states no time to hold a cleaner to.
    ByCount,
}

/// Time travel and restores.
pub struct Travel {
    /// A reader may date a version by its file, whose time a store rounds and ageing changes.
    /// It may refuse a version that is past retention, though its files are there.
    pub goes_by_file_time: bool,
    /// A version is dated by when its commit began, and a reader may refuse to travel past one that
    /// is still pending.
    pub goes_by_commit_start: bool,
    /// A restore brings back the version's schema and partitioning, and not only its rows.
    pub restores_schema: bool,
    pub restores_properties: bool,
    /// A restore undoes commits one by one. It needs the table to itself, and must run to its end.
    pub restores_in_steps: bool,
}

/// Change feeds.
pub struct Feeds {
    /// The table property without which none is kept.
    pub switch: Option<&'static str>,
    /// A feed of appends gives each new or changed row as it is at the end of the range.
    pub give_end_state: bool,
    /// The format says which changes are updates, and that a compaction makes none.
    pub have_exact_types: bool,
}

/// Format versions. For Delta these are writer versions.
pub struct Versions {
    pub known: RangeInclusive<u32>,
    /// Those that a generated trial may use unasked.
    pub common: RangeInclusive<u32>,
    /// A table may get a higher one than was asked for, as a column's type or a property needs it.
    pub are_least: bool,
}

pub struct Feature {
    /// What switches it on.
    pub properties: Settings,
    /// What `features_written` holds once a client has really used it, if it leaves such a mark.
    pub mark: Option<&'static str>,
}
