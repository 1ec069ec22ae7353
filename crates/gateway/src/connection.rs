//! One client connection, and the ways in which a fault can end it.

use std::error::Error;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::endpoint::Actor;
use crate::exchange;
use crate::gauge::Counted;
use crate::process::Process;

/// Takes the place of a reply.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Cut {
    /// Sends these bytes, which may be none, and then FIN.
    #[error("closed on purpose")]
    Close(Bytes),
    #[error("reset on purpose")]
    Reset,
}

pub(crate) async fn serve(
    actor: Arc<Actor>,
    process: Arc<Process>,
    mut stream: TcpStream,
    _busy: Counted,
) {
    let whole_life = async {
        let Err(error) = converse(&actor, &process, &mut stream).await else { return Ok(()) };
        match error.source().and_then(|source| source.downcast_ref()) {
            Some(Cut::Close(last_bytes)) => stream.write_all(last_bytes).await,
            Some(Cut::Reset) => stream.set_zero_linger(),
            None => Err(std::io::Error::other(error)),
        }
    };
    tokio::select! {
        biased;
        () = process.died.cancelled() => {}
        ended = whole_life => tracing::trace!(actor = %actor.name, ?ended, "connection over"),
    }
}

async fn converse(
    actor: &Actor,
    process: &Arc<Process>,
    stream: &mut TcpStream,
) -> hyper::Result<()> {
    let sender = stream.peer_addr().ok();
    let service = service_fn(|request| {
        // Hyper drops this future when the client hangs up, which is how the exchange learns of it.
        let ending = exchange::start(actor, process, sender, request);
        async { ending.await.unwrap_or(Err(Cut::Reset)) }
    });
    let mut connection =
        pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    if let Some(ended) = actor.closed.run_until_cancelled(connection.as_mut()).await {
        return ended;
    }
    connection.as_mut().graceful_shutdown();
    connection.await
}
