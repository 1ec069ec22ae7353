//! From a Parquet data file to rows.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ::parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{concat, filter_record_batch, take};
use arrow::datatypes::{DataType, Field};
use bytes::Bytes;
use lakequake_history::rows::{Decoder, are_foreign};
use lakequake_history::{Row, RowSet, Transform};

use super::foreign::Columns;
use super::summary::Summary;
use super::{Extent, Positions, parquet, transform};
use crate::report::Failure;

/// The value that metadata gives to a column, or to a transform of it, in all of a file's rows.
#[derive(Clone, Debug)]
pub(crate) struct PartitionValue {
    pub(crate) label: String,
    pub(crate) transform: Transform,
    /// One element. Absent if we cannot decode values of its type.
    pub(crate) value: Option<ArrayRef>,
}

/// What a physical column is to the table.
pub(crate) enum Label {
    /// A core column by its name, any other by its id.
    Column(String),
    /// The same, with its field id. The fields of its structs go by their ids too.
    Numbered(String, i32),
    /// The format's own, and no part of the rows.
    Hidden,
    /// Like a hidden one, but kept for [`DataFile::aside`].
    Aside,
}

impl From<String> for Label {
    fn from(label: String) -> Self {
        Self::Column(label)
    }
}

#[derive(Clone)]
pub(crate) struct DataFile {
    /// Those of a user's own table are built when they are first asked for.
    sorted: Arc<OnceLock<Sorted>>,
    pub(super) foreign: Option<Arc<Columns>>,
    /// In the file's order.
    pub(crate) aside: Option<ArrayRef>,
    pub(super) summary: Arc<Summary>,
}

struct Sorted {
    rows: RowSet,
    /// Where each row of the file is in `rows`. Absent if they have the same order.
    ranks: Option<Arc<[u32]>>,
}

impl Sorted {
    fn new(mut rows: Vec<Row>) -> Self {
        let ranks = sort(&mut rows);
        Self { rows: RowSet::new(rows), ranks }
    }
}

impl DataFile {
    pub(crate) fn decode<L: Into<Label>>(
        content: Bytes,
        label: impl Fn(&Field) -> Result<L, Failure>,
        partition: &[PartitionValue],
    ) -> Result<Self, Failure> {
        Self::decode_without(&Positions::new(), content, label, partition)
    }

