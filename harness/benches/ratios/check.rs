//! `lakequake check` on a long history, beside only parsing its lines.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use lakequake_history::{Value, *};
use lakequake_record::archive;

use crate::rig::{Rig, lakequake};
use crate::table;

const LIVE_FILES: usize = 10;
const ROWS_IN_A_FILE: i64 = 10;
const FILE_BYTES: u64 = 2000;

pub(crate) fn run(rig: &Rig) -> Result<()> {
    let scenario = rig.scenario("script: [append]")?;
    let stored =
        rig.measure(lakequake("run").arg(scenario).args(["--client", "delta-rs"]), &[0])?;
    let (trial, mut setup) = (stored.first_trial(), Vec::new());
    archive::read(&trial, |event| setup.push(event.clone()))?;
    let load = setup.iter().position(|event| event.body == Body::Phase(Phase::Load));
    setup.truncate(load.context("the trial has no load")? + 1);

    println!("| Operations | Lines | Parsing, s | `check`, s | Ratio | Its CPU, s | Peak MiB |");
    println!("{}|", "|---".repeat(7));
    for operations in [100_000, 1_000_000] {
        fs::remove_dir_all(&trial)?;
        Author::write(&trial, setup.clone(), operations)?;
        let started = Instant::now();
        let lines = parse(&trial.join(archive::EVENTS_FILE))?;
        let parse_s = started.elapsed().as_secs_f64();
        let run = rig.measure(lakequake("check").arg(&stored.folder), &[0])?;
        let (check_s, ratio) = (run.wall_s, run.wall_s / parse_s);
        print!("| {operations} | {lines} | {parse_s:.1} | {check_s:.1} | {ratio:.2} ");
        println!("| {:.1} | {:.0} |", run.own_cpu_s, run.peak_mib);
    }
    Ok(fs::remove_dir_all(&trial)?)
}

fn parse(path: &Path) -> Result<usize> {
    let (mut file, mut line, mut count) = (BufReader::new(File::open(path)?), Vec::new(), 0);
    while file.read_until(b'\n', &mut line)? > 0 {
        std::hint::black_box(serde_json::from_slice::<Event>(&line)?);
        count += 1;
        line.clear();
    }
    Ok(count)
}

/// Goes on from a real trial's setup as a right client would: append, read, delete, read.
struct Author {
    archive: archive::Writer,
    now_us: u64,
    attempt: AttemptId,
    version: u32,
    files: VecDeque<(String, RowSet)>,
    columns: Vec<String>,
}

impl Author {
    fn write(trial: &Path, setup: Vec<Event>, operations: u64) -> Result<()> {
        let (mut archive, mut now_us) = (archive::Writer::create(trial)?, 0);
        for mut event in setup {
            archive.append(&mut event)?;
            now_us = event.t_us;
        }
        let columns = rows::CORE.map(|(name, _)| name.to_owned()).into();
        let (attempt, files) = (AttemptId(1), VecDeque::new());
        let mut author = Self { archive, now_us, attempt, version: 0, files, columns };
        while author.attempt.0 < operations {
            author.append()?;
            author.read()?;
            if author.files.len() > LIVE_FILES {
                author.delete()?;
                author.read()?;
            }
        }
        author.emit(Body::Phase(Phase::Ended))?;
        author.archive.flush()
    }

    fn emit(&mut self, body: Body) -> Result<()> {
        self.now_us += 1000;
        self.archive.append(&mut Event { t_us: self.now_us, table: Some("main".into()), body })
    }

