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
    /// It holds, in place of those before it, only where a table has one of these properties.
    #[serde(default)]
    with_property: BTreeMap<String, String>,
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
pub(super) fn of(
    family: &str,
    settings: &BTreeMap<String, String>,
    properties: &[(String, String)],
) -> Promises {
    let holds = |promise: &&Promise| {
        let is_named = |(name, value): &(String, String)| {
            promise.with_property.get(name).is_some_and(|named| named.eq_ignore_ascii_case(value))
        };
        promise.with_property.is_empty() || properties.iter().any(is_named)
    };
    let mut promises = Promises::default();
    for promise in by(family).filter(holds) {
        promises.single_writer |= promise
            .single_writer_with
            .iter()
            .any(|(name, value)| settings.get(name) == Some(value));
        promises.isolation.extend(&promise.isolation);
        promises.removes_orphans.extend(&promise.removes_orphans);
    }
    promises
}

#[cfg(test)]
mod tests {
    use super::{BTreeMap, Isolation, OperationKind, of};

    #[test]
    fn a_table_property_lowers_only_the_promise_that_it_is_about() {
        let lowered = [("write.delete.isolation-level".to_owned(), "SNAPSHOT".to_owned())];
        let levels = |properties| {
            let promised = of("spark-iceberg", &BTreeMap::new(), properties).isolation;
            [OperationKind::Delete, OperationKind::Update].map(|kind| promised[&kind])
        };
        assert_eq!(levels(&[]), [Isolation::CommitOrder; 2]);
        assert_eq!(levels(&lowered), [Isolation::Snapshot, Isolation::CommitOrder]);
    }
}
