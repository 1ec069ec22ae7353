//! Runs a job without faults, to learn what is right, and judges other runs by that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail, ensure};
use lakequake_history::text::nearest;
use lakequake_history::{Exit, JobEvent, JobTerms, Name, Role, TableState};
use lakequake_job::{Bench, Case, Checks, History, Job, Recording, Sandbox, Script};
use lakequake_oracles::{Norm, Order, Verdict};
use lakequake_record::Assessment;
use lakequake_report::{JobFacts, JobTable};
use parking_lot::Mutex;

use crate::Run;

const UNREACHED: &str = "never reached lakequake's store or catalog. It must take S3's address from \
    AWS_ENDPOINT_URL, and an Iceberg catalog's from LAKEQUAKE_CATALOG_URI or pyiceberg's catalog `default`";
/// What a program prints when it cannot reach a host.
const NETWORK_ERRORS: [&str; 7] = [
    "network is unreachable",
    "name resolution",
    "could not resolve",
    "unknownhost",
    "dns error",
    "name or service not known",
    "connection refused",
];

pub(super) struct Lessons<'a> {
    run: &'a Run,
    pub job: &'a Job,
    pub bench: Bench<'a>,
    checks: Checks,
    /// The options that a rerun needs beside the job's own.
    further: Vec<String>,
    norm: Mutex<Norm>,
    /// What the norm expects of a trial with a rival, and of one without.
    expected: Mutex<BTreeMap<bool, Arc<Vec<JobEvent>>>>,
    /// The job's first two runs.
    pub calm: Vec<Recording>,
    pub usual: Duration,
}

pub(super) struct Judged {
    pub history: History,
    pub assessment: Assessment,
}

fn orders(has_rival: bool) -> &'static [Order] {
    if has_rival { &[Order::JobFirst, Order::RivalFirst] } else { &[Order::Alone] }
}

impl<'a> Lessons<'a> {
    /// `None` if the run was stopped first.
    pub(super) async fn learn(
        run: &'a Run,
        job: &'a Job,
        sandbox: &Sandbox,
        checks: Checks,
        further: Vec<String>,
    ) -> anyhow::Result<Option<Self>> {
        let rivals = if job.beside.is_some() { orders(true) } else { &[] };
        let setup = if job.setup.is_some() { "the setup, then " } else { "" };
        let beside =
            if rivals.is_empty() { "" } else { ", and 4 with the rival before or after it" };
        run.progress.say(&format!("First {setup}2 runs of the job without a fault{beside}."));
        let place = (&**run.infrastructure()?, run.reaper.scratch());
        let bench = Bench::prepare(job, sandbox, place, &run.stop).await?;
        let (norm, (expected, calm, usual)) =
            (Mutex::new(Norm::new(&job.ignored_columns)), Default::default());
        let mut lessons = Self { run, job, bench, checks, further, norm, expected, calm, usual };
        lessons.bench.setup.iter().try_for_each(|setup| lessons.ensure_success(setup))?;
        for order in [Order::Alone].iter().chain(rivals).flat_map(|&order| [order; 2]) {
            let Some(recording) = lessons.learn_from(order).await? else {
                let reason = "the budget ended before the runs without a fault had".to_owned();
                run.with_tally(|tally| tally.leave_unfinished(reason));
                return Ok(None);
            };
            lessons.usual = lessons.usual.max(recording.took);
            lessons.calm.extend((order == Order::Alone).then_some(recording));
        }
        lessons.ensure_columns_exist()?;
        Ok(Some(lessons))
    }

    /// One more run of each order without a fault, after which more columns may be ignored.
    pub(super) async fn refresh(&self, has_rival: bool) -> anyhow::Result<()> {
        for &order in orders(has_rival) {
            self.learn_from(order).await?;
        }
        Ok(())
    }

    async fn learn_from(&self, order: Order) -> anyhow::Result<Option<Recording>> {
        let over = &self.run.budget().over;
        let recording = self.bench.perform(Script::Calm(order), over).await?;
        if over.is_cancelled() {
            return Ok(None);
        }
        self.ensure_success(&recording)?;
        ensure!(
            recording.requests().next().is_some(),
            "the job exited 0, but {UNREACHED}{}",
            self.show_output(&recording)
        );
        let history = self.plain_history(&recording).without_setup_rows();
        let judge = tokio::task::block_in_place(|| history.judge());
        let passages = tokio::task::block_in_place(|| judge.passages());
        let judgement = judge.finish();
        if let (Verdict::Inconclusive | Verdict::Error, reason) = &judgement.otherwise {
            let flaw = judgement.findings.first().map(|it| format!(". {}", it.summary));
            bail!("lakequake cannot judge this job: {reason}{}", flaw.unwrap_or_default());
        }
        ensure!(
            order != Order::Alone || recording.changes_a_table(),
            "the job changed no Delta or Hudi table, and no Iceberg table of lakequake's catalog. \
             The setup may have left it nothing to do, or it may keep its progress in a local file{}",
            self.show_output(&recording)
        );
        let (mut norm, mut expected) = (self.norm.lock(), self.expected.lock());
        tokio::task::block_in_place(|| norm.learn(order, passages)).map_err(|how| {
            anyhow!(
                "two runs without a fault, from the same start, did not agree: {how}. The job may keep state \
                 outside the store, such as in a local file, or draw random rows. If only some columns are \
                 meant to vary, name them with --ignore-column"
            )
        })?;
        expected.clear();
        let table = |(name, end): (&Name, &TableState)| JobTable {
            name: name.clone(),
            rows_added: end.added.len() as u64,
            rows_removed: end.removed.len() as u64,
            ignored_columns: norm.ignored().get(name).cloned().unwrap_or_default(),
        };
        let tables = norm.ends().filter(|(_, end)| !end.columns.is_empty()).map(table).collect();
        let facts = JobFacts { command: self.job.command_line(&self.further), tables };
        self.run.with_tally(|tally| tally.result.job = Some(facts));
        Ok(Some(recording))
    }

