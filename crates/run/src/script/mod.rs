//! Gives a `repro.py` to each finding that needs no fault and no held request.
//!
//! ```text
//! its trial, once more ─► story ─► plans (steps, and a check) ─► drivers/repro ─► repro.py
//! ```

mod plans;
mod story;

use std::path::Path;

use anyhow::Context;
use futures::StreamExt;
use lakequake_clients::Client;
use lakequake_history::text::counted;
use lakequake_oracles::Finding;
use lakequake_report::Reported;
use lakequake_search::Budget;
use lakequake_trial::Plan;
use serde_json::json;

use self::story::Story;
use crate::Run;

/// A script only adds to a finding, so a run does without one that cannot be made. A later call
/// takes only the findings that are new by then.
pub(crate) async fn write_all(run: &Run) {
    let (result, mut due) = (run.with_tally(|tally| tally.conclude(false)), Vec::new());
    for reported in
        result.findings.iter().filter(|it| it.finding.struck.is_none() && !it.history.is_empty())
    {
        let key = (reported.finding.id.clone(), reported.history.clone());
        if !run.scripted.lock().insert(key) {
            continue;
        }
        let client =
            run.client_labelled(&reported.finding.client).await.filter(|it| it.has_scripts());
        let history = run.folder.path.join(&reported.history);
        let is_possible = |client: &Client| {
            !planned(&reported.finding, client, &history, Path::new("")).is_empty()
        };
        due.extend(client.filter(|it| is_possible(it)).map(|client| (reported, client)));
    }
    if !due.is_empty() && !run.stop.is_cancelled() {
        run.progress
            .say(&format!("Writing and trying the scripts of {}", counted(due.len(), "finding")));
    }
    let each =
        futures::stream::iter(due).for_each_concurrent(run.jobs(), async |(reported, client)| {
            if let Err(error) = write(run, reported, &client).await {
                run.progress
                    .warn(&format!("finding {} gets no script: {error:#}", reported.finding.id));
            }
        });
    run.stop.run_until_cancelled(each).await;
}

fn planned(finding: &Finding, client: &Client, history: &Path, inputs: &Path) -> Vec<plans::Plan> {
    let story = tokio::task::block_in_place(|| Story::read(history, finding));
    story.map(|story| plans::plans(&story, finding, &client.greeting, inputs)).unwrap_or_default()
}

/// A history has its rows' values, but not the batches that held them. So the trial runs again.
async fn write(run: &Run, reported: &Reported, client: &Client) -> anyhow::Result<()> {
    let yaml = run.folder.reproducer(reported).context("it has no reproducer")?;
    let plan =
        Plan { generated: reported.is_from_search(), ..run.plan_again(&yaml, client, None).await? };
    let scratch = tempfile::tempdir_in(run.reaper.scratch())?;
    let (folder, budget) = (scratch.path(), Budget::start(None, &run.stop));
    let findings =
        run.assess(&plan, (folder, Some(folder)), &budget, None).await?.judgement.findings;
    let again = findings.iter().find(|it| reported.has_id(&it.id));
    let plans = again.map(|it| planned(it, client, folder, folder)).unwrap_or_default();
    if plans.is_empty() {
        return Ok(());
    }
    let settings = plan.scenario.settings.get(&client.greeting.name).cloned().unwrap_or_default();
    let title =
        format!("{} {}. {}.", client.greeting.name, client.greeting.version, reported.title);
    let file = folder.join("plans.json");
    std::fs::write(
        &file,
        json!({"title": title, "settings": settings, "plans": plans}).to_string(),
    )?;
    client.write_script(&file).await?;
    if let Ok(script) = std::fs::read(folder.join("repro.py")) {
        std::fs::write(run.folder.script_of(reported), script)?;
    }
    Ok(())
}
