//! The replay of the log: what a table's metadata says at one version.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakequake_history::{PartitionField, Protocol, Transform};

use super::actions::{Actions, Add, Metadata};
use crate::report::Definition;

#[derive(Clone, Default)]
pub(super) struct State {
    /// How many entries were applied.
    pub(super) entries: usize,
    pub(super) files: BTreeMap<String, Arc<Add>>,
    pub(super) metadata: Option<Arc<Metadata>>,
    pub(super) protocol: Option<Protocol>,
    pub(super) txns: BTreeMap<String, i64>,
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
            self.files.remove(&remove.path);
        }
        self.files.extend(actions.adds.iter().map(|add| (add.path.clone(), add.clone())));
        self.txns.extend(actions.txns.clone());
        if let Some(metadata) = &actions.metadata {
            self.txns_expire |=
                metadata.configuration.contains_key("delta.setTransactionRetentionDuration");
            self.metadata = Some(metadata.clone());
        }
        if actions.protocol.is_some() {
            self.protocol.clone_from(&actions.protocol);
        }
    }

    pub(super) fn definition(&self) -> Definition {
        let identity = |column: &String| PartitionField {
            column: column.clone(),
            transform: Transform::Identity,
        };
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
