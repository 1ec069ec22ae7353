//! Sets of rows as the record batches of one Arrow IPC stream. A batch belongs to one set.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, ensure};
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, Int64Array, MapBuilder, RecordBatch,
    StringArray, StringBuilder, UInt64Array, UInt64Builder,
};
use arrow::datatypes::{Field, Int32Type, Int64Type, Schema, SchemaRef, UInt64Type};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::{
    DictionaryTracker, IpcDataGenerator, IpcWriteContext, IpcWriteOptions, StreamWriter,
    write_message,
};
use arrow::ipc::{CompressionType, MetadataVersion};
use lakequake_history::rows::{Decoder, sorted_cells};
use lakequake_history::{Row, RowSet, Value};

use crate::ipc::Batches;

const BATCH_ROWS: usize = 65_536;
/// Compressing a smaller batch saves little, and takes longer than all else that is done with it.
const FEWEST_PACKED_ROWS: usize = 128;

static SCHEMA: LazyLock<SchemaRef> =
    LazyLock::new(|| encode(0, None, false, &[]).expect("no rows fit a batch").schema());

/// A set as its difference from an earlier one, or from nothing.
pub(super) struct StoredSet {
    pub base: Option<u64>,
    pub added: RowSet,
    pub removed: RowSet,
}

pub(super) struct SetWriter<W> {
    sink: W,
    context: IpcWriteContext,
}

impl<W: Write> SetWriter<W> {
    pub(super) fn new(mut sink: W) -> anyhow::Result<Self> {
        StreamWriter::try_new(&mut sink, &SCHEMA)?;
        Ok(Self { sink, context: IpcWriteContext::default() })
    }

    pub(super) fn write(&mut self, name: u64, set: &StoredSet) -> anyhow::Result<()> {
        for (is_removed, rows) in [(false, &set.added), (true, &set.removed)] {
            for chunk in rows.chunks(BATCH_ROWS) {
                let codec = (chunk.len() >= FEWEST_PACKED_ROWS).then_some(CompressionType::ZSTD);
                let options = IpcWriteOptions::try_new(8, false, MetadataVersion::V5)?;
                let options = options.try_with_compression(codec)?;
                let (_, message) = IpcDataGenerator::default().encode(
                    &encode(name, set.base, is_removed, chunk)?,
                    &mut DictionaryTracker::new(false),
                    &options,
                    &mut self.context,
                )?;
                write_message(&mut self.sink, message, &options)?;
            }
        }
        Ok(self.sink.flush()?)
    }
}

/// One set as a stream of its own.
pub fn pack(rows: &RowSet) -> anyhow::Result<Vec<u8>> {
    let mut writer = SetWriter::new(Vec::new())?;
    writer.write(0, &StoredSet { base: None, added: rows.clone(), removed: RowSet::default() })?;
    Ok(writer.sink)
}

pub fn unpack(stream: &[u8]) -> anyhow::Result<RowSet> {
    let (mut texts, mut rows) = (Decoder::default(), Vec::new());
    for batch in StreamReader::try_new(stream, None)? {
        decode(&batch?, &mut texts, &mut rows)?;
    }
    Ok(RowSet::new(rows))
}

fn encode(
    name: u64,
    base: Option<u64>,
    is_removed: bool,
    rows: &[Row],
) -> anyhow::Result<RecordBatch> {
    let mut cells = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for row in rows {
        for (label, value) in row.cells() {
            cells.keys().append_value(label.as_str());
            cells.values().append_value(serde_json::to_string(value)?);
        }
        cells.append(true)?;
    }
    let columns: [(&str, ArrayRef); 10] = [
        ("set", Arc::new(UInt64Array::from_value(name, rows.len()))),
        (
            "base",
            Arc::new(base.map_or_else(
                || UInt64Array::new_null(rows.len()),
                |base| UInt64Array::from_value(base, rows.len()),
            )),
        ),
        ("removed", Arc::new(BooleanArray::from(vec![is_removed; rows.len()]))),
        ("key", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.key)))),
        ("part", Arc::new(StringArray::from_iter(rows.iter().map(Row::part)))),
        ("origin", Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.origin)))),
        ("ordinal", Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.ordinal)))),
        (
            "payload_digest",
            Arc::new(UInt64Array::from_iter_values(rows.iter().map(|row| row.payload))),
        ),
        ("trail", Arc::new(StringArray::from_iter_values(rows.iter().map(Row::trail)))),
        ("cells", Arc::new(cells.finish())),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, values)| (name, values, true)),
    )?)
}

