//! How a table differs from what runs without a fault make of it.

use lakequake_history::text::{counted, shortened};
use lakequake_history::{Name, Row, RowSet, TableState, Value};

use super::state;
use crate::Kind;
use crate::charge::SAMPLE;
use crate::model::Diff;

pub(super) struct Harm {
    pub table: Name,
    pub what: What,
    /// The rows that should not be there, and those that should.
    pub rows: Diff,
    /// The table's, in their order.
    columns: Vec<String>,
    /// The figure that a sentence about it gives.
    count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum What {
    Doubled,
    /// Rows that no run without a fault leaves.
    Extra,
    Lost,
    /// Rows that the job should have written did not arrive.
    Unwritten,
    /// Rows that it should have removed stayed.
    Unremoved,
    Changed,
    OtherColumns,
    /// While the job was down, there were fewer rows than before it and than after it.
    Gap,
    /// The same, with none at all.
    Emptied,
    /// For a while there were rows that no run without a fault has at any time.
    UnseenRows,
    /// For a while rows were gone that such a run always keeps.
    UnseenLoss,
}

impl Harm {
    fn new(table: &Name, state: &TableState, what: What, rows: Diff, count: usize) -> Self {
        Self { table: table.clone(), what, rows, columns: state.columns.clone(), count }
    }

    /// A few of the rows, in the user's own columns.
    pub(super) fn sample(&self, rows: &RowSet) -> Vec<String> {
        let text = |row: &Row| {
            let values = self.columns.iter().map(|name| (name, row.value(name)));
            let cell = |(name, value): (_, Value)| {
                format!("{name} {}", shortened(&value.to_string(), 200))
            };
            let cells = Vec::from_iter(values.filter(|it| !it.1.is_null()).map(cell));
            if cells.is_empty() { row.to_string() } else { cells.join(", ") }
        };
        rows.iter().take(SAMPLE).map(text).collect()
    }

    /// Beside a rival, rows that are missing may have been written, and then replaced.
    pub(super) fn at_end(
        table: &Name,
        state: &TableState,
        right: &TableState,
        has_rival: bool,
    ) -> Option<Self> {
        let work = state::change(right);
        let rows = state::change(state).beyond(&work);
        let (extra, missing) = (rows.added.len(), rows.removed.len());
        let is_undone = !has_rival
            && rows.removed.minus(&work.added).is_empty()
            && rows.added.minus(&work.removed).is_empty();
        let doubled = rows.added.iter().filter(|row| work.added.binary_search(row).is_ok()).count();
        let (what, count) = match () {
            () if rows.is_empty() && state::have_same_columns(state, right) => return None,
            () if rows.is_empty() => (What::OtherColumns, 0),
            () if is_undone && missing > 0 => (What::Unwritten, missing),
            () if is_undone => (What::Unremoved, extra),
            () if missing > extra => (What::Lost, missing),
            () if doubled > 0 => (What::Doubled, doubled),
            () if extra > missing => (What::Extra, extra - missing),
            () => (What::Changed, extra),
        };
        Some(Self::new(table, right, what, rows, count))
    }

    pub(super) fn gap(
        table: &Name,
        state: &TableState,
        end: &TableState,
        rows_before: u64,
    ) -> Option<Self> {
        let short = state::growth(end).min(0) - state::growth(state);
        let is_empty = rows_before.saturating_add_signed(state::growth(state)) == 0;
        let rows = Diff { removed: state.removed.clone(), ..Diff::default() };
        let what = if is_empty { What::Emptied } else { What::Gap };
        (short > 0).then(|| Self::new(table, end, what, rows, short as usize))
    }

    pub(super) fn unseen(table: &Name, state: &TableState, seen: &TableState) -> Option<Self> {
        let rows = Diff {
            added: state.added.minus(&seen.added),
            removed: state.removed.minus(&seen.removed),
        };
        let (what, count) = match rows.added.len() {
            0 => (What::UnseenLoss, rows.removed.len()),
            extra => (What::UnseenRows, extra),
        };
        (count > 0).then(|| Self::new(table, state, what, rows, count))
    }

    /// As in "120 rows were doubled". It names the table unless the sentence has done so.
    pub(super) fn clause(&self, is_table_known: bool) -> String {
        let (table, count) = (&self.table, counted(self.count, "row"));
        let rows = if is_table_known { count.clone() } else { format!("{count} of {table}") };
        let were = if self.count == 1 { "was" } else { "were" };
        match self.what {
            What::Doubled => format!("{rows} {were} doubled"),
            What::Extra => format!("{table} ended with {count} too many"),
            What::Lost => format!("{rows} {were} lost"),
            What::Unwritten => format!("{rows} {were} never written"),
            What::Unremoved => format!("{rows} {were} never removed"),
            What::Changed => format!("{rows} ended with other values"),
            What::OtherColumns => format!("{table} ended with other columns"),
            What::Gap => format!("left {table} {count} short, for any reader to see"),
            What::Emptied => format!("left {table} empty, for any reader to see"),
            What::UnseenRows => {
                format!("for a while {table} had {count} that a run without a fault never has")
            }
            What::UnseenLoss => {
                format!("for a while {table} lacked {count} that a run without a fault always has")
            }
        }
    }
}

impl What {
    pub(super) fn is_unseen(self) -> bool {
        matches!(self, Self::UnseenRows | Self::UnseenLoss)
    }

    pub(super) fn is_gap(self) -> bool {
        matches!(self, Self::Gap | Self::Emptied)
    }

    pub(super) fn kind(self, ran_again: bool) -> Kind {
        match self {
            Self::Unwritten | Self::Unremoved | Self::OtherColumns if !ran_again => {
                Kind::FalseSuccess
            }
            Self::Doubled => Kind::DuplicateRows,
            Self::Extra => Kind::PhantomRows,
            Self::Lost | Self::Unwritten => Kind::LostRows,
            Self::Unremoved => Kind::ResurrectedRows,
            Self::Changed | Self::OtherColumns => Kind::WrongValues,
            Self::Gap | Self::Emptied | Self::UnseenRows | Self::UnseenLoss => Kind::PartialCommit,
        }
    }

    pub(super) fn promise(self) -> &'static str {
        match self.kind(true) {
            Kind::PartialCommit => {
                "While a job is down or runs again, readers see no loss or excess of rows."
            }
            _ => "Once a job has exited 0, its tables are as a run without a fault leaves them.",
        }
    }

    /// What usually mends a job.
    pub(super) fn remedy(self, ran_again: bool) -> &'static str {
        match self {
            Self::Unwritten | Self::Unremoved | Self::OtherColumns if !ran_again => {
                "Let an error from a read or a write end the job with a code other than 0."
            }
            Self::Lost if !ran_again => {
                "Do not take a failed read for an empty or absent table. Let the error end the job."
            }
            Self::Doubled | Self::Extra | Self::UnseenRows => {
                "Make the write safe to repeat: merge on a key, overwrite the batch's own partition, or record the batch's id in the same commit and skip a batch that the table has."
            }
            Self::Lost | Self::Unwritten | Self::Unremoved | Self::OtherColumns => {
                "Record progress, such as a watermark or a marker, only after the rows are committed, and make the write safe to repeat."
            }
            Self::Changed => {
                "Compute new values from the input alone, or record the batch's id in the same commit and skip a batch that the table has."
            }
            Self::Gap | Self::Emptied | Self::UnseenLoss => {
                "Delete and insert in one commit: an overwrite with a filter, a merge, or a transaction."
            }
        }
    }
}
