//! Holds the files that metadata names against those that exist.

use std::collections::HashMap;

use super::{DefectKind, Survey, Unread, in_parallel};
use crate::report::Stop;

/// What it means if a file is gone. Damage is a defect whatever the need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// A cleanup may have removed it.
    Lapsed,
    /// It should be there, but no row of a protected version depends on it.
    Expected,
    /// A version that the format protects reads it.
    Retained,
    Current,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Size {
    Exactly(u64),
    AtLeast(u64),
}

/// How a whole file of some format ends.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Parquet,
    Puffin,
    /// It was decoded, and holds all the records that it should.
    Seen,
}

pub(crate) struct Want {
    pub(crate) name: String,
    pub(crate) size: Size,
    pub(crate) ending: Option<Ending>,
    pub(crate) need: Need,
    /// Who names it, as in "version 7".
    pub(crate) user: String,
}

#[derive(Default)]
pub(crate) struct Wants {
    list: Vec<Want>,
    places: HashMap<(String, Size), usize>,
}

const MAGIC_BYTES: u64 = 4;

/// What the store says of a file.
struct Found {
    size: u64,
    /// Whether it ends as its format demands, if we looked.
    is_whole: Option<bool>,
}

impl Wants {
    /// Gives the place of the file's answer in [`Self::check`].
    pub(crate) fn add(&mut self, want: Want) -> usize {
        let at = *self.places.entry((want.name.clone(), want.size)).or_insert(self.list.len());
        match self.list.get_mut(at) {
            Some(known) if known.need < want.need => *known = want,
            Some(_) => {}
            None => self.list.push(want),
        }
        at
    }

    /// Reports each defect, and gives for each file the trouble of a version that needs it.
    pub(crate) fn check(self, survey: &mut Survey) -> Result<Vec<Option<String>>, Stop> {
        let found = in_parallel(&self.list, |want| want.find(survey))?;
        Ok(self.list.iter().zip(found).map(|(want, found)| want.judge(found, survey)).collect())
    }
}

impl Want {
    fn fits(&self, size: u64) -> bool {
        match self.size {
            Size::Exactly(wanted) => size == wanted,
            Size::AtLeast(wanted) => size >= wanted,
        }
    }

    fn find(&self, survey: &Survey) -> Result<Option<Found>, Stop> {
        // A vacuumed table names any number of files that are gone, and each would cost a request.
        let is_gone = !self.name.starts_with('/') && !survey.objects.contains_key(&self.name);
        if self.need == Need::Lapsed && is_gone {
            return Ok(None);
        }
        let (Some(size), Some(key)) = (survey.size(&self.name)?, survey.key(&self.name)) else {
            return Ok(None);
        };
        let looks = !self.fits(size) || (self.need == Need::Current && survey.options.footers);
        let is_whole = match self.ending.filter(|_| looks) {
            None => None,
            Some(Ending::Seen) => Some(true),
            Some(_) if size < 3 * MAGIC_BYTES => Some(false),
            Some(ending) => {
                let tail = survey.source.read(&key, size - MAGIC_BYTES..size).map_err(Stop::Io)?;
                let Some(tail) = tail else { return Ok(None) };
                Some(match ending {
                    Ending::Puffin => tail == "PFA1",
                    _ => tail == "PAR1" || tail == "PARE",
                })
            }
        };
        Ok(Some(Found { size, is_whole }))
    }

    fn judge(&self, found: Option<Found>, survey: &mut Survey) -> Option<String> {
        let Self { name, need, user, .. } = self;
        survey.mention(name);
        let Some(Found { size, is_whole }) = found else {
            if survey.is_out_of_reach(name) {
                return Some(survey.unread(name, user, &Unread::OutOfReach));
            }
            match need {
                Need::Lapsed => {}
                Need::Expected => {
                    let detail = format!("It is missing, though {user} names it.");
                    survey.warn(DefectKind::Missing, name, detail);
                }
                Need::Retained | Need::Current => drop(survey.unread(name, user, &Unread::Missing)),
            }
            return Some(format!("lacks {name}"));
        };
        survey.facts.footers_read +=
            u64::from(is_whole.is_some() && !matches!(self.ending, Some(Ending::Seen)));
        let (Size::Exactly(wanted) | Size::AtLeast(wanted)) = self.size;
        let sizes = format!("It has {size} bytes, and {user} expects {wanted}.");
        match is_whole {
            Some(true) | None if self.fits(size) => return None,
            Some(false) | None if size < wanted => survey.fail(DefectKind::Truncated, name, sizes),
            Some(false) => {
                let detail = format!("It ends without a footer, and {user} names it.");
                survey.fail(DefectKind::Truncated, name, detail);
            }
            // Readers look for the footer where the recorded size puts it.
            _ => survey.report(DefectKind::BadMetadata, *need >= Need::Retained, name, sizes),
        }
        Some(format!("needs {name}, which is not as it was recorded"))
    }
}
