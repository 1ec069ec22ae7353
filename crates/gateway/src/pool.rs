//! Connections to one upstream. We never retry, so we must never send on one that is closing.
//!
//! MinIO refuses a conditional PUT without reading its body, and then closes the connection with
//! no `Connection: close`. A `reqwest` client cannot be told to forget one connection. So a request
//! with a body borrows a client for itself, and a refusal ends that client.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Certificate, Client, ClientBuilder, Request, Response};
use url::{Host, Url};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// Far below any server's own limit.
const IDLE_LIMIT: Duration = Duration::from_secs(2);
const MAX_SPARE_CLIENTS: usize = 256;

pub(crate) struct Pool {
    url: Url,
    trusted: Vec<Certificate>,
    /// For requests with no body.
    shared: Client,
    spare: Mutex<Vec<Client>>,
}

impl Pool {
    pub(crate) fn new(url: &Url, ca_bundle: Option<&[u8]>) -> reqwest::Result<Self> {
        let trusted = Certificate::from_pem_bundle(ca_bundle.unwrap_or_default())?;
        let shared = client(url, &trusted)?;
        Ok(Self { url: url.clone(), trusted, shared, spare: Mutex::default() })
    }

    pub(crate) async fn send(&self, request: Request) -> reqwest::Result<Response> {
        if request.body().is_none() {
            return self.shared.execute(request).await;
        }
        let spare = self.spare.lock().pop();
        let borrowed = spare.map_or_else(|| client(&self.url, &self.trusted), Ok)?;
        let response = borrowed.execute(request).await?;
        let mut spare = self.spare.lock();
        if response.status().is_success() && spare.len() < MAX_SPARE_CLIENTS {
            spare.push(borrowed);
        }
        Ok(response)
    }
}

fn client(url: &Url, trusted: &[Certificate]) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .http1_only()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_gzip()
        .no_brotli()
        .no_deflate()
        .no_zstd()
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_LIMIT)
        .pool_idle_timeout(IDLE_LIMIT)
        .tls_built_in_root_certs(url.scheme() == "https");
    let builder = trusted.iter().cloned().fold(builder, ClientBuilder::add_root_certificate);
    let is_loopback = url.host().is_some_and(|host| match host {
        Host::Domain(domain) => domain == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    });
    if is_loopback { builder.no_proxy() } else { builder }.build()
}
