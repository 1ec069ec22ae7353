//! What the library's errors say about the outcome.

use datafusion::error::DataFusionError;
use deltalake_core::DeltaTableError;
use deltalake_core::kernel::transaction::TransactionError;
use lakequake_driver_kit::Failure;

/// `create`'s error type is private, so this one refusal is known by its text.
const TABLE_EXISTS: &str = "A Delta Lake table already exists at that location.";

pub(crate) type Result<T = ()> = std::result::Result<T, Stop>;

/// Lets `?` tell the library's errors from the driver's own, which are `anyhow`'s.
pub(crate) struct Stop(pub(crate) Failure);

impl Stop {
    pub(crate) fn unsupported(what: &str) -> Self {
        Self(Failure::Unsupported(format!("delta-rs has no {what}")))
    }

    /// For a call that commits more than once, a refusal speaks of its last commit alone.
    pub(crate) fn of_several_commits(error: DeltaTableError) -> Self {
        match Self::from(error) {
            Self(Failure::Refused(text)) => Self(Failure::Unknown(text)),
            other => other,
        }
    }

    fn of_library(error: anyhow::Error) -> Self {
        let outcome = error.chain().filter_map(|cause| cause.downcast_ref()).find_map(outcome);
        Self(outcome.unwrap_or(Failure::Unknown)(format!("{error:#}")))
    }
}

fn outcome(error: &DeltaTableError) -> Option<fn(String) -> Failure> {
    use {DeltaTableError as Table, TransactionError as Commit};
    match error {
        Table::Transaction {
            source:
                Commit::CommitConflict(_)
                | Commit::MaxCommitAttempts(_)
                | Commit::DeltaTableAppendOnly
                | Commit::TableFeaturesRequired(_),
        }
        | Table::VersionAlreadyExists(_)
        | Table::SchemaMismatch { .. }
        | Table::InvalidData { .. } => Some(Failure::Refused),
        Table::GenericError { source } if source.to_string() == TABLE_EXISTS => {
            Some(Failure::Refused)
        }
        Table::Transaction { source: Commit::UnsupportedTableFeatures(_) }
        | Table::UnsupportedColumnMapping { .. }
        | Table::ChangeDataNotEnabled { .. }
        | Table::ChangeDataNotRecorded { .. } => Some(Failure::Unsupported),
        _ => None,
    }
}

impl From<DeltaTableError> for Stop {
    fn from(error: DeltaTableError) -> Self {
        Self::of_library(error.into())
    }
}

impl From<DataFusionError> for Stop {
    fn from(error: DataFusionError) -> Self {
        Self::of_library(error.into())
    }
}

impl From<object_store::Error> for Stop {
    fn from(error: object_store::Error) -> Self {
        Self::of_library(error.into())
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self(Failure::Broken(error))
    }
}
