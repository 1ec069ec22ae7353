//! The results of a user's own checks.

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::util::display::array_value_to_string;
use serde::{Deserialize, Serialize};

use crate::text::{counted, shortened};

const ROWS_SHOWN: usize = 3;

/// The result of a quality gate, or of a threshold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub name: String,
    pub consequence: Consequence,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Consequence {
    Passed,
    Warned,
    /// It held back the steps that it guards.
    Blocked,
    Failed,
}

impl Checked {
    /// For a query that has returned these rows.
    pub fn of_query(
        name: &str,
        consequence: Consequence,
        rows: &RecordBatch,
    ) -> Result<Self, ArrowError> {
        let mut sample = String::new();
        for at in 0..rows.num_rows().min(ROWS_SHOWN) {
            let columns = rows.schema_ref().fields().iter().zip(rows.columns());
            let cells = columns.map(|(field, values)| {
                Ok(format!("{} {}", field.name(), array_value_to_string(values, at)?))
            });
            sample += &format!("; {}", cells.collect::<Result<Vec<_>, ArrowError>>()?.join(", "));
        }
        let (count, sample) = (counted(rows.num_rows(), "row"), shortened(&sample, 500));
        Ok(Self {
            name: name.to_owned(),
            consequence,
            detail: format!("its query returned {count}{sample}"),
        })
    }
}
