//! Walks from every snapshot to its files. Each manifest is read once.

use std::collections::{BTreeMap, HashSet};

use super::document::Document;
use super::manifests::{File, Listed, files, list, list_name};
use crate::audit::{
    DefectKind, Ending, Need, Size, Survey, TimeTravel, Unread, Version, Want, Wants, in_parallel,
};
use crate::iceberg::reader::content::UNNUMBERED;
use crate::iceberg::reader::metadata::Snapshot;
use crate::report::Stop;

#[derive(Default)]
struct Manifest {
    files: Vec<File>,
    /// The trouble of a snapshot that needs it.
    trouble: Option<String>,
    /// The places of its own and its files' answers in [`Wants::check`].
    wants: Vec<usize>,
}

/// Checks the snapshots' files along with `wants`, and tells whether all of them are known.
pub(super) fn check(
    survey: &mut Survey,
    document: &Document,
    mut wants: Wants,
) -> Result<bool, Stop> {
    let current = document.metadata.refs().get("main").map(|main| main.snapshot_id);
    let mut snapshots: Vec<_> = document.metadata.snapshots().iter().collect();
    snapshots.sort_by_key(|it| (it.sequence_number.unwrap_or(0), it.timestamp_ms));
    let mut lists = Vec::new();
    for (snapshot, list) in
        snapshots.iter().zip(in_parallel(&snapshots, |it| list(survey, document, it))?)
    {
        let name = list_name(survey, document, snapshot);
        survey.mention(&name);
        let user = format!("snapshot {}", snapshot.snapshot_id);
        lists.push(list.map_err(|unread| survey.unread(&name, &user, &unread)));
    }

    // Of the snapshots that need a manifest, the current or else the latest speaks for all.
    let mut users = BTreeMap::<&Listed, i64>::new();
    for (snapshot, list) in snapshots.iter().zip(&lists) {
        for listed in list.iter().flatten() {
            let user = users.entry(listed).or_insert(snapshot.snapshot_id);
            if Some(*user) != current {
                *user = snapshot.snapshot_id;
            }
        }
    }
    let users = Vec::from_iter(users);
    let read = in_parallel(&users, |(Listed { name, .. }, _)| {
        survey.decode(name, |content| files(&content, survey, document))
    })?;
    let mut manifests = BTreeMap::new();
    for ((listed, id), files) in users.into_iter().zip(read) {
        let need = if Some(id) == current { Need::Current } else { Need::Retained };
        let manifest = Manifest::new(survey, listed, files, need, id, &mut wants);
        manifests.insert(listed, manifest);
    }
    let mut is_known =
        lists.iter().all(Result::is_ok) && manifests.values().all(|it| it.trouble.is_none());
    let troubles = wants.check(survey)?;
    let spoiled: BTreeMap<_, _> = manifests
        .iter()
        .filter_map(|(listed, it)| {
            let of_files = || it.wants.iter().find_map(|&at| troubles[at].as_ref());
            Some((*listed, it.trouble.as_ref().or_else(of_files)?))
        })
        .collect();

    let heads: HashSet<_> = document.metadata.refs().values().map(|it| it.snapshot_id).collect();
    let ids: HashSet<_> = snapshots.iter().map(|it| it.snapshot_id).collect();
    let mut versions = Vec::new();
    if current.is_none() {
        survey.measure(std::iter::empty());
    }
    for (snapshot, list) in snapshots.iter().zip(&lists) {
        let id = snapshot.snapshot_id;
        let mut trouble = match list {
            Ok(list) => list.iter().find_map(|it| spoiled.get(it)).map(|it| (*it).clone()),
            Err(trouble) => Some(trouble.clone()),
        };
        if let Ok(list) = list {
            let files = || list.iter().flat_map(|listed| &manifests[listed].files);
            let data = || files().filter_map(|it| Some((it.partition.clone()?, it.size)));
            if heads.contains(&id) {
                check_twice(survey, id, files());
            }
            let is_whole = list.iter().all(|listed| manifests[listed].trouble.is_none());
            if is_whole && Some(id) == current {
                survey.measure(data());
            }
            if is_whole && (heads.contains(&id) || list.is_empty()) {
                let name = list_name(survey, document, snapshot);
                let short = falls_short(survey, &name, snapshot, data().count(), list.is_empty());
                is_known &= !short;
                if short && list.is_empty() {
                    trouble = Some(format!("has the empty manifest list {name}"));
                }
            }
        }
        let lost_parent = snapshot.parent_snapshot_id.filter(|id| *id != -1 && !ids.contains(id));
        versions.push(Version { id, timestamp_ms: snapshot.timestamp_ms, lost_parent, trouble });
    }
    survey.facts.time_travel = Some(TimeTravel::new(&versions, current));
    Ok(is_known)
}

