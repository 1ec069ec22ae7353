//! The store and the catalog that a run's trials share.

use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use futures::TryStreamExt;
use lakequake_backends::{
    CatalogClient, EmbeddedCatalog, EmbeddedStore, Login, Minio, StoreAccess,
};
use lakequake_gateway::{CatalogUpstream, StoreUpstream, Upstreams};
use tokio::sync::watch;

use crate::outside::{Catalog, StoreUrl};
use crate::reaper::{Group, Reaper};
use crate::report::Service;
use crate::scenario::nearest;

const EMBEDDED_STORE_BYTES: u64 = 4 << 30;

/// What the command line asks for, with the credentials for it.
pub(crate) struct Choice {
    store: StoreChoice,
    /// Absent for the embedded one.
    catalog: Option<Catalog>,
}

enum StoreChoice {
    Embedded,
    Minio,
    Outside { access: Box<StoreAccess>, prefix: String },
}

impl Choice {
    /// No error quotes a URL, which may hold a secret.
    pub(crate) fn new(store: &str, catalog: &str) -> anyhow::Result<Self> {
        let store = match &*store.to_lowercase() {
            "embedded" => StoreChoice::Embedded,
            "minio" => StoreChoice::Minio,
            _ if store.contains([':', '@']) => {
                let url = StoreUrl::parse(store).context("--store")?;
                StoreChoice::Outside { access: Box::new(url.access()?), prefix: url.prefix }
            }
            _ => return Err(anyhow!("--store: {}", nearest(store, ["embedded", "minio"]))),
        };
        let is_embedded = catalog.eq_ignore_ascii_case("embedded");
        let catalog =
            (!is_embedded).then(|| Catalog::from_environment(catalog).context("--catalog"));
        let catalog = catalog.transpose()?;
        ensure!(
            catalog.is_none() || matches!(store, StoreChoice::Outside { .. }),
            "a catalog writes metadata to the store itself, so --catalog URL needs --store URL"
        );
        Ok(Self { store, catalog })
    }
}

enum Store {
    Embedded(EmbeddedStore),
    Minio(
        Minio,
        #[expect(dead_code, reason = "held so that it is killed with the run")] Vec<Group>,
    ),
    Outside,
}

pub(crate) struct Infrastructure {
    pub access: StoreAccess,
    pub upstreams: Upstreams,
    pub catalog: CatalogClient,
    /// The folder in which trials make theirs. Empty, or with a slash at its end.
    prefix: String,
    store: Store,
    embedded_catalog: Option<EmbeddedCatalog>,
    login: Option<Login>,
    secrets: Vec<String>,
}

impl Infrastructure {
    pub(crate) async fn start(choice: Choice, reaper: &Arc<Reaper>) -> anyhow::Result<Self> {
        let (access, prefix, store) = match choice.store {
            StoreChoice::Embedded => {
                let store = EmbeddedStore::start(EMBEDDED_STORE_BYTES).await?;
                (store.access().clone(), String::new(), Store::Embedded(store))
            }
            StoreChoice::Minio => {
                let folder = reaper.scratch().join("minio");
                std::fs::create_dir(&folder)?;
                let mut groups = Vec::new();
                // Only the last process is alive: an earlier one lost the race for its port.
                let minio =
                    Minio::start(&folder, |leader| groups = vec![reaper.adopt(leader)]).await?;
                (minio.access().clone(), String::new(), Store::Minio(minio, groups))
            }
            StoreChoice::Outside { access, prefix } => (*access, prefix, Store::Outside),
        };
        let (catalog, embedded_catalog) = match choice.catalog {
            Some(catalog) => (catalog, None),
            None => {
                let catalog = EmbeddedCatalog::start(&access).await;
                let catalog = catalog.context("cannot start the catalog")?;
                (Catalog::open(catalog.url().clone()), Some(catalog))
            }
        };
        let Catalog { url, token, oauth, warehouse, ca_bundle } = catalog;
        let mut secrets = vec![access.access_key.clone(), access.secret_key.clone()];
        secrets.extend(access.session_token.iter().chain(&token).cloned());
        let mut login = None;
        if let Some(oauth) = oauth {
            secrets.push(oauth.secret.clone());
            login = Some(oauth.log_in().await.context("cannot log in to the catalog")?);
        }
        let bearer_token =
            token.map(|it| watch::channel(it).1).or(login.as_ref().map(Login::token));
        let catalog = CatalogClient::new(&url)
            .with_token(bearer_token.clone())
            .with_warehouse(warehouse.clone())
            .with_ca_bundle(ca_bundle.clone());
        let upstreams = Upstreams::new(
            upstream(access.clone()),
            CatalogUpstream { url, bearer_token, warehouse, ca_bundle },
        )?;
        let started =
            Self { access, upstreams, catalog, prefix, store, embedded_catalog, login, secrets };
        started.check().await.map_err(|error| anyhow!(started.explain(&error)))?;
        Ok(started)
    }

