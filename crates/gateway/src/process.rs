//! One life of an actor's process, which ends at [`Endpoint::settle`](crate::Endpoint::settle).
//!
//! Holds belong to the life, so a request that a dead process left parked never holds up the
//! process that takes its place.

use lakequake_history::{Fault, RequestId};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::gauge::Gauge;

#[derive(Default)]
pub(crate) struct Process {
    pub(crate) died: CancellationToken,
    /// Its connections, and its requests that are not parked in the injector.
    pub(crate) busy: Gauge,
    pub(crate) holders: watch::Sender<Vec<Holder>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Holder {
    pub(crate) request: RequestId,
    /// The timed pause behind the hold. An injector's own hold has none.
    pub(crate) pause: Option<Fault>,
}

impl Process {
    /// Whom the request must wait for.
    pub(crate) fn holder_of(&self, request: RequestId) -> Option<Holder> {
        blocking(&self.holders.borrow(), request)
    }

    /// Waits until nothing holds the request. False if the process died first.
    pub(crate) async fn released(&self, request: RequestId) -> bool {
        let mut holders = self.holders.subscribe();
        tokio::select! {
            biased;
            () = self.died.cancelled() => false,
            _ = holders.wait_for(|holders| blocking(holders, request).is_none()) => true,
        }
    }
}

/// A request that holds never waits for another, so two that both hold cannot deadlock.
fn blocking(holders: &[Holder], request: RequestId) -> Option<Holder> {
    holders.first().copied().filter(|_| holders.iter().all(|holder| holder.request != request))
}
