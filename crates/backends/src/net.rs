//! HTTP plumbing shared by the servers and the clients.

use std::error::Error as StdError;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::Service;
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use url::{Host, Url};

use crate::Error;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const ESCAPED_IN_KEYS: &AsciiSet = &ESCAPED.remove(b'/');
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);
const QUOTED_BODY_CHARS: usize = 500;
pub(crate) const MOST_RESENDS: usize = 5;

/// A running server. Dropping it closes the port and every connection.
pub(crate) struct Server {
    _task: AbortOnDropHandle<()>,
}

impl Server {
    pub(crate) fn start<S, B>(listener: TcpListener, service: S) -> Self
    where
        S: Service<http::Request<Incoming>, Response = http::Response<B>> + Clone + Send + 'static,
        S::Future: Send,
        S::Error: Into<Box<dyn StdError + Send + Sync>>,
        B: Body<Data = Bytes> + Send + 'static,
        B::Error: Into<Box<dyn StdError + Send + Sync>>,
    {
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let stream = match listener.accept().await {
                    Ok((stream, _)) => stream,
                    Err(error) => {
                        // Usually a lack of descriptors, which passes as connections end.
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                        continue;
                    }
                };
                while connections.try_join_next().is_some() {}
                let service = service.clone();
                connections.spawn(async move {
                    // Both fail only when the peer has gone, which killed clients do all the time.
                    let _ = stream.set_nodelay(true);
                    let stream = TokioIo::new(stream);
                    let _ = http1::Builder::new().serve_connection(stream, service).await;
                });
            }
        });
        Self { _task: AbortOnDropHandle::new(task) }
    }
}

pub(crate) async fn listen() -> Result<(TcpListener, SocketAddr), Error> {
    let bind = async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        listener.local_addr().map(|address| (listener, address))
    };
    bind.await.map_err(Error::io("listen on a loopback port"))
}

pub(crate) fn url_of(address: SocketAddr) -> Url {
    Url::parse(&format!("http://{address}")).expect("a socket address is a valid host")
}

/// A client for `url` that follows no redirect, and uses no proxy if `url` is on this machine.
/// It trusts the certificates in `ca_bundle` beside the system's.
pub(crate) fn client_for(url: &Url, ca_bundle: Option<&[u8]>) -> Result<reqwest::Client, Error> {
    let local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_link_local(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => return Err(Error::BadSetting("the URL of a store or catalog needs a host")),
    };
    let builder = reqwest::Client::builder()
        .timeout(REQUEST_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .http1_only()
        // Loading the system's certificates is by far the slowest part of making a client.
        .tls_built_in_root_certs(url.scheme() == "https");
    let trusted = reqwest::Certificate::from_pem_bundle(ca_bundle.unwrap_or_default())?;
    let builder = trusted.into_iter().fold(builder, reqwest::ClientBuilder::add_root_certificate);
    Ok(if local { builder.no_proxy() } else { builder }.build()?)
}

/// The body of a successful reply. `request` names the call in an error.
pub(crate) async fn body_of(request: &str, reply: reqwest::Response) -> Result<Bytes, Error> {
    let status = reply.status();
    let body = reply.bytes().await?;
    if status.is_success() {
        return Ok(body);
    }
    let body = String::from_utf8_lossy(&body).chars().take(QUOTED_BODY_CHARS).collect();
    Err(Error::Refused { request: request.to_owned(), status: status.as_u16(), body })
}

/// The waits before each resend of a request of the harness's own.
pub(crate) fn backoff() -> backon::ExponentialBuilder {
    let waits = backon::ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
    waits.with_max_times(MOST_RESENDS).with_jitter()
}

/// Encodes one path segment or query value.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Encodes an object key, keeping its slashes.
pub(crate) fn escape_key(key: &str) -> String {
    utf8_percent_encode(key, ESCAPED_IN_KEYS).to_string()
}