    /// A folder of the bucket that nobody has used, with a slash at its end, and the id in its name.
    pub(crate) fn fresh_prefix(&self) -> (String, String) {
        let id = uuid::Uuid::new_v4().simple().to_string()[..16].to_owned();
        (format!("{}lakequake-{id}/", self.prefix), id)
    }

    /// Finds a wrong address or key before any client could be blamed for it.
    async fn check(&self) -> anyhow::Result<()> {
        if let Store::Outside = self.store {
            let unused = self.fresh_prefix().0;
            let first = self.access.client()?.list(Some(&unused.into())).try_next().await;
            first.context("cannot list the store's bucket")?;
        }
        if self.embedded_catalog.is_none() {
            self.catalog.connect().await.context("cannot reach the catalog")?;
        }
        Ok(())
    }

    /// An error as text that may be shown. Services quote keys and signed headers when they refuse.
    pub(crate) fn explain(&self, error: &anyhow::Error) -> String {
        // The store's client quotes each cause in its own message, which would bury the last one.
        let mut text = error.to_string();
        for cause in error.chain().map(|cause| cause.to_string()) {
            if !text.contains(&cause) {
                text = format!("{text}: {cause}");
            }
        }
        if let Some((head, rest)) = text.split_once("<Error>") {
            let code = rest.split_once("<Code>").and_then(|(_, code)| code.split('<').next());
            text = format!(
                "{}{}",
                head.split("<?xml").next().unwrap_or(head),
                code.unwrap_or_default()
            );
        }
        let issued = self.login.as_ref().map(Login::issued).unwrap_or_default();
        self.secrets
            .iter()
            .chain(&issued)
            .fold(text, |text, secret| text.replace(secret, "<secret>"))
    }

    /// The store and the catalog, for the result.
    pub(crate) fn describe(&self) -> (Service, Service) {
        let embedded = || Service::new("embedded", Some(env!("CARGO_PKG_VERSION")));
        let outside = |kind| Service::new(kind, None);
        let store = match &self.store {
            Store::Embedded(_) => embedded(),
            Store::Minio(minio, _) => Service::new("minio", Some(minio.version())),
            Store::Outside => outside("s3"),
        };
        (store, if self.embedded_catalog.is_some() { embedded() } else { outside("rest") })
    }

    /// Removes what one trial made, and nothing else.
    pub(crate) async fn clean_up(
        &self,
        prefix: &str,
        namespace: Option<&str>,
    ) -> anyhow::Result<()> {
        let dropped = match namespace {
            Some(namespace) => self.catalog.remove_namespace(namespace).await,
            None => Ok(()),
        };
        match &self.store {
            Store::Embedded(store) => store.remove_prefix(prefix)?,
            Store::Minio(..) | Store::Outside => self.access.remove_prefix(prefix).await?,
        }
        dropped.with_context(|| format!("the catalog keeps {}", namespace.unwrap_or_default()))
    }
}

fn upstream(access: StoreAccess) -> StoreUpstream {
    let StoreAccess { endpoint, region, bucket, access_key, secret_key, session_token, ca_bundle } =
        access;
    StoreUpstream { endpoint, region, bucket, access_key, secret_key, session_token, ca_bundle }
}
