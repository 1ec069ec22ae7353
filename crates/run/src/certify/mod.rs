//! `lakequake certify`: everything that is known to break clients, rated as capabilities.

mod capabilities;
mod program;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use lakequake_clients::Manifest;
use lakequake_formats::rules;
use lakequake_history::{ClientSpec, OperationKind};
use lakequake_report::scorecard::{Capability, Scorecard};
use lakequake_scenario::{Loader, library, read_data};
use lakequake_search::{Explore, Overlap, Pairs, SearchOptions, Sweep};
use serde::Deserialize;

pub use self::capabilities::CapabilityName;
use self::capabilities::{FILE, Method};
use self::program::Program;
use crate::searches::Searches;
use crate::written::Trials;
use crate::{Failure, Finished, Options, Run, retrials};

const DEFAULT_BUDGET: Duration = Duration::from_mins(10);

pub struct Certification {
    /// With none, every capability must be known.
    pub required: Vec<CapabilityName>,
    /// With none, every operation is tested.
    pub operations: Vec<OperationKind>,
    /// A file that gives capabilities an owner and a cadence.
    pub claims: Option<PathBuf>,
    /// Values for the scenarios' parameters.
    pub set: Vec<(String, String)>,
    /// The command line, for the scorecard.
    pub command: String,
}

/// Who answers for a claim, and how often it is to be checked again.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Care {
    owner: Option<String>,
    cadence: Option<String>,
}

pub async fn certify(asked: Certification, mut options: Options) -> Result<Finished, Failure> {
    if options.clients.is_empty() {
        return Err(Failure::usage(anyhow!(
            "name what to certify, as in --client deltalake@latest"
        )));
    }
    options.budget.get_or_insert(DEFAULT_BUDGET);
    let scorecard = blank_scorecard(&asked).map_err(Failure::usage)?;
    // Every table is read.
    let read = asked.operations.first().map(|_| OperationKind::Read);
    let only = Vec::from_iter(asked.operations.iter().copied().chain(read));
    let mut loader = Loader::new(asked.set.clone(), Some(options.lookups));
    capabilities::scenarios(&mut loader)
        .and_then(|_| loader.check_all_used())
        .map_err(Failure::usage)?;
    let sized = |spec: &ClientSpec| {
        let manifest = spec.name().and_then(Manifest::named);
        let sizes = manifest.into_iter().flat_map(|it| it.engine.sizes.clone());
        let mut loader = Loader::new(sizes.chain(asked.set.clone()), Some(options.lookups));
        let mut scenarios = capabilities::scenarios(&mut loader)?;
        scenarios.retain(|it| it.keeps_to(&only));
        Ok((spec.clone(), scenarios))
    };
    let clients = options
        .clients
        .iter()
        .map(sized)
        .collect::<anyhow::Result<Vec<_>>>()
        .map_err(Failure::usage)?;
    let rests_on = |at: &usize| clients[0].1.iter().any(|it| it.capabilities.contains(at));
    let lacking = Vec::from_iter((0..scorecard.capabilities.len()).filter(|at| !rests_on(at)));
    if let Some(it) = lacking.iter().map(|&at| &scorecard.capabilities[at]).find(|it| it.required) {
        return Err(Failure::usage(anyhow!(
            "--require {}: its scenarios need further operations",
            it.name
        )));
    }
    Run::execute(options, async |run| {
        let mut program = Program::new(run, scorecard, &clients).await?;
        program.limit_to(&only, &lacking);
        let [written, sweeps, matrices, searches] =
            [Method::Run, Method::Sweep, Method::Overlap, Method::Explore]
                .map(|it| program.plans(it));
        // Without a catalog or a lock, only the store can decide a race for a version.
        let needs_conditions = written.iter().any(|plan| {
            let commits = rules(plan.client.format()).commits();
            !(commits.go_through_catalog || commits.take_lock)
        });
        run.sign("list of required capabilities", &program.required());
        run.sign_plans(written.iter().chain(&sweeps).chain(&matrices))?;
        run.sign("list of operations", &only);
        retrials::plan_upgrades(run, &searches);
        let written = Trials::plan(run, &written);
        run.announce(sweeps.iter().chain(&matrices).chain(&searches));
        run.with_tally(|tally| tally.result.scorecard = Some(program.scorecard));
        if !crate::doctor::is_store_fit(run, needs_conditions).await? {
            return Ok(());
        }

        retrials::of_baseline(run, &searches).await?;
        // Each part leaves time to cross-check its findings, in case it is the last to run.
        written.run(run, &retrials::before_cross_check(run)).await?;
        retrials::cross_check(run, run.budget()).await?;
        let (shard, all, search) =
            (run.shard(), SearchOptions::default(), Searches { only: &only, ..Searches::new(run) });
        search.each(&run.budget().share(2), &sweeps, |it| Sweep::new(it, &all, 1, shard)).await?;
        let matrix = |subject: &_| Overlap::new(subject, Pairs::default(), shard);
        search.each(&run.budget().share(2), &matrices, matrix).await?;
        retrials::cross_check(run, run.budget()).await?;
        let explore = |subject: &_| Explore::new(subject, &all, true, shard);
        search.each(&retrials::before_cross_check(run), &searches, explore).await?;
        retrials::cross_check(run, run.budget()).await
    })
    .await
}

fn blank_scorecard(asked: &Certification) -> anyhow::Result<Scorecard> {
    let mut cares = BTreeMap::<CapabilityName, Care>::new();
    if let Some(path) = &asked.claims {
        let file = library::read(path)?;
        cares = read_data(&file.bytes).map_err(|problem| problem.in_file(path.display()))?;
    }
    let capabilities = FILE.capabilities.iter().map(|(name, definition)| {
        let key = CapabilityName(name.clone());
        let Care { owner, cadence } = cares.get(&key).cloned().unwrap_or_default();
        Capability {
            name: name.clone(),
            claim: definition.claim.clone(),
            required: asked.required.contains(&key),
            owner,
            cadence,
            operations: definition.operations.clone(),
            broken_by: definition.broken_by.clone(),
            windows: definition.windows.clone(),
            ratings: Vec::new(),
        }
    });
    Ok(Scorecard {
        command: asked.command.clone(),
        columns: Vec::new(),
        capabilities: capabilities.collect(),
        assumed: FILE.assumed.clone(),
        not_tested: FILE.not_tested.clone(),
    })
}
