//! A trial's history on disk: `history.jsonl` holds the events, and `rows.arrows` the sets of rows
//! that they name. Both are only ever appended to, and rows are written before the event that
//! names them, so a history that is cut off anywhere can be read up to the cut.

mod batches;
mod reader;
mod recent;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use lakequake_history::{Body, Event, Observed, RowSet};

use self::batches::{SetWriter, StoredSet};
pub use self::batches::{pack, unpack};
pub use self::reader::{read, read_events};
use self::recent::Recent;

pub const EVENTS_FILE: &str = "history.jsonl";
const ROWS_FILE: &str = "rows.arrows";

pub struct Writer {
    events: BufWriter<File>,
    sets: SetWriter<BufWriter<File>>,
    recent: Recent,
}

impl Writer {
    pub fn create(folder: &Path) -> anyhow::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let events = BufWriter::new(File::create_new(folder.join(EVENTS_FILE))?);
        Ok(Self {
            events,
            sets: SetWriter::new(BufWriter::new(File::create_new(folder.join(ROWS_FILE))?))?,
            recent: Recent::default(),
        })
    }

    /// Gives the event's sets of rows their names, and appends it.
    pub fn append(&mut self, event: &mut Event) -> anyhow::Result<()> {
        let is_read = matches!(&event.body, Body::Returned(returned) if matches!(returned.observed, Some(Observed::Rows { .. })));
        for rows in event.body.row_sets_mut() {
            rows.name = if rows.is_empty() { None } else { Some(self.store(rows, is_read)?) };
        }
        serde_json::to_writer(&mut self.events, event)?;
        Ok(self.events.write_all(b"\n")?)
    }

    /// A read mostly repeats the one before it, and is stored as its difference from that.
    fn store(&mut self, rows: &RowSet, is_read: bool) -> anyhow::Result<u64> {
        if let Some(name) = self.recent.name_of(rows) {
            return Ok(name);
        }
        let similar = self.recent.most_like(rows).filter(|_| is_read).map(|(name, base)| {
            let (added, removed) = RowSet::net(rows, base);
            StoredSet { base: Some(name), added, removed }
        });
        let whole = || StoredSet { base: None, added: rows.clone(), removed: RowSet::default() };
        let stored = similar
            .filter(|stored| stored.added.len() + stored.removed.len() < rows.len() / 2)
            .unwrap_or_else(whole);
        let name = self.recent.remember(rows.clone(), stored.base);
        self.sets.write(name, &stored)?;
        Ok(name)
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        Ok(self.events.flush()?)
    }
}
