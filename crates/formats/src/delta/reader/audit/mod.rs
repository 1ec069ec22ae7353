//! The audit of a Delta table.

mod entry;
mod hints;
mod listing;
mod replay;

use std::collections::BTreeMap;

use super::paths::{LOG, entry_path};
use super::tombstones::retention_ms;
use crate::audit::{DefectKind, Ending, Need, Size, Survey, TimeTravel, Want, Wants};
use crate::iceberg;
use crate::report::Stop;
use listing::Listing;
use replay::{Replay, Span};

const CHANGE_DATA: &str = "_change_data";

/// The table's folder, if `key` is its log or a file in it.
pub(crate) fn root_of(key: &str) -> Option<&str> {
    let at = format!("/{key}/").rfind(&format!("/{LOG}"))?;
    Some(&key[..at])
}

pub(crate) fn is_table(survey: &Survey, folder: &str) -> bool {
    !Listing::of(survey, folder).is_empty()
}

pub(crate) fn folder(survey: &mut Survey) -> Result<(), Stop> {
    survey.log_folder = LOG;
    let listing = Listing::of(survey, "");
    let mut replay = Replay::run(survey, &listing)?;
    listing.check(survey);
    hints::check(survey, &listing, replay.state.as_ref())?;
    check_files(survey, &mut replay)?;
    survey.facts.metadata = listing.newest();
    let head = replay.versions.last().map(|version| version.id);
    survey.facts.time_travel = Some(TimeTravel::new(&replay.versions, head));

    let Some(state) = &replay.state else {
        survey.skip_orphans("the current version does not load");
        return Ok(());
    };
    let mut vectors = BTreeMap::<_, u32>::new();
    state.files.values().for_each(|add| *vectors.entry(&add.path).or_default() += 1);
    for (name, times) in vectors.into_iter().filter(|(_, times)| *times > 1) {
        let detail = format!("It is live {times} times, with different deletion vectors.");
        survey.fail(DefectKind::ListedTwice, name, detail);
    }
    let files = state.files.values();
    survey.measure(files.map(|add| (format!("{:?}", add.partition_values), add.size)));
    if replay.is_partial {
        survey.skip_orphans("a part of the log is not understood");
    } else {
        // UniForm keeps Iceberg metadata beside the log.
        let is_shared = iceberg::reader::audit::is_table(survey, "");
        let is_iceberg =
            |name: &str| is_shared && name.starts_with(iceberg::reader::audit::METADATA);
        survey.count_orphans(|folder| folder == CHANGE_DATA, is_iceberg);
    }
    Ok(())
}

/// Checks the files of every version that loads, and marks the versions that they spoil.
fn check_files(survey: &mut Survey, replay: &mut Replay) -> Result<(), Stop> {
    let metadata = replay.state.as_ref().and_then(|state| state.metadata.as_deref());
    let horizon_ms = metadata.and_then(retention_ms).map(|it| survey.options.now_ms - it);
    // A vacuum may be told any retention, so one that is on record explains every earlier loss.
    let need = |version: usize, released_ms: Option<i64>| {
        let is_recent = horizon_ms.zip(released_ms).is_some_and(|(horizon, at)| at > horizon);
        let is_vacuumed = replay.vacuumed.is_some_and(|vacuum| vacuum > version);
        if is_recent && !is_vacuumed { Need::Expected } else { Need::Lapsed }
    };
    let mut wants = Wants::default();
    let mut uses = Vec::new();
    for Span { add, versions, released_ms } in &replay.spans {
        let last = replay.versions[versions.end - 1].id as usize;
        let is_current = replay.state.is_some() && versions.end == replay.versions.len();
        let need = if is_current { Need::Current } else { need(last, *released_ms) };
        let data = (add.path.clone(), Size::Exactly(add.size), Some(Ending::Parquet));
        let vector = add.vector_file.clone().zip(add.deletion_vector.as_ref());
        let vector = vector.map(|(name, vector)| (name, Size::AtLeast(vector.span().1), None));
        for (name, size, ending) in [data].into_iter().chain(vector) {
            let want = Want { name, size, ending, need, user: format!("version {last}") };
            uses.push((wants.add(want), versions));
        }
    }
    for change in &replay.changes {
        wants.add(Want {
            name: change.name.clone(),
            size: Size::Exactly(change.size),
            ending: Some(Ending::Parquet),
            need: need(change.version, change.written_ms),
            user: format!("the change feed of version {}", change.version),
        });
    }
    let troubles = wants.check(survey)?;
    let mut spoiled: Vec<_> =
        uses.into_iter().filter_map(|(at, range)| Some((range, troubles[at].as_ref()?))).collect();
    spoiled.sort_by_key(|(range, _)| range.start);
    let mut marked = 0;
    for (range, trouble) in spoiled {
        for at in range.start.max(marked)..range.end {
            replay.versions[at].trouble.get_or_insert_with(|| trouble.clone());
        }
        marked = marked.max(range.end);
    }
    Ok(())
}

fn lost(survey: &mut Survey, first: usize, last: usize, fails: bool, consequence: &str) {
    let which = match last - first {
        0 => format!("version {first}"),
        _ => format!("versions {first} to {last}"),
    };
    let detail = format!("The log lacks {which}. {consequence}");
    survey.report(DefectKind::Gap, fails, &entry_path(first), detail);
}
