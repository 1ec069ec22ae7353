//! Running a plan in a folder of its own, and counting its trial.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Context;
use lakequake_oracles::Verdict;
use lakequake_record::{Assessment, Assessor};
use lakequake_report::RunFolder;
use lakequake_scenario::{Scenario, to_yaml};
use lakequake_search::{Budget, Performed};
use lakequake_trial::{Order, Plan, Surroundings};

use crate::Run;

impl Run {
    pub(crate) fn count(&self, trial: &Performed) -> anyhow::Result<Verdict> {
        let terms = &trial.assessment.judgement.terms;
        let (verdict, reason) = trial.assessment.judgement.verdict();
        let is_summed_up = self.with_tally(|tally| {
            tally.add(&trial.history, &trial.assessment);
            tally.result.scorecard.is_some() || tally.result.bisect.is_some()
        });
        if !is_summed_up || verdict == Verdict::Error {
            let (scenario, client, took) =
                (&terms.scenario, &terms.client, trial.took.as_secs_f64());
            self.progress
                .say(&format!("{verdict:<12} {scenario} on {client} ({took:.1} s): {reason}"));
        }
        self.save(true)?;
        Ok(verdict)
    }

    /// Removes a trial's folder.
    pub(crate) fn discard(&self, history: &str) -> anyhow::Result<()> {
        let path = self.folder.path.join(history);
        std::fs::remove_dir_all(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    /// Runs one trial, which is cut short when the budget is over.
    pub(crate) async fn perform(
        &self,
        plan: &Plan,
        budget: &Budget,
        order: Option<Arc<Order>>,
    ) -> anyhow::Result<Performed> {
        self.progress.working_on(&format!("{} on {}", plan.scenario.name, plan.client.label));
        let started = Instant::now();
        let earlier = self.trials.fetch_add(1, Ordering::Relaxed);
        let name = RunFolder::trial_name(self.shard().trial_number(earlier));
        let clients =
            Vec::from_iter(Some(plan.client.spec.clone()).filter(|spec| !spec.runs_users_code()));
        let as_run =
            Scenario { clients, seed: Some(plan.seed), trials: None, ..(*plan.scenario).clone() };
        self.folder.write_scenario(&name, &to_yaml(&as_run)?)?;

        let assessment =
            self.assess(plan, (&self.folder.path.join(&name), None), budget, order).await?;
        Ok(Performed { history: name, assessment, took: started.elapsed() })
    }

    /// The same with its history in any folder, and perhaps its inputs in another.
    pub(crate) async fn assess(
        &self,
        plan: &Plan,
        (folder, inputs): (&Path, Option<&Path>),
        budget: &Budget,
        order: Option<Arc<Order>>,
    ) -> anyhow::Result<Assessment> {
        let around = Surroundings {
            infrastructure: self.infrastructure()?,
            sql: self.options.lookups.sql,
            scratch: self.reaper.scratch(),
            folder,
            stop: &budget.over,
            interrupt: &self.stop,
            order,
            inputs,
        };
        lakequake_trial::run(plan.clone(), around, Assessor::new(&self.options.skipped_oracles))
            .await
    }
}
