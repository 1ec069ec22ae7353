//! Tells which sightings are one bug.
//!
//! A generated trial has many options and traits that its finding does not need, so each sighting
//! of one bug has another id until it is reduced. The first of a symptom is reduced at once. Later
//! ones count under it, and are suspects while they lack something that it needs, or have something
//! that no reduction has yet done without. Suspects are reduced one at a time, and one that ends
//! with other needs is a finding of its own.

use std::collections::BTreeSet;

use lakequake_oracles::Finding;
use lakequake_report::{RunResult, Tally};

use crate::reduction::Reduction;

const MOST_SUSPECTS: usize = 32;

#[derive(Default)]
pub(crate) struct Sightings {
    /// In the order in which they began. None is ever taken out.
    pub reductions: Vec<Reduction>,
    /// The places of those that began as suspects.
    on_suspicion: BTreeSet<usize>,
    suspects: Vec<Reduction>,
    /// What had a reproducer before this search began.
    earlier: Vec<Finding>,
}

/// A finding that a new sighting may turn out to be.
#[derive(Clone, Copy)]
struct Known<'a> {
    /// As its first trial gave it, and as its smallest did.
    sighting: &'a Finding,
    finding: &'a Finding,
    is_smallest: bool,
}

impl Sightings {
    pub(crate) fn after(result: &RunResult) -> Self {
        let reduced = result.findings.iter().filter(|it| it.reproduction.is_some());
        Self { earlier: reduced.map(|it| it.finding.clone()).collect(), ..Self::default() }
    }

    fn known(&self) -> impl Iterator<Item = Known<'_>> {
        let earlier =
            self.earlier.iter().map(|it| Known { sighting: it, finding: it, is_smallest: true });
        earlier.chain(self.reductions.iter().map(|it| Known {
            sighting: &it.sighting,
            finding: &it.finding,
            is_smallest: it.is_smallest(),
        }))
    }

    fn alike<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = Known<'a>> {
        self.known().filter(move |Known { finding: known, .. }| {
            known.is_plain()
                && finding.is_plain()
                && known.has_symptom_of(finding)
                && known.severity >= finding.severity
        })
    }

    /// The finding that a new id counts under for now.
    pub(crate) fn nearest<'a>(&'a self, finding: &'a Finding) -> Option<&'a Finding> {
        let nearest = self.alike(finding).min_by_key(|it| !it.finding.covers(finding));
        nearest.map(|known| known.sighting)
    }

    /// Whether a bug that is fully reduced needs nothing that the sighting lacks.
    fn is_covered(&self, finding: &Finding) -> bool {
        self.alike(finding).any(|it| it.is_smallest && it.finding.covers(finding))
    }

    pub(crate) fn is_suspect(&self, finding: &Finding) -> bool {
        let reduced = || self.alike(finding).filter(|it| it.is_smallest);
        let is_cleared = |need| {
            reduced().any(|it| it.sighting.needs.contains(need) || it.finding.needs.contains(need))
        };
        !self.is_covered(finding) || !finding.needs.iter().all(is_cleared)
    }

    pub(crate) fn suspect(&mut self, suspect: Reduction) {
        self.suspects.push(suspect);
    }

    pub(crate) fn count(&self) -> usize {
        BTreeSet::from_iter(self.reductions.iter().map(|it| &it.finding.id)).len()
    }

    /// Moves things on after a trial. Returns the folders that are of no further use.
    pub(crate) fn advance(&mut self, tally: &mut Tally) -> Vec<String> {
        let mut unwanted = Vec::new();
        for at in 0..self.reductions.len() {
            let ours = &self.reductions[at];
            let is_known = |Known { finding, is_smallest, .. }| {
                is_smallest
                    && (&finding.id, &finding.client) == (&ours.finding.id, &ours.finding.client)
            };
            let is_merged = ours.is_shrinking() && self.known().any(is_known);
            let ours = &mut self.reductions[at];
            if is_merged {
                tally.rename(&ours.sighting, &ours.finding);
                unwanted.extend(ours.close());
            } else if ours.is_finished() && !ours.is_closed() {
                unwanted.extend(self.conclude(at, tally));
            }
        }
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.sort_by_cached_key(|it| (self.is_covered(&it.finding), it.finding.needs.len()));
        for mut suspect in suspects {
            if !self.is_suspect(&suspect.finding) || self.suspects.len() == MOST_SUSPECTS {
                unwanted.extend(suspect.close());
            } else if self.alike(&suspect.finding).all(|it| it.is_smallest) {
                self.on_suspicion.insert(self.reductions.len());
                self.reductions.push(suspect);
            } else {
                self.suspects.push(suspect);
            }
        }
        unwanted
    }

    /// A suspect that was not fully reduced is a finding only if no known bug can be what it shows.
    fn conclude(&mut self, at: usize, tally: &mut Tally) -> Option<String> {
        let ours = &self.reductions[at];
        let is_doubtful = !ours.is_smallest() && self.is_covered(&ours.finding);
        if is_doubtful && self.on_suspicion.contains(&at) {
            self.reductions[at].close()
        } else {
            self.reductions[at].report(tally)
        }
    }

    /// Reports each reduction as far as it has come. Returns the folders that are of no further use.
    pub(crate) fn finish(mut self, tally: &mut Tally) -> Vec<String> {
        self.reductions.iter_mut().for_each(Reduction::cut_short);
        let open = Vec::from_iter(
            (0..self.reductions.len()).filter(|&at| !self.reductions[at].is_closed()),
        );
        let mut unwanted =
            Vec::from_iter(open.into_iter().filter_map(|at| self.conclude(at, tally)));
        // One for each symptom is enough to keep a baseline from excusing them.
        let mut reported = BTreeSet::new();
        for mut suspect in std::mem::take(&mut self.suspects) {
            let alike = || self.alike(&suspect.finding);
            let is_another = alike().any(|it| it.is_smallest)
                && !alike().any(|it| it.finding.covers(&suspect.finding))
                && reported.insert(suspect.finding.symptom.clone());
            unwanted.extend(if is_another { suspect.report(tally) } else { suspect.close() });
        }
        unwanted
    }
}
