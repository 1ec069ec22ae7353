//! The faults in which the store breaks its own contract.

use lakequake_history::Fault;
use serde_json::json;

use crate::rig::{PREFIX, Rig, commit, commit_if, mark};
use crate::wire::End;

#[tokio::test]
async fn an_ignored_condition_lets_a_loser_win() {
    let rig = Rig::with_table().await;
    rig.ok(rig.put("log/0", "first")).await;
    let put = rig.put("log/0", "second").header("if-none-match", "*");
    let outdated =
        commit_if("x", json!([{"type": "assert-current-schema-id", "current-schema-id": 9}]));
    for (loser, status) in [(put, 412), (outdated, 409)] {
        assert_eq!(rig.send(loser.clone()).await.end, End::Status(status));
        rig.inject(Fault::IgnoreCondition);
        rig.ok(loser).await;
    }
    assert_eq!(rig.changes(), ["stored log/0 first", "created log/0 second", "committed t"]);
    assert_eq!(mark(&rig).await.as_deref(), Some("x"));
    assert_eq!(rig.fired().len(), 2);
}

#[tokio::test]
async fn a_stale_listing_hides_the_last_write() {
    let rig = Rig::new().await;
    for path in ["c", "a", "b"] {
        rig.ok(rig.put(path, "x")).await;
    }
    rig.inject(Fault::StaleListing);
    let listing = rig.ok(rig.list("")).await;
    assert_eq!(listing.elements("Key"), [format!("{PREFIX}t/a"), format!("{PREFIX}t/c")]);
    assert_eq!(listing.elements("KeyCount"), ["2"]);
    assert_eq!(rig.fired(), [(Fault::StaleListing, false)]);
    assert_eq!(rig.ok(rig.list("")).await.elements("Key").len(), 3);
}

#[tokio::test]
async fn an_object_is_spoiled_after_a_write_and_before_a_read() {
    let rig = Rig::new().await;
    rig.inject(Fault::Damage);
    rig.ok(rig.put("f", "12345678")).await;
    assert_eq!(rig.stored("f").await.as_deref(), Some("1234"));
    rig.inject(Fault::Damage);
    assert_eq!(rig.ok(rig.object("GET", "f")).await.text(), "12");
    rig.inject(Fault::Vanish);
    assert_eq!(rig.send(rig.object("GET", "f")).await.end, End::Status(404));
    rig.inject(Fault::Vanish);
    rig.ok(rig.put("g", "x")).await;
    assert_eq!(rig.stored("g").await, None);
    assert_eq!(
        rig.changes(),
        ["stored f 12345678", "damaged f", "damaged f", "vanished f", "stored g x", "vanished g"]
    );
    assert_eq!(rig.fired().len(), 4);
}

#[tokio::test]
async fn a_catalog_commit_loses_its_metadata_file() {
    let rig = Rig::with_table().await;
    rig.inject(Fault::Vanish);
    let reply = rig.ok(commit("x")).await.json();
    let path = reply["metadata-location"].as_str().unwrap().split_once("/t/").unwrap().1;
    assert_eq!(rig.changes(), ["committed t".into(), format!("vanished {path}")]);
    assert_eq!(rig.stored(path).await, None);
}
