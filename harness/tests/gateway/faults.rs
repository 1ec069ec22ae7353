//! The ordinary faults and the intermediary's, on both services.

use lakequake_gateway::Signal;
use lakequake_history::{Ending, Fault};

use crate::rig::{LONG_MS, Rig, TABLE, commit, mark};
use crate::wire::{End, Heard, ask, hear};

/// Runs a write under the fault on the store and then on the catalog, and checks what both share.
async fn check(fault: Fault, ends: [End; 2], applied: bool, signals: &[Signal]) -> Vec<Heard> {
    let mut all = Vec::new();
    let moments: &[fn(&Rig, Fault)] = match fault.kind().follows_request() {
        true => &[Rig::inject, Rig::inject_after],
        false => &[Rig::inject],
    };
    for inject in moments {
        for (is_store, end) in [true, false].into_iter().zip(&ends) {
            let rig = Rig::with_table().await;
            inject(&rig, fault);
            let heard = rig.send(if is_store { rig.put("f", "x") } else { commit("x") }).await;
            assert_eq!(heard.end, *end, "{fault:?}");
            assert_eq!(rig.fired(), [(fault, false)]);
            assert_eq!(*rig.desk.signals.lock().unwrap(), signals);

            let [request] = &rig.requests()[..] else { panic!("{:?}", rig.requests()) };
            let told = match *end {
                End::Status(status) => (Some(status), Ending::Replied),
                End::Closed | End::Reset => (None, Ending::Dropped),
            };
            assert_eq!((request.status, request.ending), told, "{fault:?}");
            assert_eq!(request.upstream_status, applied.then_some(200), "{fault:?}");
            let change = if is_store { "stored f x" } else { "committed t" };
            assert_eq!(rig.changes(), Vec::from_iter(applied.then_some(change)), "{fault:?}");
            let value = if is_store { rig.stored("f").await } else { mark(&rig).await };
            assert_eq!(value.as_deref(), applied.then_some("x"), "{fault:?}");
            all.push(heard);
        }
    }
    all
}

fn both(status: u16) -> [End; 2] {
    [End::Status(status), End::Status(status)]
}

#[tokio::test]
async fn errors_come_in_each_services_own_format() {
    let throttled = [End::Status(503), End::Status(429)];
    for (fault, ends, applied, code, kind) in [
        (
            Fault::ErrorBefore { status: 500 },
            both(500),
            false,
            "InternalError",
            "InternalServerError",
        ),
        (
            Fault::ErrorAfter { status: 504 },
            both(504),
            true,
            "GatewayTimeout",
            "GatewayTimeoutException",
        ),
        (Fault::Throttle, throttled, false, "SlowDown", "TooManyRequestsException"),
        (Fault::Deny, both(403), false, "AccessDenied", "ForbiddenException"),
        (Fault::Conflict, both(409), false, "OperationAborted", "CommitFailedException"),
    ] {
        let heard = check(fault, ends, applied, &[]).await;
        assert_eq!(heard[0].elements("Code"), [code]);
        let error = &heard[1].json()["error"];
        assert_eq!(error["type"], kind);
        assert_eq!(End::Status(error["code"].as_u64().unwrap() as u16), heard[1].end);
    }
}

#[tokio::test]
async fn a_close_and_a_reset_differ_on_the_wire() {
    check(Fault::CloseAfter, [End::Closed, End::Closed], true, &[]).await;
    check(Fault::ResetAfter, [End::Reset, End::Reset], true, &[]).await;
    check(Fault::Hang { for_ms: 1 }, [End::Reset, End::Reset], true, &[]).await;
}

#[tokio::test]
async fn signals_reach_the_director() {
    check(Fault::KillBefore, [End::Reset, End::Reset], false, &[Signal::Kill]).await;
    check(Fault::KillAfter, [End::Reset, End::Reset], true, &[Signal::Kill]).await;
    check(Fault::Freeze { for_ms: 1 }, both(200), true, &[Signal::Stop, Signal::Continue]).await;
}

#[tokio::test]
async fn delays_end_by_themselves() {
    check(Fault::Latency { for_ms: 1 }, both(200), true, &[]).await;
    check(Fault::PauseBefore { for_ms: 1 }, both(200), true, &[]).await;
    check(Fault::PauseAfter { for_ms: 1 }, both(200), true, &[]).await;
}

#[tokio::test]
async fn a_hang_ends_when_the_client_gives_up() {
    let rig = Rig::new().await;
    rig.inject(Fault::Hang { for_ms: LONG_MS });
    let stream = rig.put("f", "x").send(rig.endpoint.url()).await;
    rig.until(|rig| rig.fired().len() == 1).await;
    assert_eq!((rig.stored("f").await.as_deref(), rig.requests().len()), (Some("x"), 0));
    drop(stream);
    rig.until(|rig| rig.requests().len() == 1).await;
    assert_eq!(rig.requests()[0].ending, Ending::Dropped);
}