/// Opens its file at the first read, since a history without rows needs none.
pub(super) struct SetReader {
    path: PathBuf,
    batches: Option<Batches>,
    /// The first batch of the next set.
    ahead: Option<RecordBatch>,
}

impl SetReader {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, batches: None, ahead: None }
    }

    /// Reads the next set, which must be the one of this name.
    pub(super) fn read(&mut self, name: u64) -> anyhow::Result<StoredSet> {
        let batches = match &mut self.batches {
            Some(batches) => batches,
            unopened => {
                let batches = unopened.insert(Batches::new(File::open(&self.path)?));
                self.ahead = batches.next_batch()?;
                ensure!(
                    self.ahead.as_ref().is_none_or(|batch| is_ours(&batch.schema())),
                    "the file has other columns than lakequake writes"
                );
                batches
            }
        };
        let belongs = |batch: &mut RecordBatch| {
            batch.column(0).as_primitive::<UInt64Type>().values().first() == Some(&name)
        };
        let (mut base, mut added, mut removed) = (None, Vec::new(), Vec::new());
        let mut texts = Decoder::default();
        while let Some(batch) = self.ahead.take_if(belongs) {
            self.ahead = batches.next_batch()?;
            base = batch.column(1).as_primitive::<UInt64Type>().iter().next().flatten();
            decode(
                &batch,
                &mut texts,
                if batch.column(2).as_boolean().value(0) { &mut removed } else { &mut added },
            )?;
        }
        let set = StoredSet { base, added: RowSet::new(added), removed: RowSet::new(removed) };
        Some(set)
            .filter(|set| !set.added.is_empty() || !set.removed.is_empty())
            .context("the file is cut off or damaged")
    }
}

/// The last column is `cells`, with each value as JSON, or else `cell_digests`.
fn is_ours(schema: &Schema) -> bool {
    let digests = MapBuilder::new(None, StringBuilder::new(), UInt64Builder::new()).finish();
    let digests = Arc::new(Field::new("cell_digests", digests.data_type().clone(), true));
    *schema == **SCHEMA || schema.fields()[..] == [&SCHEMA.fields()[..9], &[digests]].concat()
}

fn decode(batch: &RecordBatch, texts: &mut Decoder, rows: &mut Vec<Row>) -> anyhow::Result<()> {
    let (key, part) =
        (batch.column(3).as_primitive::<Int64Type>().values(), batch.column(4).as_string::<i32>());
    let [origin, ordinal] = [5, 6].map(|at| batch.column(at).as_primitive::<Int32Type>().values());
    let (payload, trail) =
        (batch.column(7).as_primitive::<UInt64Type>().values(), batch.column(8).as_string::<i32>());
    let cells = batch.column(9).as_map();
    let labels = cells.keys().as_string::<i32>();
    let value = |cell| match cells.values().as_primitive_opt::<UInt64Type>() {
        Some(digests) => Ok(Value::Digest(digests.value(cell))),
        None => serde_json::from_str(cells.values().as_string::<i32>().value(cell)),
    };
    for (at, span) in cells.value_offsets().windows(2).enumerate() {
        let own_cells = (span[0] as usize..span[1] as usize)
            .map(|cell| Ok((texts.text(labels.value(cell)), value(cell)?)));
        let cells = sorted_cells(own_cells.collect::<anyhow::Result<_>>()?);
        rows.push(Row {
            key: key[at],
            origin: origin[at],
            ordinal: ordinal[at],
            part: part.is_valid(at).then(|| texts.text(part.value(at))),
            payload: payload[at],
            trail: Some(trail.value(at))
                .filter(|trail| !trail.is_empty())
                .map(|trail| texts.text(trail)),
            cells,
        });
    }
    Ok(())
}
