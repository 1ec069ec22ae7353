//! Asks a driver whether it knows a scenario's settings, before any trial depends on them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use lakequake_clients::{Client, connection};
use lakequake_history::protocol::{FromDriver, ToDriver};
use lakequake_history::text::shortened;
use lakequake_scenario::Scenario;

use crate::Run;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct RejectedSetting(String);

impl Run {
    /// The shipped scenarios are known to be right, and are spared the start of a client.
    pub(crate) async fn check_settings(
        &self,
        scenario: &Scenario,
        client: &Client,
    ) -> anyhow::Result<()> {
        let name = &client.greeting.name;
        let (Some(file), Some(settings)) = (&scenario.file, scenario.settings.get(name)) else {
            return Ok(());
        };
        if !self.accepted.lock().insert((client.label.clone(), settings.clone())) {
            return Ok(());
        }
        let Some(error) = rejection(client, settings.clone()).await? else { return Ok(()) };
        // A driver that takes no connection at all is broken, as its first trial will say.
        if rejection(client, BTreeMap::new()).await?.is_some() {
            return Ok(());
        }
        let mut culprit = None;
        for (key, value) in settings {
            if rejection(client, [(key.clone(), value.clone())].into()).await?.is_some() {
                culprit = Some(key);
                break;
            }
        }
        let key = culprit.or(settings.keys().next()).cloned().unwrap_or_default();
        let line = scenario.setting_lines.get(&(name.clone(), key)).unwrap_or(&1);
        let (file, error) = (file.display(), shortened(&error, 1000));
        Err(RejectedSetting(format!(
            "{file}:{line}: {} rejects its settings: {error}",
            client.label
        ))
        .into())
    }
}

async fn rejection(
    client: &Client,
    settings: BTreeMap<String, String>,
) -> anyhow::Result<Option<String>> {
    // A driver makes no request yet. One that does reaches only this port, which is ours.
    let port = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let request =
        ToDriver::Connect(connection(&format!("http://{}", port.local_addr()?), settings));
    let mut process = client.acquire().await?;
    Ok(match process.ask_calmly(Some(&request), client.costs().deadline()).await? {
        FromDriver::Rejected { error } => Some(error),
        FromDriver::Ready => {
            client.release(process);
            None
        }
        FromDriver::Hello(_) | FromDriver::Done(_) => None,
    })
}