impl Manifest {
    fn new(
        survey: &mut Survey,
        Listed { name, size, live_files, sequence }: &Listed,
        files: Result<Vec<File>, Unread>,
        need: Need,
        snapshot: i64,
        wants: &mut Wants,
    ) -> Self {
        let user = format!("snapshot {snapshot}");
        let mut want = |name: &str, size, ending| {
            wants.add(Want { name: name.to_owned(), size, ending, need, user: user.clone() })
        };
        let is_whole = files.as_ref().is_ok_and(|files| Some(files.len() as i64) == *live_files);
        let size = size.map_or(Size::AtLeast(0), Size::Exactly);
        let own = want(name, size, is_whole.then_some(Ending::Seen));
        let files = match files {
            Ok(files) => files,
            Err(unread) => {
                return Self {
                    trouble: Some(survey.unread(name, &user, &unread)),
                    ..Self::default()
                };
            }
        };
        let places = files.iter().map(|it| want(&it.name, Size::Exactly(it.size), it.ending));
        let wants = places.chain([own]).collect();
        if *sequence != 0 && files.iter().any(|file| file.is_unnumbered) {
            survey.fail(DefectKind::BadMetadata, name, UNNUMBERED);
        }
        if files.iter().any(|file| file.partition.is_none()) {
            survey.features.insert("delete_files".into());
        }
        Self { files, trouble: None, wants }
    }
}

fn check_twice<'a>(survey: &mut Survey, id: i64, files: impl Iterator<Item = &'a File>) {
    let mut seen = HashSet::new();
    for file in files {
        let name = file.vector_of.as_ref().unwrap_or(&file.name);
        if !seen.insert((name, file.vector_of.is_some())) {
            let (fails, what) = match (&file.vector_of, &file.partition) {
                (Some(_), _) => (true, "has two deletion vectors for it"),
                (None, Some(_)) => (true, "lists it twice, so its rows are read twice"),
                (None, None) => (false, "lists this delete file twice"),
            };
            survey.report(DefectKind::ListedTwice, fails, name, format!("Snapshot {id} {what}."));
        }
    }
}

/// Nothing records a manifest list's size, and Avro that is cut between blocks still decodes. Only
/// the summary shows the loss, and since writers get summaries wrong, only an empty list fails.
fn falls_short(
    survey: &mut Survey,
    name: &str,
    snapshot: &Snapshot,
    found: usize,
    is_empty: bool,
) -> bool {
    let stated = snapshot.summary.as_ref().and_then(|it| it.get("total-data-files")?.as_str());
    let stated = stated.and_then(|it| it.parse::<usize>().ok());
    let Some(stated) = stated.filter(|&stated| stated > found) else { return false };
    let id = snapshot.snapshot_id;
    let detail = format!("It leads to {found} data files, and snapshot {id} counts {stated}.");
    let kind = if is_empty { DefectKind::Truncated } else { DefectKind::BadMetadata };
    survey.report(kind, is_empty, name, detail);
    true
}
