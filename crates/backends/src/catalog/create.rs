//! The first metadata of a table.

use serde::Deserialize;

use super::builder::{Builder, Update};
use super::metadata::{DEFAULT_FORMAT_VERSION, Metadata, Properties};
use super::refusal::{Refusal, Result};
use super::schema::{Schema, SortOrder, Spec};

/// Names that describe the metadata itself, and are never stored as properties.
const RESERVED_PROPERTIES: [&str; 9] = [
    "format-version",
    "uuid",
    "snapshot-count",
    "current-snapshot-id",
    "current-snapshot-summary",
    "current-snapshot-timestamp-ms",
    "current-schema",
    "default-partition-spec",
    "default-sort-order",
];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct CreateRequest {
    pub(super) name: String,
    pub(super) stage_create: Option<bool>,
    location: Option<String>,
    schema: Schema,
    partition_spec: Option<Spec>,
    write_order: Option<SortOrder>,
    properties: Option<Properties>,
}

impl CreateRequest {
    /// The request's field ids only tie its parts together. The table gets fresh ones.
    pub(super) fn into_metadata(self, default_location: String) -> Result<Metadata> {
        let mut properties = self.properties.unwrap_or_default();
        let version = properties.get("format-version").map(|version| version.parse());
        let version = version.unwrap_or(Ok(DEFAULT_FORMAT_VERSION));
        let format_version =
            version.map_err(|_| Refusal::invalid("format-version must be 1, 2 or 3"))?;
        properties.retain(|name, _| !RESERVED_PROPERTIES.contains(&name.as_str()));
        properties.entry("write.parquet.compression-codec".into()).or_insert("zstd".into());

        let mut schema = self.schema;
        let mut spec = self.partition_spec.unwrap_or_default();
        let mut sort_order = self.write_order.unwrap_or_default();
        let new_ids = schema.renumber();
        spec.fields.iter_mut().for_each(|field| field.field_id = None);
        let partition_sources = spec.fields.iter_mut().map(|field| &mut field.source_id);
        let sort_sources = sort_order.fields.iter_mut().map(|field| &mut field.source_id);
        for source in partition_sources.chain(sort_sources) {
            let unknown = || Refusal::invalid(format!("The schema has no source column {source}"));
            *source = *new_ids.get(source).ok_or_else(unknown)?;
        }

        from_updates(vec![
            Update::UpgradeFormatVersion { format_version },
            Update::AddSchema { schema },
            Update::SetCurrentSchema { schema_id: -1 },
            Update::AddSpec { spec },
            Update::SetDefaultSpec { spec_id: -1 },
            Update::AddSortOrder { sort_order },
            Update::SetDefaultSortOrder { sort_order_id: -1 },
            Update::SetLocation { location: self.location.unwrap_or(default_location) },
            Update::SetProperties { updates: properties },
        ])
    }
}

/// Builds a table from nothing, as the commit of a staged create does.
pub(super) fn from_updates(updates: Vec<Update>) -> Result<Metadata> {
    let version = updates.iter().find_map(|update| match update {
        Update::UpgradeFormatVersion { format_version } => Some(*format_version),
        _ => None,
    });
    Builder::run(Metadata::empty(version.unwrap_or(DEFAULT_FORMAT_VERSION))?, updates)?
        .ok_or_else(|| Refusal::invalid("The commit creates a table and does not describe it"))
}
