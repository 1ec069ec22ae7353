//! Merges and transactions, worked out on all of a table's rows.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::row::{RowConverter, SortField};
use lakequake_history::{Case, Consequent, Merge, Statement, Verb};

use crate::columns::column;
use crate::data::select;
use crate::defect::Defect;
use crate::evaluate::with_column;
use crate::lineage::{self, LAST_UPDATED};
use crate::session::Session;

/// Whether each of the table's rows goes, and the rows that come.
pub(super) type Outcome = (Vec<bool>, RecordBatch);

/// Each row's values in these columns as bytes. `None` for a row with a null among them.
fn keys(rows: &RecordBatch, names: &[impl AsRef<str>]) -> Result<Vec<Option<Vec<u8>>>> {
    let columns: Vec<_> =
        names.iter().map(|name| column(rows, name.as_ref()).cloned()).collect::<Result<_>>()?;
    let converter = RowConverter::new(
        columns.iter().map(|it| SortField::new(it.data_type().clone())).collect(),
    )?;
    let encoded = converter.convert_columns(&columns)?;
    let key =
        |at| columns.iter().all(|it| it.is_valid(at)).then(|| encoded.row(at).data().to_vec());
    Ok((0..rows.num_rows()).map(key).collect())
}

pub(super) fn merge(
    session: &Session,
    table: &RecordBatch,
    incoming: &RecordBatch,
    merge: &Merge,
) -> Result<Outcome> {
    let first_clause = |case, target: &RecordBatch, source: &RecordBatch| {
        for clause in merge.clauses.iter().filter(|clause| clause.when == case) {
            if session.selects(&clause.target, target)?[0]
                && session.selects(&clause.source, source)?[0]
            {
                return anyhow::Ok(Some(&clause.then));
            }
        }
        Ok(None)
    };
    let mut sources: HashMap<_, Vec<RecordBatch>> = HashMap::new();
    let incoming_keys = keys(incoming, &merge.on)?;
    for (at, key) in incoming_keys.iter().enumerate().filter(|(_, key)| key.is_some()) {
        sources.entry(key).or_default().push(incoming.slice(at, 1));
    }
    let (table_keys, mut goes, mut comes) = (keys(table, &merge.on)?, Vec::new(), Vec::new());
    for (at, key) in table_keys.iter().enumerate() {
        let (target, mut applied) = (table.slice(at, 1), Vec::new());
        match sources.get(key) {
            Some(rows) => {
                for source in rows {
                    applied.extend(
                        first_clause(Case::Matched, &target, source)?.map(|then| (then, source)),
                    );
                }
            }
            None => applied.extend(
                first_clause(Case::NotMatchedBySource, &target, &target)?
                    .map(|then| (then, &target)),
            ),
        }
        ensure!(
            applied.len() < 2 || session.has(Defect::MergeDoublesRows),
            "several rows match one"
        );
        goes.push(!applied.is_empty());
        for (then, source) in applied {
            let row = match then {
                Consequent::Write => source.clone(),
                Consequent::Take(names) => names.iter().try_fold(target.clone(), |row, name| {
                    with_column(&row, name, column(source, name)?)
                })?,
                Consequent::Set(set) => session.assign(&target, set)?,
                Consequent::Delete => continue,
            };
            comes.push(lineage::clear(&row, LAST_UPDATED)?);
        }
    }
    let known = HashSet::<_>::from_iter(table_keys.iter().flatten());
    for (at, key) in incoming_keys.iter().enumerate() {
        let row = incoming.slice(at, 1);
        if key.as_ref().is_none_or(|key| !known.contains(key))
            && first_clause(Case::NotMatched, &row, &row)?.is_some()
        {
            comes.push(row);
        }
    }
    Ok((goes, concat_batches(table.schema_ref(), &comes)?))
}

pub(super) fn transaction(
    session: &Session,
    table: &RecordBatch,
    incoming: &RecordBatch,
    statements: &[Statement],
) -> Result<Outcome> {
    let (mut goes, mut comes) = (vec![false; table.num_rows()], incoming.slice(0, 0));
    for Statement { op, rows: (first, count), filter } in statements {
        let own = incoming.slice(*first as usize, *count as usize);
        let own_keys = keys(&own, &["key"])?;
        let takes = |rows: &RecordBatch| match op {
            Verb::Append => Ok(vec![false; rows.num_rows()]),
            Verb::Overwrite | Verb::Delete => session.selects(filter, rows),
            Verb::Upsert => {
                Ok(keys(rows, &["key"])?.iter().map(|key| own_keys.contains(key)).collect())
            }
        };
        goes.iter_mut().zip(takes(table)?).for_each(|(goes, is_taken)| *goes |= is_taken);
        if !session.has(Defect::TransactionOverlooksItself) {
            comes = select(&comes, takes(&comes)?.into_iter().map(|is_taken| !is_taken))?;
        }
        comes = concat_batches(table.schema_ref(), [&comes, &own])?;
    }
    Ok((goes, comes))
}