    fn request(&mut self, path: String, access: Access) -> Result<()> {
        let is_write = access == Access::Write;
        if is_write {
            self.emit(table::stored(self.attempt, &path, FILE_BYTES, self.now_us))?;
        }
        let class = lakequake_formats::classify(Format::Delta, &path);
        self.emit(Body::Request(Request {
            id: RequestId(self.now_us),
            actor: "writer".into(),
            attempt: Some(self.attempt),
            method: if is_write { "PUT" } else { "GET" }.to_owned(),
            path,
            point: Point { class, access, occurrence: 1, step: Step::Whole, resend: 0 },
            arrived_us: self.now_us,
            upstream_status: Some(200),
            status: Some(200),
            ending: Ending::Replied,
            sent_bytes: if is_write { FILE_BYTES } else { 0 },
            received_bytes: if is_write { 0 } else { FILE_BYTES },
        }))
    }

    fn entry(&self) -> String {
        format!("_delta_log/{:020}.json", self.version)
    }

    /// A real client makes more requests, which would cost more to parse than to judge.
    fn begin(&mut self, operation: Operation<RowSet>) -> Result<()> {
        self.attempt.0 += 1;
        self.emit(table::invoked(self.attempt, operation))?;
        let log =
            ["_delta_log/_last_checkpoint".to_owned(), "_delta_log/".to_owned(), self.entry()];
        log.into_iter().try_for_each(|path| self.request(path, Access::Read))
    }

    fn append(&mut self) -> Result<()> {
        let (id, first) = (self.attempt.0 + 1, i64::from(self.version) * ROWS_IN_A_FILE);
        let batch = table::batch(OperationId(id as i32), first..first + ROWS_IN_A_FILE)?;
        let (rows, path) =
            (table::rows(&batch)?, format!("part-00000-{id:036}-c000.snappy.parquet"));
        self.begin(table::append(rows.clone()))?;
        self.request(path.clone(), Access::Write)?;
        self.files.push_back((path.clone(), rows.clone()));
        self.commit(|publication| {
            let snapshot = &mut publication.snapshots[0];
            (snapshot.added, snapshot.files_added) = (rows, vec![path.clone()]);
            publication.protects.push(FileRef { path, class: Class::Data, size: Some(FILE_BYTES) });
        })
    }

    fn delete(&mut self) -> Result<()> {
        let (path, rows) = self.files.pop_front().context("there is no file")?;
        let below = Comparison::Below(Value::Integer(rows[0].key + ROWS_IN_A_FILE));
        let filter = Filter::default().and("key", below);
        self.begin(Operation::Delete { filter, branch: None })?;
        self.commit(|publication| {
            publication.snapshots[0].removed = rows;
            publication.releases.push(Release { path, tombstone_ms: Some(0) });
        })
    }

    fn commit(&mut self, change: impl FnOnce(&mut Publication)) -> Result<()> {
        let parent = Some(SnapshotId(self.version));
        self.version += 1;
        self.request(self.entry(), Access::Write)?;
        let (id, live_files) = (SnapshotId(self.version), self.files.len() as u64);
        let mut publication = Publication {
            path: self.entry(),
            attempt: Some(self.attempt),
            answered_us: self.now_us,
            snapshots: vec![Snapshot {
                id,
                parent,
                version: self.version.into(),
                added: RowSet::default(),
                removed: RowSet::default(),
                files_added: Vec::new(),
                live_files,
                live_bytes: live_files * FILE_BYTES,
                opaque: false,
            }],
            refs: [(MAIN.to_owned(), Ref { kind: RefKind::Branch, snapshot: id })].into(),
            ..Publication::default()
        };
        change(&mut publication);
        self.emit(Body::Published(Box::new(publication)))?;
        self.emit(table::returned(self.attempt, None))
    }

    fn read(&mut self) -> Result<()> {
        self.begin(Operation::Read {
            filter: Filter::default(),
            at: None,
            scan: Default::default(),
        })?;
        for path in Vec::from_iter(self.files.iter().take(2).map(|(path, _)| path.clone())) {
            self.request(path, Access::Read)?;
        }
        let rows = RowSet::sum(self.files.iter().map(|(_, rows)| rows));
        let observed = Observed::Rows { rows, columns: self.columns.clone() };
        self.emit(table::returned(self.attempt, Some(observed)))
    }
}
