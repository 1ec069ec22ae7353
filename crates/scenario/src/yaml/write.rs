//! Writes a scenario as a person would: one step a line, and no key that has its default.

use std::io::{self, Write};

use serde::Serialize;

use super::{Node, Value};

/// Keys whose entries a user chose, and which are therefore written even when they look empty.
const VERBATIM: [&str; 8] =
    ["values", "set", "as", "properties", "settings", "parts", "set_properties", "columns"];

/// Keys whose entries a user named. Such a name is no word of the grammar, whatever it looks like.
const NAMED: [&str; 3] = ["actors", "tables", "thresholds"];

pub fn to_yaml(scenario: &impl Serialize) -> anyhow::Result<String> {
    // JSON is YAML, and the tree keeps the order of its keys.
    let mut json = Vec::new();
    scenario.serialize(&mut serde_json::Serializer::with_formatter(&mut json, ForYaml))?;
    let Value::Map(keys) = pruned(Node::parse(&json)?, "").value else {
        anyhow::bail!("a scenario is a map");
    };
    let mut text = String::new();
    for (key, node) in &keys {
        text += &format!("{}:", flow(key));
        match &node.value {
            Value::List(items) if items.iter().any(|item| item.text().is_none()) => {
                items.iter().for_each(|item| text += &format!("\n  - {}", flow(item)));
            }
            _ => text += &format!(" {}", flow(node)),
        }
        text += "\n";
    }
    Ok(text)
}

struct ForYaml;

impl serde_json::ser::Formatter for ForYaml {
    /// Every flag is off by default. As null it cannot be taken for the text `false`.
    fn write_bool<W: ?Sized + Write>(&mut self, json: &mut W, is_on: bool) -> io::Result<()> {
        json.write_all(if is_on { b"true" } else { b"null" })
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        json: &mut W,
        text: &str,
    ) -> io::Result<()> {
        json.write_all(escaped(text).as_bytes())
    }
}

/// Escapes the characters that JSON allows in a string and YAML does not.
fn escaped(json: &str) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    json.chars().map(escape).collect()
}

fn flow(node: &Node) -> String {
    match &node.value {
        Value::Null => "null".to_owned(),
        Value::Scalar(text) => {
            let is_word = text.starts_with(|c: char| c.is_ascii_lowercase())
                && text
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c))
                && !["null", "nan", "inf", "infinity"].contains(&text.as_str());
            let is_number = text.parse::<u64>().is_ok_and(|number| number.to_string() == *text)
                || text.parse::<f64>().is_ok_and(|number| {
                    number.abs() < 1e15
                        && [format!("{number}"), format!("{number:?}")].contains(text)
                        && !text.contains('e')
                });
            // A single dollar sign would be read as a parameter.
            if is_word || is_number {
                text.clone()
            } else {
                escaped(&serde_json::Value::from(text.replace('$', "$$")).to_string())
            }
        }
        Value::List(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => {
            let entries =
                entries.iter().map(|(key, value)| format!("{}: {}", flow(key), flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

fn is_default(node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Scalar(_) => false,
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
    }
}

/// The node, which stands under `key`, without defaults and with the grammar's shorthands.
fn pruned(node: Node, key: &str) -> Node {
    let value = match node.value {
        value if VERBATIM.contains(&key) => value,
        Value::List(items) => Value::List(
            items
                .into_iter()
                .map(|item| {
                    pruned(
                        item,
                        match key {
                            "do" => "",
                            "transaction" => "do",
                            _ => key,
                        },
                    )
                })
                .collect(),
        ),
        Value::Map(entries) => {
            let is_named = NAMED.contains(&key);
            let prune = |(key, value): (Node, Node)| {
                let value = pruned(value, key.text().filter(|_| !is_named).unwrap_or_default());
                (key, value)
            };
            let mut entries: Vec<(Node, Node)> = entries.into_iter().map(prune).collect();
            if let ("do", [(action, options)]) = (key, &entries[..])
                && is_default(options)
            {
                return action.clone();
            }
            // An actor, a table, a source or a version that has only defaults still means something.
            entries.retain(|(name, value)| {
                !is_default(value)
                    || is_named
                    || (matches!(name.text(), Some("at" | "source" | "through"))
                        && !matches!(value.value, Value::Null))
            });
            match &entries[..] {
                [(name, only)]
                    if matches!(
                        name.text(),
                        Some("do" | "class" | "fault" | "all" | "column" | "when")
                    ) && !matches!(only.value, Value::List(_))
                        && !is_named =>
                {
                    return only.clone();
                }
                _ => Value::Map(entries),
            }
        }
        scalar => scalar,
    };
    Node::new(node.line, value)
}
