//! Builds Hudi tables: properties, base files, log blocks and instants.

use std::sync::Arc;

use apache_avro::types::Value as Avro;
use apache_avro::{Schema, Writer, to_avro_datum};
use arrow::array::StringArray;
use lakequake_history::{Body, Format};
use serde_json::{Value, json};

use crate::store::{Store, batch, core, parquet};

pub(crate) const PROPERTIES: &str = ".hoodie/hoodie.properties";

/// The Avro schema of the record key, the core columns and these.
pub(crate) fn schema(more: &[(&str, Value)]) -> Value {
    let core = [
        ("_hoodie_record_key", json!("string")),
        ("key", json!("long")),
        ("origin", json!("int")),
        ("ordinal", json!("int")),
        ("payload", json!("string")),
        ("trail", json!("string")),
        ("part", json!("string")),
    ];
    let field = |(name, kind): &(&str, Value)| json!({"name": name, "type": ["null", kind]});
    let fields: Vec<Value> = core.iter().chain(more).map(field).collect();
    json!({"type": "record", "name": "table", "fields": fields})
}

pub(crate) fn properties(version: u32, more: &str) -> String {
    let schema = schema(&[]).to_string().replace(':', "\\:");
    format!(
        "#Updated\nhoodie.table.version={version}\nhoodie.table.type=MERGE_ON_READ\n\
         hoodie.table.partition.fields=part\nhoodie.table.create.schema={schema}\n{more}\n"
    )
}

pub(crate) fn table(version: u32, more: &str) -> Store {
    let mut store = Store::new(Format::Hudi);
    store.put(PROPERTIES, properties(version, more));
    store
}

/// Writes a base file of a group, and gives what a commit says of it.
pub(crate) fn base(store: &mut Store, group: &str, time: i64, keys: &[i64]) -> Value {
    let mut columns = core(keys, Some("a"));
    let record_keys = StringArray::from_iter_values(keys.iter().map(i64::to_string));
    columns.push(("_hoodie_record_key", 7, Arc::new(record_keys)));
    let path = format!("part=a/{group}_0-1-1_{time}.parquet");
    file(store, &path, parquet(&batch(columns)), keys.len())
}

pub(crate) fn log(store: &mut Store, group: &str, time: i64, at: u32, blocks: &[Vec<u8>]) -> Value {
    file(store, &format!("part=a/.{group}_{time}.log.{at}_0-1-1"), blocks.concat(), 0)
}

pub(crate) fn file(store: &mut Store, path: &str, content: Vec<u8>, rows: usize) -> Value {
    let stat = json!({"path": path, "numWrites": rows, "fileSizeInBytes": content.len()});
    assert_eq!(store.put(path, content), [], "a file publishes nothing");
    stat
}

pub(crate) fn commit(operation: &str, written: &[Value]) -> Value {
    json!({"operationType": operation, "partitionToWriteStats": {"part=a": written}})
}

/// Completes an instant, which is named like `10_11.deltacommit`.
pub(crate) fn complete(store: &mut Store, name: &str, written: &[Value]) -> Vec<Body> {
    store.put(&instant(name), commit("UPSERT", written).to_string())
}

pub(crate) fn instant(name: &str) -> String {
    format!(".hoodie/timeline/{name}")
}

/// An Avro file of one record.
pub(crate) fn avro_file(schema: &Value, record: &Value) -> Vec<u8> {
    let schema = Schema::parse(schema).unwrap();
    let mut writer = Writer::new(&schema, Vec::new());
    writer.append(Avro::from(record.clone()).resolve(&schema).unwrap()).unwrap();
    writer.into_inner().unwrap()
}

pub(crate) fn block(kind: u32, header: &[(u32, String)], content: &[u8]) -> Vec<u8> {
    let mut body = [1, kind, header.len() as u32].map(u32::to_be_bytes).concat();
    for (entry, text) in header {
        body.extend([&entry.to_be_bytes()[..], &sized(text.as_bytes())].concat());
    }
    body.extend([&(content.len() as u64).to_be_bytes(), content, &0u32.to_be_bytes()].concat());
    let length = body.len() as u64 + 8;
    [b"#HUDI#", &length.to_be_bytes()[..], &body, &(length + 6).to_be_bytes()].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

pub(crate) fn avro_block(time: i64, schema: &Value, records: Vec<Avro>) -> Vec<u8> {
    let parsed = Schema::parse(schema).unwrap();
    let mut content = [3, records.len() as u32].map(u32::to_be_bytes).concat();
    for record in records {
        content.extend(sized(&to_avro_datum(&parsed, record.resolve(&parsed).unwrap()).unwrap()));
    }
    block(3, &[(0, time.to_string()), (2, schema.to_string())], &content)
}

/// The fields of the row that [`base`] writes for this key, with another trail.
pub(crate) fn record(key: i64, trail: &str) -> Vec<(String, Avro)> {
    let fields = [
        ("_hoodie_record_key", key.to_string().into()),
        ("key", Avro::Long(key)),
        ("origin", Avro::Int(1)),
        ("ordinal", Avro::Int(1)),
        ("payload", "payload".into()),
        ("trail", trail.into()),
        ("part", "a".into()),
    ];
    fields.map(|(name, value)| (name.to_owned(), value)).into()
}

pub(crate) fn upserts(time: i64, keys: &[i64], trail: &str) -> Vec<u8> {
    avro_block(
        time,
        &schema(&[]),
        keys.iter().map(|&key| Avro::Record(record(key, trail))).collect(),
    )
}

/// Keys are of one digit. Each has the ordering value 0, in the union's third branch.
pub(crate) fn deletes(time: i64, keys: &[u8]) -> Vec<u8> {
    let mut list = vec![keys.len() as u8 * 2];
    list.extend(keys.iter().flat_map(|key| [2, 2, b'0' + key, 0, 4, 0]));
    list.push(0);
    block(1, &[(0, time.to_string())], &[&3u32.to_be_bytes()[..], &sized(&list)].concat())
}