    fn ensure_success(&self, recording: &Recording) -> anyhow::Result<()> {
        let exits = recording.exits();
        let Some((role, exit, output)) = exits.iter().find(|it| !it.1.is_success()) else {
            return Ok(());
        };
        let has_asked = recording.requests().any(|(_, it)| *it.actor == role.to_string());
        let is_about_network = NETWORK_ERRORS.iter().any(|it| output.to_lowercase().contains(it));
        let cause = match () {
            () if *exit == Exit::Code(127) => "Its program, or one that it calls, was not found".to_owned(),
            () if is_about_network && !self.job.allow_network => {
                "It seems to need a host other than lakequake's store and catalog. Let the setup put \
                 its input in the store, and install what it needs beforehand, or add --allow-network".to_owned()
            }
            () if !has_asked => format!("It {UNREACHED}"),
            () if *role == Role::Job && !self.calm.is_empty() => {
                "Its first run had succeeded from the same start, so it may keep state in a local file".to_owned()
            }
            () => "The store begins empty, so --setup must make every table and input that is read".to_owned(),
        };
        bail!("the {role} {exit} with no fault. {cause}{}", self.show_output(recording))
    }

    /// Tells the user the last output in full, and returns its last line for a sentence.
    fn show_output(&self, recording: &Recording) -> String {
        let exits = recording.exits();
        let Some((role, _, output)) = exits.last().filter(|it| !it.2.is_empty()) else {
            return String::new();
        };
        self.run.progress.say(&format!("The {role} printed:"));
        output.lines().for_each(|line| self.run.progress.say(&format!("| {line}")));
        format!(". Its last line was: {}", output.lines().last().unwrap_or_default())
    }

    fn ensure_columns_exist(&self) -> anyhow::Result<()> {
        let norm = self.norm.lock();
        let columns = || norm.ends().flat_map(|(_, end)| &end.columns);
        for name in &self.job.ignored_columns {
            let exists = columns().any(|it| it.eq_ignore_ascii_case(name));
            ensure!(
                exists,
                "--ignore-column: no table has a column `{name}`; {}",
                nearest(name, columns())
            );
        }
        Ok(())
    }

    fn plain_history(&self, recording: &Recording) -> History {
        History::new(&self.bench, recording, (JobTerms::default(), self.run.seed), &[])
    }

    pub(super) async fn judge(
        &self,
        case: Option<Case>,
        recording: &Recording,
    ) -> anyhow::Result<Judged> {
        let has_rival = case.is_some_and(Case::has_rival);
        let only = case.into_iter().flat_map(|case| ["--only".to_owned(), case.to_string()]);
        let rerun =
            self.job.command_line(&Vec::from_iter(self.further.iter().cloned().chain(only)));
        let (ignored, expected) = {
            let (norm, mut known) = (self.norm.lock(), self.expected.lock());
            let expected =
                known.entry(has_rival).or_insert_with(|| norm.expected(orders(has_rival)).into());
            (norm.ignored().clone(), expected.clone())
        };
        let terms = (JobTerms { rerun, ignored, ..JobTerms::default() }, self.run.seed);
        let mut history =
            History::new(&self.bench, recording, terms, &expected).without_setup_rows();
        let skipped = &self.run.options.skipped_oracles;
        let mut assessment = tokio::task::block_in_place(|| history.assess(skipped));
        // A check speaks of a job that has done its work.
        let has_succeeded = recording.exits().last().is_some_and(|it| it.1.is_success());
        if !self.job.checks.is_empty()
            && has_succeeded
            && assessment.judgement.otherwise.0 == Verdict::Pass
        {
            match self.checks.answer(&self.plain_history(recording)).await {
                Ok(answers) => history.insert(answers.into_iter()),
                // The table or the column that it lacks has a finding of its own.
                Err(_) if case.is_some() && !assessment.judgement.findings.is_empty() => {}
                Err(error) => return Err(error),
            }
            assessment = tokio::task::block_in_place(|| history.assess(skipped));
        }
        Ok(Judged { history, assessment })
    }
}
