//! What the library's errors say about the outcome.

use iceberg::ErrorKind;
use lakequake_driver_kit::Failure;

pub(crate) type Result<T = ()> = std::result::Result<T, Stop>;

/// Lets `?` tell the library's errors from the driver's own, which are `anyhow`'s.
pub(crate) struct Stop(pub(crate) Failure);

impl Stop {
    pub(crate) fn unsupported(what: &str) -> Self {
        Self(Failure::Unsupported(format!("iceberg-rust has no {what}")))
    }
}

impl From<iceberg::Error> for Stop {
    fn from(error: iceberg::Error) -> Self {
        let outcome = match error.kind() {
            ErrorKind::CatalogCommitConflicts
            | ErrorKind::TableAlreadyExists
            | ErrorKind::PreconditionFailed => Failure::Refused,
            ErrorKind::FeatureUnsupported => Failure::Unsupported,
            // An unknown commit state is `Unexpected`. `DataInvalid` is no refusal either, since
            // the library also builds a table from the reply to a commit that succeeded.
            _ => Failure::Unknown,
        };
        Self(outcome(format!("{:#}", anyhow::Error::new(error))))
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self(Failure::Broken(error))
    }
}
