//! The REST catalog.

use std::collections::HashMap;

use anyhow::{Error, Result, anyhow, ensure};
use bytes::Bytes;
use lakequake_history::protocol::TableAddress;
use reqwest::{RequestBuilder, StatusCode, Url};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::session::back_off;
use crate::table::Table;

const READ_RETRIES: u32 = 3;

pub(crate) struct Catalog {
    http: reqwest::Client,
    base: Url,
    /// The path that the catalog's configuration puts after `/v1`.
    prefix: OnceCell<String>,
}

/// What came of a request that changes a table.
pub(crate) enum Reply {
    Applied(Box<Table>),
    /// This delivery was turned down. If something resent the request, an earlier one may not have been.
    Declined {
        conflict: bool,
        error: Error,
    },
    /// It may have been applied, and may yet be.
    InDoubt(Error),
}

#[derive(Deserialize)]
struct Configuration {
    #[serde(default)]
    defaults: HashMap<String, String>,
    #[serde(default)]
    overrides: HashMap<String, String>,
}

impl Catalog {
    pub(crate) fn new(http: reqwest::Client, base: &str) -> Result<Self> {
        let base = Url::parse(base)?;
        ensure!(base.scheme() == "http", "the catalog's URL must start with http://");
        Ok(Self { http, base, prefix: OnceCell::new() })
    }

    pub(crate) async fn load(&self, table: &TableAddress) -> Result<Option<Table>> {
        let url = self.tables(&table.namespace, Some(&table.name)).await?;
        self.get(url).await?.map(|body| Table::from_reply(&body)).transpose()
    }

    pub(crate) async fn create(&self, table: &TableAddress, request: &Value) -> Result<Reply> {
        Ok(self.post(self.tables(&table.namespace, None).await?, request).await)
    }

    pub(crate) async fn commit(&self, table: &TableAddress, request: &Value) -> Result<Reply> {
        Ok(self.post(self.tables(&table.namespace, Some(&table.name)).await?, request).await)
    }

    async fn tables(&self, namespace: &str, name: Option<&str>) -> Result<Url> {
        let prefix = self.prefix.get_or_try_init(|| self.read_prefix()).await?;
        let prefix = prefix.split('/').filter(|segment| !segment.is_empty());
        Ok(self.url(prefix.chain(["namespaces", namespace, "tables"]).chain(name)))
    }

    async fn read_prefix(&self) -> Result<String> {
        let body = self.get(self.url(["config"])).await?;
        let body = body.ok_or_else(|| anyhow!("the catalog has no /v1/config"))?;
        let Configuration { mut defaults, overrides } = serde_json::from_slice(&body)?;
        defaults.extend(overrides);
        Ok(defaults.remove("prefix").unwrap_or_default())
    }

    fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        let mut path = url.path_segments_mut().expect("an HTTP URL has a path");
        path.pop_if_empty().push("v1").extend(segments);
        drop(path);
        url
    }

    async fn get(&self, url: Url) -> Result<Option<Bytes>> {
        let mut round = 0;
        loop {
            let error = match exchange(self.http.get(url.clone())).await {
                Ok((StatusCode::OK, body)) => return Ok(Some(body)),
                Ok((StatusCode::NOT_FOUND, _)) => return Ok(None),
                Ok((status, body)) => complaint(status, &body),
                Err(error) => error,
            };
            if round == READ_RETRIES {
                return Err(error);
            }
            back_off(round).await;
            round += 1;
        }
    }

    /// Sends the request exactly once.
    async fn post(&self, url: Url, request: &Value) -> Reply {
        match exchange(self.http.post(url).json(request)).await {
            Ok((StatusCode::OK, body)) => Table::from_reply(&body)
                .map_or_else(Reply::InDoubt, |table| Reply::Applied(Box::new(table))),
            Ok((status, body)) => {
                let error = complaint(status, &body);
                if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT {
                    Reply::Declined { conflict: status == StatusCode::CONFLICT, error }
                } else {
                    Reply::InDoubt(error)
                }
            }
            Err(error) => Reply::InDoubt(error),
        }
    }
}

async fn exchange(request: RequestBuilder) -> Result<(StatusCode, Bytes)> {
    let response = request.send().await?;
    Ok((response.status(), response.bytes().await?))
}

fn complaint(status: StatusCode, body: &[u8]) -> Error {
    anyhow!("the catalog answered {status}: {}", String::from_utf8_lossy(body))
}
