//! An Iceberg REST catalog that follows the rules of Java's reference server.
//!
//! It has its own model of table metadata. The `iceberg` crate is a client under test, and its
//! model refuses some commits that Java accepts and drops fields that Java keeps.

mod builder;
mod create;
mod layout;
mod metadata;
mod refusal;
mod registry;
mod requirement;
mod routes;
mod schema;
mod snapshots;
mod tables;
mod warehouse;

use std::sync::Arc;

use hyper_util::service::TowerToHyperService;
use url::Url;

use self::tables::Catalog;
use self::warehouse::Warehouse;
use crate::net::{self, Server};
use crate::{Error, StoreAccess};

/// A REST catalog on a loopback port. It stops, and forgets its tables, when dropped.
pub struct EmbeddedCatalog {
    url: Url,
    _server: Server,
}

impl EmbeddedCatalog {
    /// Starts a catalog that writes table metadata to `store`.
    pub async fn start(store: &StoreAccess) -> Result<Self, Error> {
        let catalog = Arc::new(Catalog::new(Warehouse::new(store)?));
        let (listener, address) = net::listen().await?;
        let service = TowerToHyperService::new(routes::router(catalog));
        Ok(Self { url: net::url_of(address), _server: Server::start(listener, service) })
    }

    /// The base URL, without `/v1`.
    pub fn url(&self) -> &Url {
        &self.url
    }
}
