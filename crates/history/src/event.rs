//! The history: one event a line, in an order that respects cause and effect.
//!
//! A write takes its place in the history when it is sent to the store, not when it is answered.
//! So whatever a client saw stands before the event in which that client returns.

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Checked, Class, Filter, Fired, Flaw, JobEvent, Name, Operation, OperationId,
    Publication, Request, RequestId, RowSet, SnapshotId, Terms,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Microseconds since the trial began.
    pub t_us: u64,
    /// Absent if the event concerns the whole trial.
    pub table: Option<Name>,
    #[serde(rename = "event")]
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// The first event.
    Begun(Box<Terms>),
    Phase(Phase),
    Invoked(Box<Invoked>),
    Returned(Box<Returned>),
    Request(Request),
    Fired(Fired),
    /// Whether a fault or a pause that the scenario planned took place. One for each, at the end.
    Planned {
        what: String,
        fired: bool,
    },
    /// Everything that exists now is past retention from here on.
    Aged {
        by_ms: u64,
    },
    Stored(Stored),
    /// An object is gone. One that did not exist may be deleted too.
    Deleted {
        path: String,
        attempt: Option<AttemptId>,
        request: RequestId,
    },
    /// The store itself damaged or lost an object.
    Spoiled {
        path: String,
        vanished: bool,
    },
    UploadOpened {
        path: String,
        upload: String,
        attempt: Option<AttemptId>,
    },
    /// A multipart upload was completed or aborted.
    UploadClosed {
        upload: String,
    },
    Published(Box<Publication>),
    /// The log no longer gives these snapshots, because the attempt deleted this part of it.
    LogCut {
        path: String,
        lost: Vec<SnapshotId>,
        attempt: Option<AttemptId>,
    },
    /// A checkpoint is complete. If it is wrong, a flaw follows.
    Checkpointed {
        version: i64,
        attempt: Option<AttemptId>,
    },
    /// A file outside any commit, such as a checkpoint, really used this feature of the format.
    Wrote {
        feature: String,
    },
    Flawed(Flaw),
    /// A file makes a claim that our reader could not hold against the truth.
    Unchecked {
        path: String,
        claim: String,
    },
    /// A step of the scenario never found what it names, and so was never performed.
    Skipped {
        reason: String,
    },
    /// The table is out of reach from here until `Online`, as when its catalog is lost.
    Offline,
    Online,
    /// A backup was taken. This event's table is new, and begins as a copy of that one.
    Forked {
        from: Name,
    },
    /// A backup was put in this table's place, and later events go by the backup's name.
    Superseded {
        by: Name,
    },
    Checked(Checked),
    Job(Box<JobEvent>),
    /// The objects that still hold rows that should be erased, each with how many.
    Remnants {
        filter: Filter,
        files: Vec<(String, u64)>,
    },
    /// Something that the application timed. A figure is the largest of its values.
    Measured {
        figure: String,
        value: f64,
    },
    /// The table uses something that our reader does not know. Nothing later can be judged.
    Unjudgeable {
        feature: String,
    },
    /// A client lacks something that the scenario needs, so the trial stops.
    Unsupported {
        reason: String,
    },
    /// The trial was cut short with nothing broken, as by a deadline or an interrupt.
    Abandoned {
        reason: String,
    },
    /// The harness, a driver or the infrastructure broke. Nothing later can be judged.
    Broke {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Setup,
    /// The scenario's actors or script, under faults.
    Load,
    /// The faults have stopped, and held requests have landed.
    Finally,
    /// A fresh process reads the table and commits to it.
    Recovery,
    /// The last event of a history that is whole.
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invoked {
    pub attempt: AttemptId,
    /// Shared by every attempt at one operation.
    pub id: OperationId,
    pub actor: Name,
    pub client: Name,
    /// The `load` whose handle it uses.
    pub handle: Option<AttemptId>,
    /// When the application looked at the table to make up the operation. Zero if that is unknown.
    #[serde(default)]
    pub composed_us: u64,
    /// Cells are labelled by column name. A malformed write has no rows, since it may publish none.
    pub operation: Operation<RowSet>,
    /// Its rows do not fit the table, so the client must refuse them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_malformed: bool,
    /// Its rows have values, types or a shape that a client is free to refuse.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_odd_rows: bool,
    /// How its batch differs from the table's own types and order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub batch: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Returned {
    pub attempt: AttemptId,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observed>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// The library says that nothing was committed.
    Refused,
    /// Any other error.
    Unknown,
    /// We killed the process. As unknown as an error.
    Killed,
    /// The process ended, and no fault had killed it. As unknown as an error.
    Died,
    /// No answer came in time, and we ended the process. The trial stops there.
    Hung,
    /// The library did not try.
    Unsupported,
}

impl Outcome {
    /// Whether the client itself gave up or broke down.
    pub fn is_failure(self) -> bool {
        match self {
            Self::Refused | Self::Unknown | Self::Died | Self::Hung => true,
            Self::Ok | Self::Killed | Self::Unsupported => false,
        }
    }

    pub fn ends_process(self) -> bool {
        matches!(self, Self::Killed | Self::Died | Self::Hung)
    }
}

/// What a reading operation returned. Cells are labelled by column name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observed {
    Rows {
        rows: RowSet,
        columns: Vec<String>,
    },
    Changes {
        added: RowSet,
        removed: RowSet,
        /// The same rows, by what the feed says of them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        labelled: Vec<Changed>,
    },
    Versions(Vec<i64>),
    Count(u64),
}

/// The rows of a change feed that have one type and one version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changed {
    /// Absent if the driver does not give it.
    pub version: Option<i64>,
    pub change: ChangeType,
    pub rows: RowSet,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeType {
    Insert,
    Delete,
    UpdatePreimage,
    UpdatePostimage,
}

impl ChangeType {
    pub fn removes(self) -> bool {
        matches!(self, Self::Delete | Self::UpdatePreimage)
    }
}

/// An object was written whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub path: String,
    pub class: Class,
    pub size: u64,
    /// A hash of the content, which tells a resend from an overwrite.
    pub digest: u64,
    /// The client asked that the write fail if the object exists.
    pub if_absent: bool,
    pub attempt: Option<AttemptId>,
    pub request: RequestId,
    /// When the gateway had the store's answer.
    pub answered_us: u64,
}

impl Body {
    /// Every set of rows that the event names, for the code that stores and loads them.
    pub fn row_sets_mut(&mut self) -> Vec<&mut RowSet> {
        match self {
            Self::Invoked(invoked) => invoked.operation.rows_mut().into_iter().collect(),
            Self::Returned(returned) => match &mut returned.observed {
                Some(Observed::Rows { rows, .. }) => vec![rows],
                Some(Observed::Changes { added, removed, labelled }) => {
                    let labelled = labelled.iter_mut().map(|changed| &mut changed.rows);
                    [added, removed].into_iter().chain(labelled).collect()
                }
                Some(Observed::Versions(_) | Observed::Count(_)) | None => Vec::new(),
            },
            Self::Published(publication) => publication
                .snapshots
                .iter_mut()
                .flat_map(|s| [&mut s.added, &mut s.removed])
                .collect(),
            Self::Job(event) => event.row_sets_mut(),
            _ => Vec::new(),
        }
    }
}
