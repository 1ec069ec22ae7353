//! What a driver declares that it can do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use lakequake_history::{Operation, OperationKind};

/// The operations that a client has, each with the options that it supports.
pub struct Operations(pub &'static [(OperationKind, &'static [&'static str])]);

impl Operations {
    pub fn for_greeting(&self) -> BTreeMap<OperationKind, BTreeSet<String>> {
        let owned = |options: &[&str]| options.iter().map(ToString::to_string).collect();
        self.0.iter().map(|(kind, options)| (*kind, owned(options))).collect()
    }

    /// Fails with the name of what is not declared: the operation, or one of its options.
    pub fn check(&self, operation: &Operation<PathBuf>) -> Result<(), String> {
        let kind = operation.kind();
        let declared = self.0.iter().find(|(declared, _)| *declared == kind);
        let (_, options) = declared.ok_or_else(|| format!("`{kind}`"))?;
        match operation.options().into_iter().find(|option| !options.contains(option)) {
            Some(option) => Err(format!("`{kind}` with `{option}`")),
            None => Ok(()),
        }
    }
}
