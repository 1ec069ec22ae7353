//! The shared vocabulary: operations, rows, events and the driver protocol.
//!
//! This crate holds types and pure conversions. It does no I/O and starts no task.

mod client;
mod event;
mod fault;
mod filter;
mod ids;
mod operation;
pub mod protocol;
mod publication;
mod request;
pub mod rows;
mod sql;
mod table;
mod terms;
pub mod text;

pub use client::{ClientRelease, ClientSpec};
pub use event::{
    Body, ChangeType, Changed, Checked, Consequence, Event, Invoked, Observed, Outcome, Phase,
    Returned, Stored,
};
pub use fault::{Assumes, Fault, FaultKind, Fired};
pub use filter::{Comparison, Condition, Filter, FilterColumn, Literal};
pub use ids::{AttemptId, Name, OperationId, RequestId, SnapshotId};
pub use operation::{At, Operation, OperationKind, Retention, SchemaChange, Txn};
pub use publication::{
    FileRef, Flaw, FlawKind, MAIN, Publication, Ref, RefKind, Release, Replaced, Snapshot,
};
pub use request::{Access, Class, Ending, Point, Request, Step};
pub use rows::{Row, RowSet};
pub use sql::Dialect;
pub use table::{
    Column, ColumnDefinition, ColumnType, Format, PartitionField, Protocol, Schema,
    TableDefinition, Transform,
};
pub use terms::{
    ClientTerms, Expectation, Isolation, Promises, Rates, Relation, TableTerms, Terms, Threshold,
};
