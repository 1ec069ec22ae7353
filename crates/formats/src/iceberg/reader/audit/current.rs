//! Which metadata file in a folder is the current one. Only the catalog knows for sure.

use super::document::Document;
use super::{HINT, METADATA};
use crate::audit::{DefectKind, Survey};
use crate::iceberg::reader::paths::{ENDINGS, number, stem};
use crate::report::Stop;

/// Each metadata file's number, stem and name.
fn candidates(survey: &Survey) -> Vec<(Option<u64>, String, String)> {
    let candidate = |(name, _): (&str, _)| {
        let stem = stem(name)?;
        Some((number(stem), stem.to_owned(), name.to_owned()))
    };
    survey.under(METADATA).filter_map(candidate).collect()
}

/// The file of the highest number. A hint may lag, so it only settles a tie and shows a loss.
pub(super) fn choose(survey: &mut Survey) -> Result<String, Stop> {
    let all = candidates(survey);
    let highest = all.iter().filter_map(|(number, ..)| *number).max();
    let hint = survey.decode(HINT, |text| Ok(str::from_utf8(&text)?.trim().to_owned()))?.ok();
    let hint = hint.map(|hint| match hint.parse::<u64>() {
        Ok(number) => format!("v{number}"),
        Err(_) => stem(&hint).unwrap_or(&hint).to_owned(),
    });
    let hinted = all.iter().find(|(_, stem, _)| Some(stem) == hint.as_ref());
    if let Some(hint) = &hint {
        check_hint(survey, hint, &all)?;
    }
    if let Some((_, _, name)) = hinted.filter(|(number, ..)| number.is_none() || *number == highest)
    {
        return Ok(name.clone());
    }
    let newest = all.iter().filter(|(number, ..)| *number == highest);
    let newest: Vec<_> = newest.map(|(_, _, name)| name.as_str()).collect();
    match newest[..] {
        [name] => Ok(name.to_owned()),
        // A writer that loses the race for a commit leaves its file behind.
        _ => Err(ambiguous(&newest[..newest.len().min(3)].join(" or "))),
    }
}

fn check_hint(
    survey: &mut Survey,
    hint: &str,
    all: &[(Option<u64>, String, String)],
) -> Result<(), Stop> {
    let Some(hinted) = number(hint) else {
        if !all.iter().any(|(_, stem, _)| stem == hint) {
            survey.warn(DefectKind::BadMetadata, HINT, "It names no metadata file.");
        }
        return Ok(());
    };
    let mut later: Vec<_> = all.iter().filter_map(|it| it.0).filter(|&it| it >= hinted).collect();
    later.sort_unstable();
    later.dedup();
    let Some(&highest) = later.last() else {
        // The file exists if it was committed after the listing.
        for ending in ENDINGS {
            if survey.size(&format!("{METADATA}{hint}{ending}"))?.is_some() {
                return Ok(());
            }
        }
        let detail = format!("It names version {hinted}, whose metadata file is missing.");
        survey.fail(DefectKind::Gap, HINT, detail);
        return Ok(());
    };
    if later.len() as u64 <= highest - hinted {
        let detail = format!(
            "A reader that counts up from its version {hinted} meets a gap before {highest}."
        );
        survey.warn(DefectKind::Gap, HINT, detail);
    }
    Ok(())
}

/// A table that was dropped and created anew shares its folder with the old one, and counts from 0.
pub(super) fn check_no_successor(survey: &Survey, chosen: &Document) -> Result<(), Stop> {
    for (_, _, name) in candidates(survey).iter().filter(|(number, ..)| *number == Some(0)) {
        if let Ok(first) = Document::read(survey, name)?
            && first.metadata.table_uuid.is_some()
            && first.metadata.table_uuid != chosen.metadata.table_uuid
            && first.last_updated_ms > chosen.last_updated_ms
        {
            return Err(ambiguous(&format!("that of the later table which {name} begins")));
        }
    }
    Ok(())
}

fn ambiguous(choices: &str) -> Stop {
    Stop::unknown(format!(
        "a folder whose current metadata may be {choices}; give the file that the catalog names"
    ))
}

pub(super) fn is_superseded(survey: &Survey, name: &str) -> bool {
    let own = stem(name).and_then(number);
    candidates(survey).iter().any(|(number, ..)| *number > own)
}
