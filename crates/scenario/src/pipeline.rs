//! The parts of a scenario that work on values: a source of change records, stages that derive one
//! table from another, and checks.

use lakequake_history::{ColumnType, Relation, Threshold};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Step;

/// The name by which `derive` and SQL know the source.
pub const SOURCE: &str = "source";

pub const SOURCE_COLUMNS: [(&str, ColumnType); 5] = [
    ("delivery", ColumnType::Long),
    ("seq", ColumnType::Long),
    ("entity", ColumnType::Long),
    ("amount", ColumnType::Long),
    ("deleted", ColumnType::Boolean),
];

/// Change records as a queue delivers them. Each share is from 0 to 1, and 0 by default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSpec {
    /// How many distinct records. Default: 100.
    pub records: Option<u32>,
    /// How many entities they are about. Default: 20.
    pub entities: Option<u32>,
    /// The share of records that are delivered a second time.
    pub duplicates: Option<f64>,
    /// The share that are delivered after later ones.
    pub late: Option<f64>,
    /// The share that delete their entity.
    pub deletes: Option<f64>,
    /// The share whose amount is negative.
    pub invalid: Option<f64>,
}

/// One round of a pipeline's stage: read, transform, write, and only then move its offset.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Derive {
    /// `source`, or a table.
    pub from: String,
    /// A query over `input`, and over `target` for the step's own table. It gives a `key`, and any
    /// of `part` and the table's own columns.
    pub sql: String,
    #[serde(default)]
    pub by: Feed,
    #[serde(default)]
    pub write: Write,
    /// How many of the source's deliveries make one round. Default: 10.
    pub batch: Option<u32>,
}

/// How a stage reads a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Feed {
    /// What changed since its offset: by change feed, or else as the difference of two versions.
    #[default]
    Changes,
    /// The same for a table that is only appended to, by an incremental read if the client has one.
    Appends,
    /// Every row.
    Whole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Write {
    #[default]
    Append,
    Upsert,
    Overwrite,
    Delete,
}

/// A query over the oracle's rows that must return none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub name: String,
    /// It sees each table by its name, and as `source` the records delivered so far.
    pub sql: String,
    #[serde(default)]
    pub level: Level,
    /// Shows it this branch of the step's table, in place of main.
    pub branch: Option<String>,
    /// Steps that the gate guards. If it blocks them it has done its job, and only warns.
    #[serde(default)]
    pub then: Vec<Step>,
    /// Steps to take if it blocks.
    #[serde(default)]
    pub otherwise: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Block,
    Warn,
}

/// Bounds on a figure. Each is a number, or the name of another figure.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bounds {
    pub at_most: Option<String>,
    pub at_least: Option<String>,
    pub below: Option<String>,
}

impl Bounds {
    pub fn thresholds(&self, figure: &str) -> Vec<Threshold> {
        let bounds = [
            (Relation::AtMost, &self.at_most),
            (Relation::AtLeast, &self.at_least),
            (Relation::Below, &self.below),
        ];
        let threshold = |(relation, bound): (_, &Option<String>)| {
            Some(Threshold { figure: figure.to_owned(), relation, bound: bound.clone()? })
        };
        bounds.into_iter().filter_map(threshold).collect()
    }
}
