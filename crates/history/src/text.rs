//! Small helpers for the sentences that users read.

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a long text.
pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// A text of a user's or a client's, on one line and unable to command a terminal.
pub fn printable(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

/// A finite number as people write it, such as `10_000`.
pub fn number(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A hint at the valid name that is closest to a wrong one, to follow a sentence about it.
pub fn nearest<S: AsRef<str>>(wrong: &str, valid: impl IntoIterator<Item = S>) -> String {
    let valid: Vec<S> = valid.into_iter().collect();
    let likeness = |name: &&S| strsim::jaro_winkler(&wrong.to_lowercase(), name.as_ref());
    let Some(best) = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else {
        return "there is none here".to_owned();
    };
    let hint = format!("the nearest is `{}`", best.as_ref());
    if valid.len() == 1 || valid.len() > 30 {
        return hint;
    }
    format!("{hint} (of {})", valid.iter().map(S::as_ref).collect::<Vec<_>>().join(", "))
}

/// Gives a type that has `FromStr` and `Display` its place in serde and in the JSON Schema.
#[macro_export]
macro_rules! as_text {
    ($name:ty, $($json_type:literal),+) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": [$($json_type),+] })
            }
        }
    };
}
