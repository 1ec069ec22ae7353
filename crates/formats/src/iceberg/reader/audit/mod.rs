//! The audit of an Iceberg table.

mod current;
mod document;
mod manifests;
mod snapshots;

use super::consistency;
use crate::audit::{DefectKind, Ending, Need, Size, Survey, Want, Wants, below, segments};
use crate::delta;
use crate::report::Stop;
use document::Document;

pub(crate) use super::paths::is_metadata;

pub(crate) const METADATA: &str = "metadata/";
const HINT: &str = "metadata/version-hint.text";

/// The table's folder, if `key` is its version hint.
pub(crate) fn root_of(key: &str) -> Option<&str> {
    key.strip_suffix(HINT)
}

pub(crate) fn is_table(survey: &Survey, folder: &str) -> bool {
    survey.under(&format!("{folder}{METADATA}")).any(|(name, _)| is_metadata(name))
}

pub(crate) fn folder(survey: &mut Survey) -> Result<(), Stop> {
    survey.log_folder = METADATA;
    let name = current::choose(survey)?;
    let Some(document) = read(survey, &name)? else { return Ok(()) };
    current::check_no_successor(survey, &document)?;
    judge(survey, &name, &document)
}

/// Audits the table as the metadata file at `key` describes it.
pub(crate) fn file(survey: &mut Survey, key: &str) -> Result<(), Stop> {
    let path = format!("/{key}");
    let (parent, _) = path.rsplit_once('/').unwrap_or_default();
    let Some(document) = Document::read(survey, &path)?.ok() else {
        survey.enter(parent).map_err(Stop::Io)?;
        return read(survey, &survey.name(&path)).map(drop);
    };
    // The file lies in a copy of the table, or in the table, or was taken out of it.
    let own_folder = document.metadata_folder().and_then(|it| below(&document.location, it));
    let around = |folder: &str| {
        let parent = segments(parent);
        Some(parent.strip_suffix(&segments(folder)[..])?.join("/"))
    };
    let is_at_home = document
        .metadata_folder()
        .is_some_and(|it| survey.locate(it) == survey.locate(&format!("{parent}/")));
    let copy = own_folder.as_deref().and_then(around).or_else(|| around(METADATA));
    let Some(root) = copy.filter(|_| !is_at_home).or_else(|| survey.locate(&document.location))
    else {
        return Err(Stop::unknown(format!(
            "a metadata file apart from its table, which is at {}",
            survey.absolute_name(&document.location)
        )));
    };
    survey.enter(&root).map_err(Stop::Io)?;
    survey.log_folder = METADATA;
    judge(survey, &survey.name(&path), &document)
}

fn read(survey: &mut Survey, name: &str) -> Result<Option<Document>, Stop> {
    let document = Document::read(survey, name)?;
    Ok(document.map_err(|unread| survey.unread(name, "the table", &unread)).ok())
}

fn judge(survey: &mut Survey, name: &str, document: &Document) -> Result<(), Stop> {
    survey.facts.metadata = Some(name.to_owned());
    survey.format_version = Some(document.metadata.format_version.to_string());
    survey.is_copy = survey.locate(&document.location).as_deref() != Some(survey.root());
    if survey.is_copy {
        let detail = format!(
            "It records the table at {}. Its paths were taken to mean this folder, but most \
             readers follow them as they are.",
            survey.absolute_name(&document.location)
        );
        survey.warn(DefectKind::BadMetadata, name, detail);
    }
    let breaches = consistency::within(&document.metadata);
    if !breaches.is_empty() {
        survey.fail(DefectKind::BadMetadata, name, breaches.join(" "));
    }
    for name in [name, HINT] {
        survey.mention(name);
    }
    check_log(survey, document)?;

    let mut wants = Wants::default();
    let statistics = document.statistics.iter().flatten().map(|it| (it, Some(Ending::Puffin)));
    let partitions = document.partition_statistics.iter().flatten().map(|it| (it, None));
    for (file, ending) in statistics.chain(partitions) {
        wants.add(Want {
            name: document.name(survey, &file.statistics_path),
            size: Size::Exactly(file.file_size_in_bytes),
            ending,
            need: Need::Expected,
            user: "the table's list of statistics".into(),
        });
    }
    if !snapshots::check(survey, document, wants)? {
        survey.skip_orphans("some manifests could not be read in full");
    } else if current::is_superseded(survey, name) {
        survey.skip_orphans("the folder holds later metadata files");
    } else if delta::reader::audit::is_table(survey, "") {
        survey.skip_orphans("a Delta log shares the folder");
    } else {
        survey.count_orphans(|_| false, |_| false);
    }
    Ok(())
}

/// Cleanup takes the oldest metadata files first, so only one that is missing later is a gap.
fn check_log(survey: &mut Survey, document: &Document) -> Result<(), Stop> {
    let mut has_begun = false;
    for path in document.metadata.earlier() {
        let name = document.name(survey, path);
        survey.mention(&name);
        if survey.size(&name)?.is_some() {
            has_begun = true;
        } else if has_begun && !survey.is_out_of_reach(&name) {
            let detail = "The metadata log names it, and it is missing while older files remain.";
            survey.warn(DefectKind::Gap, &name, detail);
        }
    }
    Ok(())
}
