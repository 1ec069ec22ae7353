//! What a user's store refuses by itself is never the client's fault, and ends no run needlessly.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::mock_store::{MockStore, TOKEN};
use crate::rig::{Desk, Ran};

fn one_in_fifty(_: &str, earlier: u64) -> Option<(u16, &'static str)> {
    (earlier % 50 == 49).then_some((503, "SlowDown"))
}

#[test]
fn a_refusal_that_the_client_did_not_earn_accuses_nobody() {
    for (client, method, refusal) in [
        ("delta-rs", "GET", (403, "AccessDenied")),
        ("delta-rs", "PUT", (400, "RequestTimeout")),
        ("iceberg-rust", "HEAD", (400, "")),
        ("iceberg-reference", "GET", (400, "KMS.DisabledException")),
    ] {
        let store = MockStore::new(move |request, _| {
            (request.starts_with(method) && request.contains(".parquet")).then_some(refusal)
        });
        let desk = Desk::with_case("script: [append, read]");
        let arguments = format!("run case.yaml --client {client} --out run");
        let ran = Ran::of(&mut store.command(&desk, &arguments)).hides(&desk, &[TOKEN]);
        let (result, refused) = (desk.result("run"), store.front.refused.load(Ordering::SeqCst));
        assert_eq!(result["findings"], json!([]), "{}", ran.stdout);
        ran.exits(if refused > 0 { 3 } else { 0 });
        assert_eq!(result["operations"]["excused"]["store"].is_u64(), refused > 0);
        assert!(refused > 0 || method == "HEAD");
    }
}

#[test]
fn a_throttled_write_is_a_fault_and_the_run_goes_on() {
    let is_first = AtomicBool::new(true);
    let store = MockStore::new(move |request, _| {
        let is_data = request.starts_with("PUT") && request.contains(".parquet");
        (is_data && is_first.swap(false, Ordering::SeqCst)).then_some((503, "SlowDown"))
    });
    let desk = Desk::with_case("script: [append, read]");
    Ran::of(&mut store.command(&desk, "run case.yaml --client delta-rs")).exits(0);
    assert_eq!(store.front.refused.load(Ordering::SeqCst), 1);
}

#[test]
fn keys_that_cannot_write_read_or_delete_are_refused_before_any_trial() {
    for (start, words) in
        [("PUT", "cannot write"), ("GET /lakequake/", "cannot read"), ("POST", "cannot delete")]
    {
        let store = MockStore::new(move |request, _| {
            request.starts_with(start).then_some((403, "AccessDenied"))
        });
        let desk = Desk::new();
        let ran = Ran::of(&mut store.command(&desk, "run smoke --out run"));
        ran.exits(4).says(words).hides(&desk, &[TOKEN]);
        assert_eq!(desk.result("run")["trials"]["total"], 0);
    }
}

#[test]
fn a_refusal_of_the_catalogs_own_write_breaks_no_trial() {
    for (times, refusal, code) in [(1, (400, "RequestTimeout"), 0), (99, (403, "AccessDenied"), 3)]
    {
        let count = AtomicU64::new(0);
        let store = MockStore::new(move |request, _| {
            let is_commit = request.starts_with("PUT") && request.contains("/00001-");
            (is_commit && count.fetch_add(1, Ordering::SeqCst) < times).then_some(refusal)
        });
        let desk = Desk::with_case("script: [append]");
        Ran::of(&mut store.command(&desk, "run case.yaml")).exits(code);
        assert!(store.front.refused.load(Ordering::SeqCst) > 0);
    }
}

#[test]
fn keys_that_cannot_list_uploads_warn_and_leave_no_object() {
    let store =
        MockStore::new(|request, _| request.contains("?uploads").then_some((403, "AccessDenied")));
    let desk = Desk::with_case("script: [append]");
    Ran::of(&mut store.command(&desk, "run case.yaml")).exits(0).says("ListBucketMultipartUploads");
    assert_eq!(store.keys(), [""; 0]);
}

#[test]
fn half_a_pair_of_keys_does_not_fall_back_on_a_role() {
    let (store, desk) = (MockStore::new(|_, _| None), Desk::new());
    let half = [("AWS_ACCESS_KEY_ID", "another"), ("AWS_SECRET_ACCESS_KEY", "")];
    Ran::of(store.command(&desk, "run smoke").envs(half)).exits(2).says("or neither");
    assert_eq!(store.front.issued.load(Ordering::SeqCst), 0);
}

#[test]
fn a_roles_keys_are_renewed_before_they_expire() {
    let store = MockStore::with_keys_for(Duration::from_secs(2), |_, _| None);
    let desk = Desk::with_case("script: [append, wait: 3s, append, wait: 3s, read]");
    Ran::of(&mut store.command(&desk, "run case.yaml --out run")).exits(0).hides(&desk, &[TOKEN]);
    assert!(store.front.issued.load(Ordering::SeqCst) >= 3);
    assert_eq!(desk.result("run")["operations"]["excused"], json!({}));
}

#[test]
fn keys_that_the_store_calls_expired_are_renewed_at_once() {
    // It goes for the harness's own requests, the catalog's and the gateway's.
    let store = MockStore::new(|_, earlier| (earlier % 7 == 3).then_some((400, "ExpiredToken")));
    let desk = Desk::with_case("script: [append: {rows: 1}]\ntable: {parts: [p]}");
    Ran::of(&mut store.command(&desk, "run case.yaml --out run")).exits(0);
    assert!(store.front.refused.load(Ordering::SeqCst) >= 3);
    assert_eq!(store.keys(), [""; 0]);
}

#[test]
#[ignore = "it takes five minutes; `.ci/long-runs FOLDER throttled` runs it"]
fn a_search_passes_on_a_store_that_throttles_and_whose_keys_expire() {
    let (store, desk) =
        (MockStore::with_keys_for(Duration::from_mins(1), one_in_fifty), Desk::new());
    let explore = "explore --client iceberg-reference --budget 5m --out run";
    println!("{}", Ran::of(&mut store.command(&desk, explore)).exits(0).stdout);
    assert_eq!(store.keys(), [""; 0]);
    let [refused, issued] =
        [&store.front.refused, &store.front.issued].map(|it| it.load(Ordering::SeqCst));
    println!("{refused} requests were refused, and {issued} keys issued.");
    assert!(refused >= 50 && issued >= 5);
}
