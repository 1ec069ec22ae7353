//! `lakequake certify`: everything that is known to break clients, rated as capabilities.

mod capabilities;
mod program;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use lakequake_history::Format;
use serde::Deserialize;

use super::Failure;
use super::run::Trials;
use crate::cli::{RunOptions, SearchOptions, assignment};
use crate::report::scorecard::{Capability, Scorecard};
use crate::scenario::{Parameters, library, read_data};
use crate::search::{Explore, Overlap, Pairs, Sweep, search_each};
use crate::session::Session;
use capabilities::{CapabilityName, FILE, Method};
use program::Program;

const DEFAULT_BUDGET: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub(crate) struct CertifyArgs {
    /// Exit 3 only if this capability is unknown or unsupported (repeatable) [default: if any is unknown]
    #[arg(long = "require", value_name = "CAPABILITY", value_delimiter = ',')]
    required: Vec<CapabilityName>,
    /// A YAML file that gives capabilities an `owner` and a `cadence`
    #[arg(long, value_name = "FILE")]
    claims: Option<PathBuf>,
    /// Give the scenarios' parameter a value (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    options: RunOptions,
}

/// Who answers for a claim, and how often it is to be checked again.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Care {
    owner: Option<String>,
    cadence: Option<String>,
}

pub(super) async fn certify(mut arguments: CertifyArgs) -> Result<u8, Failure> {
    if arguments.options.clients.is_empty() {
        return Err(Failure::usage(anyhow!(
            "name what to certify, as in --client deltalake@latest"
        )));
    }
    arguments.options.budget.get_or_insert(DEFAULT_BUDGET);
    let scorecard = blank_scorecard(&arguments).map_err(Failure::usage)?;
    let mut parameters = Parameters::new(arguments.set.clone());
    let usual = capabilities::scenarios(&mut parameters).map_err(Failure::usage)?;
    parameters.check_all_used().map_err(Failure::usage)?;
    let for_jvm = FILE.jvm_parameters.clone().into_iter().chain(arguments.set);
    let for_jvm = capabilities::scenarios(&mut Parameters::new(for_jvm)).map_err(Failure::usage)?;

    Session::conduct(arguments.options, async |session| {
        let program = Program::new(session, scorecard, &usual, &for_jvm).await?;
        let [written, sweeps, matrices, searches] =
            [Method::Run, Method::Sweep, Method::Overlap, Method::Explore]
                .map(|it| program.plans(it));
        let has_delta = written.iter().any(|plan| plan.client.format() == Format::Delta);
        session.sign("list of required capabilities", &program.required());
        session.sign_plans(written.iter().chain(&sweeps).chain(&matrices))?;
        let written = Trials::plan(session, &written);
        session.expect(sweeps.iter().chain(&matrices).chain(&searches));
        session.with_tally(|tally| tally.result.scorecard = Some(program.scorecard));
        if !super::doctor::is_store_fit(session, has_delta).await? {
            return Ok(());
        }

        written.run(session).await?;
        let (shard, all) = (session.shard(), SearchOptions::default());
        let budget = || session.budget();
        search_each(session, &budget().share(2), &sweeps, |it| Sweep::new(it, &all, 1, shard))
            .await?;
        let matrix = |plan: &_| Overlap::new(plan, Pairs::default(), shard);
        search_each(session, &budget().share(2), &matrices, matrix).await?;
        search_each(session, budget(), &searches, |it| Explore::new(it, &all, true, shard)).await
    })
    .await
}

fn blank_scorecard(arguments: &CertifyArgs) -> anyhow::Result<Scorecard> {
    let mut cares = BTreeMap::<CapabilityName, Care>::new();
    if let Some(path) = &arguments.claims {
        let file = library::read(path)?;
        cares = read_data(&file.bytes).map_err(|problem| problem.in_file(path.display()))?;
    }
    let capabilities = FILE.capabilities.iter().map(|(name, definition)| {
        let key = CapabilityName(name.clone());
        let Care { owner, cadence } = cares.get(&key).cloned().unwrap_or_default();
        Capability {
            name: name.clone(),
            claim: definition.claim.clone(),
            required: arguments.required.contains(&key),
            owner,
            cadence,
            operations: definition.operations.clone(),
            broken_by: definition.broken_by.clone(),
            windows: definition.windows.clone(),
            ratings: Vec::new(),
        }
    });
    Ok(Scorecard {
        command: command(),
        columns: Vec::new(),
        capabilities: capabilities.collect(),
        assumed: FILE.assumed.clone(),
        not_tested: FILE.not_tested.clone(),
    })
}

/// As it was typed, without the options that say only where and in which parts it ran.
fn command() -> String {
    let mut typed = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words = vec!["lakequake".to_owned()];
    while let Some(word) = typed.next() {
        match word.split('=').next() {
            Some("--out" | "--shard") if word.contains('=') => {}
            Some("--out" | "--shard") => drop(typed.next()),
            _ => words.push(word),
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
