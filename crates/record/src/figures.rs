//! Measurements as flat, named numbers, which a scenario can report and bound.

use std::collections::BTreeMap;

use lakequake_history::text::number;
use lakequake_history::{
    Access, Body, Checked, Class, Consequence, FaultKind, OperationKind, Outcome, Rates, Relation,
    Terms,
};
use strum::VariantArray;

use crate::growth::{Window, ends};
use crate::measurements::{ActorFigures, Measurements, OperationFigures, Traffic};

type Figure<T> = (&'static str, fn(&T) -> Option<f64>);

fn ratio(part: f64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}

fn successes(figures: &OperationFigures) -> u64 {
    figures.outcomes.get(&Outcome::Ok).copied().unwrap_or(0)
}

const OF_TRIAL: &[Figure<Measurements>] = &[
    ("requests", |all| Some(traffic(all, |_, _| true).count as f64)),
    ("bytes_read", |all| Some(traffic(all, |_, access| access == Access::Read).bytes as f64)),
    ("bytes_written", |all| Some(traffic(all, |_, access| access == Access::Write).bytes as f64)),
    ("wasted_bytes", |all| Some(all.orphans.written_bytes as f64)),
    ("orphans_left", |all| Some(all.orphans.left as f64)),
    ("orphans_removed", |all| Some(all.orphans.removed as f64)),
    ("recovery_ms", |all| all.time_to_recover.quantile_ms(1.0)),
];

const OF_OPERATION: &[Figure<OperationFigures>] = &[
    ("successes", |it| Some(successes(it) as f64)),
    ("failures", |it| Some((it.outcomes.values().sum::<u64>() - successes(it)) as f64)),
    ("p50_ms", |it| it.latency.quantile_ms(0.5)),
    ("p90_ms", |it| it.latency.quantile_ms(0.9)),
    ("p99_ms", |it| it.latency.quantile_ms(0.99)),
    ("max_ms", |it| it.latency.quantile_ms(1.0)),
    ("requests_each", |it| ratio(it.requests as f64, successes(it))),
    ("conflict_rate", |it| {
        ratio((it.conflicts + it.early_conflicts) as f64, it.commit_requests + it.early_conflicts)
    }),
    ("retries", |it| Some((it.client_retries + it.application_retries) as f64)),
];

const OF_ACTOR: &[Figure<ActorFigures>] = &[
    ("success_rate", |it| ratio(it.successes as f64, it.attempts)),
    ("most_attempts", |it| Some(it.most_attempts as f64)),
    ("longest_wait_ms", |it| Some(it.longest_wait_ms)),
    ("files_scanned", |it| ratio(it.scanned.count as f64, it.attempts)),
    ("bytes_scanned", |it| ratio(it.scanned.bytes as f64, it.attempts)),
];

const OF_TABLE: &[Figure<Vec<Window>>] = &[
    ("commits", |it| Some(it.last()?.commits as f64)),
    ("files", |it| Some(it.last()?.files as f64)),
    ("peak_files", |it| Some(it.iter().map(|window| window.peak_files).max()? as f64)),
    ("bytes", |it| Some(it.last()?.bytes as f64)),
    ("metadata_bytes", |it| Some(it.last()?.metadata_bytes as f64)),
    ("file_growth", |it| {
        let (first, last) = ends(it, |window| window.writes)?;
        ratio(last.peak_files as f64, first.peak_files)
    }),
    ("write_slowdown", |it| rise(it, |window| window.writes, |window| window.write_ms)),
    ("read_slowdown", |it| rise(it, |window| window.reads, |window| window.read_ms)),
    ("request_growth", |it| {
        rise(it, |window| window.writes, |window| window.write_requests as f64)
    }),
];

/// Figures of a table that come from the oracles' model, or from the application.
const OF_TABLE_ELSEWHERE: [&str; 7] = [
    "lag_ms",
    "offline_ms",
    "rows_lost",
    "rows_rolled_back",
    "longest_safe_read_s",
    "restorable_versions",
    "restorable_s",
];

const MORE_IS_BETTER: [&str; 5] =
    ["successes", "success_rate", "longest_safe_read_s", "restorable_versions", "restorable_s"];

/// The mean in the last third of a table's commits, over the mean in the first third.
fn rise(windows: &[Window], count: fn(&Window) -> u64, total: fn(&Window) -> f64) -> Option<f64> {
    let (first, last) = ends(windows, count)?;
    Some(
        ratio(total(&last), count(&last))?
            / ratio(total(&first), count(&first)).filter(|&mean| mean > 0.0)?,
    )
}

fn traffic(all: &Measurements, counts: impl Fn(Class, Access) -> bool) -> Traffic {
    let each = all.requests.iter().flat_map(|(class, by_access)| {
        by_access.iter().map(move |(access, traffic)| (*class, *access, traffic))
    });
    each.filter(|(class, access, _)| counts(*class, *access)).fold(
        Traffic::default(),
        |sum, (.., traffic)| Traffic {
            count: sum.count + traffic.count,
            bytes: sum.bytes + traffic.bytes,
        },
    )
}

fn cost(all: &Measurements, rates: Rates) -> f64 {
    let of = |wanted| traffic(all, |class, access| access == wanted && class != Class::List);
    let (reads, writes, deletes, lists) = (
        of(Access::Read),
        of(Access::Write),
        of(Access::Delete),
        traffic(all, |class, _| class == Class::List),
    );
    let by_count = [
        (reads, rates.per_1000_reads),
        (writes, rates.per_1000_writes),
        (deletes, rates.per_1000_deletes),
        (lists, rates.per_1000_lists),
    ];
    let by_bytes = [(reads, rates.per_gib_read), (writes, rates.per_gib_written)];
    by_count.iter().map(|(traffic, rate)| traffic.count as f64 / 1e3 * rate).sum::<f64>()
        + by_bytes
            .iter()
            .map(|(traffic, rate)| traffic.bytes as f64 / f64::from(1 << 30) * rate)
            .sum::<f64>()
}

pub(crate) fn of(all: &Measurements, rates: Option<Rates>) -> BTreeMap<String, f64> {
    fn named<T>(prefix: String, subject: &T, figures: &[Figure<T>]) -> Vec<(String, f64)> {
        figures
            .iter()
            .filter_map(|(name, value)| Some((format!("{prefix}{name}"), value(subject)?)))
            .collect()
    }
    let operations =
        all.operations.iter().flat_map(|(kind, it)| named(format!("{kind}."), it, OF_OPERATION));
    let actors = all.actors.iter().flat_map(|(name, it)| named(format!("{name}."), it, OF_ACTOR));
    let tables = all.growth.iter().flat_map(|(name, it)| named(format!("{name}."), it, OF_TABLE));
    let strikes = all.faults.iter().map(|(fault, &count)| (strikes_of(*fault), count as f64));
    let cost = rates.map(|rates| ("cost".to_owned(), cost(all, rates)));
    named(String::new(), all, OF_TRIAL)
        .into_iter()
        .chain(operations)
        .chain(actors)
        .chain(tables)
        .chain(strikes)
        .chain(cost)
        .collect()
}

fn strikes_of(fault: FaultKind) -> String {
    format!("faults.{fault}")
}

/// Which of two trials' values stands for both: the one that promises less.
pub fn worse(name: &str, one: f64, other: f64) -> f64 {
    let more_is_better = name.rsplit('.').next().is_some_and(|it| MORE_IS_BETTER.contains(&it));
    if more_is_better { one.min(other) } else { one.max(other) }
}

/// The name of every figure that such a scenario can have.
pub fn figure_names(tables: &[&str], actors: &[&str], has_rates: bool) -> Vec<String> {
    let mut names: Vec<String> = OF_TRIAL
        .iter()
        .map(|(name, _)| *name)
        .chain(has_rates.then_some("cost"))
        .map(str::to_owned)
        .collect();
    names.extend(FaultKind::VARIANTS.iter().copied().map(strikes_of));
    names.extend(
        OperationKind::VARIANTS
            .iter()
            .flat_map(|kind| OF_OPERATION.iter().map(move |(name, _)| format!("{kind}.{name}"))),
    );
    names.extend(
        actors
            .iter()
            .flat_map(|actor| OF_ACTOR.iter().map(move |(name, _)| format!("{actor}.{name}"))),
    );
    names.extend(tables.iter().flat_map(|table| {
        OF_TABLE
            .iter()
            .map(|(name, _)| *name)
            .chain(OF_TABLE_ELSEWHERE)
            .map(move |name| format!("{table}.{name}"))
    }));
    names
}

/// A figure to about three digits, or as a whole number.
pub fn rounded(value: f64) -> f64 {
    let scale = 10_f64.powi((2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as i32);
    (value * scale).round() / scale
}

/// The thresholds' results, as events. A figure that the trial never produced proves nothing.
pub(crate) fn check(terms: &Terms, figures: &BTreeMap<String, f64>) -> Vec<Body> {
    let value = |name: &str| number(name).or_else(|| figures.get(name).copied());
    let bounded =
        terms.thresholds.iter().flat_map(|threshold| [&threshold.figure, &threshold.bound]);
    let absent = bounded.chain(&terms.report).filter(|name| value(name).is_none());
    let mut bodies: Vec<Body> = absent
        .map(|name| Body::Abandoned { reason: format!("the trial gave no value for {name}") })
        .collect();
    for threshold in &terms.thresholds {
        let Some((found, bound)) = value(&threshold.figure).zip(value(&threshold.bound)) else {
            continue;
        };
        let (holds, wanted) = match threshold.relation {
            Relation::AtMost => (found <= bound, "at most"),
            Relation::AtLeast => (found >= bound, "at least"),
            Relation::Below => (found < bound, "below"),
        };
        bodies.push(Body::Checked(Checked {
            name: threshold.figure.clone(),
            consequence: if holds { Consequence::Passed } else { Consequence::Failed },
            detail: format!("it is {}, and must be {wanted} {}", rounded(found), rounded(bound)),
        }));
    }
    bodies
}
