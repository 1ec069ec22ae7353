//! Runs findings' reproducers again: those of earlier runs on today's clients, and those of one
//! release on another.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use lakequake_clients::{Client, is_older};
use lakequake_history::text::{counted, shortened};
use lakequake_history::{ClientSpec, Name};
use lakequake_oracles::Finding;
use lakequake_report::{Recurrence, Reported, Reproducer, Retrial, Upgrade, family};
use lakequake_scenario::{Scenario, seeds};
use lakequake_search::Budget;
use lakequake_trial::Plan;

use crate::Run;
use crate::series::Series;

/// Of the time that is left, what searches leave for the cross-check of their findings.
const CROSS_CHECKING_SHARE: f64 = 0.3;
/// For a corpus's reproducer that names no number of trials, and so showed its finding every time.
const PASSES_OF_A_CERTAIN: u32 = 4;

fn clients_of<'a>(plans: impl IntoIterator<Item = &'a Plan>) -> Vec<Arc<Client>> {
    let mut clients: Vec<Arc<Client>> = Vec::new();
    for Plan { client, .. } in plans {
        clients.extend(clients.iter().all(|it| it.label != client.label).then(|| client.clone()));
    }
    clients
}

fn retrial(
    id: &str,
    client: &Name,
    tries: u32,
    end: Result<Option<(Recurrence, &Finding)>, String>,
) -> Retrial {
    let (outcome, shown_as, reason) = match end {
        Ok(Some((outcome, finding))) => (outcome, Some(finding.id.clone()), None),
        Ok(None) => (Recurrence::Absent, None, None),
        Err(reason) => (Recurrence::Unsettled, None, Some(shortened(&reason, 200))),
    };
    Retrial {
        id: id.to_owned(),
        client: client.clone(),
        is_cross_check: false,
        outcome,
        tries,
        shown_as,
        reason,
    }
}

/// With an oracle off, a pass proves nothing.
fn note(run: &Run, mut retrial: Retrial) {
    if retrial.outcome == Recurrence::Absent && !run.options.skipped_oracles.is_empty() {
        (retrial.outcome, retrial.reason) =
            (Recurrence::Unsettled, Some("an oracle was off".to_owned()));
    }
    run.with_tally(|tally| tally.result.retrials.push(retrial));
}

pub(crate) async fn of_baseline<'a>(
    run: &Run,
    plans: impl IntoIterator<Item = &'a Plan>,
) -> anyhow::Result<()> {
    run.check_settings_are_used().await?;
    of_earlier(run, plans, run.with_tally(|tally| tally.baseline.reproducers.clone())).await
}

/// Tries each on the plans' clients of its name, for at most half of the time that is left.
pub(crate) async fn of_earlier<'a>(
    run: &Run,
    plans: impl IntoIterator<Item = &'a Plan>,
    reproducers: Vec<Reproducer>,
) -> anyhow::Result<()> {
    let (clients, budget) = (clients_of(plans), run.budget().share(2));
    let is_due = |(earlier, client): &(&Reproducer, &Arc<Client>)| {
        let is_done = |it: &Retrial| it.id == earlier.id && it.client == client.label;
        earlier.family == family(&client.label)
            && run.shard().has(seeds::derive(0, &earlier.id) as usize)
            && !run.with_tally(|tally| tally.result.retrials.iter().any(is_done))
    };
    let pairs = reproducers.iter().flat_map(|it| clients.iter().map(move |client| (it, client)));
    let due = Vec::from_iter(pairs.filter(is_due));
    if !due.is_empty() {
        run.progress.say(&format!("Trying {} again", counted(due.len(), "earlier reproducer")));
    }
    let try_again = async |(Reproducer { id, yaml, .. }, client): (&Reproducer, &Arc<Client>)| {
        let retrial = match run.plan_again(yaml, client, None).await {
            Err(error) => retrial(id, &client.label, 0, Err(format!("{error:#}"))),
            Ok(plan) => {
                let passes = plan.scenario.trials.unwrap_or(PASSES_OF_A_CERTAIN);
                let name = Retrial::scenario_of(id);
                let scenario = Arc::new(Scenario { name, ..(*plan.scenario).clone() });
                let mut series = Series::new(Plan { scenario, generated: true, ..plan });
                series.extend((run, &budget), passes, |it| it.id == *id).await?;
                let end = outcome(&series, passes, |it| it.id == *id, |_| true);
                let mut retrial = retrial(id, &client.label, series.tries(), end);
                if retrial.outcome == Recurrence::Absent && !run.options.settings.is_empty() {
                    retrial.reason = Some("with --setting".to_owned());
                }
                retrial
            }
        };
        note(run, retrial);
        Ok(())
    };
    futures::stream::iter(due).map(Ok).try_for_each_concurrent(run.jobs(), &try_again).await
}

fn outcome(
    series: &Series,
    passes: u32,
    is_it: impl Fn(&Finding) -> bool,
    is_in_its_place: impl Fn(&Finding) -> bool,
) -> Result<Option<(Recurrence, &Finding)>, String> {
    let shown = series.findings().find(|it| is_it(it)).map(|it| (Recurrence::Shown, it));
    let changed =
        || series.findings().find(|it| is_in_its_place(it)).map(|it| (Recurrence::Changed, it));
    match shown.or_else(changed) {
        None => series.doubt(passes).map_or(Ok(None), Err),
        found => Ok(found),
    }
}

