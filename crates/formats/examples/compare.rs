//! Holds our readers against another one, on a table that somebody else wrote.
//!
//! `compare FOLDER ROWS.parquet [METADATA.json]` follows the Delta log or the Hudi timeline in the
//! folder, or the Iceberg metadata file, and says whether the current rows equal those that the
//! other reader gave.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use lakequake_formats::{Files, Sender, follower};
use lakequake_history::{Body, Format, MAIN, RowSet, Schema};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Folder(PathBuf);

impl Files for Folder {
    /// Test tables often have paths relative to the working folder.
    fn get(&self, path: &str) -> io::Result<Option<Bytes>> {
        Ok(fs::read(self.0.join(path)).or_else(|_| fs::read(path)).ok().map(Bytes::from))
    }
}

/// Gives the reader the files of the table's log, in the order in which they were written.
fn logged(folder: &Folder) -> Result<Vec<Body>> {
    let listed = |within: &str| -> Vec<String> {
        let files = fs::read_dir(folder.0.join(within)).into_iter().flatten().flatten();
        files.map(|it| format!("{within}/{}", it.file_name().display())).collect()
    };
    let (format, first, mut log) = match listed(".hoodie") {
        old if old.is_empty() => {
            (Format::Delta, listed("_delta_log/_sidecars"), listed("_delta_log"))
        }
        old => {
            let properties = vec![".hoodie/hoodie.properties".to_owned()];
            (Format::Hudi, properties, [old, listed(".hoodie/timeline")].concat())
        }
    };
    // From Hudi's table version 8 on, a name ends with the time at which its instant completed.
    log.sort_by_key(|path| path.rsplit(['/', '_']).next().map(str::to_owned));
    let mut table = follower(format, &fs::canonicalize(&folder.0)?.to_string_lossy());
    let mut events = Vec::new();
    for path in first.iter().chain(&log) {
        events.extend(table.stored(path, &Sender::default(), folder)?);
    }
    events.extend(table.finish());
    Ok(events)
}

fn iceberg(folder: &Folder, file: &str) -> Result<Vec<Body>> {
    let metadata: Value = serde_json::from_slice(&fs::read(file)?)?;
    let mut table = follower(Format::Iceberg, metadata["location"].as_str().unwrap_or_default());
    let reply = json!({"metadata-location": file, "metadata": metadata}).to_string();
    Ok(table.committed(b"", reply.as_bytes(), &Sender::default(), folder)?)
}

/// The current rows, with their cells labelled by column name. Flaws are printed.
fn rows(events: Vec<Body>) -> Result<RowSet> {
    let (mut snapshots, mut head, mut schema) = (HashMap::new(), None, Schema::default());
    for event in events {
        match event {
            Body::Unjudgeable { feature } => return Err(format!("unjudgeable: {feature}").into()),
            Body::Flawed(flaw) => println!("flaw in {}: {}", flaw.path, flaw.detail),
            Body::Published(publication) => {
                head = Some(publication.refs.get(MAIN).map(|main| main.snapshot));
                schema = publication.schema.unwrap_or(schema);
                snapshots.extend(publication.snapshots.into_iter().map(|it| (it.id, it)));
            }
            _ => {}
        }
    }
    let head = head.ok_or("unjudgeable: no version could be followed from the table's start")?;
    let line = std::iter::successors(head, |id| snapshots[id].parent).map(|id| &snapshots[&id]);
    if line.clone().any(|snapshot| snapshot.opaque) {
        return Err("unjudgeable: a file of some version is missing or unreadable".into());
    }
    let added = RowSet::sum(line.clone().map(|snapshot| &snapshot.added));
    let name =
        |id: &str| schema.0.iter().find(|it| it.id == id).map(|it| Arc::new(it.name.clone()));
    let rows = added.minus(&RowSet::sum(line.map(|snapshot| &snapshot.removed)));
    Ok(rows.iter().map(|row| row.relabelled(name)).collect())
}

fn compare(arguments: &[String]) -> Result<usize> {
    let (events, theirs) = match arguments {
        [folder, theirs] => (logged(&Folder(folder.into()))?, theirs),
        [folder, theirs, metadata] => (iceberg(&Folder(folder.into()), metadata)?, theirs),
        _ => return Err("usage: compare FOLDER ROWS.parquet [METADATA.json]".into()),
    };
    let ours = rows(events)?;
    let theirs = follower(Format::Delta, "/").rows_in(fs::read(theirs)?.into());
    let (extra, lacking) =
        RowSet::net(&ours, &theirs.ok_or("cannot read the other reader's rows")?);
    match extra.first().or(lacking.first()) {
        Some(row) => {
            Err(format!("{} extra rows and {} lacking, as {row}", extra.len(), lacking.len())
                .into())
        }
        None => Ok(ours.len()),
    }
}

fn main() -> ExitCode {
    let outcome = compare(&Vec::from_iter(std::env::args().skip(1)));
    match &outcome {
        Ok(count) => println!("the same {count} rows"),
        Err(error) => println!("{error}"),
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
