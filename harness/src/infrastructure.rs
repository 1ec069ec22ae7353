//! The store and the catalog that a run's trials share.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::Context;
use lakequake_backends::{CatalogClient, EmbeddedCatalog, EmbeddedStore, Minio, StoreAccess};
use lakequake_gateway::{CatalogUpstream, StoreUpstream, Upstreams};

use crate::reaper::{Group, Reaper};
use crate::report::Service;
use crate::scenario::nearest;

const EMBEDDED_STORE_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub(crate) enum StoreChoice {
    Embedded,
    Minio,
}

impl FromStr for StoreChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "embedded" => Ok(Self::Embedded),
            "minio" => Ok(Self::Minio),
            _ => Err(nearest(text, ["embedded", "minio"])),
        }
    }
}

enum Store {
    Embedded(EmbeddedStore),
    Minio(
        Minio,
        #[expect(dead_code, reason = "held so that it is killed with the run")] Vec<Group>,
    ),
}

pub(crate) struct Infrastructure {
    pub access: StoreAccess,
    pub upstreams: Upstreams,
    pub catalog: CatalogClient,
    store: Store,
    _embedded_catalog: EmbeddedCatalog,
}

impl Infrastructure {
    pub(crate) async fn start(choice: &StoreChoice, reaper: &Arc<Reaper>) -> anyhow::Result<Self> {
        let store = match choice {
            StoreChoice::Embedded => {
                Store::Embedded(EmbeddedStore::start(EMBEDDED_STORE_BYTES).await?)
            }
            StoreChoice::Minio => {
                let folder = reaper.scratch().join("minio");
                std::fs::create_dir(&folder)?;
                let mut groups = Vec::new();
                // Only the last process is alive: an earlier one lost the race for its port.
                let minio =
                    Minio::start(&folder, |leader| groups = vec![reaper.adopt(leader)]).await?;
                Store::Minio(minio, groups)
            }
        };
        let access = match &store {
            Store::Embedded(store) => store.access().clone(),
            Store::Minio(minio, _) => minio.access().clone(),
        };
        let embedded_catalog =
            EmbeddedCatalog::start(&access).await.context("cannot start the catalog")?;
        let StoreAccess { endpoint, region, bucket, access_key, secret_key, session_token } =
            access.clone();
        let upstreams = Upstreams::new(
            StoreUpstream { endpoint, region, bucket, access_key, secret_key, session_token },
            CatalogUpstream { url: embedded_catalog.url().clone(), bearer_token: None },
        )?;
        let catalog = CatalogClient::new(embedded_catalog.url());
        Ok(Self { access, upstreams, catalog, store, _embedded_catalog: embedded_catalog })
    }

    /// The store and the catalog, for the result.
    pub(crate) fn describe(&self) -> (Service, Service) {
        let embedded = || Service {
            kind: "embedded".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        };
        let store = match &self.store {
            Store::Embedded(_) => embedded(),
            Store::Minio(minio, _) => {
                Service { kind: "minio".to_owned(), version: Some(minio.version().to_owned()) }
            }
        };
        (store, embedded())
    }

    /// Removes what one trial made, and nothing else.
    pub(crate) async fn clean_up(
        &self,
        prefix: &str,
        namespace: Option<&str>,
    ) -> anyhow::Result<()> {
        if let Some(namespace) = namespace {
            self.catalog.remove_namespace(namespace).await?;
        }
        match &self.store {
            Store::Embedded(store) => store.remove_prefix(prefix)?,
            Store::Minio(..) => self.access.remove_prefix(prefix).await?,
        }
        Ok(())
    }
}
