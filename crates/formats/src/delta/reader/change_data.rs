//! Change data files stand for their whole commit in the change feed, so they must say what it did.

use arrow::array::AsArray;
use lakequake_history::{FlawKind, Labels, RowSet};

use super::actions::{Add, Metadata};
use super::columns;
use crate::Files;
use crate::report::{Failure, Report, Stop};

/// `change` is what the commit at `path` added and removed.
pub(super) fn check(
    path: &str,
    change_data: &[Add],
    change: (&RowSet, &RowSet),
    metadata: &Metadata,
    (files, report): (&dyn Files, &mut Report),
) -> Result<(), Stop> {
    // Change data has only the columns of its time, and data files have dropped ones too.
    let visible = |rows: &RowSet| metadata.schema.relabel(rows, Labels::Ids, Labels::Ids);
    let [mut added, mut removed] = [Vec::new(), Vec::new()];
    for file in change_data {
        let Some(content) = files.get(&file.path).map_err(Stop::Io)? else {
            let detail = format!("The change data file {} does not exist.", file.path);
            report.flaw(FlawKind::Metadata, path, detail);
            return Ok(());
        };
        let decoded = report.decode(&file.path, || {
            let partition = metadata.partition(&file.partition_values);
            let data = columns::decode(content, Some(metadata), &partition)?;
            let kinds = data.aside.as_ref().and_then(|kinds| kinds.as_string_opt::<i32>());
            for (at, row) in data.positions().iter().filter_map(|at| Some((at, data.row(at)?))) {
                match kinds.map(|kinds| kinds.value(at as usize)) {
                    Some("insert" | "update_postimage") => added.push(row.clone()),
                    Some("delete" | "update_preimage") => removed.push(row.clone()),
                    _ => return Err(Failure::unparsable("a row has no known `_change_type`")),
                }
            }
            Ok(())
        })?;
        if decoded.is_none() {
            return Ok(());
        }
    }
    let stated = RowSet::net(&visible(&RowSet::new(added)), &visible(&RowSet::new(removed)));
    let [added, removed] = [change.0, change.1].map(visible);
    let real = RowSet::net(&added, &removed);
    for (verb, stated, real) in [("adds", stated.0, real.0), ("removes", stated.1, real.1)] {
        let (extra, lacking) = RowSet::net(&stated, &real);
        let detail = match (lacking.first(), extra.first()) {
            (Some(row), _) => {
                format!("The commit {verb} a row ({row}), but its change data does not.")
            }
            (_, Some(row)) => {
                format!("The change data {verb} a row ({row}), but its commit does not.")
            }
            (None, None) => continue,
        };
        report.flaw(FlawKind::Metadata, path, detail);
        break;
    }
    Ok(())
}
