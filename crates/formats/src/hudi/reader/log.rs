//! Log files, which are a sequence of blocks.
//!
//! ```text
//! #HUDI#  length  format  type  header  content length  content  footer  total length
//!         8       4       4             8                                8
//! ```
//!
//! Numbers are big-endian. A header or footer is a count, then for each entry its kind, length and text.

use std::collections::BTreeMap;

use apache_avro::types::Value;
use apache_avro::{Schema, from_avro_datum};
use bytes::{Buf, Bytes};
use lakequake_history::Row;

use super::paths::{Time, number};
use super::records::{self, Record};
use super::values;
use crate::report::Failure;

const MAGIC: &[u8] = b"#HUDI#";

const COMMAND_BLOCK: u32 = 0;
const DELETE_BLOCK: u32 = 1;
const AVRO_BLOCK: u32 = 3;
const PARQUET_BLOCK: u32 = 5;

const INSTANT: u32 = 0;
const TARGET_INSTANT: u32 = 1;
const SCHEMA: u32 = 2;
const COMMAND: u32 = 3;
const COMPACTED_BLOCKS: u32 = 4;
const IS_PARTIAL: u32 = 7;
/// Entries 5, 6 and 8 only speed up a merge, or tell a task's attempts apart.
const LAST_KNOWN_ENTRY: u32 = 8;

/// The ordering value is a union whose branches differ between releases. Without an ordering field
/// it is null or zero, and one of the first four.
const DELETES: &str = r#"{"type": "array", "items": {"type": "record", "name": "delete", "fields": [
    {"name": "key", "type": ["null", "string"]},
    {"name": "partition", "type": ["null", "string"]},
    {"name": "ordering", "type": ["null", "int", "long",
        {"type": "record", "name": "wrapped", "fields": [{"name": "value", "type": "long"}]}]}]}}"#;

/// A key with its new row, or with none if it is deleted.
pub(super) type Edit = (String, Option<Row>);

pub(super) struct Block {
    kind: u32,
    header: BTreeMap<u32, String>,
    content: Bytes,
}

pub(crate) fn is_log(content: &[u8]) -> bool {
    content.starts_with(MAGIC)
}

/// An object store writes a file whole, so a torn block is damage here and not a crash's leftover.
pub(super) fn blocks(content: &Bytes) -> Result<Vec<Block>, Failure> {
    let (mut rest, mut blocks) = (content.clone(), Vec::new());
    while !rest.is_empty() {
        if take(&mut rest, MAGIC.len() as u64)? != MAGIC {
            return Err(Failure::unparsable("a block does not begin with #HUDI#"));
        }
        let length = rest.try_get_u64()?;
        let mut block = take(&mut rest, length)?;
        let format = block.try_get_u32()?;
        if format != 1 {
            return Err(Failure::unknown(format!("log format {format}")));
        }
        let (kind, header) = (block.try_get_u32()?, entries(&mut block)?);
        let content_length = block.try_get_u64()?;
        blocks.push(Block { kind, header, content: take(&mut block, content_length)? });
        entries(&mut block)?;
        if block.try_get_u64()? != length + MAGIC.len() as u64 {
            return Err(Failure::unparsable("a block's two lengths differ"));
        }
    }
    Ok(blocks)
}

/// What the blocks of completed instants do, in order.
pub(super) fn edits(
    content: &Bytes,
    is_completed: impl Fn(Time) -> bool,
) -> Result<Vec<Edit>, Failure> {
    let mut kept: Vec<(Time, Block)> = Vec::new();
    for block in blocks(content)? {
        match (block.kind, block.header.get(&COMMAND).map(String::as_str)) {
            // A rollback voids the blocks that its target wrote before it.
            (COMMAND_BLOCK, Some("0")) => {
                let target = block.time(TARGET_INSTANT)?;
                kept.retain(|(time, _)| *time != target);
            }
            (COMMAND_BLOCK, _) => {
                return Err(Failure::unknown("a log command other than rollback"));
            }
            _ => kept.push((block.time(INSTANT)?, block)),
        }
    }
    let mut edits = Vec::new();
    for (_, block) in kept.into_iter().filter(|(time, _)| is_completed(*time)) {
        edits.extend(block.edits()?);
    }
    Ok(edits)
}

