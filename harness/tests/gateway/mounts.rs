//! For a user's own job every bucket exists, and is a subfolder of the trial's.

use futures::TryStreamExt;
use lakequake_gateway::Reach;

use crate::rig::{PREFIX, Rig};
use crate::wire::{End, ask};

/// Every key that the store itself has.
async fn real_keys(rig: &Rig) -> Vec<String> {
    rig.store.list(None).map_ok(|it| it.location.to_string()).try_collect().await.unwrap()
}

#[tokio::test]
async fn each_bucket_has_its_own_keys_and_never_shows_the_trials_folder() {
    let rig = Rig::reaching(Reach::Everything, None).await;
    for key in ["prod/a/1", "prod/a/2", "prod/b", "prod-2/a/3"] {
        rig.ok(ask("PUT", &format!("/{key}")).body(key)).await;
    }
    let page = rig.ok(ask("GET", "/prod?list-type=2&start-after=a/1")).await;
    assert_eq!((page.elements("Name"), page.elements("Key")), (vec!["prod"], vec!["a/2", "b"]));
    let folders = rig.ok(ask("GET", "/prod?list-type=2&delimiter=/")).await;
    assert_eq!((folders.elements("Prefix"), folders.elements("Key")), (vec!["", "a/"], vec!["b"]));

    rig.ok(ask("PUT", "/other/copy").header("x-amz-copy-source", "prod/b")).await;
    assert_eq!(rig.ok(ask("GET", "/other/copy")).await.text(), "prod/b");
    let both = "<Delete><Object><Key>a/1</Key></Object><Object><Key>a/3</Key></Object></Delete>";
    let mut deleted = Vec::from_iter(
        rig.ok(ask("POST", "/prod?delete").body(both))
            .await
            .elements("Key")
            .into_iter()
            .map(String::from),
    );
    deleted.sort();
    assert_eq!(deleted, ["a/1", "a/3"]);
    assert_eq!(
        real_keys(&rig).await,
        ["other/copy", "prod-2/a/3", "prod/a/2", "prod/b"].map(|key| format!("{PREFIX}{key}"))
    );
}

#[tokio::test]
async fn no_name_leads_out_of_the_trials_folder() {
    let rig = Rig::reaching(Reach::Everything, None).await;
    let leaving = "<Delete><Object><Key>../../other/f</Key></Object></Delete>";
    let requests = [
        ask("PUT", "/../other/f"),
        ask("PUT", "/%2e%2e/other/f"),
        ask("PUT", "/prod/../../other/f"),
        ask("PUT", "/prod/a%2F..%2F..%2F..%2Fother"),
        ask("PUT", "/prod/f").header("x-amz-copy-source", "prod/../../other/f"),
        ask("PUT", "/prod/f").header("x-amz-copy-source", "../other/f"),
        ask("GET", "/prod?list-type=2&prefix=../../"),
        ask("POST", "/prod?delete").body(leaving),
    ];
    for (at, request) in requests.into_iter().enumerate() {
        assert_eq!(rig.send(request).await.end, End::Status(403), "case {at}");
    }
    rig.ok(ask("PUT", &format!("/{}/runs/8/f", rig.bucket))).await;
    assert_eq!(real_keys(&rig).await, [format!("{PREFIX}{}/runs/8/f", rig.bucket)]);
}
