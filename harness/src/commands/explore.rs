//! `lakequake explore`: generated trials on each client, for an equal share of the budget.

use std::time::Duration;

use super::Failure;
use crate::cli::{RunOptions, SearchOptions};
use crate::search::{Explore, search_each};
use crate::session::Session;

const DEFAULT_BUDGET: Duration = Duration::from_secs(90);

pub(super) async fn explore(
    search: &SearchOptions,
    has_faults: bool,
    mut options: RunOptions,
) -> Result<u8, Failure> {
    options.budget.get_or_insert(DEFAULT_BUDGET);
    Session::conduct(options, async |session| {
        let plans = session.plans(&Explore::scenario()).await?;
        session.sign("search", &(search, has_faults));
        session.sign_plans(plans.iter())?;
        session.expect(&plans);
        let explore = |plan: &_| Explore::new(plan, search, has_faults, session.shard());
        search_each(session, session.budget(), &plans, explore).await
    })
    .await
}
