//! Judges and measures one trial's history, as it is written or as it is read back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lakequake_history::{Body, Event, Terms};
use lakequake_oracles::{Judge, Judgement, OracleName};

use crate::figures;
use crate::measurements::Measurements;
use crate::meter::Meter;
use crate::spill::SpillFile;
use crate::trace::Trace;

pub struct Assessor {
    judge: Judge,
    meter: Meter,
    terms: Terms,
    trace: Trace,
}

pub struct Assessment {
    pub judgement: Judgement,
    /// Empty unless the trial was generated.
    pub trace: Trace,
    pub measurements: Measurements,
    pub figures: BTreeMap<String, f64>,
}

impl Assessor {
    pub fn new(skipped: &BTreeSet<OracleName>) -> Self {
        let (meter, terms, trace) = Default::default();
        let judge = Judge::new(skipped).with_spill(Arc::new(SpillFile::default()));
        Self { judge, meter, terms, trace }
    }

    pub fn step(&mut self, event: &Event) {
        if let Body::Begun(terms) = &event.body {
            self.terms = (**terms).clone();
        }
        self.judge.step(event);
        self.meter.step(event);
        if self.terms.generated {
            self.trace.step(event);
        }
    }

    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    pub fn finish(mut self) -> Assessment {
        let (mut measurements, mut figures) = self.meter.finish();
        measurements.orphans = self.judge.orphans();
        figures.extend(self.judge.figures());
        figures.extend(figures::of(&measurements, self.terms.rates));
        // The figures of a trial that was cut short describe nothing, and break no bound.
        figures.retain(|_, _| self.judge.has_ended());
        // Nor is a bound meant for a trial that missed what its scenario requires.
        let is_bounded = self.judge.has_ended()
            && (self.terms.thresholds.is_empty() || self.judge.has_reached_required());
        let table = self.terms.tables.keys().next().filter(|_| is_bounded);
        for body in table.iter().flat_map(|_| figures::check(&self.terms, &figures)) {
            self.judge.step(&Event { t_us: 0, table: table.cloned(), body });
        }
        Assessment { judgement: self.judge.finish(), trace: self.trace, measurements, figures }
    }
}
