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
        search_each(session, &plans, |plan| Sweep::new(plan, search, depth)).await
    })
    .await
}
