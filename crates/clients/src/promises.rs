//! What a client promises, as its manifest says.

use std::collections::{BTreeMap, BTreeSet};

use lakequake_history::{Class, Isolation, OperationKind, Promises};
use pep440_rs::Version;
use serde::Deserialize;

use crate::{Manifest, manifest};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Promise {
    #[expect(dead_code, reason = "required of every promise, for its human readers")]
    source: String,
    /// It holds, in place of those before it, only where a table has one of these properties.
    #[serde(default)]
    with_property: BTreeMap<String, String>,
    /// The property's value counts in any letter case, and with underscores.
    #[serde(default)]
    in_any_spelling: bool,
    /// It holds only for the releases before this one.
    before: Option<Version>,
    #[serde(default)]
    isolation: BTreeMap<OperationKind, Isolation>,
    #[serde(default)]
    removes_orphans: BTreeSet<Class>,
    #[serde(default)]
    ignores_features: BTreeSet<String>,
    /// Settings under any of which only one process at a time may write.
    #[serde(default)]
    single_writer_with: BTreeMap<String, String>,
    #[serde(default)]
    one_engine: bool,
    #[serde(default)]
    sql_nulls: bool,
}

/// It goes by the name in a driver's `hello`. A client with no manifest promises nothing.
pub(crate) fn of(
    (family, release): (&str, &str),
    settings: &BTreeMap<String, String>,
    properties: &[(String, String)],
) -> Promises {
    let holds = |promise: &&Promise| {
        let is_named = |(name, value): &(String, String)| {
            promise.with_property.get(name).is_some_and(|named| {
                named == value
                    || (promise.in_any_spelling
                        && named.eq_ignore_ascii_case(&value.replace('_', "")))
            })
        };
        let is_early = |limit: &Version| manifest::release(release).is_none_or(|it| it < *limit);
        promise.before.as_ref().is_none_or(is_early)
            && (promise.with_property.is_empty() || properties.iter().any(is_named))
    };
    let mut promises = Promises::default();
    for promise in Manifest::named(family).iter().flat_map(|it| &it.promises).filter(holds) {
        promises.single_writer |= promise
            .single_writer_with
            .iter()
            .any(|(name, value)| settings.get(name) == Some(value));
        promises.one_engine |= promise.one_engine;
        promises.sql_nulls |= promise.sql_nulls;
        promises.isolation.extend(&promise.isolation);
        promises.ignores_features.extend(promise.ignores_features.iter().cloned());
        promises.removes_orphans.extend(&promise.removes_orphans);
    }
    promises
}

#[cfg(test)]
mod tests {
    use super::{BTreeMap, Isolation, OperationKind, of};

    fn level(client: (&str, &str), (name, value): (&str, &str), kind: OperationKind) -> Isolation {
        of(client, &BTreeMap::new(), &[(name.to_owned(), value.to_owned())]).isolation[&kind]
    }

    #[test]
    fn a_table_property_lowers_only_the_promise_that_it_is_about() {
        use Isolation::{CommitOrder, Snapshot};
        use OperationKind::{Delete, Overwrite, Update};
        let for_deletes = ("write.delete.isolation-level", "SNAPSHOT");
        let spark =
            [Delete, Update].map(|kind| level(("spark-iceberg", "1.12.0"), for_deletes, kind));
        assert_eq!(spark, [Snapshot, CommitOrder]);
        let pyiceberg = |name| {
            [Delete, Overwrite].map(|kind| level(("pyiceberg", "0.12.0"), (name, "snapshot"), kind))
        };
        assert_eq!(pyiceberg("write.delete.isolation-level"), [Snapshot, CommitOrder]);
        assert_eq!(pyiceberg("write.update.isolation-level"), [CommitOrder, Snapshot]);
    }

    #[test]
    fn a_spelling_that_the_release_ignores_lowers_nothing() {
        for (client, value, expected) in [
            (("delta-rs", "1.1.5"), "SnapshotIsolation", Isolation::CommitOrder),
            (("delta-rs", "1.1.5"), "WriteSerializable", Isolation::CommitOrder),
            (("delta-rs", "1.1.5"), "snapshotIsolation", Isolation::Snapshot),
            (("deltalake", "1.2.0"), "SnapshotIsolation", Isolation::CommitOrder),
            (("deltalake", "1.1.4"), "SnapshotIsolation", Isolation::Snapshot),
            (("deltalake", "0.25.5"), "write_serializable", Isolation::WriteSerializable),
        ] {
            let found = level(client, ("delta.isolationLevel", value), OperationKind::Delete);
            assert_eq!(found, expected, "{client:?} {value}");
        }
    }
}
