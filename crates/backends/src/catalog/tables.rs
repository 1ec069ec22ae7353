//! Changes to tables. Each checks, writes and swaps while it holds the lock of the table's name.
//! A load takes no such lock, and sees the version before or the version after.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use super::builder::{Builder, Update};
use super::create::{self, CreateRequest};
use super::metadata::Metadata;
use super::refusal::{Result, require};
use super::registry::{Registry, TableName};
use super::requirement::Requirement;
use super::warehouse::{Version, Warehouse, load_reply, to_json};

#[derive(Deserialize)]
pub(super) struct CommitRequest {
    requirements: Vec<Requirement>,
    updates: Vec<Update>,
}

pub(super) struct Catalog {
    warehouse: Warehouse,
    registry: Mutex<Registry>,
    locks: Mutex<BTreeMap<TableName, Weak<AsyncMutex<()>>>>,
}

impl Catalog {
    pub(super) fn new(warehouse: Warehouse) -> Self {
        Self { warehouse, registry: Mutex::default(), locks: Mutex::default() }
    }

    pub(super) fn registry(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock()
    }

    async fn lock(&self, table: &TableName) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(table).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(table.clone(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    pub(super) async fn create(&self, table: &TableName, request: CreateRequest) -> Result<Bytes> {
        let _lock = self.lock(table).await;
        self.registry().check_free(table)?;
        let staged = request.stage_create == Some(true);
        let metadata = request.into_metadata(self.warehouse.default_location(table))?;
        if staged {
            return Ok(load_reply(None, &to_json(&metadata)));
        }
        self.publish(table, metadata, None).await
    }

    pub(super) async fn commit(&self, table: &TableName, request: CommitRequest) -> Result<Bytes> {
        let CommitRequest { requirements, updates } = request;
        let creates = requirements.iter().filter(|r| matches!(r, Requirement::Create)).count();
        require!(creates == 0 || creates == requirements.len(), "assert-create must stand alone");
        let _lock = self.lock(table).await;
        let found = self.registry().table(table);
        if found.is_err() && creates > 0 {
            self.registry().check_free(table)?;
            return self.publish(table, create::from_updates(updates)?, None).await;
        }
        let base = found?;
        requirements.iter().try_for_each(|requirement| requirement.check(&base.metadata))?;
        match Builder::run(base.metadata.clone(), updates)? {
            Some(metadata) => self.publish(table, metadata, Some(&base)).await,
            None => Ok(base.reply.clone()),
        }
    }

    pub(super) async fn register(
        &self,
        table: &TableName,
        file: String,
        overwrite: bool,
    ) -> Result<Bytes> {
        let _lock = self.lock(table).await;
        if !overwrite {
            self.registry().check_free(table)?;
        }
        self.swap(table, self.warehouse.read(file).await?)
    }

    pub(super) async fn drop_table(&self, table: &TableName) -> Result<()> {
        let _lock = self.lock(table).await;
        self.registry().drop_table(table).map(drop)
    }

    pub(super) async fn rename(&self, from: &TableName, to: &TableName) -> Result<()> {
        if from == to {
            return self.registry().table(from).map(drop);
        }
        // Always in the same order, so that two renames cannot wait for each other.
        let _locks = (self.lock(from.min(to)).await, self.lock(from.max(to)).await);
        let mut registry = self.registry();
        registry.table(from)?;
        registry.check_free(to)?;
        let version = registry.drop_table(from)?;
        registry.set_table(to, version)
    }

    async fn publish(
        &self,
        table: &TableName,
        metadata: Metadata,
        base: Option<&Version>,
    ) -> Result<Bytes> {
        let (version, stale_files) = self.warehouse.write(metadata, base).await?;
        let reply = self.swap(table, version)?;
        self.warehouse.delete(stale_files).await;
        Ok(reply)
    }

    fn swap(&self, table: &TableName, version: Version) -> Result<Bytes> {
        let reply = version.reply.clone();
        self.registry().set_table(table, Arc::new(version))?;
        Ok(reply)
    }
}
