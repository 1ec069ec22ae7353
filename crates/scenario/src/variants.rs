//! What `--format-version` and `--feature` make of a scenario.

use std::collections::BTreeSet;

use lakequake_history::Format;

use crate::Scenario;

impl Scenario {
    /// One for each version of the format. A scenario that states its version is about that version,
    /// which a feature could raise, so it stays as it is.
    pub fn variants(
        &self,
        format: Format,
        versions: &[(Format, u32)],
        features: &[String],
    ) -> Vec<Self> {
        let mut featured = self.clone();
        if self.all_tables().values().any(|table| table.format_version.get(format).is_some()) {
            return vec![featured];
        }
        if !features.is_empty() {
            // A later feature outranks an earlier one, and so the scenario's own stay in force.
            for table in featured.tables_mut() {
                let new = features.iter().filter(|feature| !table.features.contains(feature));
                table.features = new.chain(&table.features).cloned().collect();
            }
        }
        let versions = versions.iter().filter(|(named, _)| *named == format);
        let versions: BTreeSet<u32> = versions.map(|(_, version)| *version).collect();
        let at_version = |&version: &u32| {
            let mut scenario = featured.clone();
            for table in scenario.tables_mut() {
                table.format_version.all = Some(version);
            }
            if versions.len() > 1 {
                scenario.name = format!("{}[{format}={version}]", scenario.name);
            }
            scenario
        };
        if versions.is_empty() { vec![featured] } else { versions.iter().map(at_version).collect() }
    }
}
