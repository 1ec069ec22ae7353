//! Manifest lists and manifests.

use apache_avro::types::Value;

use super::avro::{self, Node};
use super::claims::{self, PartitionRange};
use super::metadata::{Metadata, Snapshot};
use super::schema::Labels;
use crate::data::{Checked, Claims, Extent};
use crate::location::Location;
use crate::report::Failure;

pub(super) const STATUS_EXISTING: i64 = 0;
pub(super) const STATUS_DELETED: i64 = 2;

/// A manifest, as a snapshot names it.
#[derive(Default)]
pub(super) struct Listed {
    pub(super) path: String,
    pub(super) size: Option<u64>,
    pub(super) spec_id: Option<i32>,
    pub(super) inherited: Inherited,
    /// One for each partition field, or none.
    pub(super) ranges: Vec<PartitionRange>,
}

/// What a manifest holds.
#[derive(Default)]
pub(super) struct Decoded {
    pub(super) entries: Vec<Entry>,
    /// The live entries' values of each partition field. `None` if we cannot decode them.
    pub(super) partitions: Vec<Option<Extent>>,
    pub(super) checked: Checked,
}

/// What a manifest list gives to the entries that do not state it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Inherited {
    pub(super) sequence: i64,
    pub(super) first_row_id: Option<i64>,
}

/// A live data file, delete file or deletion vector.
pub(super) struct Entry {
    pub(super) path: String,
    pub(super) size: u64,
    pub(super) kind: Kind,
    pub(super) partition: Partition,
    pub(super) is_unpartitioned: bool,
    /// An earlier snapshot added it.
    pub(super) is_existing: bool,
    /// The data sequence number.
    pub(super) sequence: Option<i64>,
    pub(super) first_row_id: Option<i64>,
    pub(super) claims: Claims,
}

/// `of` is the path of a data file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Data,
    Positions { of: Option<String> },
    Vector { of: String, offset: u64, size: u64 },
    Equality { ids: Vec<i32> },
}

/// A spec's id, and a text for each value that is the same in whatever width it was written.
pub(super) type Partition = (i32, Vec<String>);

impl Kind {
    pub(super) fn features(&self) -> &'static [&'static str] {
        match self {
            Self::Data => &[],
            Self::Positions { .. } => &["merge_on_read", "delete_file", "position_deletes"],
            Self::Equality { .. } => &["merge_on_read", "delete_file", "equality_deletes"],
            Self::Vector { .. } => &["merge_on_read", "deletion_vector"],
        }
    }

    fn of(file: Node, location: &Location) -> Result<Self, Failure> {
        let of = file.required_text("referenced_data_file");
        let of = of.map(|path| location.relative(path).unwrap_or_else(|_| path.to_owned()));
        let number = |name| Ok::<_, Failure>(u64::try_from(file.required_long(name)?)?);
        let format = file.required_text("file_format")?.to_ascii_uppercase();
        Ok(match (file.get("content").long().unwrap_or(0), &*format) {
            (0, "PARQUET") => Self::Data,
            (1, "PARQUET") => Self::Positions { of: of.ok() },
            (1, "PUFFIN") => Self::Vector {
                of: of?,
                offset: number("content_offset")?,
                size: number("content_size_in_bytes")?,
            },
            (2, "PARQUET") => {
                let ids = file.get("equality_ids").items().filter_map(Node::long);
                Self::Equality { ids: ids.map(i32::try_from).collect::<Result<_, _>>()? }
            }
            (0, _) => return Err(Failure::unknown(format!("{format} data files"))),
            (1 | 2, _) => return Err(Failure::unknown(format!("{format} delete files"))),
            (other, _) => return Err(Failure::unknown(format!("files with the content {other}"))),
        })
    }
}

impl Entry {
    /// Why the snapshot may not add this file.
    pub(super) fn misfit(&self, format_version: u32, snapshot: &Snapshot) -> Option<String> {
        let (what, format_version) = match self.kind {
            Kind::Vector { .. } if format_version < 3 => ("deletion vector in", format_version),
            Kind::Positions { .. } if snapshot.first_row_id.is_some() => {
                ("position delete file", 3)
            }
            _ => return None,
        };
        let path = &self.path;
        Some(format!("The snapshot adds the {what} {path}, which format {format_version} forbids."))
    }
}

/// What it takes to understand a manifest.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) location: &'a Location,
    pub(super) metadata: &'a Metadata,
    pub(super) labels: &'a Labels,
}

pub(super) fn decode_list(content: &[u8], location: &Location) -> Result<Vec<Listed>, Failure> {
    let mut manifests = Vec::new();
    for record in avro::open(content)? {
        let record = record?;
        let record = Node::new(&record);
        manifests.push(Listed {
            path: location.relative(record.required_text("manifest_path")?)?,
            size: Some(record.required_long("manifest_length")?.try_into()?),
            spec_id: Some(record.required_long("partition_spec_id")?.try_into()?),
            inherited: Inherited {
                sequence: record.get("sequence_number").long().unwrap_or(0),
                first_row_id: record.get("first_row_id").long(),
            },
            ranges: record.get("partitions").items().map(PartitionRange::of).collect(),
        });
    }
    Ok(manifests)
}

pub(super) fn decode(
    content: &[u8],
    spec_id: Option<i32>,
    context: Context,
) -> Result<Decoded, Failure> {
    let reader = avro::open(content)?;
    let own_spec_id =
        || str::from_utf8(reader.user_metadata().get("partition-spec-id")?).ok()?.parse().ok();
    let spec_id = spec_id.or_else(own_spec_id).unwrap_or(0);
    let spec = context.metadata.spec(spec_id);
    let mut decoded = Decoded::default();
    for record in reader {
        let record = record?;
        let record = Node::new(&record);
        let status = record.required_long("status")?;
        if status == STATUS_DELETED {
            continue;
        }
        let file = record.get("data_file");
        if file.get("key_metadata").bytes().is_some_and(|key| !key.is_empty()) {
            return Err(Failure::unknown("an encrypted table"));
        }
        let tuple = file.get("partition").fields();
        claims::include_tuple(tuple, &mut decoded.partitions);
        decoded.entries.push(Entry {
            path: context.location.relative(file.required_text("file_path")?)?,
            size: file.required_long("file_size_in_bytes")?.try_into()?,
            kind: Kind::of(file, context.location)?,
            partition: (spec_id, tuple.iter().map(|(_, value)| text(Node::new(value))).collect()),
            is_unpartitioned: spec.map_or(tuple.is_empty(), |fields| {
                fields.iter().all(|field| field.transform == "void")
            }),
            is_existing: status == STATUS_EXISTING,
            sequence: record.get("sequence_number").long(),
            first_row_id: file.get("first_row_id").long(),
            claims: claims::of_file(file, spec, context, &mut decoded.checked)?,
        });
    }
    Ok(decoded)
}

fn text(value: Node) -> String {
    match *value.0 {
        Value::Int(number) | Value::Date(number) => number.to_string(),
        Value::Long(number) | Value::TimestampMicros(number) => number.to_string(),
        Value::LocalTimestampMicros(number) => number.to_string(),
        Value::Float(number) => format!("{:?}", Value::Double(number.into())),
        ref other => format!("{other:?}"),
    }
}
