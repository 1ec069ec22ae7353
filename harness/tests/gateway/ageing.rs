//! `age` makes old what exists, and nothing else.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use object_store::ObjectStoreExt;

use crate::rig::{PREFIX, Rig, commit};

const DAY: Duration = Duration::from_secs(24 * 3600);

async fn listed(rig: &Rig, query: &str) -> Vec<DateTime<Utc>> {
    let listing = rig.ok(rig.list(query)).await;
    listing.elements("LastModified").iter().map(|time| time.parse().unwrap()).collect()
}

fn days_ago(time: &DateTime<Utc>) -> i64 {
    (Utc::now() + TimeDelta::hours(1) - time).num_days()
}

#[tokio::test]
async fn each_object_is_as_old_as_the_ages_since_its_write() {
    let rig = Rig::new().await;
    rig.store.put(&format!("{PREFIX}t/a-unseen").into(), "x".into()).await.unwrap();
    rig.ok(rig.put("b%20%26%2B", "x")).await;
    rig.ok(rig.put("d-rewritten", "x")).await;
    let before = listed(&rig, "").await;
    rig.gateway.age(DAY);
    rig.ok(rig.put("c", "x")).await;
    rig.gateway.age(2 * DAY);
    rig.ok(rig.put("d-rewritten", "y")).await;
    rig.send(rig.put("c", "refused").header("if-none-match", "*")).await;

    let after = listed(&rig, "").await;
    assert_eq!(Vec::from_iter(after.iter().map(days_ago)), [3, 3, 2, 0]);
    assert_eq!(after[..2], [before[0] - 3 * DAY, before[1] - 3 * DAY]);
    assert_eq!(listed(&rig, "&encoding-type=url").await, after);
    for (path, time) in ["a-unseen", "b%20%26%2B", "c", "d-rewritten"].into_iter().zip(after) {
        for method in ["HEAD", "GET"] {
            let reply = rig.ok(rig.object(method, path)).await;
            let shown = DateTime::parse_from_rfc2822(reply.header("last-modified").unwrap());
            assert_eq!(shown.unwrap().timestamp(), time.timestamp(), "{method} {path}");
        }
    }
}

#[tokio::test]
async fn the_catalogs_files_age_from_their_commit() {
    let rig = Rig::with_table().await;
    rig.gateway.age(DAY);
    rig.ok(commit("x")).await;
    assert_eq!(Vec::from_iter(listed(&rig, "").await.iter().map(days_ago)), [1, 0]);
}

#[tokio::test]
async fn a_stalled_gateway_dates_no_write_later_than_its_history_does() {
    let rig = Rig::new().await;
    *rig.desk.stall.lock().unwrap() = Duration::from_millis(20);
    rig.ok(rig.put("a", "x")).await;
    let answered_us = rig.desk.places.lock().unwrap()[0].try_recv().unwrap().answered_us;

    let elapsed = rig.desk.began.elapsed();
    let answered = Utc::now() - elapsed + Duration::from_micros(answered_us);
    // Dates are rounded up to the millisecond.
    assert!(listed(&rig, "").await[0] <= answered + Duration::from_millis(1));
}
