//! A count of things under way, on which one can wait.

use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct Gauge(watch::Sender<usize>);

/// Counts until it is dropped.
pub(crate) struct Counted(watch::Sender<usize>);

impl Gauge {
    pub(crate) fn enter(&self) -> Counted {
        self.0.send_if_modified(|count| {
            *count += 1;
            *count == 1
        });
        Counted(self.0.clone())
    }

    pub(crate) async fn until_zero(&self) {
        self.until(|count| *count == 0).await;
    }

    pub(crate) async fn until_raised(&self) {
        self.until(|count| *count > 0).await;
    }

    async fn until(&self, reached: impl FnMut(&usize) -> bool) {
        // It fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(reached).await;
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.send_if_modified(|count| {
            *count -= 1;
            *count == 0
        });
    }
}
