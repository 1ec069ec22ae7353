//! `lakequake sweep`: every fault at every request, for each scenario on each client.

use super::Failure;
use crate::cli::{RunOptions, SearchOptions};
use crate::scenario::Scenario;
use crate::search::{Sweep, search_each};
use crate::session::Session;

pub(super) async fn sweep(
    scenarios: &[Scenario],
    search: &SearchOptions,
    depth: u8,
    options: RunOptions,
) -> Result<u8, Failure> {
    Session::conduct(options, async |session| {
        let mut plans = Vec::new();
        for scenario in scenarios {
            plans.extend(session.plans(scenario).await?);
        }
        session.sign("sweep", &format_args!("depth {depth}, {search:?}"));
        session.sign_plans(plans.iter())?;
        session.expect(&plans);
        let sweep = |plan: &_| Sweep::new(plan, search, depth, session.shard());
        search_each(session, session.budget(), &plans, sweep).await
    })
    .await
}
