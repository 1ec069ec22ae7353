//! Checks the figures that a scenario reports, bounds and prices.

use lakequake_history::text::number;

use super::{Checked, known, under};
use crate::{Lookups, Scenario};

pub(super) fn figures(scenario: &Scenario, lookups: Option<Lookups>) -> Checked {
    if let Some(rates) = scenario.rates {
        let prices = [
            ("per_1000_reads", rates.per_1000_reads),
            ("per_1000_writes", rates.per_1000_writes),
            ("per_1000_lists", rates.per_1000_lists),
            ("per_1000_deletes", rates.per_1000_deletes),
            ("per_gib_read", rates.per_gib_read),
            ("per_gib_written", rates.per_gib_written),
        ];
        for (key, price) in prices {
            ensure!(price.is_finite() && price >= 0.0, ["rates", key], "a rate is zero or more");
        }
    }
    let has_figures = !(scenario.report.is_empty() && scenario.thresholds.is_empty());
    let Some(lookups) = lookups.filter(|_| has_figures) else { return Ok(()) };
    let actors = scenario
        .actors
        .keys()
        .map(String::as_str)
        .chain(scenario.script.iter().map(|step| step.actor_name()));
    let tables = scenario.all_tables();
    let tables = Vec::from_iter(tables.keys().map(String::as_str));
    let names = (lookups.figure_names)(&tables, &Vec::from_iter(actors), scenario.rates.is_some());
    let mut wanted = scenario.report.iter().chain(scenario.thresholds.keys());
    ensure!(
        scenario.rates.is_some() || wanted.all(|name| name != "cost"),
        ["report", "thresholds", "cost"],
        "`cost` needs your own prices under `rates`"
    );
    for (at, name) in scenario.report.iter().enumerate() {
        under(&[&"report"], known(&at.to_string(), "figure", name, &names))?;
    }
    for (name, bounds) in &scenario.thresholds {
        under(&[&"thresholds"], known(name, "figure", name, &names))?;
        let thresholds = bounds.thresholds(name);
        ensure!(
            !thresholds.is_empty(),
            ["thresholds", name],
            "give `at_most`, `at_least` or `below`"
        );
        for threshold in thresholds.iter().filter(|threshold| number(&threshold.bound).is_none()) {
            under(&[&"thresholds"], known(name, "number or figure", &threshold.bound, &names))?;
        }
    }
    Ok(())
}
