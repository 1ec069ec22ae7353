//! What each client promises, from the one file that says so.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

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
    /// Settings under any of which only one process at a time may write.
    #[serde(default)]
    single_writer_with: BTreeMap<String, String>,
}

static ALL: LazyLock<Vec<Promise>> = LazyLock::new(|| {
    read_data(FILE).map_err(|problem| problem.in_file("promises.yaml")).expect("it is compiled in")
});

fn by(family: &str) -> impl Iterator<Item = &Promise> {
    ALL.iter().filter(move |promise| promise.clients.iter().any(|client| client == family))
}

/// A client that the file does not name promises nothing.
pub(super) fn of(family: &str) -> Promises {
    let mut promises = Promises::default();
    for promise in by(family) {
        promises.isolation.extend(&promise.isolation);
        promises.removes_orphans.extend(&promise.removes_orphans);
    }
    promises
}

pub(super) fn is_single_writer(family: &str, settings: &BTreeMap<String, String>) -> bool {
    let mut causes = by(family).flat_map(|promise| &promise.single_writer_with);
    causes.any(|(name, value)| settings.get(name) == Some(value))
}