#[tokio::test]
async fn a_truncated_read_promises_all_and_sends_half() {
    let rig = Rig::with_table().await;
    rig.ok(rig.put("small", "0123456789")).await;
    rig.ok(rig.put("large", &"0123456789".repeat(900_001))).await;
    for read in [rig.object("GET", "small"), rig.object("GET", "large"), ask("GET", TABLE)] {
        let whole = rig.ok(read.clone()).await.body;
        rig.forget();
        rig.inject(Fault::TruncateRead);
        let cut = rig.ok(read).await;
        assert_eq!(cut.header("content-length"), Some(&*whole.len().to_string()));
        assert_eq!(cut.body.len(), whole.len() / 2);
        assert!(whole.starts_with(&cut.body));
        assert_eq!(rig.fired(), [(Fault::TruncateRead, false)]);
        assert_eq!(rig.requests()[0].ending, Ending::Dropped);
    }
}

#[tokio::test]
async fn an_outage_takes_one_service_from_every_actor() {
    let outage = Fault::Outage { for_ms: LONG_MS };
    let rig = Rig::with_table().await;
    let other = rig.gateway.endpoint("b".into()).await.unwrap();
    for (down, up) in [(rig.put("f", "x"), ask("GET", TABLE)), (commit("x"), rig.list(""))] {
        rig.forget();
        rig.inject(outage);
        assert_eq!(rig.send(down.clone()).await.end, End::Status(503));
        assert_eq!(hear(down.send(other.url()).await).await.end, End::Status(503));
        rig.ok(up).await;
        assert_eq!(rig.fired(), [(outage, false), (outage, true)]);
        assert_eq!(rig.changes(), [""; 0]);
        rig.gateway.drain().await;
        rig.ok(down).await;
    }
    rig.inject(Fault::Outage { for_ms: 0 });
    assert_eq!(rig.send(rig.list("")).await.end, End::Status(503));
    rig.ok(rig.list("")).await;
}

#[tokio::test]
async fn a_restart_keeps_the_write_and_resets_every_connection_to_its_service() {
    let restart = Fault::Restart { for_ms: LONG_MS };
    let rig = Rig::with_table().await;
    let other = rig.gateway.endpoint("b".into()).await.unwrap();
    rig.forget();
    rig.inject(restart);
    assert_eq!(rig.send(commit("x")).await.end, End::Reset);
    assert_eq!(hear(ask("GET", TABLE).send(other.url()).await).await.end, End::Reset);
    rig.ok(rig.list("")).await;
    assert_eq!(rig.fired(), [(restart, false), (restart, true)]);
    rig.gateway.drain().await;
    assert_eq!(mark(&rig).await.as_deref(), Some("x"));
}

#[tokio::test]
async fn a_second_delivery_answers_for_both() {
    for inject in [Rig::inject, Rig::inject_after] {
        let rig = Rig::with_table().await;
        inject(&rig, Fault::DeliverTwice);
        let put = rig.put("log/0", "x").header("if-none-match", "*");
        assert_eq!(rig.send(put).await.end, End::Status(412));
        inject(&rig, Fault::DeliverTwice);
        let create = ask("POST", crate::rig::TABLES).json(rig.definition("u"));
        assert_eq!(rig.send(create).await.end, End::Status(409));
        assert_eq!(rig.changes(), ["created log/0 x", "committed u"]);
        assert_eq!((rig.fired().len(), rig.requests().len()), (2, 2));
    }
}

#[tokio::test]
async fn a_stale_read_is_one_commit_behind() {
    let rig = Rig::with_table().await;
    rig.ok(commit("first")).await;
    rig.ok(commit("second")).await;
    rig.inject(Fault::StaleRead);
    assert_eq!(mark(&rig).await.as_deref(), Some("first"));
    assert_eq!(mark(&rig).await.as_deref(), Some("second"));
    assert_eq!(rig.fired(), [(Fault::StaleRead, false)]);
}

#[tokio::test]
async fn a_fault_that_cannot_take_effect_does_not_fire() {
    let rig = Rig::with_table().await;
    rig.ok(rig.put("empty", "")).await;
    for (fault, request, status) in [
        (Fault::StaleRead, ask("GET", TABLE), 200),
        (Fault::StaleListing, rig.list("nothing/"), 200),
        (Fault::IgnoreCondition, rig.put("f", "x"), 200),
        (Fault::IgnoreCondition, commit("x"), 200),
        (Fault::TruncateRead, rig.object("HEAD", "f"), 200),
        (Fault::TruncateRead, rig.object("GET", "empty"), 200),
        (Fault::Damage, rig.object("GET", "empty"), 200),
        (Fault::Vanish, rig.object("GET", "absent"), 404),
        (Fault::Vanish, rig.put("f", "y").header("if-none-match", "*"), 412),
    ] {
        rig.inject(fault);
        assert_eq!(rig.send(request).await.end, End::Status(status), "{fault:?}");
        assert_eq!(rig.fired(), []);
    }
}

#[tokio::test]
async fn a_conditional_write_meets_s3s_own_conflict() {
    let rig = Rig::new().await;
    rig.inject(Fault::Conflict);
    let heard = rig.send(rig.put("f", "x").header("if-none-match", "*")).await;
    assert_eq!(heard.end, End::Status(409));
    assert_eq!(heard.elements("Code"), ["ConditionalRequestConflict"]);
    assert_eq!(rig.stored("f").await, None);
}
