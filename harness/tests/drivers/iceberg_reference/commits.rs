//! Rivals, stale handles, and commits whose fate is hidden from their sender.

use axum::http::StatusCode;
use bytes::Bytes;
use lakequake_history::protocol::Reported;
use serde_json::json;

use super::rig::{Response, Rig, cleanup, compaction, only};

const FAILURE: Response = (StatusCode::BAD_GATEWAY, Bytes::new());

#[test]
fn a_conflict_redoes_the_work_on_the_new_head() {
    Rig::each_format(|rig, a| {
        let b = &mut rig.actor();
        a.append(0..1, 1);
        a.append(3..4, 2);
        let races = [
            (
                compaction(json!([]), false),
                json!({"op": "delete", "filter": only("key", "equal", 0)}),
            ),
            (json!({"op": "update", "filter": [], "suffix": "x"}), b.appending(4..5, 3)),
        ];
        for (slow, quick) in races {
            let commit = rig.catch(slow, a);
            b.ok(quick);
            let response = rig.deliver(&commit.request);
            assert_eq!(response.0, StatusCode::CONFLICT);
            commit.answer(response);
            assert_eq!(a.finish().outcome, Reported::Ok);
        }
        assert_eq!(a.all(&["key", "trail"]), "3:x 4:x");
    });
}

#[test]
fn a_handle_stays_stale_and_its_writes_do_not() {
    Rig::each_format(|rig, a| {
        let b = &mut rig.actor();
        a.connect(&[("commit_retries", "0")]);
        a.ok(json!({"op": "load"}));
        a.held = true;
        b.append(0..2, 1);
        assert_eq!(a.outcome(a.appending(2..3, 2)), Reported::Refused);
        a.ok(json!({"op": "delete", "filter": only("key", "equal", 0)}));
        a.ok(cleanup("remove_orphans", 0));
        assert_eq!(rig.files(".parquet").len(), 3);
        a.ok(cleanup("remove_orphans", i64::MAX));
        assert_eq!(rig.files(".parquet").len(), 2);
        assert_eq!(a.all(&["key"]), "");
        assert_eq!(b.all(&["key"]), "1");
    });
}

#[test]
fn a_lost_reply_is_resolved_and_a_late_commit_is_left_room() {
    Rig::each_format(|rig, a| {
        let commit = rig.catch(a.appending(0..1, 1), a);
        rig.deliver(&commit.request);
        commit.answer(FAILURE);
        assert_eq!(a.finish().outcome, Reported::Ok);

        let commit = rig.catch(a.appending(1..2, 2), a);
        let late = commit.request.clone();
        commit.answer(FAILURE);
        assert_eq!(a.finish().outcome, Reported::Unknown);
        assert_eq!(a.all(&["key"]), "0");
        assert_eq!(rig.deliver(&late).0, StatusCode::OK);
        assert_eq!(a.all(&["key"]), "0 1");
    });
}

#[test]
fn an_echo_is_recognized_even_after_its_snapshot_has_expired() {
    Rig::each_format(|rig, a| {
        let b = &mut rig.actor();
        a.append(0..1, 1);
        a.ok(json!({"op": "tag", "name": "keeps_the_base", "version": rig.head()}));
        let commit = rig.catch(a.appending(1..2, 2), a);
        rig.deliver(&commit.request);
        b.append(2..3, 3);
        b.ok(cleanup("expire", i64::MAX));
        let echo = rig.deliver(&commit.request);
        commit.answer(echo);
        assert_eq!(a.finish().outcome, Reported::Ok);
        assert_eq!(a.all(&["key"]), "0 1 2");
    });
}

#[test]
fn a_true_conflict_is_retried_even_after_its_base_has_expired() {
    Rig::each_format(|rig, a| {
        let b = &mut rig.actor();
        a.append(0..1, 1);
        let commit = rig.catch(a.appending(1..2, 2), a);
        b.append(2..3, 3);
        b.ok(cleanup("expire", i64::MAX));
        let conflict = rig.deliver(&commit.request);
        commit.answer(conflict);
        assert_eq!(a.finish().outcome, Reported::Ok);
        assert_eq!(a.all(&["key"]), "0 1 2");
    });
}

#[test]
fn a_tag_that_a_rival_has_removed_is_not_set_twice() {
    Rig::each_format(|rig, a| {
        let b = &mut rig.actor();
        a.append(0..1, 1);
        let commit = rig.catch(json!({"op": "tag", "name": "t", "version": rig.head()}), a);
        rig.deliver(&commit.request);
        let echo = rig.deliver(&commit.request);
        b.ok(json!({"op": "tag", "name": "t"}));
        commit.answer(echo);
        assert_eq!(a.finish().outcome, Reported::Unknown);
        assert!(rig.metadata()["refs"]["t"].is_null());
    });
}
