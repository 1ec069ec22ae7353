//! Adapts the schema in an Avro file's header to our decoder, which is stricter than the writers.
//!
//! Java and pyiceberg keep any letter in a partition field's name, and pyiceberg defines a type such
//! as `fixed_2` again for each field that has it. Neither changes how the records are encoded.

use std::collections::HashSet;
use std::io::{Cursor, Read};

use apache_avro::types::Value as Avro;
use apache_avro::{Schema, from_avro_datum, to_avro_datum};
use serde_json::Value;

use crate::report::Failure;

const MAGIC: &[u8] = b"Obj\x01";
const SCHEMA_KEY: &str = "avro.schema";

pub(super) fn adapted(content: &[u8]) -> Result<impl Read, Failure> {
    let no_avro = || Failure::unparsable("it has no Avro header");
    let (mut rest, of_header) =
        (content.strip_prefix(MAGIC).ok_or_else(no_avro)?, Schema::map(Schema::Bytes));
    let Avro::Map(mut header) = from_avro_datum(&of_header, &mut rest, None)? else {
        return Err(no_avro());
    };
    let Some(Avro::Bytes(json)) = header.get_mut(SCHEMA_KEY) else { return Err(no_avro()) };
    let mut schema: Value = serde_json::from_slice(json)?;
    adapt(&mut schema, &mut HashSet::new());
    *json = schema.to_string().into_bytes();
    let header = [MAGIC, &to_avro_datum(&of_header, Avro::Map(header))?].concat();
    Ok(Cursor::new(header).chain(rest))
}

fn adapt(schema: &mut Value, defined: &mut HashSet<String>) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(|part| adapt(part, defined)),
        Value::Object(part) => {
            let is_definition = part.contains_key("size") || part.contains_key("fields");
            if let Some(Value::String(name)) = part.get_mut("name") {
                *name = name.chars().map(spelled).collect();
                if is_definition && !defined.insert(name.clone()) {
                    *name = format!("{name}_again_{}", defined.len());
                    defined.insert(name.clone());
                }
            }
            for key in ["type", "fields", "items", "values"] {
                part.get_mut(key).into_iter().for_each(|inner| adapt(inner, defined));
            }
        }
        _ => {}
    }
}

/// As Iceberg escapes a character that is no letter.
fn spelled(c: char) -> String {
    if c.is_ascii() { c.to_string() } else { format!("_x{:X}", u32::from(c)) }
}
