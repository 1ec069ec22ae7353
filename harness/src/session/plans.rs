//! A run's clients, each prepared once, and the plans that put a scenario on them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Context;
use lakequake_history::Format;

use super::Session;
use crate::client::{Client, ClientSpec, Cluster};
use crate::report::ClientFacts;
use crate::scenario::{ClusterSpec, Scenario};
use crate::trial::{self, Plan};

impl Session {
    pub(crate) async fn client(
        &self,
        spec: &ClientSpec,
        cluster: Option<ClusterSpec>,
    ) -> anyhow::Result<Arc<Client>> {
        let cluster = Cluster::new(self.options.spark_master, cluster).filter(|_| spec.is_jvm());
        let (key, mut clients) = ((spec.clone(), cluster), self.clients.lock().await);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        self.has_jvm.fetch_or(spec.is_jvm(), Ordering::Relaxed);
        self.progress.working_on(&format!("preparing {spec}"));
        let client = self
            .stop
            .run_until_cancelled(Client::prepare(spec, cluster.as_ref(), &self.reaper))
            .await
            .context("interrupted")?;
        let client = client.with_context(|| format!("client {spec}"))?;
        let greeting = client.greeting.clone();
        let facts = ClientFacts {
            client: client.label.clone(),
            name: greeting.name,
            version: greeting.version,
            format: greeting.format,
            packages: greeting.packages,
        };
        if clients.values().all(|known| known.label != client.label) {
            self.with_tally(|tally| tally.result.environment.clients.push(facts));
        }
        Ok(clients.entry(key).or_insert(Arc::new(client)).clone())
    }

    /// One plan for each client and format version that the scenario is to run on.
    pub(crate) async fn plans(&self, scenario: &Scenario) -> anyhow::Result<Vec<Plan>> {
        let named = [&self.options.clients[..], &scenario.clients, &ClientSpec::DEFAULTS];
        let mut plans: Vec<Plan> = Vec::new();
        for spec in named.into_iter().find(|specs| !specs.is_empty()).unwrap_or_default() {
            let new = self.plans_on(scenario, spec, &self.options.format_versions).await?;
            let label = new.first().map(|plan| &plan.client.label);
            if plans.iter().all(|plan| Some(&plan.client.label) != label) {
                plans.extend(new);
            }
        }
        Ok(plans)
    }

    /// One for each of the versions of the client's format, or none if the scenario is for another.
    pub(crate) async fn plans_on(
        &self,
        scenario: &Scenario,
        spec: &ClientSpec,
        versions: &[(Format, u32)],
    ) -> anyhow::Result<Vec<Plan>> {
        let client = self.client(spec, scenario.cluster).await?;
        let format = client.format();
        if !(scenario.formats.is_empty() || scenario.formats.contains(&format)) {
            return Ok(Vec::new());
        }
        let mut guests = BTreeMap::new();
        for spec in scenario.guests(format) {
            let guest = self.client(spec, scenario.cluster).await?;
            anyhow::ensure!(
                guest.format() == format,
                "{}: {spec} cannot share a table with {}, which writes {format}",
                scenario.name,
                client.label
            );
            guests.insert(spec.clone(), guest);
        }
        for client in guests.values().chain([&client]) {
            self.check_settings(scenario, client).await?;
        }
        let stand_in = if format == Format::Iceberg {
            Some(self.client(&ClientSpec::REFERENCE, None).await?)
        } else {
            None
        };
        let plan = |scenario: Scenario| Plan {
            seed: scenario.seed.unwrap_or_else(|| trial::seeds::derive(self.seed, &scenario.name)),
            scenario: Arc::new(scenario),
            client: client.clone(),
            guests: guests.clone(),
            stand_in: stand_in.clone(),
            generated: false,
        };
        Ok(scenario
            .variants(format, versions, &self.options.features)
            .into_iter()
            .map(plan)
            .collect())
    }
}
