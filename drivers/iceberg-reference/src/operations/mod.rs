//! The operations, one family a file.

mod cleanup;
mod compact;
mod define;
mod merge;
mod read;
mod refs;
mod write;

use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use arrow::array::RecordBatch;
use lakequake_history::Operation;

pub(crate) use self::define::make_current;
use self::refs::RefKind;
use self::write::Edit;
use crate::defect::Defect;
use crate::session::{Session, Unsupported};
use crate::table::Table;

pub(crate) enum Output {
    Nothing,
    Handle(Rc<Table>),
    Rows(RecordBatch),
    Versions(Vec<i64>),
    Count(u64),
}

pub(crate) async fn perform(
    session: &Session<'_>,
    operation: Operation<RecordBatch>,
) -> Result<Output> {
    use Operation as Op;
    break_down(session, &operation).await?;
    let edit = |edit| write::edit(session, operation.branch(), edit);
    match &operation {
        Op::Load => return session.load().await.map(Output::Handle),
        Op::Read { filter, at, scan } => {
            let rows = read::read(session, filter, at.as_ref(), scan).await?;
            return Ok(if scan.count {
                Output::Count(rows.num_rows() as u64)
            } else {
                Output::Rows(rows)
            });
        }
        Op::ReadChanges { after, through, appends_only, .. } => {
            return read::changes(session, *after, *through, *appends_only).await.map(Output::Rows);
        }
        Op::History => return read::history(session).await.map(Output::Versions),
        Op::Create(definition) => define::create(session, definition).await,
        Op::Append { rows, txn: None, merge_schema, .. } => {
            edit(Edit::Append { rows, merge_schema: *merge_schema }).await
        }
        Op::Overwrite { rows, dynamic: true, .. } => edit(Edit::ReplacePartitions { rows }).await,
        Op::Overwrite { rows, filter, .. } => edit(Edit::Overwrite { rows, filter }).await,
        Op::Delete { filter, .. } => edit(Edit::Delete { filter }).await,
        Op::Update { filter, suffix, set, .. } => edit(Edit::Update { filter, suffix, set }).await,
        Op::Upsert { rows, merge: Some(merge), .. } => edit(Edit::Merge { rows, merge }).await,
        Op::Transaction { rows, statements } => edit(Edit::Transaction { rows, statements }).await,
        Op::Upsert { rows, .. } => edit(Edit::Upsert { rows }).await,
        Op::Compact { filter, z_order, incremental: false } => {
            compact::compact(session, filter, *z_order).await
        }
        Op::RewriteManifests => compact::rewrite_manifests(session).await,
        Op::Expire(retention) => cleanup::expire(session, retention.cutoff_ms).await,
        Op::RemoveOrphans(retention) => cleanup::remove_orphans(session, retention.cutoff_ms).await,
        Op::Restore { to, fast_forward } => refs::restore(session, to, *fast_forward).await,
        Op::Tag { name, version } => refs::point(session, RefKind::Tag, name, *version).await,
        Op::Branch { name, version } => refs::point(session, RefKind::Branch, name, *version).await,
        Op::SetProperties { properties } => define::set_properties(session, properties).await,
        Op::EvolveSchema { change, within } => define::evolve_schema(session, change, within).await,
        Op::EvolvePartitioning { partition_by } => {
            define::evolve_partitioning(session, partition_by).await
        }
        Op::Upgrade { format_version } => define::upgrade(session, *format_version).await,
        Op::Append { .. } => bail!(Unsupported("transaction ids".into())),
        Op::Compact { .. } => bail!(Unsupported("incremental compaction".into())),
        Op::Checkpoint | Op::Vacuum(_) => bail!(Unsupported(operation.kind().to_string())),
    }?;
    Ok(Output::Nothing)
}

/// The planted defects under which an operation gets nowhere.
async fn break_down(session: &Session<'_>, operation: &Operation<RecordBatch>) -> Result<()> {
    use Operation as Op;
    let fails = match operation {
        Op::Update { .. } if session.has(Defect::UpdateDies) => std::process::exit(101),
        Op::Compact { .. } if session.has(Defect::CompactionHangs) => std::future::pending().await,
        Op::Delete { .. } if session.has(Defect::StaleDeleteFails) => {
            session.open().await?.metadata != session.load().await?.metadata
        }
        Op::Delete { .. } => session.has(Defect::DeleteFails),
        Op::Load | Op::History | Op::ReadChanges { .. } | Op::Read { at: Some(_), .. } => {
            session.has(Defect::LookingBackFails)
        }
        Op::Create(_)
        | Op::Transaction { .. }
        | Op::Append { .. }
        | Op::Overwrite { .. }
        | Op::Update { .. }
        | Op::Upsert { .. }
        | Op::Read { .. }
        | Op::Compact { .. }
        | Op::Checkpoint
        | Op::RewriteManifests
        | Op::Expire(_)
        | Op::Vacuum(_)
        | Op::RemoveOrphans(_)
        | Op::Restore { .. }
        | Op::Tag { .. }
        | Op::Branch { .. }
        | Op::SetProperties { .. }
        | Op::EvolveSchema { .. }
        | Op::EvolvePartitioning { .. }
        | Op::Upgrade { .. } => false,
    };
    // So that the error is no refusal, which beside a rival would tell of a conflict.
    session.may_have_changed.set(fails);
    ensure!(!fails, "index out of range");
    Ok(())
}
