//! Base files, and log files of one block each.

use anyhow::{Result, bail};
use apache_avro::{Schema, from_avro_datum, from_value, to_avro_datum, to_value};
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use bytes::{Buf, BufMut, Bytes};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde::{Deserialize, Serialize};

const MAGIC: &[u8] = b"#HUDI#";
const DELETE_BLOCK: u32 = 1;
const PARQUET_BLOCK: u32 = 5;
const INSTANT_ENTRY: u32 = 0;
const DELETES: &str = r#"{"type": "array", "items": {"type": "record", "name": "Delete", "fields": [
    {"name": "key", "type": ["null", "string"]},
    {"name": "partition", "type": ["null", "string"]},
    {"name": "ordering", "type": ["null", "int"]}]}}"#;

#[derive(Default, Serialize, Deserialize)]
struct Delete {
    key: Option<String>,
    partition: Option<String>,
    ordering: Option<i32>,
}

pub(crate) enum Block {
    Data(RecordBatch),
    /// Record keys.
    Delete(Vec<String>),
}

impl Block {
    pub(crate) fn encode(self, instant: &str) -> Result<Vec<u8>> {
        let (kind, content) = match self {
            Self::Data(records) => (PARQUET_BLOCK, to_parquet(&records)?),
            Self::Delete(keys) => {
                let delete = |key| Delete { key: Some(key), ..Delete::default() };
                let list = to_value(keys.into_iter().map(delete).collect::<Vec<_>>())?;
                let list = to_avro_datum(&Schema::parse_str(DELETES)?, list)?;
                let version_and_length = [3, list.len() as u32].map(u32::to_be_bytes).concat();
                (DELETE_BLOCK, [version_and_length, list].concat())
            }
        };
        // The log format, the block's type, and a header of one entry.
        let head = [1, kind, 1, INSTANT_ENTRY, instant.len() as u32];
        let mut body = head.map(u32::to_be_bytes).concat();
        body.put(instant.as_bytes());
        body.put_u64(content.len() as u64);
        body.extend(content);
        // An empty footer.
        body.put_u32(0);
        let length = (body.len() + size_of::<u64>()) as u64;
        let total = length + MAGIC.len() as u64;
        Ok([MAGIC, &length.to_be_bytes(), &body, &total.to_be_bytes()].concat())
    }

    /// The block that [`Self::encode`] wrote, after its instant.
    pub(crate) fn decode(mut file: Bytes) -> Result<(String, Self)> {
        file.advance(MAGIC.len() + size_of::<u64>());
        let [_, kind, _, _, length] = [(); 5].map(|()| file.get_u32());
        let instant = String::from_utf8(file.split_to(length as usize).into())?;
        let length = file.get_u64();
        let content = file.split_to(length as usize);
        let block = match kind {
            PARQUET_BLOCK => Self::Data(from_parquet(content)?),
            DELETE_BLOCK => {
                let list = from_avro_datum(&Schema::parse_str(DELETES)?, &mut &content[8..], None)?;
                let deletes: Vec<Delete> = from_value(&list)?;
                Self::Delete(deletes.into_iter().filter_map(|delete| delete.key).collect())
            }
            _ => bail!("a log block of type {kind}"),
        };
        Ok((instant, block))
    }
}

pub(crate) fn to_parquet(records: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = ArrowWriter::try_new(Vec::new(), records.schema(), None)?;
    writer.write(records)?;
    Ok(writer.into_inner()?)
}

pub(crate) fn from_parquet(file: Bytes) -> Result<RecordBatch> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
    let schema = reader.schema().clone();
    Ok(concat_batches(&schema, &reader.build()?.collect::<Result<Vec<_>, _>>()?)?)
}
