//! What a finding shows beside its summary, once the trial has ended.

use lakequake_history::{Fired, Labels, Request, Row, RowSet, Schema};

use crate::model::{Attempt, Table};
use crate::{Kind, SecondOpinion};

pub(crate) fn request_lines(attempts: &[&Attempt]) -> Vec<String> {
    let mut lines = Vec::new();
    for attempt in attempts {
        let line = |it: &Request| (it.arrived_us, request_line(it, attempt.faults.iter()));
        lines.extend(attempt.requests.iter().map(line));
    }
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

pub(crate) fn request_line<'a>(
    request: &Request,
    faults: impl Iterator<Item = &'a Fired>,
) -> String {
    let status = |status: Option<u16>| status.map_or("nothing".to_owned(), |s| s.to_string());
    let mut line = format!(
        "{:.3}s {} {} {}: upstream answered {}",
        request.arrived_us as f64 / 1e6,
        request.actor,
        request.method,
        request.path,
        status(request.upstream_status),
    );
    if request.status != request.upstream_status {
        line += &format!(", the client got {}", status(request.status));
    }
    for fired in faults.filter(|fired| fired.request == request.id && !fired.bystander) {
        line += &format!(" [{}]", fired.fault.kind());
    }
    line
}

pub(crate) fn second_opinion(
    table: &Table,
    kind: Kind,
    extra: &[Row],
    missing: &[Row],
) -> Option<SecondOpinion> {
    let about_rows = kind != Kind::WrongRead && !(extra.is_empty() && missing.is_empty());
    let read: &RowSet = match table.final_read.as_ref()? {
        Some(rows) if about_rows => rows,
        None if about_rows || kind == Kind::MissingFile => {
            return Some(SecondOpinion::CannotRead);
        }
        _ => return None,
    };
    let copies = |row: &Row| {
        let same = |other: &&Row| other.identity() == row.identity();
        let same = read.with_keys(&(row.key..=row.key)).iter().filter(same);
        same.filter(|other| kind == Kind::DuplicateRows || other.trail == row.trail).count()
    };
    let rightful = usize::from(kind == Kind::DuplicateRows);
    let sees = extra.iter().any(|row| copies(row) > rightful)
        || missing.iter().any(|row| copies(row) == 0);
    Some(if sees { SecondOpinion::SeesIt } else { SecondOpinion::DoesNotSeeIt })
}

/// With its columns by their names, if they go by ids that the table still has.
pub(crate) fn row_text(table: &Table, row: &Row) -> String {
    let knows = |schema: &&Schema| {
        row.cells()
            .iter()
            .all(|(label, _)| schema.0.iter().any(|it| it.id == **label && it.id != it.name))
    };
    match table.versions.last().map(|version| &*version.schema).filter(knows) {
        Some(schema) => schema.relabel(&RowSet::new(vec![row.clone()]), Labels::Ids, Labels::Names)
            [0]
        .to_string(),
        None => row.to_string(),
    }
}
