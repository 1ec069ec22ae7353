//! A table as one listing shows it, and the next instant on it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, ensure};
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::{concat_batches, filter_record_batch};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::{Value, json};

use crate::log::{Block, from_parquet, to_parquet};

pub(crate) const PROPERTIES: &str = ".hoodie/hoodie.properties";

pub(crate) struct Table<'a> {
    store: &'a dyn ObjectStore,
    files: Vec<String>,
    completed: BTreeSet<String>,
    /// The instant under which it writes.
    pub(crate) instant: String,
    written: Vec<Value>,
}

/// A file group's latest slice.
pub(crate) struct Slice {
    pub(crate) group: String,
    base_instant: String,
    /// The record key is the first column.
    base: RecordBatch,
    pub(crate) blocks: Vec<Block>,
    last_log: u32,
}

impl<'a> Table<'a> {
    /// `store` has the table at its root.
    pub(crate) async fn open(store: &'a dyn ObjectStore) -> Result<Self> {
        let listing = store.list(None).map_ok(|object| object.location.to_string());
        let files: Vec<String> = listing.try_collect().await?;
        ensure!(files.iter().any(|file| file == PROPERTIES), "there is no table");
        let instant_of = |file: &String| {
            let (instant, action) = file.strip_prefix(".hoodie/")?.split_once('.')?;
            action.ends_with("commit").then(|| instant.to_owned())
        };
        let completed: BTreeSet<String> = files.iter().filter_map(instant_of).collect();
        let now = || chrono::Utc::now().format("%Y%m%d%H%M%S%3f").to_string();
        let is_new = |instant: &String| completed.last() < Some(instant);
        let instant = std::iter::repeat_with(now).find(is_new).unwrap_or_default();
        Ok(Self { store, files, completed, instant, written: Vec::new() })
    }

    async fn get(&self, file: &str) -> Result<Bytes> {
        Ok(self.store.get(&Path::from(file)).await?.bytes().await?)
    }

    pub(crate) async fn slices(&self, with_failed_writes: bool) -> Result<Vec<Slice>> {
        let counts = |instant: &str| with_failed_writes || self.completed.contains(instant);
        let mut latest: BTreeMap<&str, &str> = BTreeMap::new();
        for stem in self.files.iter().filter_map(|file| file.strip_suffix(".parquet")) {
            if let Some((group, instant)) = stem.split_once("_0-0-0_").filter(|it| counts(it.1)) {
                let known = latest.entry(group).or_default();
                *known = instant.max(known);
            }
        }
        let mut slices = Vec::new();
        for (group, base_instant) in latest {
            let prefix = format!(".{group}_{base_instant}.log.");
            let number = |file: &str| file.strip_prefix(&prefix)?.split('_').next()?.parse().ok();
            let logs: BTreeMap<u32, &String> =
                self.files.iter().filter_map(|file| Some((number(file)?, file))).collect();
            let mut blocks = Vec::new();
            for file in logs.values() {
                let (instant, block) = Block::decode(self.get(file).await?)?;
                blocks.extend(counts(&instant).then_some(block));
            }
            slices.push(Slice {
                base: from_parquet(self.get(&base_name(group, base_instant)).await?)?,
                group: group.to_owned(),
                base_instant: base_instant.to_owned(),
                blocks,
                last_log: logs.keys().copied().max().unwrap_or(0),
            });
        }
        Ok(slices)
    }

    pub(crate) async fn write_base(&mut self, group: &str, records: &RecordBatch) -> Result<()> {
        let file = base_name(group, &self.instant);
        self.write(file, to_parquet(records)?, records.num_rows()).await
    }

    pub(crate) async fn write_log(&mut self, slice: &Slice, block: Block) -> Result<()> {
        let Slice { group, base_instant, last_log, .. } = slice;
        let file = format!(".{group}_{base_instant}.log.{}_0-0-0", last_log + 1);
        let rows = if let Block::Data(records) = &block { records.num_rows() } else { 0 };
        self.write(file, block.encode(&self.instant)?, rows).await
    }

    async fn write(&mut self, file: String, content: Vec<u8>, rows: usize) -> Result<()> {
        self.written
            .push(json!({"path": file, "numWrites": rows, "fileSizeInBytes": content.len()}));
        self.store.put(&Path::from(file), content.into()).await?;
        Ok(())
    }

    /// Completes the instant, if it wrote anything.
    pub(crate) async fn commit(self, action: &str, operation: &str) -> Result<()> {
        if !self.written.is_empty() {
            let stats = json!({"": self.written});
            let metadata = json!({"operationType": operation, "partitionToWriteStats": stats});
            let file = Path::from(format!(".hoodie/{}.{action}", self.instant));
            self.store.put(&file, metadata.to_string().into()).await?;
        }
        Ok(())
    }
}

impl Slice {
    pub(crate) fn records(&self) -> Result<RecordBatch> {
        let mut records = self.base.clone();
        for block in &self.blocks {
            let (gone, new): (HashSet<String>, _) = match block {
                Block::Data(new) => (record_keys(new).collect(), Some(new)),
                Block::Delete(keys) => (keys.iter().cloned().collect(), None),
            };
            let kept: Vec<bool> = record_keys(&records).map(|key| !gone.contains(&key)).collect();
            let kept = filter_record_batch(&records, &BooleanArray::from(kept))?;
            records = concat_batches(&kept.schema(), [&kept].into_iter().chain(new))?;
        }
        Ok(records)
    }
}

pub(crate) fn record_keys(records: &RecordBatch) -> impl Iterator<Item = String> {
    records.column(0).as_string::<i32>().iter().flatten().map(str::to_owned)
}

fn base_name(group: &str, instant: &str) -> String {
    format!("{group}_0-0-0_{instant}.parquet")
}