impl Block {
    fn time(&self, entry: u32) -> Result<Time, Failure> {
        let time = self.header.get(&entry).and_then(|text| number(text));
        time.ok_or_else(|| Failure::unparsable("a block names no instant"))
    }

    fn edits(self) -> Result<Vec<Edit>, Failure> {
        if self.header.contains_key(&COMPACTED_BLOCKS) {
            return Err(Failure::unknown("Hudi's log compaction"));
        } else if self.header.get(&IS_PARTIAL).is_some_and(|value| value != "false") {
            return Err(Failure::unknown("partial updates in log blocks"));
        } else if let Some(entry) = self.header.keys().find(|&&entry| entry > LAST_KNOWN_ENTRY) {
            return Err(Failure::unknown(format!("entry {entry} in a log block's header")));
        }
        let records = match self.kind {
            DELETE_BLOCK => return self.deletes(),
            PARQUET_BLOCK => records::from_parquet(self.content)?,
            _ => {
                let (schema, values) = self.avro()?;
                let Schema::Record(record) = &schema else {
                    return Err(Failure::unparsable("a block's schema is not a record"));
                };
                let columns = values::columns(&record.fields, &Vec::from_iter(&values))?;
                records::from_columns(columns, values.len())?
            }
        };
        let keyless = || Failure::unknown("log records without `_hoodie_record_key`");
        let edit = |Record { key, row }| Ok((key.ok_or_else(keyless)?, Some(row)));
        records.into_iter().map(edit).collect()
    }

    /// The records of a block of Avro data: a version, a count, and each with its length.
    pub(super) fn avro(mut self) -> Result<(Schema, Vec<Value>), Failure> {
        if self.kind != AVRO_BLOCK {
            return Err(Failure::unknown(format!("log blocks of type {}", self.kind)));
        }
        self.check_version()?;
        let schema = Schema::parse_str(self.header.get(&SCHEMA).map_or("", String::as_str))?;
        let mut values = Vec::new();
        for _ in 0..self.content.try_get_u32()? {
            values.push(from_avro_datum(&schema, &mut sized(&mut self.content)?.reader(), None)?);
        }
        Ok((schema, values))
    }

    fn deletes(mut self) -> Result<Vec<Edit>, Failure> {
        self.check_version()?;
        let mut list = sized(&mut self.content)?.reader();
        let list = from_avro_datum(&Schema::parse_str(DELETES)?, &mut list, None)?;
        let list = serde_json::Value::try_from(list)?;
        let edit = |delete: &serde_json::Value| match delete["key"].as_str() {
            Some(key) => Ok((key.to_owned(), None)),
            None => Err(Failure::unparsable("a delete names no key")),
        };
        list.as_array().into_iter().flatten().map(edit).collect()
    }

    /// Earlier versions hold Java objects.
    fn check_version(&mut self) -> Result<(), Failure> {
        match self.content.try_get_u32()? {
            3 => Ok(()),
            other => Err(Failure::unknown(format!("log blocks of version {other}"))),
        }
    }
}

fn entries(block: &mut Bytes) -> Result<BTreeMap<u32, String>, Failure> {
    let count = block.try_get_u32()?;
    let entry = |_| Ok((block.try_get_u32()?, String::from_utf8(sized(block)?.into())?));
    (0..count).map(entry).collect()
}

/// Takes a length, and that many bytes.
fn sized(rest: &mut Bytes) -> Result<Bytes, Failure> {
    let length = rest.try_get_u32()?;
    take(rest, length.into())
}

fn take(rest: &mut Bytes, length: u64) -> Result<Bytes, Failure> {
    let length = usize::try_from(length).ok().filter(|&length| length <= rest.len());
    Ok(rest.split_to(length.ok_or_else(|| Failure::unparsable("a block is cut short"))?))
}
