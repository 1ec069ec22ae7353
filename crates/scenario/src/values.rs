//! Values that a scenario writes as short texts.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use lakequake_history::{Format, PartitionField, Transform, as_text, spelling};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::yaml::whole_number;

as_text!(Span, "string");
as_text!(Keys, "string", "integer");
as_text!(PartitionSpec, "string");

/// A duration such as `90s` or `1m 30s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

const LONGEST_SPAN: Duration = Duration::from_hours(24 * 365 * 20);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // `2H` is plain, but `5M` could be minutes or months.
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!("`{text}` is ambiguous: write `m` for minutes, or `months`"));
        }
        match humantime::parse_duration(&text.trim().to_lowercase()) {
            Ok(duration) if duration <= LONGEST_SPAN => Ok(Self(duration)),
            Ok(_) => Err(format!("`{text}` is longer than the limit of 20 years")),
            Err(error) => {
                Err(format!("`{text}` is not a duration such as `90s` or `1m 30s`: {error}"))
            }
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// Which keys an action works on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keys {
    /// `0..10`, which leaves out 10.
    Range(i64, i64),
    /// `7`, or `1 5 9`.
    List(Vec<i64>),
    /// `random 5`: that many in a row, anywhere among the keys handed out so far.
    Random(u32),
    /// `hot 5`: the same, but mostly among the lowest keys.
    Hot(u32),
    /// `newest 5`: the last that were handed out.
    Newest(u32),
}

impl Keys {
    pub fn count(&self) -> u64 {
        match self {
            Self::Range(low, high) => high.abs_diff(*low),
            Self::List(keys) => keys.len() as u64,
            Self::Random(count) | Self::Hot(count) | Self::Newest(count) => u64::from(*count),
        }
    }
}

impl FromStr for Keys {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let key = |word: &str| whole_number::<u32>(word).map(i64::from);
        let lower = text.to_lowercase();
        let words: Vec<&str> = lower.split([' ', ',']).filter(|word| !word.is_empty()).collect();
        // Digits in groups of three, unless spaces part them and each group is a key as it stands.
        if let [first, groups @ ..] = &words[..]
            && !groups.is_empty()
            && first.len() <= 3
            && words.iter().all(|word| word.bytes().all(|it| it.is_ascii_digit()))
            && groups.iter().all(|group| group.len() == 3)
            && (!lower.trim().contains(' ') || groups.iter().any(|group| group.starts_with('0')))
        {
            let (one, several) = (words.concat(), words.iter().filter_map(|word| key(word)));
            let several = Self::List(several.collect());
            return Err(format!(
                "`{text}` is ambiguous: write `{one}` for one key, or `{several}` for several"
            ));
        }
        let keys = match (lower.split_once(".."), &words[..]) {
            (Some((low, high)), _) => key(low)
                .zip(key(high))
                .filter(|(low, high)| low < high)
                .map(|(low, high)| Self::Range(low, high)),
            (_, ["random", count]) => whole_number(count).map(Self::Random),
            (_, ["hot", count]) => whole_number(count).map(Self::Hot),
            (_, ["newest", count]) => whole_number(count).map(Self::Newest),
            _ => {
                let keys: Option<BTreeSet<i64>> = words.iter().map(|word| key(word)).collect();
                keys.map(|keys| Self::List(Vec::from_iter(keys)))
            }
        };
        keys.filter(|keys| keys.count() > 0)
            .ok_or_else(|| format!("`{text}` names no keys: write `7`, `1 5 9`, `0..10`, `random 5`, `hot 5` or `newest 5`, with numbers below 2^32"))
    }
}

impl fmt::Display for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range(low, high) => write!(f, "{low}..{high}"),
            Self::List(keys) => {
                f.write_str(&keys.iter().map(i64::to_string).collect::<Vec<_>>().join(" "))
            }
            Self::Random(count) => write!(f, "random {count}"),
            Self::Hot(count) => write!(f, "hot {count}"),
            Self::Newest(count) => write!(f, "newest {count}"),
        }
    }
}

/// `part`, `bucket(4, key)`, `truncate(10, key)` or `day(seen)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionSpec(pub PartitionField);

impl FromStr for PartitionSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (outside, quoted) = match text.find('"').zip(text.rfind('"')) {
            Some((first, last)) => (&text[..first], spelling::whole_name(&text[first..=last])),
            None => (text, None),
        };
        let words = outside.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty());
        let words: Vec<&str> = words.chain(quoted.as_deref()).collect();
        let width = |word| whole_number::<u16>(word).filter(|&width| width > 0).map(u32::from);
        let transform = match (words.first().map(|word| word.to_lowercase()).as_deref(), &words[..])
        {
            (_, [_]) => Some(Transform::Identity),
            (Some("bucket"), [_, count, _]) => width(count).map(Transform::Bucket),
            (Some("truncate"), [_, count, _]) => width(count).map(Transform::Truncate),
            (Some("year"), [_, _]) => Some(Transform::Year),
            (Some("month"), [_, _]) => Some(Transform::Month),
            (Some("day"), [_, _]) => Some(Transform::Day),
            (Some("hour"), [_, _]) => Some(Transform::Hour),
            _ => None,
        };
        let field = transform
            .zip(words.last())
            .map(|(transform, column)| PartitionField { column: (*column).to_owned(), transform });
        field.map(Self).ok_or_else(|| {
            format!("`{text}` is not a column or a transform such as \"bucket(4, key)\", \"truncate(10, key)\" or \"day(seen)\"")
        })
    }
}

impl fmt::Display for PartitionSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = &spelling::identifier(&self.0.column);
        match self.0.transform {
            Transform::Identity => f.write_str(column),
            Transform::Bucket(count) => write!(f, "bucket({count}, {column})"),
            Transform::Truncate(width) => write!(f, "truncate({width}, {column})"),
            Transform::Year => write!(f, "year({column})"),
            Transform::Month => write!(f, "month({column})"),
            Transform::Day => write!(f, "day({column})"),
            Transform::Hour => write!(f, "hour({column})"),
        }
    }
}

/// A value for each format, as in `{delta: 7, iceberg: 2}`. A value alone holds for all.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PerFormat<T> {
    pub all: Option<T>,
    pub delta: Option<T>,
    pub iceberg: Option<T>,
    pub hudi: Option<T>,
}

impl<T> Default for PerFormat<T> {
    fn default() -> Self {
        Self { all: None, delta: None, iceberg: None, hudi: None }
    }
}

impl<T> PerFormat<T> {
    pub fn get(&self, format: Format) -> Option<&T> {
        let own = match format {
            Format::Delta => &self.delta,
            Format::Iceberg => &self.iceberg,
            Format::Hudi => &self.hudi,
        };
        own.as_ref().or(self.all.as_ref())
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        [&self.all, &self.delta, &self.iceberg, &self.hudi].into_iter().flatten()
    }
}
