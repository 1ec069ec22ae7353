//! OAuth2's client credentials flow, which keeps a catalog's token fresh for as long as a run lasts.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::{Error, net};

const REQUEST: &str = "the request for a token";
const SHORTEST_WAIT: Duration = Duration::from_millis(500);

pub struct OAuthClient {
    pub token_url: Url,
    pub id: String,
    pub secret: String,
    pub scope: String,
    /// Further certificates to trust, as PEM.
    pub ca_bundle: Option<Bytes>,
}

/// It renews its token until it is dropped.
pub struct Login {
    token: watch::Receiver<String>,
    issued: Arc<Mutex<Vec<String>>>,
    _renewal: AbortOnDropHandle<()>,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
    expires_in: Option<u64>,
}

impl OAuthClient {
    pub async fn log_in(self) -> Result<Login, Error> {
        let http = net::client_for(&self.token_url, self.ca_bundle.as_deref())?;
        let Grant { access_token, expires_in } = self.ask(&http).await?;
        let issued = Arc::new(Mutex::new(vec![access_token.clone()]));
        let (sender, token) = watch::channel(access_token);
        let record = issued.clone();
        let renewal = tokio::spawn(async move {
            let mut left = expires_in.map(Duration::from_secs);
            // After a failure, the old token is good for the other half of its time.
            while let Some(half) = left.map(|left| left / 2) {
                tokio::time::sleep(half.max(SHORTEST_WAIT)).await;
                left = Some(half);
                if let Ok(Grant { access_token, expires_in }) = self.ask(&http).await {
                    record.lock().push(access_token.clone());
                    sender.send_replace(access_token);
                    left = expires_in.map(Duration::from_secs);
                }
            }
        });
        Ok(Login { token, issued, _renewal: AbortOnDropHandle::new(renewal) })
    }

    /// No error quotes the reply, which may hold the secret or a token.
    async fn ask(&self, http: &reqwest::Client) -> Result<Grant, Error> {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.id),
            ("client_secret", &self.secret),
            ("scope", &self.scope),
        ];
        let reply = http.post(self.token_url.clone()).form(&form).send().await?;
        if !reply.status().is_success() {
            let (request, status) = (REQUEST.to_owned(), reply.status().as_u16());
            let body = "check the client's id, its secret and the scope".to_owned();
            return Err(Error::Refused { request, status, body });
        }
        let grant = serde_json::from_slice::<Grant>(&reply.bytes().await?).ok();
        let grant = grant.filter(|grant| !grant.access_token.is_empty());
        grant.ok_or_else(|| Error::bad_reply(REQUEST, "it has no `access_token`"))
    }
}

impl Login {
    pub fn token(&self) -> watch::Receiver<String> {
        self.token.clone()
    }

    /// Every token so far, so that none is ever shown.
    pub fn issued(&self) -> Vec<String> {
        self.issued.lock().clone()
    }
}
