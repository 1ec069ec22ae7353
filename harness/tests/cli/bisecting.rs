//! `lakequake bisect`.

use serde_json::json;

use crate::rig::{Desk, each, has_uv};

const STALE: &str = "bisect stale-delete-after-compaction";

#[test]
fn it_finds_the_release_that_brought_a_bug_though_that_is_yanked_and_the_one_that_fixed_it() {
    if !has_uv() {
        return;
    }
    let desk = Desk::new();
    desk.run(&format!("{STALE} --from deltalake@1.6.0 --to deltalake@1.6.6 --out up"))
        .exits(0)
        .says("introduced between deltalake@1.6.3 and deltalake@1.6.4");
    let bisect = desk.result("up")["bisect"].take();
    assert_eq!((&bisect["change"], &bisect["skipped"]), (&json!("introduced"), &json!([])));
    assert!(each(&bisect["tried"], "client").len() <= 5, "{bisect}");
    desk.run("check up").exits(0).says("introduced between");

    desk.run(&format!("{STALE} --from deltalake@1.7.0 --to deltalake@1.6.4 --out down"))
        .exits(0)
        .says("fixed between deltalake@1.6.6 and deltalake@1.7.0");
    desk.run(&format!("{STALE} --from deltalake@1.6.4 --to deltalake@1.6.6"))
        .exits(3)
        .says("both ends behave alike");
}

#[test]
fn its_ends_must_be_two_releases_of_one_client() {
    let desk = Desk::new();
    for (ends, why) in [
        ("--from delta-rs --to deltalake@1.7.0", "each name a release"),
        ("--from pyiceberg@0.12.0 --to deltalake@1.7.0", "of one client"),
        ("--from deltalake@1.7.0 --to deltalake@1.7.0", "the same release"),
    ] {
        desk.run(&format!("{STALE} {ends} --out never")).exits(2).says(why);
    }
    assert!(!desk.path("never").exists());
}
