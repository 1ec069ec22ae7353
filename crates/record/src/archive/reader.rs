//! Reads a stored history back.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::mpsc::{channel, sync_channel};

use anyhow::{Context, bail};
use lakequake_history::{Event, RowSet};

use super::batches::{SetReader, StoredSet};
use super::recent::Recent;
use super::{EVENTS_FILE, ROWS_FILE};

const LONGEST_EVENT_BYTES: u64 = 256 << 20;
/// The reading thread hands on this many events at a time, or fewer if they have this many rows.
const PARCEL_EVENTS: usize = 512;
const PARCEL_ROWS: usize = 65_536;

/// Gives each event of a stored history to `take`, with its rows loaded. Another thread reads ahead.
pub fn read(folder: &Path, mut take: impl FnMut(&Event)) -> anyhow::Result<()> {
    // Each parcel goes back to be emptied, since memory is freed fastest by the thread that took it.
    let ((send, full), (give_back, used)) = (sync_channel::<Vec<Event>>(1), channel());
    let read = move || {
        let (mut sets, mut recent) = (SetReader::new(folder.join(ROWS_FILE)), Recent::default());
        let (mut parcel, mut size) = (Vec::new(), 0);
        let outcome = read_events(folder, &[], |mut event| {
            for rows in event.body.row_sets_mut() {
                if let Some(name) = rows.name {
                    *rows = load(name, &mut sets, &mut recent)?;
                    size += rows.len();
                }
            }
            parcel.push(event);
            if parcel.len() == PARCEL_EVENTS || size >= PARCEL_ROWS {
                let mut next: Vec<Event> = used.try_iter().last().unwrap_or_default();
                next.clear();
                size = 0;
                send.send(std::mem::replace(&mut parcel, next)).ok().context("nobody listens")?;
            }
            Ok(())
        });
        let _ = send.send(parcel);
        outcome
    };
    std::thread::scope(|scope| {
        let reader = scope.spawn(read);
        for parcel in full {
            parcel.iter().for_each(&mut take);
            let _ = give_back.send(parcel);
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The same with no rows. A last line that was cut off is left out, and events of the `unwanted`
/// kinds may be.
pub fn read_events(
    folder: &Path,
    unwanted: &[&str],
    mut take: impl FnMut(Event) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let path = folder.join(EVENTS_FILE);
    let mut lines = BufReader::with_capacity(
        1 << 16,
        File::open(&path).with_context(|| format!("cannot open {}", path.display()))?,
    );
    let mut line = Vec::new();
    for number in 1u64.. {
        line.clear();
        let at = || format!("{}:{number}", path.display());
        let length =
            (&mut lines).take(LONGEST_EVENT_BYTES).read_until(b'\n', &mut line).with_context(at)?;
        if unwanted.iter().any(|kind| is_of_kind(&line, kind)) {
            continue;
        }
        let event: Event = match serde_json::from_slice(&line) {
            Ok(event) => event,
            Err(_) if length as u64 == LONGEST_EVENT_BYTES => {
                bail!("{}: the line is longer than the limit of 256 MiB", at())
            }
            Err(_) if !line.ends_with(b"\n") => break,
            Err(error) => bail!("{}: this is no event: {error}", at()),
        };
        take(event).with_context(at)?;
    }
    Ok(())
}

/// Looks at the line as the writer lays it out: a time, a table's name, and then the event.
fn is_of_kind(line: &[u8], kind: &str) -> bool {
    let mut parts = line.split(|&byte| byte == b'"').skip(7);
    parts.next() == Some(b"event") && parts.nth(1) == Some(kind.as_bytes())
}

fn load(name: u64, sets: &mut SetReader, recent: &mut Recent) -> anyhow::Result<RowSet> {
    if let Some(rows) = recent.get(name) {
        return Ok(rows.clone());
    }
    let StoredSet { base, added, removed } =
        sets.read(name).with_context(|| format!("cannot read set {name} of {ROWS_FILE}"))?;
    let rows = match base {
        Some(base) => recent
            .get(base)
            .with_context(|| format!("set {name} builds on an unknown one"))?
            .minus(&removed)
            .plus(&added),
        None => added,
    };
    recent.remember(rows.clone(), base);
    Ok(rows)
}
