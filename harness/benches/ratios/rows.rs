//! Reading and judging a Delta table's appends, beside only decoding their Parquet files.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use criterion::Criterion;
use lakequake_formats::{Files, Sender};
use lakequake_history::*;
use lakequake_oracles::{Judge, Judgement};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::rig::Rig;
use crate::table;

const FILES: i64 = 10;
const ROWS_IN_A_FILE: i64 = 100_000;

struct Table {
    objects: HashMap<String, Bytes>,
    inputs: Vec<RowSet>,
}

impl Files for Table {
    fn get(&self, path: &str) -> std::io::Result<Option<Bytes>> {
        Ok(self.objects.get(path).cloned())
    }
}

pub(crate) fn run(rig: &Rig) -> Result<()> {
    let folder = rig.new_folder()?;
    let criterion = Criterion::default().output_directory(&folder).sample_size(10);
    let mut criterion = criterion.warm_up_time(Duration::from_secs(1));
    let mut median_ms = |name: String, work: &dyn Fn() -> Result<()>| {
        work()?;
        criterion.bench_function(&name, |bencher| bencher.iter(work));
        let estimates = std::fs::read(folder.join(name).join("new/estimates.json"))?;
        let median =
            serde_json::from_slice::<Value>(&estimates)?["median"]["point_estimate"].take();
        anyhow::Ok(median.as_f64().context("criterion gave no median")? / 1e6)
    };
    // The first is Delta's default, and the second Iceberg's.
    for (name, codec) in
        [("snappy", Compression::SNAPPY), ("zstd", Compression::ZSTD(Default::default()))]
    {
        let table = Table::new(codec)?;
        let decode = median_ms(format!("decode-{name}"), &|| table.decode())?;
        let judge = median_ms(format!("judge-{name}"), &|| {
            let Judgement { findings, isolation, coverage, .. } = table.judge()?;
            ensure!(findings.is_empty() && isolation.is_some(), "{findings:?}");
            ensure!(coverage.commits == FILES as u64, "{coverage:?}");
            Ok(())
        })?;
        let ratio = judge / decode;
        println!(
            "{name}: judged {judge:.0} ms, decoded {decode:.0} ms: {ratio:.2} times the time.\n"
        );
    }
    Ok(())
}

fn paths(version: i64) -> [String; 2] {
    [format!("{version}.parquet"), format!("_delta_log/{version:020}.json")]
}

impl Table {
    fn new(codec: Compression) -> Result<Self> {
        let field = |(name, kind): &(&str, ColumnType)| {
            let kind = if *kind == ColumnType::Int { "integer".into() } else { kind.to_string() };
            json!({"name": name, "type": kind, "nullable": true, "metadata": {}})
        };
        let schema = json!({"type": "struct", "fields": rows::CORE.each_ref().map(field)});
        let metadata = json!({"metaData": {
            "id": "t", "format": {"provider": "parquet"}, "schemaString": schema.to_string(),
            "partitionColumns": [], "configuration": {},
        }});
        let protocol = json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}});
        let mut first = Some(format!("{protocol}\n{metadata}\n"));
        let mut table = Self { objects: HashMap::new(), inputs: Vec::new() };
        for version in 0..FILES {
            let keys = version * ROWS_IN_A_FILE..(version + 1) * ROWS_IN_A_FILE;
            let batch = table::batch(OperationId(version as i32), keys.clone())?;
            let properties = WriterProperties::builder().set_compression(codec).build();
            let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
            writer.write(&batch)?;
            let (content, [data, entry]) = (writer.into_inner()?, paths(version));
            let stats = json!({
                "numRecords": ROWS_IN_A_FILE,
                "minValues": {"key": keys.start, "part": "p0"},
                "maxValues": {"key": keys.end - 1, "part": "p1"},
            });
            let add = json!({"add": {
                "path": data, "size": content.len(), "partitionValues": {}, "modificationTime": 0,
                "dataChange": true, "stats": stats.to_string(),
            }});
            let actions = format!("{}{add}\n", first.take().unwrap_or_default());
            table.objects.extend([(data, content.into()), (entry, actions.into())]);
            table.inputs.push(table::rows(&batch)?);
        }
        Ok(table)
    }

    fn decode(&self) -> Result<()> {
        let mut rows = 0;
        for [data, _] in (0..FILES).map(paths) {
            for batch in ParquetRecordBatchReader::try_new(self.objects[&data].clone(), 8192)? {
                rows += batch?.num_rows() as i64;
            }
        }
        ensure!(rows == FILES * ROWS_IN_A_FILE);
        Ok(())
    }

    fn judge(&self) -> Result<Judgement> {
        let (mut judge, name) = (Judge::new(&BTreeSet::new()), Name::from("t"));
        let mut step = |body| judge.step(&Event { t_us: 0, table: Some(name.clone()), body });
        let mut follower = lakequake_formats::follower(Format::Delta, "s3://bucket/t");
        let tables = [(name.clone(), TableTerms { format: Format::Delta, retention_ms: 0 })].into();
        step(Body::Begun(Box::new(Terms { tables, ..Terms::default() })));
        for (version, rows) in (0..).zip(self.inputs.clone()) {
            let attempt = AttemptId(version as u64);
            step(table::invoked(attempt, table::append(rows)));
            let sender = Sender { attempt: Some(attempt), ..Sender::default() };
            for path in paths(version) {
                step(table::stored(attempt, &path, self.objects[&path].len() as u64, 0));
                follower.stored(&path, &sender, self)?.into_iter().for_each(&mut step);
            }
            step(table::returned(attempt, None));
        }
        Ok(judge.finish())
    }
}
