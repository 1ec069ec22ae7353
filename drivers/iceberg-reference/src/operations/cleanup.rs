//! Expiring snapshots and removing orphans.
//!
//! Both ignore a held handle: no requirement can assert that there is no new tag or new file, so
//! only a fresh version is safe to delete by.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, bail};
use iceberg::TableUpdate;

use crate::commit::{Mark, Plan, Round};
use crate::defect::Defect;
use crate::session::{Session, back_off};
use crate::store::{Listed, is_missing};
use crate::table::Table;

const MAX_RELOADS: u32 = 4;

pub(super) async fn expire(session: &Session<'_>, cutoff_ms: i64) -> Result<()> {
    let mut candidates = BTreeSet::new();
    let planner = async |Round { base, .. }: &Round| {
        let refs = base.refs.values();
        let refs = refs.filter(|r| r.is_branch() || !session.has(Defect::ExpireDropsTag));
        let pinned: BTreeSet<_> = refs.map(|reference| reference.snapshot_id).collect();
        let expired: Vec<_> = (base.metadata.snapshots())
            .filter(|s| s.timestamp_ms() < cutoff_ms || session.has(Defect::ExpireYoungSnapshots))
            .filter(|s| !pinned.contains(&s.snapshot_id()))
            .collect();
        if expired.is_empty() {
            return Ok(None);
        }
        let ids: Vec<_> = expired.iter().map(|snapshot| snapshot.snapshot_id()).collect();
        // Once the commit lands, any other cleaner may delete the manifests that name these files.
        candidates = session.reach(expired).await?;
        Ok(Some(Plan {
            requirements: base.refs.keys().map(|name| base.assert_ref(name)).collect(),
            updates: vec![TableUpdate::RemoveSnapshots { snapshot_ids: ids.clone() }],
            mark: Mark::state(move |table| ids.iter().all(|id| table.snapshot(*id).is_err())),
        }))
    };
    let Some(committed) = session.commit(session.load().await?, planner).await? else {
        return Ok(());
    };
    let mut kept = protected(session, committed).await?;
    if session.has(Defect::ExpireLiveFile) {
        kept.retain(|location| !is_data(location));
    }
    session.delete(candidates.difference(&kept).cloned().collect()).await
}

pub(super) async fn remove_orphans(session: &Session<'_>, cutoff_ms: i64) -> Result<()> {
    // The listing comes first, so that the metadata knows every listed file that was committed.
    let listed = session.store.list().await?;
    let kept = protected(session, load_since(session, &listed).await?).await?;
    let orphans = listed
        .into_iter()
        .filter(|file| file.modified_ms < cutoff_ms || session.has(Defect::CleanupNoAgeGuard))
        .map(|file| file.location)
        .filter(|l| l.ends_with(".avro") || (is_data(l) && !session.has(Defect::CleanupLeaks)))
        .filter(|location| !kept.contains(location));
    session.delete(orphans.collect()).await
}

/// Every file that the table reaches, in this version or, if a rival's expiry cuts in, a later one.
async fn protected(session: &Session<'_>, mut table: Rc<Table>) -> Result<BTreeSet<String>> {
    let mut reloads = 0;
    loop {
        match session.reach(table.metadata.snapshots()).await {
            Err(error) if is_missing(&error) && reloads < MAX_RELOADS => {
                let current = session.load().await?;
                if current.is_no_later_than(&table) {
                    return Err(error);
                }
                table = current;
                reloads += 1;
            }
            result => return result,
        }
    }
}

/// Loads a version no older than the listed metadata files, which a cached reply could be.
async fn load_since(session: &Session<'_>, listed: &[Listed]) -> Result<Rc<Table>> {
    let newest = listed.iter().filter_map(|file| version_number(&file.location)).max();
    for round in 0..MAX_RELOADS {
        let table = session.load().await?;
        if version_number(&table.metadata_location).is_none_or(|loaded| Some(loaded) >= newest) {
            return Ok(table);
        }
        back_off(round).await;
    }
    bail!("the store has a later metadata file than the catalog's, which may be stale")
}

/// The number in a name such as `00012-<uuid>.metadata.json`.
fn version_number(location: &str) -> Option<u64> {
    let name = location.strip_suffix(".metadata.json")?.rsplit('/').next()?;
    let (number, uuid) = name.split_once('-')?;
    // A bare uuid can start with digits too, but then less than a whole one follows.
    uuid::Uuid::try_parse(uuid.trim_end_matches(".gz")).ok().and(number.parse().ok())
}

/// A file of rows or of deletes. Other Puffin files hold statistics.
fn is_data(location: &str) -> bool {
    location.ends_with(".parquet") || location.ends_with("-deletes.puffin")
}
