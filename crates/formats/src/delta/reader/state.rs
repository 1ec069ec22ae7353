//! The replay of the log: what a table's metadata says at one version.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakequake_history::{PartitionField, Protocol};

use super::actions::{Actions, Add, Metadata};
use super::tombstones::Tombstones;
use super::vector::FileId;
use crate::report::Definition;

#[derive(Clone, Default)]
pub(super) struct State {
    /// How many entries were applied.
    pub(super) entries: usize,
    pub(super) files: BTreeMap<FileId, Arc<Add>>,
    pub(super) metadata: Option<Arc<Metadata>>,
    pub(super) protocol: Option<Protocol>,
    pub(super) txns: BTreeMap<String, i64>,
    pub(super) domains: BTreeMap<String, String>,
    pub(super) tombstones: Tombstones,
    /// A transaction retention was set at some time, so checkpoints may have dropped some.
    pub(super) txns_expire: bool,
    /// Some entry could not be read.
    pub(super) incomplete: bool,
}

impl State {
    /// Applies the next entry, which is `None` if it could not be read.
    pub(super) fn apply(&mut self, actions: Option<&Actions>) {
        self.entries += 1;
        let Some(actions) = actions else {
            self.incomplete = true;
            return;
        };
        for remove in &actions.removes {
            self.files.remove(&remove.id());
        }
        self.files.extend(actions.adds.iter().map(|add| (add.id(), add.clone())));
        self.txns.extend(actions.txns.clone());
        self.tombstones.apply(actions);
        for (domain, configuration) in actions.domains.clone() {
            match configuration {
                Some(configuration) => self.domains.insert(domain, configuration),
                None => self.domains.remove(&domain),
            };
        }
        if let Some(metadata) = &actions.metadata {
            self.txns_expire |=
                metadata.configuration.contains_key("delta.setTransactionRetentionDuration");
            self.metadata = Some(metadata.clone());
        }
        if actions.protocol.is_some() {
            self.protocol.clone_from(&actions.protocol);
        }
    }

    /// The live adds of one data file.
    pub(super) fn copies<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Arc<Add>> {
        let from_first = self.files.range(FileId::new(path, None)..).map(|(_, add)| add);
        from_first.take_while(move |add| add.path == path)
    }

    /// A copy with only the files that these entries name, and no tombstones.
    pub(super) fn narrowed<'a>(&self, entries: impl Iterator<Item = &'a Actions>) -> Self {
        let ids = entries.flat_map(|entry| {
            entry.adds.iter().map(|add| add.id()).chain(entry.removes.iter().map(|it| it.id()))
        });
        Self {
            files: ids.filter_map(|id| self.files.get(&id).cloned().map(|add| (id, add))).collect(),
            metadata: self.metadata.clone(),
            protocol: self.protocol.clone(),
            txns: self.txns.clone(),
            domains: self.domains.clone(),
            tombstones: Tombstones::default(),
            ..*self
        }
    }

    pub(super) fn supports(&self, feature: &str) -> bool {
        self.protocol.as_ref().is_some_and(|protocol| protocol.features.contains(feature))
    }

    pub(super) fn enables(&self, property: &str) -> bool {
        let value = self.metadata.as_ref().and_then(|it| it.configuration.get(property));
        value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub(super) fn definition(&self) -> Definition {
        let identity = |column: &String| PartitionField::by(column);
        let metadata = self.metadata.as_deref();
        Definition {
            schema: metadata.map(|metadata| metadata.schema.clone()),
            partition_by: metadata
                .map(|metadata| metadata.partition_columns.iter().map(identity).collect()),
            protocol: self.protocol.clone(),
            properties: metadata.map(|metadata| metadata.configuration.clone()),
        }
    }
}
