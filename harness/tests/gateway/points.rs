//! How requests are named and counted.

use lakequake_history::AttemptId;

use crate::rig::{PREFIX, Rig, TABLE, TABLES, commit};
use crate::wire::{Ask, ask};

async fn check(rig: &Rig, cases: Vec<(Ask, &str)>) {
    for (request, expected) in cases {
        rig.send(request).await;
        let request = rig.requests().pop().unwrap();
        let p = request.point;
        let point = format!("{} {} #{} {} +{}", p.class, p.access, p.occurrence, p.step, p.resend);
        assert_eq!(format!("{point} {}", request.path), expected);
    }
}

#[tokio::test]
async fn store_requests_are_counted_by_object() {
    let rig = Rig::new().await;
    let loose = ask("PUT", &format!("/{}/{PREFIX}loose", rig.bucket));
    let cases = vec![
        (rig.put("a", "x"), "data write #1 whole +0 a"),
        (rig.put("b", "x"), "data write #2 whole +0 b"),
        (rig.put("a", "x"), "data write #1 whole +1 a"),
        (rig.put("log/0", "x"), "commit write #1 whole +0 log/0"),
        (rig.object("HEAD", "b"), "data read #1 whole +0 b"),
        (rig.object("GET", "b"), "data read #1 whole +1 b"),
        (rig.object("POST", "c?uploads"), "data write #3 start +0 c"),
        (rig.object("PUT", "c?uploadId=u&partNumber=1"), "data write #3 part +0 c"),
        (rig.object("POST", "c?uploadId=u").body("<C/>"), "data write #3 complete +0 c"),
        (rig.object("DELETE", "c?uploadId=u"), "data write #3 abort +0 c"),
        (rig.list("log/"), "list read #1 whole +0 log/"),
        (rig.list("log/&start-after=x"), "list read #2 whole +0 log/"),
        (rig.list("log/"), "list read #1 whole +1 log/"),
        (
            rig.delete_many(&["runs/7/trial/t/log/0", "runs/7/trial/t/a"]),
            "data delete #1 whole +0 a",
        ),
        (rig.delete_many(&["runs/7/trial/t/log/0"]), "commit delete #1 whole +0 log/0"),
        (loose, "other write #1 whole +0 loose"),
    ];
    check(&rig, cases).await;
    rig.endpoint.set_attempt(Some(AttemptId(4)));
    check(&rig, vec![(rig.put("b", "x"), "data write #1 whole +0 b")]).await;
    assert_eq!(rig.requests().pop().unwrap().attempt, Some(AttemptId(4)));
}

#[tokio::test]
async fn catalog_commits_are_counted_by_body() {
    let rig = Rig::with_table().await;
    rig.endpoint.set_attempt(Some(AttemptId(1)));
    let cases = vec![
        (ask("GET", TABLE), "catalog_load read #1 whole +0 /v1/namespaces/ns/tables/t"),
        (ask("HEAD", TABLE), "catalog_load read #1 whole +1 /v1/namespaces/ns/tables/t"),
        (commit("x"), "commit write #1 whole +0 /v1/namespaces/ns/tables/t"),
        (commit("y"), "commit write #2 whole +0 /v1/namespaces/ns/tables/t"),
        (commit("x"), "commit write #1 whole +1 /v1/namespaces/ns/tables/t"),
        (ask("GET", TABLES), "other read #1 whole +0 /v1/namespaces/ns/tables"),
        (ask("DELETE", TABLE), "commit delete #1 whole +0 /v1/namespaces/ns/tables/t"),
    ];
    check(&rig, cases).await;
}