/// Notes each step from one release of a client to the next. Equal versions keep their order.
pub(crate) fn plan_upgrades<'a>(run: &Run, plans: impl IntoIterator<Item = &'a Plan>) {
    let mut clients = clients_of(plans);
    clients.retain(|it| matches!(it.spec, ClientSpec::Fetched { .. }));
    let older = |client: &Client| {
        clients.iter().filter(|it| is_older(&it.greeting.version, &client.greeting.version)).count()
    };
    let mut ordered = Vec::from_iter(&clients);
    ordered.sort_by_key(|it| (it.spec.name(), older(it)));
    let pairs = ordered.windows(2).filter(|pair| pair[0].spec.name() == pair[1].spec.name());
    let upgrades = pairs.map(|pair| Upgrade::new(&pair[0].label, &pair[1].label)).collect();
    run.with_tally(|tally| tally.result.upgrades = upgrades);
}

/// The time that a search may take whose findings are then cross-checked.
pub(crate) fn before_cross_check(run: &Run) -> Budget {
    let is_needed = run.with_tally(|tally| !tally.result.upgrades.is_empty());
    run.budget().sparing(if is_needed { CROSS_CHECKING_SHARE } else { 0.0 })
}

/// Tries each finding that only one release has on the other, the worst first. A trial may bring
/// further findings, which then get their turn.
pub(crate) async fn cross_check(run: &Run, budget: &Budget) -> anyhow::Result<()> {
    while !budget.is_over() {
        let result = run.with_tally(|tally| tally.conclude(false));
        let open = Vec::from_iter(result.upgrades.iter().flat_map(|it| it.open(&result)));
        if open.is_empty() {
            break;
        }
        run.progress.say(&format!(
            "Cross-checking {} on the other release",
            counted(open.len(), "finding")
        ));
        let check = async |(reported, other): (&Reported, &Name)| {
            let is_had = |it: &Finding| {
                result
                    .findings
                    .iter()
                    .any(|own| own.finding.client == reported.finding.client && own.has_id(&it.id))
            };
            let checked = on_other((run, budget), reported, other, is_had).await;
            let id = &reported.finding.id;
            let retrial =
                checked.unwrap_or_else(|error| retrial(id, other, 0, Err(format!("{error:#}"))));
            // What the budget has cut short may have another turn.
            if retrial.outcome != Recurrence::Unsettled || !budget.is_over() {
                note(run, Retrial { is_cross_check: true, ..retrial });
            }
        };
        futures::stream::iter(open).for_each_concurrent(run.jobs(), &check).await;
    }
    Ok(())
}

/// `is_had`: the finding's own release has such a one too.
async fn on_other(
    within: (&Run, &Budget),
    reported: &Reported,
    other: &Name,
    is_had: impl Fn(&Finding) -> bool,
) -> anyhow::Result<Retrial> {
    let (run, finding) = (within.0, &reported.finding);
    let lacking = || anyhow::anyhow!("it has no reproducer");
    let yaml = run.folder.reproducer(reported).ok_or_else(lacking)?;
    let own = run.client_labelled(&finding.client).await.ok_or_else(lacking)?;
    let other = run.client_labelled(other).await.ok_or_else(lacking)?;
    let series = async |client, replaced| {
        let plan = run.plan_again(&yaml, client, replaced).await?;
        anyhow::Ok(Series::new(Plan { generated: reported.is_from_search(), ..plan }))
    };
    let (mut ours, mut theirs) =
        (series(&own, None).await?, series(&other, Some(&own.spec)).await?);
    let is_it = |it: &Finding| {
        reported.has_id(&it.id) || (it.is_like(finding) && it.symptom == finding.symptom)
    };

    theirs.extend(within, 1, is_it).await?;
    let mut passes = 1;
    if theirs.shown(is_it) == 0 && theirs.obstacle.is_none() {
        let (shown, tries) =
            match reported.reproduction.filter(|it| it.tries >= 3 && it.reproduced > 0) {
                Some(known) => (known.reproduced, known.tries),
                None => {
                    ours.measure(within, is_it).await.map(|()| (ours.shown(is_it), ours.tries()))?
                }
            };
        let seldom = || {
            format!("its reproducer did not show it again in {}", counted(tries as usize, "trial"))
        };
        anyhow::ensure!(shown > 0, ours.obstacle.clone().unwrap_or_else(seldom));
        passes = Retrial::passes_to_trust(shown, tries);
        theirs.extend(within, passes, is_it).await?;
    }
    // A scenario that was not reduced may well have two bugs.
    let is_in_its_place = |it: &Finding| {
        let is_of_same_call =
            (it.operations.first(), &it.cause) == (finding.operations.first(), &finding.cause);
        it.client == other.label
            && (is_of_same_call || reported.reproduction.is_some())
            && (it.is_like(finding) || !is_had(it))
            && ours.findings().all(|own| own.id != it.id)
    };
    Ok(retrial(
        &finding.id,
        &other.label,
        theirs.tries(),
        outcome(&theirs, passes, is_it, is_in_its_place),
    ))
}
