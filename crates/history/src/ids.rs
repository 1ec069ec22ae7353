//! Identifiers. Numbers are unique within one trial.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of an actor, a client, a table or a ref. Cheap to clone.
pub type Name = Arc<str>;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// What the application wants done once. Inserted rows carry it as their `origin`.
    OperationId(i32)
}
id! {
    /// One call of a client's library. An operation that is retried has several.
    AttemptId(u64)
}
id! {
    /// One HTTP request through the gateway.
    RequestId(u64)
}
id! {
    /// One state of a table's rows. The format's reader counts these from zero in each table, so
    /// they stay distinct even when a broken commit reuses the format's own number.
    SnapshotId(u32)
}
