//! What a history says of a user's own job, which is a black box.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AttemptId, Name, RowSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobTerms {
    /// The command that repeats the trial. It is only ever shown.
    pub rerun: String,
    /// How many rows each table had after the setup. The history may lack the rows themselves.
    pub rows_before: BTreeMap<Name, u64>,
    /// The columns of each table that are left out of every comparison.
    pub ignored: BTreeMap<Name, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobEvent {
    /// What runs without a fault make of the table of this name.
    Expected {
        name: Name,
        /// Its state at the end. Beside a rival there is one for each serial order.
        ends: Vec<TableState>,
        /// Every row that any state on the way has gained or lost.
        on_the_way: TableState,
    },
    /// The event's table goes by this name from now on, or has been dropped.
    Named {
        name: Option<Name>,
    },
    Started {
        attempt: AttemptId,
        role: Role,
    },
    Exited {
        attempt: AttemptId,
        exit: Exit,
        /// The end of what it printed.
        output: String,
    },
}

/// A table's main branch, as its difference from what the setup left. Cells go by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableState {
    /// Empty if there is no such table.
    pub columns: Vec<String>,
    pub added: RowSet,
    pub removed: RowSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Setup,
    Job,
    Rival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// As a shell gives it, so 128 and more stands for a signal.
    Code(i32),
    /// A fault killed it.
    Killed,
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited {code}"),
            Self::Killed => f.write_str("was killed"),
        }
    }
}

impl JobEvent {
    pub(crate) fn row_sets_mut(&mut self) -> Vec<&mut RowSet> {
        let Self::Expected { ends, on_the_way, .. } = self else { return Vec::new() };
        let states = ends.iter_mut().chain([on_the_way]);
        states.flat_map(|state| [&mut state.added, &mut state.removed]).collect()
    }
}
