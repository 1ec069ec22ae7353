//! What each client promises, from the one file that says so.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{Class, Isolation, OperationKind, Promises};
use serde::Deserialize;

use crate::scenario::read_data;

const FILE: &[u8] = include_bytes!("../../../drivers/promises.yaml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Promise {
    clients: Vec<String>,
    #[expect(dead_code, reason = "required of every promise, for its human readers")]
    source: String,
    #[serde(default)]
    isolation: BTreeMap<OperationKind, Isolation>,
    #[serde(default)]
    removes_orphans: BTreeSet<Class>,
}

/// A client that the file does not name promises nothing.
pub(super) fn of(family: &str) -> anyhow::Result<Promises> {
    let all: Vec<Promise> = read_data(FILE).map_err(|problem| problem.in_file("promises.yaml"))?;
    let mut promises = Promises::default();
    for promise in
        all.into_iter().filter(|promise| promise.clients.iter().any(|client| client == family))
    {
        promises.isolation.extend(promise.isolation);
        promises.removes_orphans.extend(promise.removes_orphans);
    }
    Ok(promises)
}
