//! Removes from the catalog's replies all that could lead a client around the gateway.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Result, Value};

/// The only settings that a catalog may pass to a client. They shape paths, not addresses.
const HARMLESS_SETTINGS: [&str; 2] = ["prefix", "namespace-separator"];
/// pyiceberg sets up its file access from a table's own properties too.
const STORE_PROPERTIES: [&str; 2] = ["s3.", "client."];

/// For `/v1/config`. Its `endpoints` stay: they name the routes that the catalog serves.
pub(super) fn config(body: &[u8]) -> Result<Vec<u8>> {
    let mut config: Map<String, Value> = serde_json::from_slice(body)?;
    config.retain(|name, _| {
        matches!(&**name, "defaults" | "overrides" | "endpoints" | "idempotency-key-lifetime")
    });
    for settings in config.values_mut().filter_map(Value::as_object_mut) {
        settings.retain(|name, _| HARMLESS_SETTINGS.contains(&name.as_str()));
    }
    serde_json::to_vec(&config)
}

/// For any other reply. Table metadata passes byte for byte, unless it holds store settings.
pub(super) fn reply(body: &[u8]) -> Result<Vec<u8>> {
    let cleaned;
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(body)?;
    fields.remove("config");
    fields.remove("storage-credentials");
    if let Some(metadata) = fields.get_mut("metadata")
        && STORE_PROPERTIES.iter().any(|start| metadata.get().contains(&format!("\"{start}")))
    {
        let mut parsed: Value = serde_json::from_str(metadata.get())?;
        if let Some(Value::Object(properties)) = parsed.get_mut("properties") {
            properties.retain(|name, _| !STORE_PROPERTIES.iter().any(|s| name.starts_with(s)));
        }
        cleaned = to_raw_value(&parsed)?;
        *metadata = &cleaned;
    }
    serde_json::to_vec(&fields)
}
