//! A scenario is data. It cannot make a client load other code, or go around the gateway.
//!
//! pyiceberg imports the class that a table's `py-io-impl` names, and writes wherever
//! `write.data.path` says, local files included. Other clients have keys like these.

use std::collections::BTreeMap;

use super::Checked;

const CODE_WORDS: [&str; 5] = ["impl", "class", "classname", "factory", "provider"];
const ADDRESS_WORDS: [&str; 12] = [
    "arn",
    "dir",
    "endpoint",
    "host",
    "location",
    "path",
    "profile",
    "proxy",
    "signer",
    "uri",
    "url",
    "warehouse",
];
const ADDRESS_ENDINGS: [&str; 3] = ["resolve-region", "virtual-addressing", "hosted-style-request"];
/// Clients set up their storage from table properties that begin so.
const STORAGE_PREFIXES: [&str; 8] = ["adls", "client", "fs", "gcs", "hdfs", "hf", "oss", "s3"];

pub(super) fn settings(settings: &BTreeMap<String, String>) -> Checked {
    for key in settings.keys() {
        // What follows `.column.` is the name of one of the user's columns.
        let words = words(key.split(".column.").next().unwrap_or_default());
        let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
        ensure!(
            !has(&CODE_WORDS),
            [key],
            "a scenario cannot set `{key}`, which could make a client load other code"
        );
        let spelled = words.join("-");
        ensure!(
            !has(&ADDRESS_WORDS) && !ADDRESS_ENDINGS.iter().any(|end| spelled.ends_with(end)),
            [key],
            "a scenario cannot set `{key}`, which could send a client around the gateway"
        );
    }
    Ok(())
}

pub(super) fn properties(properties: &BTreeMap<String, String>) -> Checked {
    settings(properties)?;
    for key in properties.keys() {
        let prefix = key.split_once('.').map(|(prefix, _)| prefix.to_lowercase());
        ensure!(
            prefix.is_none_or(|prefix| !STORAGE_PREFIXES.contains(&prefix.as_str())),
            [key],
            "`{key}` sets up a client's storage, which a table may not do; see `settings`"
        );
    }
    Ok(())
}

/// The lowercase words of a key, as `delta`, `log`, `store` and `class` of `delta.logStore.class`.
fn words(key: &str) -> Vec<String> {
    let (mut spaced, mut follows_lowercase) = (String::new(), false);
    for c in key.chars() {
        spaced.extend((follows_lowercase && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        follows_lowercase = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
