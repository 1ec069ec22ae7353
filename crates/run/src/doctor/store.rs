//! What table formats need of a store, tried with no client in between.

use std::sync::Arc;

use anyhow::anyhow;
use bytes::Bytes;
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use lakequake_oracles::{Blame, Finding, Kind, Severity, Verdict};
use lakequake_report::{Reported, direct_finding};
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, Result};

use crate::Run;

const RACES: usize = 16;
const RACERS: usize = 8;
/// More than S3 gives in one page.
const LISTED_OBJECTS: usize = 1010;
/// The least that S3 takes for any part but the last.
const PART_BYTES: usize = 5 << 20;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Probe {
    ConditionalWrites,
    Listing,
    Multipart,
}

/// How the store broke a promise, if it did.
type Breach = Option<String>;

/// Notes each probe's outcome in the result. If one fails, no client is to be blamed on this store.
pub(crate) async fn is_store_fit(run: &Run, needs_conditions: bool) -> anyhow::Result<bool> {
    let infrastructure = run.infrastructure()?;
    let store = infrastructure.access.client()?;
    let mut probes = vec![Probe::ConditionalWrites, Probe::Listing, Probe::Multipart];
    probes.retain(|&probe| needs_conditions || probe != Probe::ConditionalWrites);
    let mut is_fit = true;
    for probe in probes {
        run.progress.working_on(&format!("probing the store's {probe}"));
        let own = infrastructure.fresh_folder()?;
        let folder = Path::from(format!("{}{probe}", own.prefix));
        let outcome = run.stop.run_until_cancelled(probe.run(&store, &folder)).await;
        let cleaned = infrastructure.clean_up(&own, false).await;
        let Some(outcome) = outcome else { return Ok(false) };
        let breach = outcome.map_err(anyhow::Error::from).and_then(|it| cleaned.map(|()| it));
        let breach = breach.map_err(|error| {
            anyhow!("cannot probe the store's {probe}: {}", infrastructure.explain(&error))
        })?;
        is_fit &= breach.is_none();
        run.with_tally(|tally| {
            tally.result.environment.store.probes.insert(probe.to_string(), breach.is_none());
            if let Some(breach) = breach {
                tally.add_finding(Reported::new(probe.finding(breach), "doctor", ""));
                let reason = format!("the store failed the probe {probe}, so no client was tried");
                tally.fall_short(Verdict::Fail, reason);
            }
        });
    }
    Ok(is_fit)
}

impl Probe {
    async fn run(self, store: &Arc<dyn ObjectStore>, folder: &Path) -> Result<Breach> {
        match self {
            Self::ConditionalWrites => conditional_writes(store, folder).await,
            Self::Listing => listing(store, folder).await,
            Self::Multipart => multipart(store, folder).await,
        }
    }

    fn finding(self, summary: String) -> Finding {
        let promise = match self {
            Self::ConditionalWrites => Kind::StoreContract.promise(),
            Self::Listing => "A listing has exactly the objects that exist, in order.",
            Self::Multipart => "An upload in parts appears whole when it is completed, or never.",
        };
        let subject = format!("store {self}");
        Finding {
            client: "store".into(),
            blame: Blame::Store,
            summary,
            promise: promise.to_owned(),
            ..direct_finding(&subject, Kind::StoreContract, Severity::Fail)
        }
    }
}

async fn content(store: &Arc<dyn ObjectStore>, path: &Path) -> Result<Option<Bytes>> {
    match store.get(path).await {
        Err(Error::NotFound { .. }) => Ok(None),
        found => found?.bytes().await.map(Some),
    }
}

async fn conditional_writes(store: &Arc<dyn ObjectStore>, folder: &Path) -> Result<Breach> {
    for race in 0..RACES {
        let path = &folder.clone().join(race.to_string());
        let racers = (0..RACERS).map(|racer| async move {
            let body = Bytes::from(racer.to_string());
            match store.put_opts(path, body.clone().into(), PutMode::Create.into()).await {
                Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(None),
                put => put.map(|_| Some(body)),
            }
        });
        let outcomes: Vec<Option<Bytes>> =
            join_all(racers).await.into_iter().collect::<Result<_>>()?;
        let winners = Vec::from_iter(outcomes.into_iter().flatten());
        let [winner] = &winners[..] else {
            let won = winners.len();
            return Ok(Some(format!(
                "Of {RACERS} writers that raced to create one object, {won} won."
            )));
        };
        if content(store, path).await?.as_ref() != Some(winner) {
            return Ok(Some(
                "An object does not hold what the writer that created it sent.".into(),
            ));
        }
    }
    Ok(None)
}

async fn listing(store: &Arc<dyn ObjectStore>, folder: &Path) -> Result<Breach> {
    let paths =
        Vec::from_iter((0..LISTED_OBJECTS).map(|at| folder.clone().join(format!("{at:05}"))));
    let puts = stream::iter(&paths).map(|path| store.put(path, "x".into()));
    puts.buffer_unordered(RACERS).try_collect::<Vec<_>>().await?;
    store.delete(&paths[0]).await?;

    let all = store.list(Some(folder)).map_ok(|it| it.location).try_collect().await?;
    let later = store.list_with_offset(Some(folder), &paths[4]);
    let later = later.map_ok(|it| it.location).try_collect().await?;
    let level = store.list_with_delimiter(Some(folder)).await?.objects;
    let level = Vec::from_iter(level.into_iter().map(|it| it.location));
    let listings: [(&str, Vec<Path>, &[Path]); 3] = [
        ("A listing", all, &paths[1..]),
        ("A listing that starts after a key", later, &paths[5..]),
        ("A listing with a delimiter", level, &paths[1..]),
    ];
    let wrong = listings.into_iter().find(|(_, listed, right)| listed != right);
    Ok(wrong.map(|(which, listed, right)| {
        format!("{which} gave {} keys that are not the {} in order.", listed.len(), right.len())
    }))
}

async fn multipart(store: &Arc<dyn ObjectStore>, folder: &Path) -> Result<Breach> {
    let whole = Bytes::from_iter((0..PART_BYTES + 1000).map(|at| (at % 251) as u8));
    let [kept, dropped] = ["kept", "dropped"].map(|name| folder.clone().join(name));
    let mut upload = store.put_multipart(&dropped).await?;
    upload.put_part(whole.slice(PART_BYTES..).into()).await?;
    upload.abort().await?;

    let mut upload = store.put_multipart(&kept).await?;
    upload.put_part(whole.slice(..PART_BYTES).into()).await?;
    upload.put_part(whole.slice(PART_BYTES..).into()).await?;
    let early = content(store, &kept).await?;
    upload.complete().await?;
    let seam = PART_BYTES - 10..PART_BYTES + 10;
    let breach = if early.is_some() || content(store, &dropped).await?.is_some() {
        "An upload that was not completed can be read."
    } else if content(store, &kept).await?.as_ref() != Some(&whole) {
        "A completed upload does not hold its parts."
    } else if store.get_range(&kept, seam.start as u64..seam.end as u64).await? != whole[seam] {
        "A range across two parts of an upload has other bytes than were sent."
    } else {
        return Ok(None);
    };
    Ok(Some(breach.to_owned()))
}
