//! Checks the clients that a scenario names, and their settings.

use lakequake_history::ClientSpec;
use lakequake_history::text::nearest;

use super::{Checked, confinement, under};
use crate::{Lookups, Scenario};

pub(super) fn clients(scenario: &Scenario, lookups: Option<Lookups>) -> Checked {
    let mut guests = scenario.actors.values().flat_map(|actor| actor.client.values());
    ensure!(
        !(scenario.clients.iter().any(ClientSpec::runs_users_code)
            || guests.any(ClientSpec::runs_users_code)),
        ["clients", "actors"],
        "a scenario cannot name a command or a local package; give it with --client"
    );
    for (name, settings) in &scenario.settings {
        under(&[&"settings", name], confinement::settings(settings))?;
    }
    lookups.map_or(Ok(()), |lookups| exist(scenario, lookups))
}

fn exist(scenario: &Scenario, lookups: Lookups) -> Checked {
    let check = |spec| (lookups.check_client)(spec).map_err(|message| (Vec::new(), message));
    for (at, spec) in scenario.clients.iter().enumerate() {
        under(&[&"clients", &at], check(spec))?;
    }
    for (name, actor) in &scenario.actors {
        under(&[&"actors", name, &"client"], actor.client.values().try_for_each(check))?;
    }
    for (at, expect) in scenario.expect.iter().enumerate() {
        under(&[&"expect", &at, &"client"], expect.client.iter().try_for_each(check))?;
    }
    let known = (lookups.client_names)();
    for name in scenario.settings.keys() {
        // Anyone's driver may have any name, so only a near miss of one of ours is surely a mistake.
        let plain = name.to_lowercase();
        let plain = plain.split('@').next().unwrap_or_default();
        let is_near = |ours: &&str| ours != name && strsim::osa_distance(ours, plain) <= 2;
        ensure!(
            !known.iter().any(is_near),
            ["settings", name],
            "unknown client `{name}`; {}",
            nearest(name, &known)
        );
    }
    Ok(())
}