    /// The file as if it lacked the rows at these positions.
    pub(crate) fn decode_without<L: Into<Label>>(
        deleted: &Positions,
        content: Bytes,
        label: impl Fn(&Field) -> Result<L, Failure>,
        partition: &[PartitionValue],
    ) -> Result<Self, Failure> {
        let (mut decoder, mut rows, mut foreign) =
            (Decoder::default(), Vec::new(), None::<Columns>);
        let (mut summary, mut aside, mut position) = (Summary::default(), Vec::new(), 0);
        summary.partitions.extend(partition.iter().map(|it| (it.name(), Some(Extent::default()))));
        for batch in parquet::batches(content)? {
            let mut batch = batch?;
            let positions = position..position + batch.num_rows() as u64;
            position = positions.end;
            if !deleted.is_empty() {
                let kept = BooleanArray::from_iter(positions.map(|at| !deleted.contains(at)));
                batch = filter_record_batch(&batch, &kept)?;
            }
            summary.rows += batch.num_rows() as i64;
            let mut columns = BTreeMap::new();
            for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                match label(field)?.into() {
                    Label::Column(label) => {
                        summary.include(&label, field, values)?;
                        columns.insert(label, values.clone());
                    }
                    Label::Numbered(label, id) => {
                        let id = [(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())];
                        summary.include(
                            &label,
                            &Field::clone(field).with_metadata(id.into()),
                            values,
                        )?;
                        columns.insert(label, parquet::by_field_ids(values)?);
                    }
                    Label::Aside => aside.push(values.clone()),
                    Label::Hidden => {}
                }
            }
            let identities = partition.iter().filter(|it| it.transform == Transform::Identity);
            for PartitionValue { label, value, .. } in identities {
                if !columns.contains_key(label) {
                    let unknown =
                        || Failure::unknown(format!("the type of partition column {label}"));
                    let firsts = UInt32Array::from_value(0, batch.num_rows());
                    let filled = take(value.as_ref().ok_or_else(unknown)?, &firsts, None)?;
                    columns.insert(label.clone(), filled);
                }
            }
            for field in partition {
                let absent = || new_null_array(&DataType::Null, batch.num_rows());
                let values = columns.get(&field.label).cloned().unwrap_or_else(absent);
                let held = summary.partitions.entry(field.name()).or_default();
                match (held.as_mut(), transform::apply(field.transform, &values)) {
                    (Some(held), Some(values)) => held.include(&values)?,
                    _ => *held = None,
                }
            }
            match are_foreign(columns.keys().map(String::as_str)) {
                true => {
                    foreign.get_or_insert_default().push(RecordBatch::try_from_iter(columns)?)?
                }
                false => decoder.decode_some(&RecordBatch::try_from_iter(columns)?, &mut rows)?,
            }
        }
        let aside: Vec<_> = aside.iter().map(AsRef::as_ref).collect();
        let aside = (!aside.is_empty()).then(|| concat(&aside)).transpose()?;
        let sorted = if foreign.is_some() { OnceLock::new() } else { Sorted::new(rows).into() };
        Ok(Self {
            sorted: sorted.into(),
            foreign: foreign.map(Arc::new),
            aside,
            summary: summary.into(),
        })
    }

    fn sorted(&self) -> &Sorted {
        let all = |columns: &Arc<Columns>| columns.rows_at(&self.positions());
        self.sorted.get_or_init(|| Sorted::new(self.foreign.as_ref().map(all).unwrap_or_default()))
    }

    /// Every row, deleted or not.
    pub(crate) fn rows(&self) -> RowSet {
        self.sorted().rows.clone()
    }

    pub(crate) fn row(&self, position: u64) -> Option<&Row> {
        let (position, Sorted { rows, ranks }) = (usize::try_from(position).ok()?, self.sorted());
        match ranks {
            Some(ranks) => rows.get(*ranks.get(position)? as usize),
            None => rows.get(position),
        }
    }

    pub(crate) fn positions(&self) -> Positions {
        let count = self.foreign.as_ref().map_or_else(|| self.sorted().rows.len(), |it| it.len());
        let mut all = Positions::new();
        all.insert_range(0..count as u64);
        all
    }

    /// Positions beyond the file's end name no row.
    pub(crate) fn rows_at(&self, positions: &Positions) -> RowSet {
        positions.iter().map_while(|position| self.row(position)).cloned().collect()
    }

    /// The rows that a reader sees.
    pub(crate) fn rows_without(&self, deleted: &Positions) -> RowSet {
        self.sorted().rows.minus(&self.rows_at(deleted))
    }
}

/// Sorts the rows in place, and gives where each went, unless none moved.
fn sort(rows: &mut [Row]) -> Option<Arc<[u32]>> {
    if rows.is_sorted() {
        return None;
    }
    let mut order: Vec<u32> = (0..rows.len() as u32).collect();
    order.sort_by_key(|&position| &rows[position as usize]);
    let mut ranks = vec![0; rows.len()];
    (0..).zip(order).for_each(|(rank, position)| ranks[position as usize] = rank);
    let result = Arc::from(&ranks[..]);
    for at in 0..rows.len() {
        while ranks[at] as usize != at {
            let to = ranks[at] as usize;
            rows.swap(at, to);
            ranks.swap(at, to);
        }
    }
    Some(result)
}

impl PartitionValue {
    pub(super) fn name(&self) -> String {
        match self.transform {
            Transform::Identity => format!("`{}`", self.label),
            transform => format!("`{}` by {}", self.label, format!("{transform:?}").to_lowercase()),
        }
    }
}
