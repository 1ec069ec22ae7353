//! The part of the harness's reports that follows a history.

#[path = "../../../harness/src/report/assessor.rs"]
pub(crate) mod assessor;
#[path = "../../../harness/src/report/figures.rs"]
mod figures;
#[path = "../../../harness/src/report/growth.rs"]
mod growth;
#[path = "../../../harness/src/report/measurements.rs"]
mod measurements;
#[path = "../../../harness/src/report/meter.rs"]
mod meter;
#[path = "../../../harness/src/report/trace.rs"]
mod trace;

pub(crate) use figures::{figure_names, number};
