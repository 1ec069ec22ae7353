//! Format versions, and table features by a name that is the same for every format.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lakequake_history::Format;

pub const FEATURES: [&str; 1] = ["change_feed"];

/// The table properties that switch a feature on, or `None` if the format lacks it.
pub fn feature_properties(format: Format, feature: &str) -> Option<BTreeMap<String, String>> {
    let properties: &[(&str, &str)] = match (format, feature) {
        (Format::Delta, "change_feed") => &[("delta.enableChangeDataFeed", "true")],
        // Iceberg's changes follow from its snapshots.
        (Format::Iceberg, "change_feed") => &[],
        _ => return None,
    };
    Some(properties.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect())
}

/// The format versions that the readers know. For Delta these are writer versions.
pub fn versions(format: Format) -> RangeInclusive<u32> {
    match format {
        Format::Delta => 2..=7,
        Format::Iceberg => 1..=2,
    }
}
