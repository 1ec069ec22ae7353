//! `lakequake diff`: the findings of two runs, side by side.

use std::path::Path;

use super::Failure;
use crate::report::{Diff, RunFolder};

pub(super) fn diff(earlier: &Path, later: &Path) -> Result<u8, Failure> {
    let open = |run| RunFolder::open(run).map(|(_, result)| result).map_err(Failure::usage);
    let (earlier, later) = (open(earlier)?, open(later)?);
    let diff = Diff::new(&earlier, &later);
    super::print(&diff.to_string());
    Ok(diff.exit_code())
}
