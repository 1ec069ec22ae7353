//! Holds, late requests, and what outlives a client.

use futures::FutureExt;
use lakequake_history::{AttemptId, Ending, Fault};
use tokio::io::AsyncWriteExt;

use crate::rig::{LONG_MS, Rig, commit, mark};
use crate::wire::{End, hear, soon};

#[tokio::test]
async fn a_pause_holds_its_own_actor_until_the_drain() {
    let for_ms = LONG_MS;
    for (pause, landed) in
        [(Fault::PauseBefore { for_ms }, None), (Fault::PauseAfter { for_ms }, Some("x"))]
    {
        let rig = Rig::with_table().await;
        rig.inject(pause);
        let paused = rig.put("paused", "x").send(rig.endpoint.url()).await;
        rig.until(|rig| rig.fired().len() == 1).await;
        let sibling = commit("x").send(rig.endpoint.url()).await;
        rig.until(|rig| rig.fired().len() == 2).await;
        assert_eq!(rig.fired(), [(pause, false), (pause, true)]);

        let other = rig.gateway.endpoint("b".into()).await.unwrap();
        assert_eq!(hear(rig.list("").send(other.url()).await).await.end, End::Status(200));
        assert_eq!(rig.stored("paused").await.as_deref(), landed);
        assert_eq!(rig.requests().len(), 1);

        soon(rig.gateway.drain()).await;
        assert_eq!(rig.requests().len(), 3);
        assert_eq!(hear(paused).await.end, End::Status(200));
        assert_eq!(hear(sibling).await.end, End::Status(200));
    }
}

#[tokio::test]
async fn a_hold_keeps_back_the_reply_of_a_sibling_that_is_applied() {
    let rig = Rig::new().await;
    let (sibling, _, release_sibling) = rig.park(rig.put("sibling", "x")).await;
    let (_stream, call, _release) = rig.park(rig.put("holder", "x")).await;
    let (outer, inner) = (call.hold(), call.hold());
    drop((inner, release_sibling));
    rig.until(|rig| rig.fired() == [(Fault::PauseAfter { for_ms: 0 }, true)]).await;
    assert_eq!(rig.stored("sibling").await.as_deref(), Some("x"));
    assert_eq!(rig.requests(), []);
    drop(outer);
    assert_eq!(hear(sibling).await.end, End::Status(200));
}

#[tokio::test]
async fn two_siblings_that_both_hold_do_not_deadlock() {
    let rig = Rig::new().await;
    let (first, first_call, first_release) = rig.park(rig.put("a", "x")).await;
    let (second, second_call, second_release) = rig.park(rig.put("b", "x")).await;
    let _holds = (first_call.hold(), second_call.hold());
    drop((first_release, second_release));
    assert_eq!(hear(first).await.end, End::Status(200));
    assert_eq!(hear(second).await.end, End::Status(200));
}

#[tokio::test]
async fn a_dead_actors_parked_request_lands_and_does_not_hold_its_successor() {
    let rig = Rig::new().await;
    rig.endpoint.set_attempt(Some(AttemptId(1)));
    let (parked, call, release) = rig.park(rig.put("parked", "x")).await;
    let hold = call.hold();
    let sibling = rig.put("sibling", "x").send(rig.endpoint.url()).await;
    rig.until(|rig| rig.fired().len() == 1).await;

    soon(rig.endpoint.settle()).await;
    assert_eq!(rig.requests().len(), 1);
    assert_eq!((hear(parked).await.end, hear(sibling).await.end), (End::Closed, End::Closed));
    rig.endpoint.set_attempt(Some(AttemptId(2)));
    rig.ok(rig.put("successor", "x")).await;

    drop((hold, release));
    soon(rig.gateway.drain()).await;
    assert_eq!(rig.changes(), ["stored successor x", "stored parked x"]);
    let endings = rig.requests().into_iter().map(|r| (r.attempt.unwrap().0, r.ending));
    assert_eq!(
        Vec::from_iter(endings),
        [(1, Ending::Abandoned), (2, Ending::Replied), (1, Ending::Abandoned)]
    );
}

#[tokio::test]
async fn settling_lands_a_request_in_a_timed_pause() {
    let rig = Rig::new().await;
    rig.inject(Fault::PauseBefore { for_ms: LONG_MS });
    let _stream = rig.put("f", "x").send(rig.endpoint.url()).await;
    rig.until(|rig| rig.fired().len() == 1).await;
    soon(rig.endpoint.settle()).await;
    assert_eq!((rig.changes(), rig.requests().len()), (vec!["stored f x".into()], 1));
}

#[tokio::test]
async fn settling_drops_a_connection_that_was_not_accepted_yet() {
    let rig = Rig::new().await;
    // Blocking calls, so that the listener's task gets no turn on this one thread.
    let address = rig.endpoint.url().trim_start_matches("http://");
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    std::io::Write::write_all(&mut stream, b"GET /v1/config HTTP/1.1\r\n\r\n").unwrap();
    rig.endpoint.settle().now_or_never().unwrap();
    stream.set_nonblocking(true).unwrap();
    assert_eq!(hear(stream.try_into().unwrap()).await.end, End::Reset);
    assert_eq!(rig.requests(), []);
}

#[tokio::test]
async fn half_a_body_is_never_applied() {
    let rig = Rig::new().await;
    let mut stream = rig.object("PUT", "f").begin(rig.endpoint.url(), 10).await;
    stream.write_all(b"12345").await.unwrap();
    drop(stream);
    rig.until(|rig| rig.requests().len() == 1).await;
    assert_eq!((rig.requests()[0].ending, rig.stored("f").await), (Ending::Abandoned, None));
}

#[tokio::test]
async fn a_late_request_is_applied_and_recorded_on_delivery() {
    let rig = Rig::with_table().await;
    let other = rig.gateway.endpoint("b".into()).await.unwrap();
    rig.endpoint.set_attempt(Some(AttemptId(1)));
    rig.inject(Fault::DeliverLate);
    assert_eq!(rig.send(rig.put("f", "x")).await.end, End::Reset);
    rig.inject(Fault::DeliverLate);
    assert_eq!(hear(commit("x").send(other.url()).await).await.end, End::Reset);
    drop(other);
    soon(rig.endpoint.settle()).await;
    rig.endpoint.set_attempt(Some(AttemptId(2)));
    assert_eq!((rig.fired().len(), rig.requests().len(), rig.stored("f").await), (2, 0, None));

    rig.endpoint.deliver_late().await;
    assert_eq!(rig.changes(), ["stored f x"]);
    let late = &rig.requests()[0];
    assert_eq!((late.attempt, late.ending), (Some(AttemptId(1)), Ending::Dropped));
    assert_eq!((late.upstream_status, late.status), (Some(200), None));
    assert_eq!(mark(&rig).await, None);

    soon(rig.gateway.drain()).await;
    assert_eq!(mark(&rig).await.as_deref(), Some("x"));
}

#[tokio::test]
async fn a_request_outlives_its_endpoint() {
    let mut rig = Rig::new().await;
    let (stream, _, release) = rig.park(rig.put("f", "x")).await;
    rig.endpoint = rig.gateway.endpoint("b".into()).await.unwrap();
    drop(release);
    assert_eq!(hear(stream).await.end, End::Status(200));
    assert_eq!(rig.changes(), ["stored f x"]);
}
