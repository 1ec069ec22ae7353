//! What lasts for a connection, and what lasts for one attempt at an operation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use lakequake_history::protocol::{Connection, TableAddress};
use uuid::Uuid;

use crate::catalog::Catalog;
use crate::defect::Defect;
use crate::manifests::Parsed;
use crate::store::Store;
use crate::table::Table;

const DEFAULT_COMMIT_RETRIES: u32 = 16;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The error for what this client cannot do.
#[derive(Debug, thiserror::Error)]
#[error("iceberg-reference does not support {0}")]
pub(crate) struct Unsupported(pub(crate) String);

pub(crate) struct Client {
    connection: Connection,
    http: reqwest::Client,
    defect: Option<Defect>,
    pub(crate) catalog: Catalog,
    pub(crate) commit_retries: u32,
    pub(crate) parsed: Parsed,
}

impl Client {
    pub(crate) fn new(connection: Connection, defect: Option<Defect>) -> Result<Self> {
        let mut commit_retries = DEFAULT_COMMIT_RETRIES;
        for (name, value) in &connection.settings {
            if name != "commit_retries" {
                bail!("unknown setting {name:?}: the only one is commit_retries");
            }
            commit_retries = value.parse().context("commit_retries must be a whole number")?;
        }
        // All traffic is plain HTTP, and loading the system's certificates is slow.
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_built_in_root_certs(false)
            .timeout(REQUEST_TIMEOUT)
            .build()?;
        let catalog = Catalog::new(http.clone(), &connection.catalog)?;
        Ok(Self { connection, http, defect, catalog, commit_retries, parsed: Parsed::default() })
    }
}

pub(crate) struct Session<'a> {
    pub(crate) client: &'a Client,
    pub(crate) address: TableAddress,
    pub(crate) store: Store,
    pub(crate) held: Option<Rc<Table>>,
    /// Set before each commit or deletion is sent, and cleared only by proof that it did nothing.
    /// While it is set, no error is a refusal.
    pub(crate) may_have_changed: Cell<bool>,
    /// The uploads that [`Defect::CommitBeforeFile`] holds back.
    pub(crate) postponed: RefCell<Vec<(String, Bytes)>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        client: &'a Client,
        address: TableAddress,
        held: Option<Rc<Table>>,
    ) -> Result<Self> {
        let store = Store::new(client.http.clone(), &client.connection, &address.location)?;
        let (may_have_changed, postponed) = Default::default();
        Ok(Self { client, address, store, held, may_have_changed, postponed })
    }

    pub(crate) fn has(&self, defect: Defect) -> bool {
        self.client.defect == Some(defect)
    }

    /// The version that the operation starts from.
    pub(crate) async fn open(&self) -> Result<Rc<Table>> {
        match &self.held {
            Some(table) => Ok(table.clone()),
            None => self.load().await,
        }
    }

    /// The catalog's current version.
    pub(crate) async fn load(&self) -> Result<Rc<Table>> {
        let table = self.client.catalog.load(&self.address).await?;
        Ok(Rc::new(table.context("the table does not exist")?))
    }

    pub(crate) async fn delete(&self, locations: Vec<String>) -> Result<()> {
        self.may_have_changed.set(true);
        self.store.delete(locations).await
    }
}

/// Waits a few milliseconds, at random so that rivals fall out of step.
pub(crate) async fn back_off(round: u32) {
    let ceiling_ms = 2 << round.min(4);
    let wait_ms = Uuid::new_v4().as_bytes()[0] % ceiling_ms;
    tokio::time::sleep(Duration::from_millis(wait_ms.into())).await;
}
