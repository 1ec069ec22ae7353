//! The published driver protocol says what the types say.

use lakequake_history::protocol::{FromDriver, ToDriver, VERSION};
use schemars::JsonSchema;
use serde_json::Value;

const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../drivers/protocol.schema.json");
const PAGE: &str = include_str!("../../../docs/driver-protocol.md");

/// One line of lakequake's driver protocol, in either direction.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Line {
    Request(ToDriver),
    Reply(FromDriver),
}

#[test]
fn the_schema_file_equals_the_types() {
    let mut schema = schemars::schema_for!(Line);
    schema.insert("title".to_owned(), format!("lakequake driver protocol {VERSION}").into());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(SCHEMA, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(SCHEMA).unwrap()).unwrap();
    assert!(published == schema.to_value(), "run this test with UPDATE_SCHEMA=1, and see the diff");
}

#[test]
fn the_conversation_in_the_manual_is_one_that_the_harness_could_have() {
    let lines = |mark| PAGE.lines().filter_map(move |line| line.strip_prefix(mark));
    for line in lines("> {") {
        let written: Value = serde_json::from_str(&format!("{{{line}")).unwrap();
        let request: ToDriver = serde_json::from_value(written.clone()).unwrap();
        assert_eq!(serde_json::to_value(request).unwrap(), written);
    }
    for line in lines("< {") {
        serde_json::from_str::<FromDriver>(&format!("{{{line}")).unwrap();
    }
    assert!(lines("> {").count() > 2 && lines("> {").count() == lines("< {").count());
}
