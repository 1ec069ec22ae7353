//! Planted defects. Search for `has(Defect::` to find every switch.

/// A class of bug that real clients have had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Defect {
    /// Data files are uploaded after the commit that names them.
    CommitBeforeFile,
    /// A commit does not assert its branch's head, and so lands over a rival's.
    UnconditionalCommit,
    /// After an error on its commit, a write commits the same files again without looking.
    BlindSecondCommit,
    /// An error on a commit is reported as a refusal, though the commit may have landed.
    RefusalAfterCommit,
    /// An error or a conflict on a commit is reported as success.
    FalseAck,
    /// After an error on its commit, a write deletes its files.
    CleanupAfterUnknownCommit,
    /// Compaction leaves the rows of one input file out of its output.
    CompactionDropsFile,
    /// After a conflict, compaction commits its stale output on the new head.
    CompactionIgnoresDelete,
    /// Compaction writes as many files as it replaces.
    CompactionKeepsFiles,
    /// After a conflict, compaction overlooks new deletes in the files that it replaces.
    CompactionMissesDeletes,
    /// Compaction gives new row ids to the rows that it moves.
    CompactionRenumbersRows,
    /// A delete file or deletion vector names the row after the one that was meant.
    DeleteOffByOne,
    /// A new deletion vector leaves out the deletes that it replaces.
    VectorForgetsDeletes,
    /// A read applies no delete file and no deletion vector.
    ReadIgnoresDeletes,
    /// Orphan removal takes delete files and deletion vectors for orphans.
    CleanupTakesDeleteFiles,
    /// Expiry also deletes files that retained snapshots still reach.
    ExpireLiveFile,
    /// Expiry removes snapshots that tags point at.
    ExpireDropsTag,
    /// Expiry ignores the cut-off.
    ExpireYoungSnapshots,
    /// Orphan removal deletes unreferenced files of any age.
    CleanupNoAgeGuard,
    /// Orphan removal skips data files.
    CleanupLeaks,
    /// A read of several files silently skips one.
    PartialRead,
    /// A read skips the data files that it cannot fetch.
    ReadSkipsMissingFile,
    /// A restore goes to the parent of the snapshot that it was given.
    RestoreOffByOne,
    /// Data files are described with `key` bounds that are too narrow.
    WrongStatistics,
    /// Overwrite, update and upsert commit their delete and their insert separately.
    SplitCommit,
    /// After a conflict, an update commits its stale result on the new head.
    LostUpdate,
    /// After a conflict, upsert and delete check only that the files they replace are still live.
    WriteSkew,
    /// A write also removes a table property.
    WriteDropsProperty,
    /// A column that is added again takes the field id of the one that was dropped.
    ReusesFieldId,
    /// The history leaves out one snapshot.
    HistoryOmitsVersion,
    /// The change feed leaves out deleted rows.
    ChangesSkipDeletes,
    /// A text column's upper bound is cut short, and not raised.
    CutsUpperBound,
    /// Data files are described as having no nulls.
    HidesNulls,
    /// A manifest that is written anew gives its old files the new snapshot's sequence number.
    RenumbersFiles,
    /// A new table has no partitioning, whatever was asked.
    CreateIgnoresPartitioning,
    /// A new table has the default format version, whatever was asked.
    CreateIgnoresVersion,
    /// Every delete fails.
    DeleteFails,
    /// A delete through a handle fails once the table has moved on, with no word of a conflict.
    StaleDeleteFails,
    /// Loads, histories, change feeds and reads of an earlier version fail.
    LookingBackFails,
    /// An update ends the process.
    UpdateDies,
    /// A compaction never returns.
    CompactionHangs,
    /// A write cuts times to their millisecond.
    CutsMicroseconds,
    /// A write takes a struct's fields by their order, and not by their names.
    FieldsByPosition,
    /// A write rounds a number that does not fit its column.
    RoundsMisfits,
    /// A write puts nulls in a required column.
    IgnoresRequired,
    /// A filter takes NaN for zero.
    FilterTakesNanForZero,
    /// A delete also takes the rows for which its filter is unknown.
    DeleteTakesUnknown,
    /// An update's assignment sees those before it.
    UpdateSeesOwnValues,
    /// A merge applies each of several rows that match one.
    MergeDoublesRows,
    /// A transaction's writes do not see the rows of those before them.
    TransactionOverlooksItself,
    /// A fast-forward moves main to a branch that does not descend from it.
    FastForwardDiverges,
    /// A read gives as many rows as its limit for each file.
    LimitsEachFile,
    /// A count includes every row of the files that may match.
    CountsWholeFiles,
}
